import json
from fractions import Fraction
from random import Random

import numpy as np
import pytest
import sympy

from lqcert.certify import InputError, certify
from lqcert.certify.symbolic import api, prove_family
from lqcert.certify.symbolic.signs import Domain, Interval
from lqcert.cli.main import run
from lqcert.reference import EXACT
from lqcert.reference.problems.expressions import parse_expression

x, y = sympy.symbols("x y")
POSITIVE, REAL, UNIT = Interval(Fraction(0), None), Interval(None, None), Interval(Fraction(0), Fraction(1))
SCALAR = {"A": -1, "C": 1, "W1": 3, "W2": 1, "A_K": "-g", "B_K": 1, "C_K": 1, "parameters": {"g": "positive"}}
KALMAN = {"A": "-a", "C": 1, "W1": "r*k*(2*a + k)", "W2": "r", "A_K": "-a - k", "B_K": "k", "C_K": 1}
KALMAN["parameters"] = dict.fromkeys("akr", "positive")


@pytest.mark.parametrize(
    ("expression", "ranges", "strictly", "weakly"),
    [
        (x**2 - x + 1, (REAL, REAL), "proved", "proved"),
        ((x**2 - 2) ** 2, (POSITIVE, REAL), "refuted", "proved"),
        ((x**2 - 2) ** 2 - sympy.Rational(1, 10**30), (POSITIVE, REAL), "refuted", "refuted"),
        (x * (1 - x), (UNIT, REAL), "proved", "proved"),
        (10**60 + 1 - 10**60 * x**3, (UNIT, REAL), "proved", "proved"),
        (10**60 - 1 - 10**60 * x**3, (UNIT, REAL), "refuted", "refuted"),
        (-x - 3, (Interval(None, Fraction(-3)), REAL), "proved", "proved"),
        (10**9 - x, (POSITIVE, REAL), "refuted", "refuted"),
        (1 - x * y, (UNIT, UNIT), "proved", "proved"),
        (x**2 - x * y + y**2, (POSITIVE, POSITIVE), "proved", "proved"),
        (x + y**2, (POSITIVE, REAL), "proved", "proved"),
        (x - y, (POSITIVE, POSITIVE), "refuted", "refuted"),
        (x**2 + y**2, (REAL, REAL), "refuted", "undecided"),
        ((x - 997) ** 2 + (y - 991) ** 2, (POSITIVE, POSITIVE), "undecided", "undecided"),
        (10**40 - x * y, (POSITIVE, POSITIVE), "undecided", "undecided"),
        (x + y + 10**40, (POSITIVE, REAL), "undecided", "undecided"),
        (0 * x, (REAL, REAL), "refuted", "proved"),
    ],
)
def test_signs(expression, ranges, strictly, weakly):
    domain = Domain(dict(zip((x, y), ranges, strict=True)))
    f = domain.field.number(expression)
    assert (domain.positive(f).verdict, domain.positive(f, strictly=False).verdict) == (strictly, weakly)


@pytest.mark.parametrize("discrete", [False, True])
def test_routh_agrees_with_the_exact_spectrum(discrete):
    random, domain, verdicts = Random(1), Domain({x: REAL}), set()
    for _ in range(60):
        n = random.randint(1, 4)
        A = np.array([Fraction(random.randint(-2, 2), 2) for _ in range(n * n)]).reshape(n, n)
        A = A / 2 if discrete else A - np.eye(n, dtype=object) * Fraction(1, 2)
        verdicts.add(verdict := domain.stable(domain.field.matrix(A), discrete).verdict)
        assert verdict == ("proved" if EXACT.is_stable(EXACT.matrix(A), discrete) else "refuted")
    assert len(verdicts) == 2


def test_a_kalman_family_is_optimal_from_text_and_from_sympy():
    a, k, r = sympy.symbols("a k r", positive=True)
    matrices = {"A": -a, "W1": sympy.Matrix([[r * k * (2 * a + k)]]), "W2": r, "A_K": [[-a - k]], "B_K": k}
    for certificate in (prove_family(KALMAN, also="all"), prove_family(C=1, C_K=1, also="all", **matrices)):
        assert certificate and "optimal_loss = k*r" in certificate.data["notes"]
        refuted = [name for name in certificate.claims if certificate.verdict(name) != "proved"]
        assert refuted == ["saddle", "suboptimal"] and not certificate.data["omitted"]
        assert prove_family(certificate.data["inputs"], also="all").claims == certificate.claims


def test_a_discrete_family():
    family = {
        "A": "a",
        "C": 1,
        "W1": "k*(1 - a^2*(1 - k))/(1 - k)",
        "W2": 1,
        "A_K": "a*(1 - k)",
        "B_K": "a*k",
    }
    family |= {"C_K": 1, "dt": 0.1, "parameters": {"a": [-1, 1], "k": [0, 1]}}
    certificate = prove_family(family)
    assert certificate and "a = 0" in certificate.claims["informative"]["reason"]
    assert prove_family(family, B_K="k").verdict("optimal") == "refuted"


def test_one_member_refutes():
    certificate = prove_family(SCALAR)
    assert (certificate.verdict("optimal"), certificate.verdict("suboptimal")) == ("refuted", "refuted")
    assert certificate.claims["suboptimal"]["reason"] == "It fails where g - 2 = 0."
    assert certify({key: SCALAR[key] for key in ("A", "C", "W1", "W2", "B_K", "C_K")}, A_K=-2)
    assert prove_family(SCALAR, parameters={"g": [2, "inf"]}, require="suboptimal")
    unstable = prove_family(SCALAR, parameters={"g": "real"})
    assert (unstable.verdict("filter_stable"), unstable.verdict("stationary")) == ("refuted", "omitted")
    for changes in ({"B_K": "(g^2 - 1)/(g - 1)"}, {"W2": "g - 1"}, {"W1": "1 - g"}):
        assert prove_family(SCALAR | changes).verdict("well_posed") == "refuted"


@pytest.mark.parametrize("hole", ["(g - 1)/(g - 1)", "1 + 0/(g - 1)", "1/(1/(g - 1))", "(g - 1)^-1*(g - 1)"])
def test_a_divisor_that_cancels_still_may_not_vanish(hole):
    assert prove_family(SCALAR, B_K=hole).claims["well_posed"]["reason"] == "It fails where g - 1 = 0."
    assert prove_family(SCALAR, B_K=hole, parameters={"g": [1, 2]}, require="well_posed")


def test_a_decimal_is_the_same_number_with_and_without_quotation_marks():
    family = KALMAN | {"A": -0.1, "W1": "r*k*(0.2 + k)", "A_K": "-0.1 - k"}
    assert prove_family(family) and prove_family(family, A_K=-0.1 - sympy.Symbol("k", positive=True))
    assert not prove_family(family, A=-0.10000000000000002)


def test_a_symbol_is_not_tried_at_values_that_it_excludes():
    family = SCALAR | {"A_K": -2 - sympy.Symbol("h", nonnegative=True)}
    with pytest.raises(InputError, match="range of h"):
        prove_family(family)
    assert prove_family(family, parameters={"h": [-1, "inf"]}, require="filter_stable")


def test_what_is_out_of_reach_is_undecided(monkeypatch):
    lower_order = {"A": -np.eye(2), "C": np.eye(2), "W1": [[3, 0], [0, 2]], "W2": np.eye(2), "A_K": -2}
    assert (
        prove_family(SCALAR | lower_order, B_K=[["g", 0]], C_K=[["1/g"], [0]]).verdict("optimal")
        == "undecided"
    )
    monkeypatch.setattr(api, "_WORK_PER_CLAIM", 200 * 16**2)
    assert prove_family(KALMAN).exit_status == 3 and prove_family(KALMAN, effort=1000)
    with pytest.raises(InputError, match="C_K: an entry, multiplied out"):
        prove_family(KALMAN, C_K="(a + k + r)^20")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-x^2", -(x**2)),
        ("2**-1*x", x / 2),
        (" 0.1 +\n1e-1", sympy.Rational(1, 5)),
        ("−(x−y)/3/y", (y - x) / 3 / y),
    ],
)
def test_the_grammar(text, value):
    assert sympy.cancel(parse_expression(text, "xy")[0] - value) == 0


@pytest.mark.parametrize(
    "text",
    [
        *(
            "",
            "2x",
            "x y",
            "x.real",
            "abs(x)",
            "x[0]",
            "'x'",
            "1j",
            "True",
            "x # y",
            "x % 2",
            "x if y else 1",
            "z",
        ),
        *("x^y", "x^0.5", "1/0", "0^-1", "9^9^9", "(x+y)^200", "1e999999999", "0x10", "x\0"),
        *("(" * 300 + "x" + ")" * 300, "-" * 999 + "x", "x+" * 600 + "x"),
    ],
    ids=lambda text: ascii(text[:14]),
)
def test_anything_else_is_refused(text):
    with pytest.raises(InputError):
        parse_expression(text, ["x", "y"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"AK": 1}, "AK: is no key"),
        ({"A_K": "-h"}, "A_K: h is not declared"),
        ({"A_K": [[1, 2], [3]]}, "A_K: "),
        ({"B_K": [[1, 2]]}, "B_K"),
        ({"C_K": [[None]]}, "C_K: null"),
        ({"C_K": "1/((g + 1)^2 - g^2 - 2*g - 1)"}, "C_K: an entry divides by zero"),
        ({"A": (-np.eye(9)).tolist()}, "A: is past the limit"),
        ({"C": [[1], [1]], "B_K": [[1, 1]], "W2": [[1, "g"], [0, 1]]}, "W2: is not symmetric"),
        ({"parameters": {"g": [1, 1]}}, "range of g"),
        ({"parameters": {"g": "nonnegative"}}, "range of g"),
        ({"parameters": ["g"]}, "parameters: write it as a table"),
        ({"parameters": {"g": "real", "lambda": "real"}}, "cannot be a name"),
        ({"parameters": {}}, "use certify"),
        ({"require": []}, "names no claim"),
        ({"require": "sadle"}, "did you mean saddle"),
        ({"format": 2}, "reads format 1"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, capsys, changes, message):
    (tmp_path / "family.json").write_text(json.dumps(SCALAR | changes))
    assert run(["prove", str(tmp_path / "family.json")]) == 2
    error = capsys.readouterr().err
    assert message in error and "family.json" in error


def test_the_command_keeps_its_input(tmp_path):
    file = tmp_path / "family.json"
    file.write_text(json.dumps(SCALAR | {"require": ["informative"]}))
    assert run(["prove", str(file)]) == 0
    assert run(["prove", str(file), "--require", "optimal"]) == 1
    assert run(["prove", str(file), "--json", str(file)]) == 2
