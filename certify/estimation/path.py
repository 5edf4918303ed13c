"""Certified points on the path from an informative filter to an optimal one (Theorem 1, part i)."""

from fractions import Fraction

from lqcert.certify.estimation.hypotheses import excess, is_exactly_optimal, lifted_path
from lqcert.certify.estimation.shared import FilterWork, stable_filter
from lqcert.certify.feedback.comparison import at_most
from lqcert.certify.findings import Finding, NotApplicable, proved, refuted
from lqcert.certify.values import Value, about
from lqcert.formats.exhibits import Plot, Series
from lqcert.reference.arithmetic import Ball
from lqcert.reference.estimation import FilterEvaluation

TIMES = [Fraction(k, 8) for k in range(9)]


def path(work: FilterWork) -> Finding:
    """At each inner time the gap is at most (1 − t) × the first gap, and at t = 1 at most T × it."""
    route, lam = lifted_path(work), work.settings.lam
    if is_exactly_optimal(work):
        raise NotApplicable("The filter is exactly optimal already.")
    points = [stable_filter(work), *(FilterEvaluation(route.model, route.at(t)) for t in TIMES[1:])]
    for t, point in zip(TIMES, points, strict=True):
        if not point.stable:
            return refuted(f"The filter at t = {t} is not stable.")
    # An enclosure of the regulariser needs Σ12⁻¹, so it proves the point informative.
    regularizers = [point.regularizer for point in points]
    gaps = [excess(point, lam) for point in points]
    shares = [gap / gaps[0] for gap in gaps]
    for t, share in zip(TIMES[1:], shares[1:], strict=True):
        if not at_most(share, 1 - t or work.settings.tolerance, f"the gap at t = {t}"):
            return refuted(f"At t = {t}, about {about(share)} of the gap is left.")
    return proved(
        f"At t = 0, 1/8, …, 1 the filter is stable and informative. Its gap falls from about "
        f"{about(gaps[0])}, at least in proportion to t, to zero within the tolerance.",
        values={
            "t": Value(TIMES),
            "objective_gap": Value(gaps, gaps[0], nonnegative=True),
            "regularizer": Value(regularizers),
        },
        exhibits=[_plot(shares)],
    )


def _plot(shares: list[Ball]) -> Plot:
    times = list(map(float, TIMES))
    return Plot(
        type="plot",
        title="The path to an optimal filter",
        caption="K(t) = Ψ((1 − t) z + t z*). Each point is proved stable and informative.",
        x_label="t",
        y_label="gap in L_λ, as a share of the first",
        series=[
            Series(label="the convexity bound, 1 − t", style="dashed", x=[0.0, 1.0], y=[1.0, 0.0]),
            Series(label="certified points", style="points", x=times, y=[float(s) for s in shares]),
        ],
    )
