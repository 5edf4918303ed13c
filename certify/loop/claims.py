"""Stability of a loop, and minimality of its controller."""

from collections.abc import Mapping

from lqcert.certify.feedback.stability import stability_finding
from lqcert.certify.findings import Finding, proved, refuted
from lqcert.certify.rules import ClaimRule
from lqcert.certify.settings import MODULAR_ORDER
from lqcert.certify.work import Work, per_case, per_precision
from lqcert.reference.arithmetic import EXACT, Arithmetic, Matrix
from lqcert.reference.boxes.response import Response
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


def loop_around(work: LoopWork, arithmetic: Arithmetic, plant: Mapping[str, Matrix]) -> Loop:
    """The controller that was designed for the nominal plant, around another."""
    nominal, A, B = exact_loop(work), plant["A"], plant["B"]
    if not nominal.order:
        return Loop.static(arithmetic, A, B, nominal.Theta, nominal.discrete)
    return Loop.dynamic(arithmetic, A, B, plant["C"], nominal.parts(nominal.Theta), nominal.discrete)


def response(work: LoopWork, arithmetic: Arithmetic, plant: Mapping[str, Matrix]) -> Response:
    F = loop_around(work, arithmetic, plant).F
    return Response(F, F * 0, F * 0, F * 0)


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
