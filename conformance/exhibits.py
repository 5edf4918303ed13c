"""What a report shows beside the checks."""

import math
from collections import defaultdict
from collections.abc import Sequence

from lqcert.conformance.runner import CheckRun
from lqcert.formats.exhibits import Plot, Series, Table
from lqcert.properties.answers import PASS_MARK
from lqcert.properties.implementations import Declaration, Scope
from lqcert.properties.strategies.dynamics import FAMILIES

_MOST_POINTS = 1500
_LEAST_RATIO = 1e-3


def declared(declaration: Declaration) -> list[str]:
    """A note on whatever narrows or changes what a pass means."""
    scope = declaration.scope._asdict()
    parts = [f"{key} = {value}" for key, value in scope.items() if value != Scope._field_defaults[key]]
    parts += [f"the convention {name}" for name in sorted(set().union(*declaration.conventions.values()))]
    return [f"It declares {', '.join(parts)}."] if parts else []


def own_problems(runs: Sequence[CheckRun]) -> list[Table]:
    rows = [
        [case.family, case.function.name, found.status, "" if found.ratio is None else f"{found.ratio:.2g}"]
        for run in runs
        for case, found in run.trials
        if case.own
    ]
    columns = ["Problem", "Function", "Judgement", "Error ratio"]
    return [Table(type="table", title="Your problems", columns=columns, rows=sorted(rows))] if rows else []


def error_ratios(runs: Sequence[CheckRun]) -> list[Plot]:
    points = []
    for run in runs:
        roundoff = run.implementation.declaration.scope.roundoff
        for case, outcome in run.trials:
            if outcome.ratio is not None and outcome.ratio < math.inf and (answer := case.answer(roundoff)):
                conditioning = max(answer.target.relative_noise / roundoff, 1)
                family = case.family.replace("_", " ") if case.family in FAMILIES else "your problems"
                points.append((max(outcome.ratio, _LEAST_RATIO), conditioning, family))
    if not points:
        return []
    # Thinning from the top down keeps the worst point.
    families = defaultdict(list)
    for ratio, conditioning, family in sorted(points, reverse=True)[:: math.ceil(len(points) / _MOST_POINTS)]:
        families[family].append((float(f"{conditioning:.3g}"), float(f"{ratio:.3g}")))
    series = [
        Series(label=family, style="points", x=[x for x, _ in pairs], y=[y for _, y in pairs])
        for family, pairs in sorted(families.items())
    ]
    ends = [1.0, max(10.0, *(max(each["x"]) for each in series))]
    series.append(Series(label="pass mark", style="dashed", x=ends, y=[PASS_MARK, PASS_MARK]))
    return [
        Plot(
            type="plot",
            title="Error ratio against conditioning",
            caption="Each point is a case. Correct code stays under the pass mark however hard the case is. "
            f"Ratios under {_LEAST_RATIO:g} are drawn at that level.",
            x_label="conditioning: relative noise level over the unit roundoff",
            y_label="error ratio",
            x_log=True,
            y_log=True,
            series=series,
        )
    ]
