import json

import pytest

from lqcert.certify import InputError
from lqcert.certify.symbolic import catalogue, examples, prove, statements
from lqcert.cli.main import run
from lqcert.reference import FilterEvaluation, GainEvaluation, PlantModel, Realization
from lqcert.reference.control import ControllerEvaluation
from lqcert.reference.estimation.lifting import LiftedPath

IDENTITIES = {identity.name: identity for identity in (*catalogue.IDENTITIES, *examples.IDENTITIES)}


@pytest.mark.slow
@pytest.mark.parametrize("name", IDENTITIES)
def test_every_identity_is_proved(name):
    assert prove(name)


@pytest.mark.parametrize("name", IDENTITIES)
def test_every_identity_holds_in_symbols_at_order_one_and_at_exact_points(name, monkeypatch):
    generic = catalogue.Generic

    def small(sizes, discrete):
        return generic(
            sizes if sizes in catalogue._POINTS else catalogue.SymbolSizes(1, 1, catalogue.ALL), discrete
        )

    monkeypatch.setattr(catalogue, "Generic", small)
    assert prove(name)


def doubled(original):
    def twice(value):
        return type(value)(*map(twice, value)) if isinstance(value, Realization) else value * 2

    compute = getattr(original, "func", None) or getattr(original, "fget", None)
    if compute:
        return property(lambda self: twice(compute(self)))
    return lambda *arguments: twice(original(*arguments))


@pytest.mark.parametrize(
    ("name", "owner", "formula"),
    [
        ("covariance", PlantModel, "state_measurement_covariance"),
        ("loss_gradient", FilterEvaluation, "gradient"),
        ("regularizer_gradient", FilterEvaluation, "regularizer_gradient"),
        ("gap", FilterEvaluation, "gap"),
        ("kalman_stationary", PlantModel, "kalman_gain"),
        ("lifting_inverse", FilterEvaluation, None),
        ("kalman_image", PlantModel, "kalman_gain"),
        ("path_velocity", LiftedPath, "velocity"),
        ("predictor_gain_error", GainEvaluation, "X"),
        ("filter_gain_gradient", GainEvaluation, "gradient"),
        ("predictor_gain_optimal", PlantModel, "kalman_gain"),
        ("filter_gain_optimal", PlantModel, "updated_P"),
        ("lqr_gradient", ControllerEvaluation, "gradient"),
    ],
)
def test_a_wrong_formula_fails(monkeypatch, name, owner, formula):
    if formula:
        monkeypatch.setattr(owner, formula, doubled(vars(owner)[formula]))
    else:
        monkeypatch.setattr(catalogue.formulas, "recover", doubled(catalogue.formulas.recover))
    assert not next(iter(IDENTITIES[name].instances())).holds


def test_a_gradient_that_vanishes_at_one_weight_only_fails(monkeypatch):
    monkeypatch.setattr(FilterEvaluation, "gradient", lambda at, lam: [M * (1 - lam) for M in at.K])
    assert not next(iter(IDENTITIES["kalman_stationary"].instances())).holds


def test_a_failure_refutes_and_names_its_cases(monkeypatch):
    monkeypatch.setattr(PlantModel, "updated_P", doubled(PlantModel.updated_P))
    certificate = prove("filter_gain_optimal", "kalman_image")
    assert certificate.exit_status == 1 and certificate.verdict("kalman_image") == "proved"
    assert "discrete time, n = 1" in certificate.claims["filter_gain_optimal"]["reason"]


def test_the_command_lists_proves_and_says_how(tmp_path, capsys):
    assert run(["prove", "--list"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == list(statements())
    result, page = tmp_path / "proof.json", tmp_path / "proof.html"
    assert run(["prove", "Kalman-Image", "shift_formula", "--json", str(result), "--report", str(page)]) == 0
    assert (
        "all symbols: 2, exact points: 2"
        in json.loads(result.read_text())["claims"]["kalman_image"]["statement"]
    )
    assert "continuous time, n = 4, m = 2" in page.read_text()
    assert run(["prove", "gap", "--require", "optimal"]) == run(["prove", "gap", "family.toml"]) == 2
    with pytest.raises(InputError, match="did you mean similarity"):
        prove("similarty")
