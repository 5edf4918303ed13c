"""The studies by name, and `reproduce`, which runs them."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, cast

from lqcert.formats.errors import InputError
from lqcert.formats.records import FORMAT, provenance
from lqcert.formats.reproduction import Reproduction, ReproductionData, Study
from lqcert.studies.trials import Progress, StudyRun

if TYPE_CHECKING:
    from lqcert.studies.nonlinear import Task

CACHE = ".lqcert/trials"
_JAX_EXTRA = ("jax", "optax")
_INSTALL_LINE = 'Needs JAX and optax. In lqcert\'s source folder, run: pip install ".[jax]"'


@dataclass(frozen=True)
class Entry:
    title: str
    module: str  # its function `study(run)` returns the findings
    needs_jax: bool = False

    @property
    def skipped(self) -> str | None:
        """Why the study cannot run here, if it cannot."""
        return _INSTALL_LINE if self.needs_jax and not all(map(find_spec, _JAX_EXTRA)) else None


STUDIES = {
    "oe-landscape": Entry("The landscape of output estimation", "oe_landscape"),
    "oe-convergence": Entry("IR-PG against plain descent", "oe_convergence"),
    "lqr-theory": Entry("Extrapolation in LQR: the theory", "lqr_theory"),
    "lqr-extrapolation": Entry("Extrapolation in LQR: the experiments", "lqr_extrapolation"),
    "pendulum": Entry("A neural controller for a pendulum", "nonlinear.pendulum", needs_jax=True),
    "quadcopter": Entry("A neural controller for a quadcopter", "nonlinear.quadcopter", needs_jax=True),
}


def reproduce(
    names: "str | Task | Iterable[str | Task]" = (),
    *,
    full: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    cache: str | os.PathLike[str] | None = CACHE,
    progress: Progress | None = None,
) -> Reproduction:
    """Run the studies in `names`, or all. A `Task` may stand in place of a name.

    `full` selects the published sizes. `jobs` is joblib's `n_jobs`; left out, an active
    `joblib.parallel_config` decides. Finished trials are kept in the folder `cache`, unless that is None.
    `progress(study, done, total)` is called as trials finish. `seed` fixes all random draws.

    >>> from lqcert.studies import reproduce
    >>> result = reproduce("oe-landscape", cache=None)
    >>> result.data["studies"]["oe-landscape"]["findings"][0]["status"]
    'proved'
    """
    chosen = _choose(names)
    if type(seed) is not int or not 0 <= seed < 2**64:
        raise InputError(f"must be an integer from 0 to 2**64 - 1, not {seed!r}", key="seed")
    if jobs is not None and (type(jobs) is not int or jobs == 0):
        raise InputError(
            f"must be a number of processes, or -1 for one on each core, not {jobs!r}", key="jobs"
        )
    folder = None if cache is None else Path(cache)
    studies = {
        name: _study(entry, StudyRun(name, full, seed, jobs, folder, progress))
        for name, entry in chosen.items()
    }
    origin = provenance(seed=seed)
    if any(not isinstance(e, Entry) or (e.needs_jax and not e.skipped) for e in chosen.values()):
        origin["versions"] |= {package: version(package) for package in _JAX_EXTRA}
    reduced = not full and any(isinstance(entry, Entry) for entry in chosen.values())
    return Reproduction(
        ReproductionData(
            format=FORMAT,
            kind="reproduction",
            title=f"Reproduction at the {'full' if full else 'default'} size",
            notes=["The default sizes are below the published ones, which --full selects."] * reduced,
            exhibits=[],
            provenance=origin,
            studies=studies,
        )
    )


def _choose(names: "str | Task | Iterable[str | Task]") -> "dict[str, Entry | Task]":
    wanted = [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)
    chosen: dict[str, Entry | Task] = {}
    for item in wanted or STUDIES:
        if not (item in STUDIES if isinstance(item, str) else hasattr(item, "goals")):
            raise InputError(f"there is no study {item!r}; choose from {', '.join(STUDIES)}")
        name, entry = (item, STUDIES[item]) if isinstance(item, str) else (item.name, item)
        if chosen.setdefault(name, entry) is not entry:
            raise InputError(f"two studies are named {name!r}; give each task a name of its own")
    return chosen


def _study(entry: "Entry | Task", run: StudyRun) -> Study:
    if not isinstance(entry, Entry):
        from lqcert.studies.nonlinear.experiment import experiment

        title, results = f"A neural controller for {entry.name}", experiment(entry, run)
    elif reason := entry.skipped:
        return Study(title=entry.title, settings={}, findings=[], exhibits=[], skipped=reason)
    else:
        run.report(0, 1)
        title, results = entry.title, import_module(f"lqcert.studies.{entry.module}").study(run)
    return cast(Study, {"title": title, **results})
