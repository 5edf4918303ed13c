"""The subjects of a loop without weights, one for each form of controller."""

from typing import TypeVar

from lqcert.certify.boxes.claims import with_boxes
from lqcert.certify.loop.claims import MINIMAL, STABLE, exact_loop, response
from lqcert.certify.margins import with_margins
from lqcert.certify.rules import ClaimRule, Subject
from lqcert.reference.loop import DynamicController, LoopProblem, ObserverController, OutputFeedback
from lqcert.reference.problems import Controller

Policy = TypeVar("Policy", bound=Controller | OutputFeedback)


def _subject(
    policy: type[Policy], called: str, *claims: ClaimRule[LoopProblem, Policy]
) -> Subject[LoopProblem, Policy]:
    def title(plant: LoopProblem, _: Policy) -> str:
        domain = "discrete" if plant.discrete else "continuous"
        return f"{called} on a {domain}-time plant of order {plant.n}, without weights"

    subject = Subject[LoopProblem, Policy](
        name="loop",
        policy=policy,
        title=title,
        required=lambda _: (STABLE.name,),
        claims=(STABLE, *claims),
    )
    return with_boxes(with_margins(subject, exact_loop), response, has_loss=lambda _: False)


SUBJECTS = (
    _subject(Controller, "A state feedback"),
    _subject(ObserverController, "An observer-based controller", MINIMAL),
    _subject(DynamicController, "A dynamic controller", MINIMAL),
)
