"""Many certificates at once, through joblib."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from lqcert.certify.api import certify
from lqcert.certify.parallel import completed
from lqcert.formats.batch import Batch, BatchData, Member
from lqcert.formats.certificate import Certificate
from lqcert.formats.errors import InputError
from lqcert.formats.records import FORMAT, provenance
from lqcert.reference.loading import as_problems
from lqcert.reference.problems import Problem


def read_each(
    sources: Iterable[object] | Mapping[str, object],
    shared: Iterable[object] = (),
    use: Any = None,
    ignore: Any = None,
) -> dict[str, Problem | InputError]:
    """The problem of each source, merged with the `shared` ones, or what is wrong with it."""
    if not isinstance(sources, Mapping):
        sources = {str(s if isinstance(s, str | os.PathLike) else i): s for i, s in enumerate(sources, 1)}
    groups = [[source] for source in sources.values()]
    return dict(zip(sources, as_problems(groups, shared=shared, use=use, ignore=ignore), strict=True))


def certify_each(
    sources: Iterable[object] | Mapping[str, object],
    *,
    shared: Iterable[object] = (),
    jobs: int | None = None,
    progress: Callable[[], None] = lambda: None,
    use: Any = None,
    ignore: Any = None,
    **options: Any,
) -> Batch:
    """Certify each source as a problem of its own, merged with the `shared` sources, such as a plant.

    The result is true only if every certificate is. A bad source is reported beside the others, and stops
    nothing. Files are read here, so joblib's workers need no shared disk.

    Args:
        sources: Anything that `certify` takes, one for each problem, or a mapping from names to them.
        shared: Sources that are merged into every problem.
        jobs: The number of processes, or -1 for one on each core. By default joblib decides.
        progress: Called after each certificate.
        use: As in `certify`.
        ignore: As in `certify`.
        options: The other options of `certify`, such as `tolerance`.

    >>> from lqcert.certify import certify_each
    >>> plant = {"A": -1, "C": 1, "W1": 3, "W2": 1}
    >>> batch = certify_each({"ours": {"L": 1}, "theirs": {"L": 2}}, shared=[plant])
    >>> [name for name, certificate in batch.certificates.items() if certificate]
    ['ours']
    """
    problems = read_each(sources, shared, use, ignore)
    return certify_problems(problems, lambda name, certificate: progress(), jobs, **options)


def certify_problems(
    problems: Mapping[str, Problem | InputError],
    finished: Callable[[str, Certificate], None],
    jobs: int | None,
    **options: Any,
) -> Batch:
    """`finished` is given each certificate as soon as it is made."""
    if not problems:
        raise InputError("there is nothing to certify; give at least one problem")
    valid = {name: problem for name, problem in problems.items() if isinstance(problem, Problem)}
    done = {}
    for name, certificate in completed(_certify_one, [(*item, options) for item in valid.items()], jobs):
        done[name] = certificate
        finished(name, certificate)
    data = BatchData(
        format=FORMAT,
        kind="batch",
        title="One certificate for each problem",
        problems={name: _member(done.get(name, problem)) for name, problem in problems.items()},
        notes=list(dict.fromkeys(note for problem in valid.values() for note in problem.notes)),
        exhibits=[],
        provenance=provenance(files={k: v for problem in valid.values() for k, v in problem.files.items()}),
    )
    return Batch(data, {name: done[name] for name in valid})


def _certify_one(name: str, problem: Problem, options: dict[str, Any]) -> tuple[str, Certificate]:
    return name, certify(problem, **options)


def _member(result: object) -> Member:
    if isinstance(result, Certificate):
        return Member(
            outcome=result.data["outcome"],
            headline=result.headline,
            values=result.values,
            time_domain=result.time_domain or "",
        )
    return Member(outcome="bad_input", headline=str(result), values={})
