"""Whether the gradient in the controller's matrices is zero, or small beside the terms that cancel in it."""

from functools import partial

from lqcert.certify.feedback.stationarity import (
    Blocks,
    Slope,
    all_zero,
    gradient_norm_value,
    inverse_where_reached,
    stationarity_finding,
    summed,
    zero_blocks,
)
from lqcert.certify.findings import Finding
from lqcert.certify.loop.claims import compensator, exact_loop
from lqcert.certify.lqg.shared import ControllerWork, has_feedthrough, stable_evaluation
from lqcert.certify.values import Value
from lqcert.certify.work import per_case, per_precision
from lqcert.reference.arithmetic import EXACT, Ball, Matrix
from lqcert.reference.lqg import LQGEvaluation, LQGModel


def _blocks(work: ControllerWork, at: LQGEvaluation) -> Blocks:
    """Half of each block of the gradient, as its terms. Without feedthrough there is no D_K to vary."""
    terms = [at.loop.parts(term)._asdict() for term in at.gradient_terms]
    return {
        name: [term[name] for term in terms] for name in terms[0] if name != "D_K" or has_feedthrough(work)
    }


@per_precision
def _enclosed_blocks(work: ControllerWork) -> Blocks:
    return _blocks(work, stable_evaluation(work))


@per_case
def _exact_blocks(work: ControllerWork) -> Blocks:
    work.settings.limit_rationals(exact_loop(work).F, *work.system.matrices().values())
    return _blocks(work, LQGEvaluation(LQGModel(work.system, EXACT), exact_loop(work)))


@per_precision
def _zero_blocks(work: ControllerWork) -> dict[str, bool | None]:
    return zero_blocks(work.balls, _enclosed_blocks(work), partial(_exact_blocks, work))


def _is_exactly_stationary(work: ControllerWork) -> bool | None:
    return all_zero(_zero_blocks(work))


def _slopes(work: ControllerWork) -> tuple[str, list[Slope]]:
    """Rows are weighed by what they cost and columns by their variance, so no basis or unit counts."""
    at, balls, n, zero = stable_evaluation(work), work.balls, work.system.n, _zero_blocks(work)
    (A_K, B_K, C_K, _), model = compensator(work), at.model
    costs = inverse_where_reached(work, at.Y[n:, n:], A_K.mT, C_K.mT)
    states = inverse_where_reached(work, at.Sigma[n:, n:], A_K, B_K)
    inputs = balls.inv(model.regulator.curvature(at.Y[:n, :n]))
    sensors = balls.inv(model.observer.curvature(at.Sigma[:n, :n]))
    metrics = {
        "A_K": (costs, states),
        "B_K": (costs, sensors),
        "C_K": (inputs, states),
        "D_K": (inputs, sensors),
    }

    def slope(name: str, terms: list[Matrix]) -> Slope:
        def norm(M: Matrix) -> Ball:
            return abs(balls.inner(metrics[name][0] @ M, M @ metrics[name][1])).sqrt()

        cancelling = sum(map(norm, terms), balls.number(0))
        return Slope(f"the gradient in {name}", norm(summed(terms)), cancelling, zero[name] is False)

    blocks = _enclosed_blocks(work)
    return "For the total cost", [slope(name, terms) for name, terms in blocks.items() if not zero[name]]


def stationary(work: ControllerWork) -> Finding:
    each, beside = "each block of the gradient", "the terms that should cancel in it"
    return stationarity_finding(work, _is_exactly_stationary(work), partial(_slopes, work), each, beside)


def gradient_norm(work: ControllerWork) -> Value:
    return gradient_norm_value(work.balls, _is_exactly_stationary(work), [*_enclosed_blocks(work).values()])
