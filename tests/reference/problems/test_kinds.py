import pkgutil
import re
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from lqcert.formats.errors import InputError
from lqcert.reference.loading import as_problem
from lqcert.reference.problems import Policy, System, kinds, problem, unread
from lqcert.reference.problems.keys import COMMON_KEYS, KEYS, canonical, check_keywords, key_table
from lqcert.reference.problems.shapes import fit

KINDS = list(kinds.kinds())
DOCS = Path(__file__).parents[3] / "docs"
MANUAL = "".join((DOCS / page).read_text(encoding="utf-8") for page in ("problem-files.md", "lqg.md"))
HEADINGS = {"estimation": ["Output estimation"], "control": ["LQR"], "lqg": ["LQG", "The controller"]}


def test_every_subject_has_its_kind_and_every_key_is_read_by_one():
    assert [kind.name for kind in KINDS] == list(kinds.SUBJECTS)
    assert {name for kind in KINDS for name in (*kind.keys, *kind.harmless)} | {*COMMON_KEYS} == set(KEYS)
    for key in KEYS.values():
        assert {canonical(name) for name in (key.name, *key.spellings)} == {key.name}


@pytest.mark.parametrize("kind", KINDS, ids=kinds.SUBJECTS)
def test_a_kind_has_all_its_parts(kind):
    assert callable(pkgutil.resolve_name(kind.solver))
    matrices = {name for part in (kind.system, *kind.policies) for name in part.MATRICES}
    assert {*matrices, *kind.needs(()), *kind.needs(KEYS), kind.gain} - {None} <= set(kind.keys)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind.name != "loop"], ids=lambda kind: kind.name)
def test_the_manual_lists_each_key_with_its_spellings_and_shape(kind):
    """A loop has some of the keys of an LQG problem."""
    section = "".join(MANUAL.split(f"### {heading}\n")[1].split("\n#")[0] for heading in HEADINGS[kind.name])
    rows = re.findall(r"^\| (`.*?`) \|(.*?)\|", section, re.MULTILINE)
    shapes = {
        name: re.findall(r"\w", shape) for names, shape in rows for name in re.findall(r"`(\w+)`", names)
    }
    keys = [key for key in kind.keys.values() if not key.unless_zero]
    assert set(shapes) == {name for key in keys for name in (key.name, *key.spellings)}
    letters = {pair for key in keys for pair in zip(key.axes, shapes[key.name], strict=True)}
    assert len(letters) == len(dict(letters)) == len({letter for _, letter in letters})


def test_a_mistyped_option_is_named_as_one():
    def judge(*sources, tolerance=None, **entries): ...

    check_keywords(["Ak", "Ts", "filter"], judge)
    with pytest.raises(InputError, match=r"'tol' is no option or key; did you mean tolerance\?"):
        check_keywords(["A", "tol"], judge)


@dataclass(eq=False)
class Loop(System):
    A: object
    B: object
    C: object
    dt = None
    notes = ()


@dataclass(eq=False)
class Compensator(Policy):
    C_K: object


class LoopKind(kinds.Kind):
    name, system, policies = "loop", Loop, (Compensator,)
    keys = key_table("A", "B", "C", "dt", replace(KEYS["C_K"], axes=("input", "filter state")))

    def needs(self, given):
        return ["A", "B", "C", "C_K"]

    def build(self, merged):
        loop = Loop(**fit(merged.required(*Loop.MATRICES)))
        return loop, Compensator(**fit(merged.required("C_K"), loop.matrices(), self.keys))


def test_a_new_kind_needs_no_change_to_the_reader(monkeypatch):
    for module in (problem, unread):
        monkeypatch.setattr(module, "kinds", lambda: [*KINDS, LoopKind()])
    loop = {"A": "eye(2)", "B": [0, 1], "C": [1, 0], "C_K": [1, 2, 3]}
    assert as_problem(loop).policy.C_K.shape == (1, 3)
    assert as_problem(A=1, B=1, Q=1, R=1, dt=1).kind.name == "control"
    with pytest.raises(InputError, match="C_K: is 2×2 but must be 1×k, as B has 1 input"):
        as_problem(loop | {"C_K": "eye(2)"})
    with pytest.raises(InputError, match="Q would not be read"):
        as_problem(loop | {"Q": "I"})
