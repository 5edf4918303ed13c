"""Stability of a loop, and minimality of its controller."""

from lqcert.certify.feedback.stability import stability_finding
from lqcert.certify.findings import Finding, proved, refuted
from lqcert.certify.rules import ClaimRule
from lqcert.certify.settings import MODULAR_ORDER
from lqcert.certify.work import Work, per_case, per_precision
from lqcert.reference.arithmetic import EXACT
from lqcert.reference.linalg.ranks import reachable_rows
from lqcert.reference.loop import Compensator, Loop, LoopProblem, OutputFeedback
from lqcert.reference.problems import Controller

LoopWork = Work[LoopProblem, Controller | OutputFeedback]
OutputWork = Work[LoopProblem, OutputFeedback]


@per_case
def exact_loop(work: LoopWork) -> Loop:
    plant, policy = work.system, work.policy
    if isinstance(policy, Controller):
        return Loop.static(EXACT, plant.A, plant.B, policy.K, plant.discrete)
    return policy.loop(EXACT, plant)


@per_precision
def loop(work: LoopWork) -> Loop:
    return exact_loop(work).within(work.balls)


@per_case
def compensator(work: OutputWork) -> Compensator:
    return exact_loop(work).parts(exact_loop(work).Theta)


def closed_loop_stable(work: LoopWork) -> Finding:
    closed = loop(work)
    return stability_finding(closed.dynamics.stable, "the closed loop", closed.discrete)


def minimal(work: OutputWork) -> Finding:
    order, limit = exact_loop(work).order, work.settings.elimination_order
    work.settings.limit_order(order, MODULAR_ORDER, "the controller's rank")
    A_K, B_K, C_K, _ = compensator(work)
    for A, B, fault in ((A_K, B_K, "the measurements reach"), (A_K.mT, C_K.mT, "the control depends on")):
        if (rank := reachable_rows(A, B, exact_order=limit).shape[0]) < order:
            return refuted(f"Of its {order} states, {fault} only {rank}, so a lower order would do the same.")
    return proved("For the numbers as given, the controller is controllable and observable.")


STABLE = ClaimRule("closed_loop_stable", "The closed loop is stable.", closed_loop_stable, quality="stable")
MINIMAL = ClaimRule(
    "minimal", "No controller of lower order does the same.", minimal, role="fact", quality="minimal"
)
