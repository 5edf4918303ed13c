"""The seen, explored and unexplored directions, from float64. They illustrate, and prove nothing."""

from typing import get_args

import numpy as np

from lqcert.certify.control.extrapolation import explorable
from lqcert.certify.control.shared import ProblemWork, unseen_model
from lqcert.formats.exhibits import Exhibit, Plot, Series, Table
from lqcert.reference.arithmetic import FLOAT64, Floats
from lqcert.reference.control import ControllerEvaluation, LQRModel
from lqcert.reference.control.exploration import Direction, Kind, directions, worst_unseen_state

_ROWS_PER_KIND = 8
_ENTRIES_SHOWN = 5
_KINDS = (
    "Seen directions span the initial states. Explored ones are unseen, but training from K = 0 may reach "
    "them. It never reaches unexplored ones."
)


def direction_exhibits(work: ProblemWork) -> list[Exhibit]:
    unseen_model(work)
    with np.errstate(all="ignore"):
        at = ControllerEvaluation(LQRModel(work.system), work.policy)
        if not np.isfinite(sum(np.sum(FLOAT64.matrix(M) ** 2) for M in (at.F, at.model.A))):
            return []
    found = directions(at, FLOAT64.matrix(explorable(work)))
    state, error = worst_unseen_state(at)
    worst = f" The worst unseen state is {_written(state)}, with an error of {error:.3g}."
    table = _table(found, controlled=work.policy is not None, remark=worst)
    return [table, _plot(found)] if work.policy else [table]


def _written(state: Floats) -> str:
    """A unit state by its largest entries, such as 0.8 x1 − 0.6 x3."""
    order = np.argsort(-np.abs(state), kind="stable")
    large = order[np.abs(state[order]) >= 5e-3]
    terms = [f"{state[i]:+.2f} x{i + 1}".replace("1.00 ", "") for i in sorted(large[:_ENTRIES_SHOWN])]
    text = " ".join(terms).removeprefix("+").replace(" +", " + ").replace(" -", " − ").replace("-", "−")
    return text + (" + …" if len(large) > _ENTRIES_SHOWN else "")


def _table(found: list[Direction], *, controlled: bool, remark: str) -> Table:
    columns = ["direction", "kind", "unit state", "error with no control", "error with K"][: 4 + controlled]
    rows = []
    for kind in get_args(Kind):
        members = [(number, x) for number, x in enumerate(found, 1) if x.kind == kind]
        rows += [
            [str(number), kind, _written(x.state), f"{x.uncontrolled_error:.3g}", f"{x.error:.3g}"]
            for number, x in members[:_ROWS_PER_KIND]
        ]
        if rest := members[_ROWS_PER_KIND:]:
            errors = np.mean([(x.uncontrolled_error, x.error) for _, x in rest], axis=0)
            rows.append(
                [f"{rest[0][0]}–{rest[-1][0]}", kind, "mean of the rest", *(f"{e:.3g}" for e in errors)]
            )
    return Table(
        type="table",
        title="Seen, explored and unexplored directions",
        caption=f"{_KINDS} The error of a unit state x is ‖(A + B K) x‖², in float64.{remark}",
        theory=True,
        columns=columns,
        rows=[row[: len(columns)] for row in rows],
    )


def _plot(found: list[Direction]) -> Plot:
    series = [
        Series(
            label=f"{kind}, with K",
            style="points",
            x=[number for number, x in enumerate(found, 1) if x.kind == kind],
            y=[x.error for x in found if x.kind == kind],
        )
        for kind in get_args(Kind)
    ]
    numbers: list[float] = list(range(1, len(found) + 1))
    series.append(
        Series(label="no control", style="dashed", x=numbers, y=[x.uncontrolled_error for x in found])
    )
    return Plot(
        type="plot",
        title="Error along each direction",
        caption="The baseline has no error on seen directions, and applies no control on the others.",
        x_label="direction",
        y_label="error",
        theory=True,
        series=[entry for entry in series if entry["x"]],
    )
