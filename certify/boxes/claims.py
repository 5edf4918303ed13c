"""Adds the claims about a box to a subject. Their proofs need sympy, so they are imported when first used."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from lqcert.certify.findings import NotApplicable
from lqcert.certify.rules import ClaimRule, Subject, ValueRule
from lqcert.certify.work import Policy, System, Work, per_case
from lqcert.reference.arithmetic import Arithmetic, Matrix
from lqcert.reference.boxes.response import Response

if TYPE_CHECKING:
    from lqcert.certify.boxes.proofs import BoxProofs

Respond = Callable[[Work[System, Policy], Arithmetic, Mapping[str, Matrix]], Response]


@per_case
def _proofs(work: Work[System, Policy], respond: Respond[System, Policy]) -> "BoxProofs":
    if (box := work.case.problem.box) is None:
        raise NotApplicable("No parameter is uncertain.")
    from lqcert.certify.boxes.proofs import BoxProofs

    return BoxProofs(work, box, lambda arithmetic, plant: respond(work, arithmetic, plant))


def with_boxes(
    subject: Subject[System, Policy],
    respond: Respond[System, Policy],
    has_loss: Callable[[System], bool] = lambda system: True,
) -> Subject[System, Policy]:
    """`respond` gives the closed loop of the policy with a plant's matrices, in any arithmetic."""

    def proofs(work: Work[System, Policy]) -> "BoxProofs":
        return _proofs(work, respond)

    def with_loss(work: Work[System, Policy]) -> "BoxProofs":
        if not has_loss(work.system):
            raise NotApplicable("There is no steady-state loss.")
        return proofs(work)

    claims = (
        ClaimRule[System, Policy](
            "robustly_stable",
            "The loop is stable for every plant in the box.",
            lambda work: proofs(work).robustly_stable(),
            default=False,
            quality="robustly stable",
        ),
        ClaimRule[System, Policy](
            "worst_case",
            "The worst loss in the box is enclosed.",
            lambda work: with_loss(work).worst_case(),
            default=False,
        ),
        ClaimRule[System, Policy](
            "box_scaling",
            "The largest stable scaling of the box is enclosed.",
            lambda work: proofs(work).box_scaling(),
            default=False,
        ),
    )
    values = (
        ValueRule[System, Policy](
            "worst_loss",
            "worst_case",
            lambda work: with_loss(work).worst_loss(work.balls),
            role="margin",
            meaning="the largest of any plant in the box",
        ),
        ValueRule[System, Policy](
            "stable_scaling",
            "box_scaling",
            lambda work: proofs(work).stable_scaling(work.balls),
            role="margin",
            meaning="the factor by which the box may grow; at most 10",
        ),
    )
    return replace(subject, claims=(*subject.claims, *claims), values=(*subject.values, *values))
