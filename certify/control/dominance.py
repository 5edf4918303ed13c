"""Gradient dominance (Fazel, Ge, Kakade and Mesbahi): the gradient bounds the gap."""

import math

from lqcert.certify.control.shared import ControllerWork
from lqcert.certify.control.steady import RegulatorCosts
from lqcert.certify.feedback.comparison import at_most
from lqcert.certify.findings import Finding, NotApplicable, proved, refuted
from lqcert.certify.values import Value, about
from lqcert.reference.arithmetic import EXACT, Ball
from lqcert.reference.errors import PrecisionError
from lqcert.reference.linalg.definite import is_positive_definite, is_positive_semidefinite
from lqcert.reference.linalg.eigenvalues import largest_eigenvalue, least_eigenvalue
from lqcert.reference.linalg.ranks import reachable_rows


def dominance_constant(work: ControllerWork) -> Ball:
    """μ = ‖Σ*‖₂ / (4 λmin(Σ)² λmin(R)), once the theorem's hypotheses are proved."""
    system, balls, costs = work.system, work.balls, RegulatorCosts.of(work)
    if system.horizon < math.inf or not is_positive_definite(system.R):
        raise NotApplicable("The statement needs an infinite horizon and a positive definite R.")
    if system.Sigma0 is not None and not is_positive_semidefinite(system.Sigma0):
        raise NotApplicable("Sigma0 is not exactly positive semidefinite.")
    costs.require_stable()
    problem, at, limit = costs.solved(), costs.evaluation(balls), work.settings.elimination_order
    if (
        reachable_rows(costs.evaluation(EXACT).F, system.initial_states.T, exact_order=limit).shape[0]
        < system.n
    ):
        raise NotApplicable("The trajectories do not span the states, so the gradient bounds nothing.")
    best = problem.closed_loop(problem.optimal_gain)
    largest = largest_eigenvalue(balls, balls.dynamics(best, system.discrete).lyapunov(problem.Sigma0))
    least = least_eigenvalue(balls, at.Sigma)
    if not least.is_above(0):
        raise PrecisionError("the least eigenvalue of Σ cannot be told from zero")
    return largest / (4 * least * least * least_eigenvalue(balls, problem.R))


def gradient_dominance(work: ControllerWork) -> Finding:
    constant, costs = dominance_constant(work), RegulatorCosts.of(work)
    values, at = {"constant": Value(constant)}, costs.evaluation(work.balls)
    if costs.is_stationary:
        # As Σ ≻ 0, E is zero, so P_K solves the Riccati equation.
        return proved("The gradient and the gap are exactly zero.", values=values)
    gap, bound = at.cost - at.problem.optimal_cost, constant * work.balls.inner(at.gradient, at.gradient)
    verdict = proved if at_most(gap, bound, "the gap") else refuted
    reason = (
        f"The gap is about {about(gap)}, and μ ‖∇J‖² about {about(bound)}, with μ about {about(constant)}."
    )
    return verdict(reason, values=values | {"bound": Value(bound)})
