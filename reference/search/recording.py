"""The history of a search, as a plot and as a run file."""

from typing import Any

import numpy as np

from lqcert.formats.exhibits import Exhibit, Plot, Series
from lqcert.formats.numbers import exact_array, exact_number, to_json
from lqcert.formats.runs import DEFAULT_DECREASE, Iterate, RunFile, RunKeys
from lqcert.reference.descent.history import Descent
from lqcert.reference.descent.landscape import Rows


def convergence_plot(title: str, y_label: str, steps: Any, curves: dict[str, Any]) -> Plot:
    """Curves against the step, on a logarithmic scale that leaves out what is zero or infinite."""
    x = [float(step) for step in steps]
    series = [
        Series(label=label, style="line", x=x, y=[v if 0 < v < float("inf") else None for v in map(float, y)])
        for label, y in curves.items()
    ]
    return Plot(type="plot", title=title, x_label="step", y_label=y_label, y_log=True, series=series)


def joined(stages: list[Descent]) -> tuple[Rows, dict[str, Rows]]:
    """The numbers of the recorded iterates and their history, for single descents that follow each other."""
    before = np.cumsum([0, *(stage.steps[0] for stage in stages)])
    numbers = [stage.recorded + offset for stage, offset in zip(stages, before, strict=False)]
    history = {
        name: np.concatenate([stage.history[name][:, 0] for stage in stages])
        for name in ("point", "value", "gradient_norm", "step")
    }
    return np.concatenate(numbers), history


def cost_plot(stages: list[Descent], title: str = "Convergence") -> Exhibit:
    numbers, history = joined(stages)
    return convergence_plot(
        title, "size", numbers, {"cost": history["value"], "gradient norm": history["gradient_norm"]}
    )


@np.errstate(all="ignore")
def achieved_steps(values: Rows, after: Rows, norms: Rows) -> Rows:
    """For each step, the η of the gradient step that predicts the fall of its value to that `after` it."""
    falls, norms = values[:-1] - after, norms[:-1]
    return np.append(np.where(falls > 0, falls / np.where(norms > 0, norms, 1) ** 2, 0), 0)


def run_file(
    keys: RunKeys, iterates: dict[str, Rows], steps: Rows, lams: Rows, *, recondition: bool = False
) -> RunFile | None:
    """The recorded iterates from which a step was taken, and the next. None if no step was taken."""
    taken = np.flatnonzero(steps[:-1] > 0)
    if not len(taken):
        return None
    kept = [
        Iterate(
            {key: to_json(exact_array(M[t])) for key, M in iterates.items()},
            exact_number(lams[t]),
            exact_number(float(steps[t])),
        )
        for t in [*taken, taken[-1] + 1]
    ]
    return RunFile(keys, kept, DEFAULT_DECREASE, recondition)
