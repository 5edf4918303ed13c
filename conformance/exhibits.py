"""What a report shows beside the checks."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from lqcert.conformance.runner import CheckRun
from lqcert.formats.exhibits import Exhibit, Plot, Series, Table
from lqcert.properties.implementations import Branch, Declaration, Scope
from lqcert.properties.scales import Rescaled
from lqcert.properties.strategies.dynamics import FAMILIES

_KINDS = (*FAMILIES, "varied_structure")
_MOST_DIGITS = 16
_MOST_PICTURED = 3
# Scales are drawn together in bins of this many powers of ten.
_DECADES = 3


class Point(NamedTuple):
    """The correct digits on one case. `decades` is None unless its units were changed."""

    kind: int
    order: int
    decades: float | None
    digits: float
    textbook: float


class Summary(NamedTuple):
    """What the record needs of a run, in a form that can pass between processes."""

    function: str
    holds: bool
    judged: bool
    loses_digits: bool
    broke_down: bool
    points: list[Point]
    own_problems: list[list[str]]
    branches: set[Branch]


def _digits(error: float | None) -> float:
    return 0 if error is None or error > 1 else min(-math.log10(error or 1e-99), _MOST_DIGITS)


def summarised(run: CheckRun) -> Summary:
    points, own, roundoff = [], [], run.implementation.declaration.scope.roundoff
    for case, found in run.trials if run.check.is_value or run.check.searches else ():
        if case.own:
            error = "" if found.error is None else f"{found.error:.2g}"
            ratio = "" if found.ratio is None else f"{found.ratio:.2g}"
            own.append([case.family, case.function.name, found.status, ratio, error])
        elif (
            found.status in ("passed", "failed")
            and case.family in FAMILIES
            and (answer := case.answer(roundoff))
        ):
            decades = case.decades if isinstance(case, Rescaled) else None
            kind = len(FAMILIES) if case.traits else FAMILIES.index(case.family)
            digits = _digits(found.error), _digits(answer.target.relative_noise)
            points.append(Point(kind, case.order, decades, *digits))
    branches = run.implementation.take_branches().union(*run.branches.values())
    loses_digits = bool(points and run.failures)
    return Summary(
        run.check.function.name, run.holds, run.judged, loses_digits, run.broke_down, points, own, branches
    )


def declared(declaration: Declaration) -> list[str]:
    """A note on whatever narrows or changes what a pass means."""
    scope = declaration.scope._asdict()
    features = scope.pop("features")
    parts = [f"{key} = {value}" for key, value in scope.items() if value != Scope._field_defaults[key]]
    parts += [f"the feature {name}" for name in features]
    parts += [f"the convention {name}" for name in sorted(set().union(*declaration.conventions.values()))]
    parts += [f"an accuracy of {value:g} for {name}" for name, value in declaration.accuracy.items()]
    driven = [f"lqcert ran {name} from kalman_predict and kalman_update." for name in declaration.driven]
    return [f"It declares {', '.join(parts)}.", *driven] if parts else driven


def of_runs(runs: Sequence[Summary]) -> list[Exhibit]:
    """The user's own problems; then the digits of the functions that lose some, or else of all together."""
    shown: list[Exhibit] = []
    if rows := sorted(row for run in runs for row in run.own_problems):
        columns = ["Problem", "Function", "Judgement", "Error ratio", "Relative error"]
        shown.append(Table(type="table", title="Your problems", columns=columns, rows=rows))
    losing = list(dict.fromkeys(run.function for run in runs if run.loses_digits))
    for name in losing[:_MOST_PICTURED] or [""]:
        points = [point for run in runs if name in ("", run.function) for point in run.points]
        shown += _pictures(f"Correct digits{f' of {name}' * bool(name)}", points)
    return shown


def _pictures(title: str, points: Sequence[Point]) -> list[Plot]:
    def picture(by: str, label: str, chosen: Iterable[Point], place: Callable[[Point], float]) -> Plot:
        groups = defaultdict(list)
        for point in chosen:
            groups[place(point)].append(point)
        return Plot(
            type="plot",
            title=f"{title}, by {by}",
            x_label=label,
            y_label="correct digits",
            series=[
                _series("this code", {x - 0.12: [p.digits for p in group] for x, group in groups.items()}),
                _series(
                    "textbook method", {x + 0.12: [p.textbook for p in group] for x, group in groups.items()}
                ),
            ],
        )

    plain = [point for point in points if point.decades is None]
    scaled = [point for point in points if point.decades is not None]
    scaled += [point for point in plain if scaled and point.kind < len(FAMILIES)]
    orders = sorted({point.order for point in plain})
    by_family = picture("family", "", plain, lambda point: point.kind)
    by_family["x_ticks"] = [
        kind.replace("_", " ") for kind in _KINDS[: max((p.kind for p in plain), default=0) + 1]
    ]
    by_family["caption"] = (
        "Each mark is the median, and its bar reaches down to the worst case. "
        "The textbook method's digits are those of the noise level."
    )
    by_size = picture("size", "states", plain, lambda point: orders.index(point.order))
    by_size["x_ticks"] = list(map(str, orders))
    bins = sorted({round((point.decades or 0) / _DECADES) for point in scaled})
    by_scale = picture(
        "scale",
        "change of units, in powers of ten",
        scaled,
        lambda point: bins.index(round((point.decades or 0) / _DECADES)),
    )
    by_scale["x_ticks"] = [str(each * _DECADES) for each in bins]
    return [plot for plot in (by_family, by_size, by_scale) if plot["series"][0]["x"]]


def _series(label: str, digits: dict[float, list[float]]) -> Series:
    places = sorted(digits)
    middle: list[float | None] = [round(statistics.median(digits[x]), 1) for x in places]
    lower: list[float | None] = [round(min(digits[x]), 1) for x in places]
    return Series(
        label=label, style="points", x=[round(x, 2) for x in places], y=middle, lower=lower, upper=middle
    )
