"""How many edits of correct code `check` rejects, beside `numpy.allclose` on random inputs.

python benchmarks/mutation/mutants.py mutants [NAME...]   # cosmic-ray's, in all definitions or in these
python benchmarks/mutation/mutants.py faults [FIRST]      # the thirty subtle ones, counted from 0
"""

import ast
import copy
import re
import signal
import sys
import warnings
from collections import Counter
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
from inputs import ARGUMENTS, arguments

from lqcert.conformance import check

SOURCE = Path(__file__).with_name("guarded.py").read_text("utf-8")
DEFINITIONS = {
    node.name: ast.get_source_segment(SOURCE, node) + "\n"
    for node in ast.parse(SOURCE).body
    if isinstance(node, ast.FunctionDef)
}
# The operators that are left out, such as + to << or < to `is`, would only crash and flatter the score.
_ARITHMETIC, _ORDER = "(Add|Sub|Mul|Div)", "(Eq|NotEq|Lt|LtE|Gt|GtE)"
OPERATORS = re.compile(
    rf"core/(ReplaceBinaryOperator_{_ARITHMETIC}_{_ARITHMETIC}|ReplaceComparisonOperator_{_ORDER}_{_ORDER}"
    r"|ReplaceUnaryOperator_Delete_\w+|AddNot|Replace\w+With\w+|NumberReplacer|ZeroIterationForLoop)"
)
PLAIN_INPUTS, VARIED_INPUTS = 100, 400
# An edit matters if it moves a result this many times as far as rounding the arguments does.
CLEAR = 1000
CPU_SECONDS_PER_CALL = 1


class Hang(Exception):
    pass


@contextmanager
def time_limit():
    def hang(*_):
        raise Hang

    signal.signal(signal.SIGVTALRM, hang)
    signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS_PER_CALL)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


_compiled = cache(lambda source: compile(source, "guarded.py", "exec"))


def load(source=SOURCE, redefinition=""):
    module = {}
    exec(_compiled(source), module)
    exec(redefinition, module)
    return module


ORIGINAL = load()


def outcome(function, given):
    """The result's arrays, or None for an error or a value that is not finite."""
    try:
        with time_limit():
            result = function(*copy.deepcopy(given))
        parts = [np.asarray(part, float) for part in (result if isinstance(result, tuple) else [result])]
    except Exception:
        return None
    return parts if all(np.isfinite(part).all() for part in parts) else None


def distances(first, second):
    if first is None or second is None or [M.shape for M in first] != [M.shape for M in second]:
        return np.array(0 if first is second else np.inf)
    return np.array([np.linalg.norm(M - N) for M, N in zip(first, second, strict=True)])


def rounded(value, rng):
    """The arguments, with each entry moved by about a rounding. Symmetric matrices stay so."""
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)([rounded(part, rng) for part in value])
    if not isinstance(value, np.ndarray):
        return value
    noise = rng.standard_normal(value.shape)
    is_square = value.shape[-1] == value.shape[-2]
    return value * (1 + 2.0**-52 * (noise + noise.mT if is_square else noise))


@cache
def references(name, varied):
    """Arguments, the original's outcome, and how far from it is clearly another result."""
    function, rng, found = ORIGINAL[name], np.random.default_rng(0), []
    for given in arguments(name, VARIED_INPUTS if varied else PLAIN_INPUTS, varied):
        expected = outcome(function, given)
        moves = [distances(expected, outcome(function, rounded(given, rng))) for _ in range(3 * varied)]
        sizes = np.array([np.linalg.norm(M) for M in expected]) if expected else 0
        found.append((given, expected, CLEAR * (sum(moves) + 2.0**-52 * sizes)))
    return found


def differs(module, name):
    return any(
        (distances(expected, outcome(module[name], given)) > allowed).any()
        for given, expected, allowed in references(name, True)
    )


def allclose_rejects(module, name):
    def agrees(expected, found):
        comparable = np.isfinite(distances(expected, found)).all()
        return comparable and (expected is None or all(map(np.allclose, found, expected)))

    return not all(
        agrees(expected, outcome(module[name], given)) for given, expected, _ in references(name, False)
    )


def first_failure(module, name, only):
    """The binding check that fails first, if any."""

    def limited(*given):
        with time_limit():
            return module[name](*given)

    result = check({name: limited, "LQCERT": module["LQCERT"]}, only=only, shrink=False, fail_fast=True)
    failed = (key for key, entry in result.checks.items() if entry["status"] == "failed")
    return next((key for key in failed if not result.checks[key]["advisory"]), None)


@cache
def original_fails(name, key):
    return first_failure(ORIGINAL, name, key) is not None


def check_rejects(module, name):
    """A check that the original fails too says nothing about an edit, so the others are asked."""
    only = [name]
    while (key := first_failure(module, name, only)) and original_fails(name, key):
        keys = check({name: lambda *_: None}, only=only, profile="quick", shrink=False).checks
        only = [other for other in keys if other != key]
    return key


def callers(definition):
    """The checked functions that reach a definition, the nearest first."""
    reached = [definition]
    for name in reached:
        reached += [
            o for o, text in DEFINITIONS.items() if o not in reached and re.search(rf"\b{name}\(", text)
        ]
    return [definition] if definition in ARGUMENTS else [name for name in reached if name in ARGUMENTS]


def mutations(definitions):
    from cosmic_ray.mutating import mutate_code
    from cosmic_ray.plugins import get_operator, operator_names

    operators = [get_operator(name)() for name in operator_names() if OPERATORS.fullmatch(name)]
    for definition in definitions:
        for operator in operators:
            occurrence = 0
            while mutated := mutate_code(DEFINITIONS[definition], operator, occurrence):
                occurrence += 1
                yield definition, mutated


def run_mutants(*definitions):
    counts = Counter()
    for definition, mutated in mutations(definitions or DEFINITIONS):
        module, names = load(redefinition=mutated), callers(definition)
        plain = any(allclose_rejects(module, name) for name in names)
        changed = (name for name in names if plain or differs(module, name))
        verdict = "equivalent"
        for name in changed:
            verdict = "killed" if check_rejects(module, name) else "survived"
            if verdict == "killed":
                break
        counts.update([verdict, *["allclose"] * plain])
        lines = zip(DEFINITIONS[definition].splitlines(), mutated.splitlines(), strict=False)
        edit = next((new.strip() for old, new in lines if old != new), "")
        print(verdict, "allclose" if plain else "-", definition, edit, sep="\t", flush=True)
    print(dict(counts))


def run_faults(first=0):
    from subtle_faults import FAULTS

    counts = Counter()
    for meaning, name, old, new in FAULTS[int(first) :]:
        assert SOURCE.count(old) == 1, meaning
        module = load(SOURCE.replace(old, new))
        failed, plain = check_rejects(module, name), allclose_rejects(module, name)
        counts.update(["caught" if failed else "missed", *["allclose"] * plain])
        print(
            failed or "MISSED",
            "allclose" if plain else "-",
            name,
            meaning,
            sep="\t",
            flush=True,
        )
    print(dict(counts))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    {"mutants": run_mutants, "faults": run_faults}[sys.argv[1]](*sys.argv[2:])
