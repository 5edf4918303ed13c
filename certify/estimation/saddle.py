"""The stationary filters that are not optimal: negative curvature, and the loss of minimality."""

from contextlib import suppress

from lqcert.certify.estimation.hypotheses import is_exactly_optimal, noise_is_semidefinite
from lqcert.certify.estimation.informativity import controllable_rank, exact_evaluation
from lqcert.certify.estimation.plant import reachable_rank
from lqcert.certify.estimation.shared import FilterWork
from lqcert.certify.estimation.stationarity import require_exactly_stationary
from lqcert.certify.findings import Finding, NotApplicable, proved, refuted
from lqcert.certify.values import Value, about
from lqcert.certify.work import Witness, per_case
from lqcert.formats.numbers import exact_array
from lqcert.reference.arithmetic import EXACT, Arithmetic, Ball
from lqcert.reference.errors import EffortError, PrecisionError
from lqcert.reference.estimation import Realization
from lqcert.reference.estimation.derivatives import Hessian, dimension
from lqcert.reference.linalg.definite import is_positive_semidefinite
from lqcert.reference.linalg.eigenvalues import least_eigenvalue

HESSIAN_ROWS = 50


def minimal(work: FilterWork) -> Finding:
    K = work.policy
    ranks = controllable_rank(work), reachable_rank(work, K.A_K.T, K.C_K.T)
    verdict = proved if min(ranks) == K.order else refuted
    return verdict(
        f"For the numbers as given, the filter's controllability and observability matrices have ranks "
        f"{ranks[0]} and {ranks[1]} of {K.order}.",
        facts={"controllable_rank": ranks[0], "observable_rank": ranks[1]},
    )


def _hessian(work: FilterWork, arithmetic: Arithmetic) -> Hessian:
    return Hessian(work.system, work.policy, work.settings.lam, arithmetic)


def _search(work: FilterWork) -> Witness:
    from lqcert.certify.estimation.approx_witnesses import approx_least_curved_direction

    return {"direction": approx_least_curved_direction(work.system, work.policy, work.settings.lam)}


def _witnessed_curvature(work: FilterWork) -> Ball | None:
    direction = work.witness("saddle", lambda: _search(work))["direction"]
    if direction is None:
        return None
    blocks = Realization(*(exact_array(direction[name]) for name in Realization._fields))
    if any(M.shape != getattr(work.policy, name).shape for name, M in blocks._asdict().items()):
        raise ValueError("the direction does not have the filter's shape")
    return _hessian(work, work.balls).curvature(blocks)


def _hessian_is_small(work: FilterWork) -> bool:
    return dimension(work.policy) <= HESSIAN_ROWS * work.settings.effort


def _least_eigenvalue(work: FilterWork) -> dict[str, Value]:
    if not _hessian_is_small(work):
        return {}
    return {"least_eigenvalue": Value(least_eigenvalue(work.balls, _hessian(work, work.balls).matrix()))}


@per_case
def _is_convex_here(work: FilterWork) -> bool:
    """A change of basis leaves the loss as it is, so the Hessian is singular, and balls could not say so."""
    if not _hessian_is_small(work):
        raise EffortError(
            f"the exact Hessian, with {dimension(work.policy):,} rows, is past the effort limit"
        )
    exact_evaluation(work)
    return is_positive_semidefinite(_hessian(work, EXACT).matrix())


def saddle(work: FilterWork) -> Finding:
    require_exactly_stationary(work)
    with suppress(NotApplicable, PrecisionError):
        if noise_is_semidefinite(work) and is_exactly_optimal(work):
            return refuted("The filter is a global minimum, so no direction curves downward.")
    curvature = _witnessed_curvature(work)
    if curvature is not None and curvature.is_below(0):
        return proved(
            f"The gradient is exactly zero, and the curvature along the witness is about {about(curvature)}.",
            values={"curvature": Value(curvature), **_least_eigenvalue(work)},
        )
    try:
        convex = _is_convex_here(work)
    except EffortError as error:
        raise PrecisionError(f"no direction of negative curvature was found, and {error}") from None
    if convex:
        return refuted("The Hessian is exactly positive semidefinite, so no direction curves downward.")
    return proved(
        "The gradient is exactly zero, and the exact Hessian has a negative eigenvalue.",
        values=_least_eigenvalue(work),
    )
