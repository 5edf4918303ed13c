"""A sequential test of whether a random estimate has the right mean. It gives only statistical evidence."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from lqcert.properties.answers import Case, shaped
from lqcert.properties.causes import slipped_values
from lqcert.properties.implementations import Implementation
from lqcert.properties.judges import Judgement
from lqcert.reference.arithmetic import Floats

# A look is this many calls, each with a seed of its own. The looks take these multiples of `samples`.
CALLS = 32
_GROWTH = (1, 4, 16, 64, 256, 256, 256)
# A case fails after this many alarms in a row. Rare, large samples mislead small looks, so it is not one.
_CONFIRMED = 3
# Of one look, for normal means. Five runs of three looks can alarm, and 5 × 0.005³ is under a millionth.
_ALARM_RATE = 0.005
# The looks end once this bias, as a share of the true mean, would show. A pass needs the second figure.
_AIM, _COARSEST = 0.15, 0.3


class _Box(NamedTuple):
    """Simultaneous confidence intervals of the mean, along the true one and across it."""

    mean: Floats
    axes: Floats
    half_widths: Floats

    def distance(self, point: Floats) -> float:
        offsets = np.abs((point - self.mean).ravel() @ self.axes)
        return float(np.linalg.norm((offsets - self.half_widths).clip(0)))


def _box(estimates: Floats, truth: Floats) -> _Box:
    axes = np.linalg.qr(truth.reshape(-1, 1), mode="complete").Q
    spread = (estimates.reshape(CALLS, -1) @ axes).std(axis=0, ddof=1)
    quantile = -stdtrit(CALLS - 1, _ALARM_RATE / 2 / truth.size)
    return _Box(estimates.mean(axis=0), axes, quantile * spread / math.sqrt(CALLS))


@dataclass(frozen=True)
class Evidence(Judgement):
    """A mean that is off by the share `visible` would have raised an alarm. `misfits` are by slip."""

    visible: float = 0
    misfits: dict[str, float] = field(default_factory=dict)


def judge_mean(implementation: Implementation, case: Case, allowed: float) -> Judgement:
    """The mean may miss the verified answer by the share `allowed`."""
    if not (case.verified and case.verified[0].any()):
        return Judgement("inconclusive", "The true mean is zero, or not finite,")
    (truth,), alarms = case.verified, 0
    size = float(np.linalg.norm(truth))
    for look, growth in enumerate(_GROWTH):
        samples, first = case.inputs["samples"] * growth, case.inputs["seed"] + look * CALLS
        calls = (case.inputs | {"samples": samples, "seed": first + i} for i in range(CALLS))
        estimates = np.array([shaped(implementation.call(case.function.name, x), case, 0)[0] for x in calls])
        if not np.abs(estimates).max() < 1e150:
            return Judgement("failed", "an estimate is not finite", (truth,), (estimates.mean(axis=0),))
        box = _box(estimates, truth)
        alarms = alarms + 1 if box.distance(truth) > allowed * size else 0
        visible = allowed + float(np.linalg.norm(box.half_widths)) / size
        if alarms == _CONFIRMED or (not alarms and (visible <= _AIM or growth == _GROWTH[-1])):
            break
    if alarms:
        error = np.linalg.norm(box.mean - truth) / size
        reason = f"the mean of {CALLS * samples:,} samples is off by {error:.0%} of the gradient"
        reason += f", where chance and smoothing explain at most {visible:.0%}"
        if not np.ptp(estimates, axis=0).any():
            reason += f"; {CALLS} seeds all gave the same estimate"
        return Evidence("failed", reason, (truth,), (box.mean,), misfits=_misfits(case, box, allowed, size))
    if not visible <= _COARSEST:
        why = f"so widely that a bias of {_COARSEST:.0%} could go unseen"
        return Judgement(
            "inconclusive", f"The estimates, which should be means of `samples` each, scatter {why}"
        )
    return Evidence("passed", visible=visible)


def _misfits(case: Case, box: _Box, allowed: float, size: float) -> dict[str, float]:
    """The slips whose result the estimates do not rule out, and how far each is from their mean."""
    return {
        words: float(np.linalg.norm(values[0] - box.mean)) / size
        for words, values in slipped_values(case)
        if values[0].shape == box.mean.shape
        and box.distance(values[0]) <= allowed * np.linalg.norm(values[0])
    }


def summary(outcomes: Sequence[Judgement]) -> tuple[str, str]:
    """What the evidence is worth, and the slip that best explains every failure, if one does."""
    failures = [each for each in outcomes if each.status == "failed"]
    passes = [each.visible for each in outcomes if isinstance(each, Evidence) and each.status == "passed"]
    remark = "This is statistical evidence, with under one false alarm in a million cases for light tails."
    if passes and not failures:
        remark += (
            f" The smallest bias that it could have seen is {min(passes):.0%} of the gradient in its "
            f"sharpest case, and {max(passes):.0%} in its coarsest."
        )
    misfits = defaultdict(list)
    for each in failures:
        for words, misfit in each.misfits.items() if isinstance(each, Evidence) else ():
            misfits[words].append(misfit)
    fitting = {words: sum(found) for words, found in misfits.items() if len(found) == len(failures)}
    return remark, min(fitting, key=fitting.__getitem__, default="")
