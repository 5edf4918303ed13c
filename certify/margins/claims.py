"""The proofs of a loop's decay rate and margins."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Generic

from flint import fmpq_poly

from lqcert.certify.feedback.stability import stability_finding
from lqcert.certify.findings import Finding, NotApplicable, proved, refuted
from lqcert.certify.margins import effort
from lqcert.certify.margins.exhibits import response_plots
from lqcert.certify.values import Value, about
from lqcert.certify.work import Policy, System, Witness, Work, per_case, per_precision
from lqcert.formats.exhibits import Exhibit
from lqcert.formats.numbers import exact_number
from lqcert.reference.arithmetic import EXACT, Ball, Matrix
from lqcert.reference.arithmetic.approx_iterations import approx_floats
from lqcert.reference.arithmetic.functions import characteristic
from lqcert.reference.errors import EffortError, PrecisionError
from lqcert.reference.loop import Loop
from lqcert.reference.margins.approx_scaling import approx_scaling, bracket
from lqcert.reference.margins.decay import approx_levels, decay_between, decay_rate
from lqcert.reference.margins.joint import SmallGain
from lqcert.reference.margins.roots import Quantity, greatest, least
from lqcert.reference.margins.sampled import sampled
from lqcert.reference.margins.single import InputMargins
from lqcert.reference.margins.transfer import Transfer

# Each margin of one input: how the worst is chosen, and what an unstable loop has.
EACH_INPUT = {
    "disk_margin": (least, 0),
    "gain_margin_lower": (greatest, 1),
    "gain_margin_upper": (least, 1),
    "phase_margin": (least, 0),
    "delay_margin": (least, 0),
}
_UNSTABLE = "The closed loop is not stable, so it has no margin."
_PASSES_PER_INPUT = 6
_LARGEST = 1e300


def _period(work: Work[object, object]) -> Fraction:
    """0 in continuous time. With no stated period, time is counted in steps."""
    dt = work.case.problem.system.dt
    return Fraction(1) if dt is None else dt


def _controller_period(work: Work[object, object]) -> Fraction:
    return exact_number(work.case.problem.extras["controller_dt"])


@dataclass(frozen=True)
class Decay(Generic[System, Policy]):
    """The decay of the exact state matrix that `matrix_of` gives."""

    matrix_of: Callable[[Work[System, Policy]], Matrix]
    period_of: Callable[[Work[System, Policy]], Fraction] = _period

    def cost(self, work: Work[System, Policy]) -> int:
        return effort.cost(1, self.matrix_of(work))

    def value(self, work: Work[System, Policy]) -> Value:
        if not effort.is_slight(self.cost(work), work.settings.effort) and (value := _bracketed(work, self)):
            return value
        return Value(_decay_rate(work, self))

    def prove(self, work: Work[System, Policy]) -> Finding:
        rate = self.value(work).content
        if isinstance(rate, Ball) and not rate.is_nonzero():
            raise PrecisionError("the decay rate cannot be told from zero")
        if rate.is_above(0) if isinstance(rate, Ball) else rate > 0:
            return proved("Every mode decays at least as fast as decay_rate says, and one no faster.")
        return refuted("The slowest mode does not decay.")


@per_case
def _bracketed(work: Work[System, Policy], decay: Decay[System, Policy]) -> Value | None:
    F, dt = work.balls.matrix(decay.matrix_of(work)), decay.period_of(work)
    witness = work.witness("decay", lambda: {"levels": approx_levels(approx_floats(F), bool(dt))})
    low, high = map(float, witness["levels"])
    rate = decay_between(work.balls, F, dt, low, high)
    return None if rate is None else Value(rate, bracket="it is bracketed by two tests of stability")


@per_case
def _characteristic(work: Work[System, Policy], decay: Decay[System, Policy]) -> fmpq_poly:
    effort.limit(work, decay.cost(work), "the decay rate")
    return characteristic(decay.matrix_of(work))


@per_precision
def _decay_rate(work: Work[System, Policy], decay: Decay[System, Policy]) -> Quantity:
    return decay_rate(_characteristic(work, decay), decay.period_of(work), work.balls.bits)


@dataclass(frozen=True)
class Margins(Generic[System, Policy]):
    """The margins of the exact loop that `loop_of` gives."""

    loop_of: Callable[[Work[System, Policy]], Loop]
    period_of: Callable[[Work[System, Policy]], Fraction] = _period

    def cost(self, work: Work[System, Policy], *, joint: bool = False) -> int:
        loop = self.loop_of(work)
        m = loop.sizes[1]
        return effort.cost(
            m**3 + _PASSES_PER_INPUT if joint else _PASSES_PER_INPUT * m, loop.F, loop.B, loop.control
        )

    def decay(self) -> Decay[System, Policy]:
        return Decay(lambda work: self.loop_of(work).F, self.period_of)

    def approx_sampled(self) -> "Margins[System, Policy]":
        """Those of the sampled loop, with its entries rounded to the working precision."""
        return Margins(lambda work: _approx_sampled(work, self), _controller_period)

    def each(self, work: Work[System, Policy], name: str) -> list[Quantity]:
        if not _is_stable(work, self):
            return [Fraction(EACH_INPUT[name][1])] * self.loop_of(work).sizes[1]
        return [getattr(margins, name) for margins in _inputs(work, self)]

    def worst(self, name: str, work: Work[System, Policy]) -> Value:
        return Value(EACH_INPUT[name][0](self.each(work, name)))

    def prove(self, work: Work[System, Policy]) -> Finding:
        if not _is_stable(work, self):
            return refuted(_UNSTABLE)
        values = {name: Value(self.each(work, name)) for name in EACH_INPUT}
        return proved(
            "At each input, with the others closed, every critical frequency was enclosed as a root.",
            values=values if len(_inputs(work, self)) > 1 else {},
            exhibits=_plots(work, self),
        )

    def joint(self, work: Work[System, Policy]) -> Value:
        if self.loop_of(work).sizes[1] == 1 or not _is_stable(work, self):
            return self.worst("disk_margin", work)
        low, high = _joint_bounds(work, self)
        return Value(work.balls.number(low).hull(high), bracket="it is bracketed by two exact tests")

    def prove_joint(self, work: Work[System, Policy]) -> Finding:
        if not _is_stable(work, self):
            return refuted(_UNSTABLE)
        self.joint(work)
        if self.loop_of(work).sizes[1] == 1:
            return proved("With one input, it is the disk margin.")
        return proved(
            "The small-gain theorem holds at every frequency, with the inputs weighted by the witness."
        )

    def prove_sampled(self, work: Work[System, Policy]) -> Finding:
        if "controller_dt" not in work.case.problem.extras:
            raise NotApplicable("The problem has no controller_dt.")
        period, loop = _controller_period(work), _sampled(work, self)
        # The trace refutes where the growth over one period is past the range of the usual witness.
        stable = not abs(work.balls.trace(loop.F)).is_above(loop.F.shape[0]) and loop.dynamics.stable
        remedy = "Sample faster, or design in discrete time." if _is_stable(work, self) else None
        return stability_finding(stable, f"the loop sampled every {about(period)}", True, remedy)


@per_precision
def _sampled(work: Work[System, Policy], margins: Margins[System, Policy]) -> Loop:
    return sampled(margins.loop_of(work), _controller_period(work), work.balls)


@per_case
def _approx_sampled(work: Work[System, Policy], margins: Margins[System, Policy]) -> Loop:
    balls, loop = work.balls, _sampled(work, margins)
    if not balls.norm(loop.F).is_below(_LARGEST):
        raise EffortError("the growth over one period is too large to write down")
    # A fast mode dies out to a number that would have millions of digits as a fraction.
    dust = balls.number(Fraction(1, 4**balls.bits))
    A, B, C, Theta = (
        balls.midpoints(balls.flushed(balls.widen(M, dust))) for M in (loop.A, loop.B, loop.C, loop.Theta)
    )
    return Loop(EXACT, A, B, C, Theta, discrete=True, order=loop.order)


@per_case
def _is_stable(work: Work[System, Policy], margins: Margins[System, Policy]) -> bool:
    loop = margins.loop_of(work)
    return work.balls.dynamics(work.balls.matrix(loop.F), loop.discrete).stable


@per_case
def _transfer(work: Work[System, Policy], margins: Margins[System, Policy]) -> Transfer:
    return Transfer(margins.loop_of(work), margins.period_of(work))


@per_precision
def _inputs(work: Work[System, Policy], margins: Margins[System, Policy]) -> list[InputMargins]:
    effort.limit(work, margins.cost(work), "each input's margin")
    return [InputMargins(channel, work.balls.bits) for channel in _transfer(work, margins).channels]


@per_case
def _plots(work: Work[System, Policy], margins: Margins[System, Policy]) -> list[Exhibit]:
    return response_plots(_inputs(work, margins), work.case.problem.extras.get("input_names"))


@per_case
def _small_gain(work: Work[System, Policy], margins: Margins[System, Policy], *weights: float) -> SmallGain:
    return SmallGain(_transfer(work, margins), [*map(Fraction, weights)], work.balls.bits)


def _joint_bounds(work: Work[System, Policy], margins: Margins[System, Policy]) -> tuple[float, float]:
    effort.limit(work, margins.cost(work, joint=True), "the margin for all inputs")

    def search() -> Witness:
        weights, guess = approx_scaling(_transfer(work, margins))
        return {"weights": weights, "bounds": bracket(_small_gain(work, margins, *weights).holds, guess)}

    witness = work.witness("joint_margin", search)
    weights, (low, high) = [*map(float, witness["weights"])], map(float, witness["bounds"])
    if all(number > 0 for number in (*weights, low, high)):
        test = _small_gain(work, margins, *weights)
        if test.holds(Fraction(low)) and not test.holds(Fraction(high)):
            return low, high
    raise EffortError("the witness does not bracket the margin for all inputs")
