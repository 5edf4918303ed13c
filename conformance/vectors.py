"""Test vectors, for code that cannot be called: write the questions out, and judge a file of answers."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from lqcert.conformance import exhibits
from lqcert.conformance.counterexamples import plain
from lqcert.conformance.declaration import declaration_from, unknown
from lqcert.conformance.inputs import read_inputs
from lqcert.conformance.runner import CheckRun, untested
from lqcert.conformance.suite import selected
from lqcert.conformance.targets import file_digest
from lqcert.formats.conformance import Conformance, conformance_record
from lqcert.formats.errors import InputError, blaming
from lqcert.formats.files import printable, read_bytes
from lqcert.formats.numbers import shown
from lqcert.formats.output import PathLike, check_outputs, write_text
from lqcert.formats.vectors import Vector, numbers, read_answers, read_vectors, vectors_to_json
from lqcert.properties import judges
from lqcert.properties.answers import PASS_MARK, Answer, Case, Target, seen_through
from lqcert.properties.causes import revealed_slips
from lqcert.properties.definitions import stacked
from lqcert.properties.implementations import (
    FEATURES,
    Declaration,
    Implementation,
    MalformedError,
    OutOfScopeError,
    RefusalError,
    Scope,
)
from lqcert.properties.registry import FUNCTIONS, PROFILES
from lqcert.properties.signatures import Inputs, Values


def export_vectors(
    path: PathLike,
    *,
    profile: str = "quick",
    seed: int = 0,
    only: str | Iterable[str] | None = None,
    **declared: Any,
) -> int:
    """Write the conclusive cases of each `value` check to the file `path`, and return their number.

    `profile`, `seed` and `only` are those of `check`. `declared` is what an implementation would declare,
    such as `dtype="float32"`.

    >>> from lqcert.conformance import export_vectors
    >>> export_vectors("vectors.json", only="lyapunov", max_order=1)
    48
    """
    if profile not in PROFILES:
        raise unknown(profile, "profile", PROFILES, key="profile")
    check_outputs([path])
    if Path(path).is_file() and b'"kind": "vectors"' not in read_bytes(path)[:100]:
        raise InputError("exists and is no file of vectors; choose another name", source=os.fspath(path))
    declaration = declaration_from(declared, os.fspath(path))
    scope = declaration.scope
    vectors = [
        _vector(
            f"{check.name.removesuffix('.value').replace('.', '_')}_{index}", case, answer, scope.roundoff
        )
        for check in selected(only)
        if check.is_value or (check.property.harder and check.property.judge is judges.value)
        for index, case in enumerate(check.cases(declaration, PROFILES[profile], seed))
        if scope.admits(case.inputs, case.sizes) and (answer := case.answer(scope.roundoff))
    ]
    if not vectors:
        known = [name for name, function in FUNCTIONS.items() if function.has_one_answer]
        raise InputError(f"selects no function that has vectors; choose from {', '.join(known)}", key="only")
    settings = {"profile": profile, "seed": seed, "dtype": scope.dtype, "pass_mark": PASS_MARK}
    write_text(path, vectors_to_json(settings, vectors))
    return len(vectors)


def _vector(name: str, case: Case, answer: Answer, roundoff: float) -> Vector:
    return Vector(
        id=name,
        function=case.function.name,
        family=case.family,
        conventions=list(case.conventions),
        targets=revealed_slips(case, roundoff),
        inputs={key: plain(value) for key, value in case.inputs.items()},
        expected=[plain(M) for M in answer.values],
        compare=case.function.comparison.name,
        tolerances=[float(f"{PASS_MARK * noise:.3g}") for noise in answer.target.noise],
    )


class _StoredCase(Case):
    """A case whose answer and tolerances come from its vector."""

    def __init__(self, vector: Vector) -> None:
        function = FUNCTIONS.get(vector["function"])
        if not (function and function.has_one_answer):
            raise InputError(
                f"{shown(vector['function'])} is no function with vectors; export the vectors again"
            )
        for name in vector["conventions"]:
            if not isinstance(name, str) or name not in function.all_conventions:
                raise unknown(name, f"convention of {function.name}", function.all_conventions)
        inputs = read_inputs(function, vector["inputs"], vector["conventions"])
        super().__init__(function, inputs, vector["family"], tuple(vector["conventions"]))
        self.verified = values = tuple(map(numbers, vector["expected"]))
        shapes = list(map(stacked, self.result_shapes))
        if [M.shape for M in values] != shapes or not all(np.isfinite(M).all() for M in values):
            raise InputError("its expected value does not fit its inputs; export the vectors again")
        view = function.comparison.view
        with np.errstate(all="ignore"):
            target = seen_through(view, inputs, values)
        if len(target) != len(vector["tolerances"]):
            raise InputError(f"needs {len(target)} tolerances; export the vectors again")
        noise = tuple(max(tolerance / PASS_MARK, math.ulp(0)) for tolerance in vector["tolerances"])
        self._stored = Answer(values, Target(view, target, noise))
        if not PASS_MARK * self._stored.target.relative_noise < 1:
            raise InputError("its tolerance exceeds its expected value; export the vectors again")

    def answer(self, roundoff: float) -> Answer:
        return self._stored


class _Answers(Implementation):
    """Gives the answer that a file holds for the case in turn."""

    source = None

    def __init__(self, path: PathLike, declaration: Declaration) -> None:
        self.name, self.declaration, self.answers = os.fspath(path), declaration, read_answers(path)
        self._current = ""

    def asked(self, cases: dict[str, _StoredCase]) -> Iterator[Case]:
        for self._current, case in cases.items():
            yield case

    def call(self, function: str, inputs: Inputs) -> Values:
        if self._current not in self.answers:
            raise MalformedError(
                f'there is no answer to {self._current}; if it is out of scope, give "unsupported"'
            )
        answer = self.answers[self._current]
        if answer == "unsupported":
            raise OutOfScopeError
        if isinstance(answer, dict) and "error" in answer:
            raise RefusalError(f"it reported the error: {answer['error']}")
        # One matrix may stand alone, or in a list as the expected value does.
        first, *others = FUNCTIONS[function].results
        several = others or str(answer).startswith("[" * (max(len(first.axes), 2) + 1))
        with blaming(printable(self._current), source=self.name):
            return tuple(map(numbers, answer if several and isinstance(answer, list) else [answer]))


def check_answers(vectors: PathLike, answers: PathLike) -> Conformance:
    """Judge the file `answers` against the file `vectors`, and return a record as `check` does.

    A function with no answers is inconclusive, and one with some must have all.

    >>> import json, pathlib
    >>> from lqcert.conformance import check_answers, export_vectors
    >>> _ = export_vectors("vectors.json", only="lyapunov", max_order=1)
    >>> _ = pathlib.Path("answers.json").write_text(json.dumps({"format": 1, "answers": {"lyapunov_0": 7}}))
    >>> check_answers("vectors.json", "answers.json").headline
    'Failed: lyapunov.value.'
    """
    document = read_vectors(vectors)
    # The vectors use only the features that were declared when they were exported.
    declared = {"dtype": document["dtype"], "features": list(FEATURES)}
    implementation = _Answers(answers, declaration_from(declared, os.fspath(vectors)))
    cases: dict[str, dict[str, _StoredCase]] = defaultdict(dict)
    for vector in document["vectors"]:
        with blaming(within=printable(vector["id"]), source=os.fspath(vectors)):
            cases[vector["function"]][vector["id"]] = _StoredCase(vector)
    if strays := implementation.answers.keys() - {name for group in cases.values() for name in group}:
        message = f"is no vector of {os.fspath(vectors)}; are these the answers to another file?"
        raise InputError(message, key=printable(min(strays)), source=implementation.name)
    entries, runs = {}, []
    for function, group in cases.items():
        check = FUNCTIONS[function].main_check
        if group.keys().isdisjoint(implementation.answers):
            entries[check.name] = untested(
                check, f'There are no answers for {function}. Export with --only, or answer "unsupported".'
            )
            entries[check.name]["status"] = "inconclusive"
            continue
        runs.append(CheckRun(check, implementation).try_all(implementation.asked(group)))
        entries[check.name] = entry = runs[-1].entry(shrink=False)
        if "counterexample" in entry:
            entry["counterexample"]["test"] = ""
    files = {os.fspath(path): file_digest(path) for path in (vectors, answers)}
    settings = document["profile"], document["seed"], False, PASS_MARK
    notes = exhibits.declared(Declaration(Scope(document["dtype"])))
    plots = exhibits.of_runs([*map(exhibits.summarised, runs)])
    return conformance_record(implementation.name, entries, *settings, files, notes, plots)
