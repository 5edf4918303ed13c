"""Trials, run through joblib and kept on disk, so that an interrupted study resumes."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from lqcert.certify.parallel import completed
from lqcert.formats.errors import InputError
from lqcert.formats.output import write_text
from lqcert.formats.records import FORMAT, provenance

T = TypeVar("T")
Key = TypeVar("Key")
Case = dict[str, Any]
Result = dict[str, Any]
Progress = Callable[[str, int, int], None]  # the study, its finished trials, and all its trials
_COMPUTING_PACKAGES = ("lqcert.reference", "lqcert.studies")


@dataclass(frozen=True)
class StudyRun:
    """What a study is asked for, and the means to run its trials."""

    study: str
    full: bool = False
    seed: int = 0
    jobs: int | None = None
    folder: Path | None = None
    progress: Progress | None = None

    def each(self, work: Callable[..., T], cases: Sequence[Case]) -> list[T]:
        """`work(**case)` for each case. Nothing is stored, so this is the way to make proofs."""
        results = dict(self._finishing(work, dict(enumerate(cases)), len(cases)))
        return [results[index] for index in range(len(cases))]

    def trials(self, work: Callable[..., Result], cases: Sequence[Case], context: str = "") -> list[Result]:
        """`work(**case)` for each case, stored as it finishes. Cases and results are JSON data.

        A stored result is used only if study, case, `context`, library versions and lqcert's source are all
        the same. So `context` must tell apart anything else that the results depend on.
        """
        shared = [self.study, context, provenance()["versions"], _source_hash()]
        keys = [_hash([shared, case]) for case in cases]
        results = {key: result for key in keys if (result := self._load(key)) is not None}
        missing = {key: case for key, case in zip(keys, cases, strict=True) if key not in results}
        if missing and self.folder:
            try:
                self.folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                advice = f"cannot keep trials here ({error.strerror}): choose another --cache, or --no-cache"
                raise InputError(advice, source=str(self.folder)) from None
        # Results are stored here and not by the workers, which then need no shared disk.
        for key, result in self._finishing(work, missing, len(cases)):
            if self.folder:
                write_text(self.folder / f"{key}.json", _stored(key, result))
            results[key] = result
        return [results[key] for key in keys]

    def _finishing(
        self, work: Callable[..., T], cases: dict[Key, Case], total: int
    ) -> Iterator[tuple[Key, T]]:
        """Results in the order in which they finish. These cases are the last of `total`."""
        done = total - len(cases)
        self.report(done, total)
        for finished in completed(_perform, [(work, *item) for item in cases.items()], self.jobs):
            yield finished
            self.report(done := done + 1, total)

    def report(self, done: int, total: int) -> None:
        if self.progress:
            self.progress(self.study, done, total)

    def _load(self, key: str) -> Result | None:
        """A stored trial. One that is missing or damaged is run again."""
        if not self.folder:
            return None
        try:
            result = json.loads(text := (self.folder / f"{key}.json").read_text("utf-8"))["result"]
        except (OSError, ValueError, KeyError, TypeError):
            return None
        return result if text == _stored(key, result) else None


def _perform(work: Callable[..., T], key: Key, case: Case) -> tuple[Key, T]:
    return key, work(**case)


def _hash(data: object) -> str:
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()


def _stored(key: str, result: Result) -> str:
    return json.dumps({"format": FORMAT, "checksum": _hash([key, result]), "result": result})


@cache
def _source_hash() -> str:
    """The version number alone would not notice an edit in a checkout."""
    digest = hashlib.sha256()
    for package in _COMPUTING_PACKAGES:
        for path in sorted(Path(import_module(package).__path__[0]).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()
