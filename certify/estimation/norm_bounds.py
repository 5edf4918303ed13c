"""Proposition 4.3, with its constant made explicit, and the bound (4.1) on C_K."""

from lqcert.certify.estimation.hypotheses import fully_assumed_model
from lqcert.certify.estimation.informativity import informative_filter
from lqcert.certify.estimation.shared import FilterWork
from lqcert.certify.feedback.comparison import at_most
from lqcert.certify.findings import Finding, proved, refuted
from lqcert.certify.values import Value, about
from lqcert.reference.arithmetic import Ball, Matrix
from lqcert.reference.errors import PrecisionError
from lqcert.reference.estimation import FilterEvaluation
from lqcert.reference.linalg.eigenvalues import largest_eigenvalue, least_eigenvalue


def _assumed_filter(work: FilterWork) -> FilterEvaluation:
    fully_assumed_model(work)
    return informative_filter(work)


def _inverse_norm(work: FilterWork, M: Matrix) -> Ball:
    """‖M⁻¹‖₂, with a proof that M ≻ 0."""
    least = least_eigenvalue(work.balls, M)
    if not least.is_above(0):
        raise PrecisionError("a least eigenvalue cannot be told from zero")
    return 1 / least


def _bounded(left: Ball, bound: Ball, what: str, name: str) -> Finding:
    verdict = proved if at_most(left, bound, what) else refuted
    return verdict(
        f"Against a bound of about {about(bound)}, {what} is about {about(left)}.",
        values={name: Value(left), "bound": Value(bound)},
    )


def proposition_4_3(work: FilterWork) -> Finding:
    """C_lyap ≤ 2n ‖W1⁻¹‖ ‖Σ‖ (1 + ‖Σ‖² ‖Σ⁻¹‖ ‖Z⁻¹‖), for the least C_lyap that serves all three norms.

    Y ↦ Lyap(A_cl, Y) is a positive map, so its operator norm is attained at Y = I. Its adjoint gives the
    nuclear norm likewise, and the Frobenius norm lies between the two.
    """
    balls, evaluation = work.balls, _assumed_filter(work)
    Sigma, loop = evaluation.Sigma, balls.dynamics(evaluation.A_cl)
    if not loop.stable:
        return refuted("The closed loop is not stable.")
    order = Sigma.shape[0]
    operator, nuclear = (
        largest_eigenvalue(balls, F.lyapunov(balls.eye(order))) for F in (loop, loop.adjoint)
    )
    size = largest_eigenvalue(balls, Sigma)
    spread = size * size * _inverse_norm(work, Sigma) * _inverse_norm(work, evaluation.Z)
    bound = order * _inverse_norm(work, evaluation.model.W1) * size * (1 + spread)
    return _bounded(operator.max(nuclear), bound, "the least Lyapunov constant", "lyapunov_constant")


def bound_4_1(work: FilterWork, *, as_printed: bool = False) -> Finding:
    """‖C_K‖_F ≤ √(L_OE ‖Σ⁻¹‖). The paper divides by ‖Σ⁻¹‖."""
    evaluation = _assumed_filter(work)
    factor = _inverse_norm(work, evaluation.Sigma)
    bound = evaluation.loss / factor if as_printed else evaluation.loss * factor
    return _bounded(work.balls.norm(evaluation.K.C_K), bound.sqrt(), "the norm of C_K", "norm")
