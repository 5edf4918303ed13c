"""A user's own solution of the Riccati equation, and the mode to blame where there is none."""

from collections.abc import Callable
from itertools import product

import numpy as np
from flint import fmpq_mat

from lqcert.certify.feedback.costs import cost_scales
from lqcert.certify.findings import Finding, NotApplicable, proved, refuted, undecided
from lqcert.certify.rules import ClaimRule
from lqcert.certify.values import about
from lqcert.certify.work import System, Work
from lqcert.formats.numbers import Data
from lqcert.reference.arithmetic import EXACT, Matrix, as_array
from lqcert.reference.arithmetic.ball import at_precision, rational
from lqcert.reference.arithmetic.spectrum import has_marginal_eigenvalue
from lqcert.reference.errors import PrecisionError
from lqcert.reference.feedback import FeedbackMatrices, FeedbackProblem
from lqcert.reference.linalg.ranks import unreachable_part

_ROOT_BITS = 128


def solution_finding(
    work: Work[System, object], P: Data, data: Callable[[System], FeedbackMatrices], problem: FeedbackProblem
) -> Finding:
    """|Pᵢⱼ − Xᵢⱼ| ≤ T sᵢ sⱼ, for the sizes sⱼ of `CostScales`. `problem` is that of `data`, and solved."""
    balls, tolerance, n, X = work.balls, work.settings.tolerance, len(P), problem.solution
    within = proved(
        f"Each entry of P is within {about(tolerance)} of the solution's, in the states' own sizes."
    )
    squares = [
        X[j, j] if X[j, j].is_above(0) else cost_scales(work, data).scale(problem, state)
        for j, state in enumerate(np.eye(n, dtype=int).tolist())
    ]
    sizes = {j: square.sqrt() for j, square in enumerate(squares) if square is not None}
    difference = balls.matrix(P) - X
    if len(sizes) == n and all(size.is_above(0) for size in sizes.values()):
        # One norm spares n² comparisons.
        units = balls.diagonal([1 / size for size in sizes.values()])
        if balls.norm(units @ difference @ units).is_at_most(tolerance):
            return within
    errors = abs(as_array(difference))
    limits = {(i, j): sizes[i] * sizes[j] * tolerance for i, j in product(sizes, repeat=2)}
    if wrong := [place for place, limit in limits.items() if errors[place].is_above(limit)]:
        i, j = max(wrong, key=lambda place: float(f"{float(errors[place] / limits[place]):.3g}"))
        return refuted(
            f"Row {i + 1}, column {j + 1} of P is off by about {about(errors[i, j])}; the tolerance allows "
            f"about {about(limits[i, j])}."
        )
    if not all(errors[place].is_at_most(limit) for place, limit in limits.items()):
        raise PrecisionError("an entry of P cannot be told from its limit")
    # The row and column of a state without a size are exactly zero in X.
    if unsized := [j for j in range(n) if j not in sizes and (P[j].any() or P[:, j].any())]:
        return undecided(
            f"Row and column {unsized[0] + 1} of P should be zero, and nothing says what is small there.",
            "If those entries are rounding errors, give them as exact zeros.",
        )
    return within


def solution_claim(
    given: Callable[[System], Data | None],
    data: Callable[[System], FeedbackMatrices],
    solved: Callable[[Work[System, None]], FeedbackProblem],
) -> ClaimRule[System, object]:
    def prove(work: Work[System, object]) -> Finding:
        if (P := given(work.system)) is None:
            raise NotApplicable("No P was given.")
        return solution_finding(work, P, data, solved(work.with_policy(None)))

    return ClaimRule("solution", "P is the solution of the Riccati equation, to the tolerance.", prove)


def culprit(data: FeedbackMatrices) -> str:
    """A sentence, with a space before it, on a mode that rules out a stabilising solution; or nothing."""

    def growth(mode: complex) -> float:
        return abs(mode) - 1 if data.discrete else mode.real

    hidden = unreachable_part(data.A, data.B)
    if hidden is not None and not EXACT.is_stable(hidden, data.discrete):
        mode = max(_modes(hidden), key=growth)
    elif (quiet := unreachable_part(data.A.T, data.Q)) is not None and has_marginal_eigenvalue(
        quiet, data.discrete
    ):
        mode = min(_modes(quiet), key=lambda mode: abs(growth(mode)))
    else:
        return ""
    pair = f" ± {abs(mode.imag):.6g}j" if mode.imag else ""
    return f" That mode is the eigenvalue {mode.real:.6g}{pair} of A."


def _modes(M: Matrix) -> list[complex]:
    """From the exact characteristic polynomial, since floats would scatter a repeated eigenvalue."""
    polynomial = fmpq_mat([[rational(entry) for entry in row] for row in as_array(M)]).charpoly()
    roots = (root for root, _ in at_precision(_ROOT_BITS, polynomial.complex_roots))
    return [complex(*(0 if part.contains(0) else float(part) for part in (z.real, z.imag))) for z in roots]
