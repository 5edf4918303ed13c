"""Adds the claims and values about margins to a subject."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from lqcert.certify.feedback.rounding import rounded_stability_claim
from lqcert.certify.findings import NotApplicable
from lqcert.certify.margins.claims import Decay, Margins
from lqcert.certify.margins.effort import DEFAULT_ORDER, is_slight
from lqcert.certify.pictures import pole_plot
from lqcert.certify.rules import ClaimRule, Subject, ValueRule
from lqcert.certify.work import System, Work
from lqcert.formats.exhibits import Exhibit
from lqcert.reference.arithmetic import Matrix
from lqcert.reference.errors import PrecisionError
from lqcert.reference.loop import Loop
from lqcert.reference.problems.problem import Part

Policy = TypeVar("Policy", bound=Part)
_MEANINGS = {
    "gain_margin_lower": "the factor to which any one input's gain may fall",
    "gain_margin_upper": "the factor to which any one input's gain may rise",
    "phase_margin": "in degrees, at any one input",
    "delay_margin": "in units of time, at any one input",
    "disk_margin": "for gain and phase together, at any one input; at most 2",
}


def _if_slight(cost: Callable[[Work[System, Policy]], int]) -> Callable[[Work[System, Policy]], bool]:
    return lambda work: work.case.order <= DEFAULT_ORDER and is_slight(cost(work))


def with_decay(
    subject: Subject[System, Policy], matrix_of: Callable[[Work[System, Policy]], Matrix]
) -> Subject[System, Policy]:
    """The subject with the decay rate of the exact state matrix that `matrix_of` gives."""
    return _with_decay(subject, Decay(matrix_of))


def _with_decay(
    subject: Subject[System, Policy],
    decay: Decay[System, Policy],
    sampled: Decay[System, Policy] | None = None,
) -> Subject[System, Policy]:
    statement = "The decay rate is positive, and is enclosed."
    claim = ClaimRule("decay", statement, decay.prove, affordable=_if_slight(decay.cost))
    meaning = "of the slowest mode, per unit of time"
    value = ValueRule(
        "decay_rate", "decay", decay.value, "margin", meaning, sampled.value if sampled else None
    )
    return replace(
        subject,
        claims=(*subject.claims, claim, rounded_stability_claim(decay.matrix_of)),
        values=(*subject.values, value),
    )


def with_margins(
    subject: Subject[System, Policy], loop_of: Callable[[Work[System, Policy]], Loop]
) -> Subject[System, Policy]:
    """The subject with the decay rate, margins and pictures of the exact loop that `loop_of` remembers."""
    margins, own_exhibits = Margins(loop_of), subject.exhibits
    sampled = margins.approx_sampled()
    subject = _with_decay(subject, margins.decay(), sampled.decay())
    claims = (
        ClaimRule(
            "margins",
            "The loop has a margin at each input, which is enclosed.",
            margins.prove,
            role="margin",
            affordable=_if_slight(margins.cost),
        ),
        ClaimRule(
            "joint_margin",
            "A margin is guaranteed for all inputs at once.",
            margins.prove_joint,
            affordable=_if_slight(partial(margins.cost, joint=True)),
        ),
        ClaimRule(
            "sampled_stable",
            "The loop is stable when its controller runs on samples, through a zero-order hold.",
            margins.prove_sampled,
            default=False,
            quality="stable when sampled",
            demanded=lambda problem: "controller_dt" in problem.extras,
        ),
    )
    each = (
        ValueRule(
            name, "margins", partial(margins.worst, name), "margin", meaning, partial(sampled.worst, name)
        )
        for name, meaning in _MEANINGS.items()
    )
    joint = "a guaranteed disk margin, for all inputs at once"
    values = (
        *each,
        ValueRule("joint_disk_margin", "joint_margin", margins.joint, "margin", joint, sampled.joint),
    )

    def exhibits(work: Work[System, Policy]) -> list[Exhibit]:
        pictures: list[Exhibit] = []
        if work.case.order <= DEFAULT_ORDER:
            loop, plant = loop_of(work), work.case.problem.system
            pictures.append(
                pole_plot({"plant": plant.A, "closed loop": work.balls.matrix(loop.F)}, loop.discrete)
            )
        with suppress(NotApplicable, PrecisionError):
            pictures += own_exhibits(work)
        return pictures

    return replace(
        subject, claims=(*subject.claims, *claims), values=(*subject.values, *values), exhibits=exhibits
    )
