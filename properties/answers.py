"""A case, its verified answer, and how far from that answer rounding may take a correct program."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from lqcert.properties.conventions import formula_of
from lqcert.properties.formulas import RESIDUALS, View, view_of
from lqcert.properties.functions import FUNCTIONS, Inputs, MalformedError, Values
from lqcert.reference.arithmetic import FLOAT64, Balls
from lqcert.reference.arithmetic.noise import Noisy, frobenius
from lqcert.reference.errors import NoSolutionError, PrecisionError

# The largest error that passes, as a multiple of the noise level.
PASS_MARK = 200.0
# A case is conclusive if its tolerance is at most this share of its answer.
_SWAMPED = 0.1
_PRECISIONS = (96, 400, 1600, 6400)
_ANSWER_BITS = 60
_NEGLIGIBLE = 1e-100


def size_of(values: Sequence[Any]) -> float:
    return math.hypot(*map(frobenius, values))


class Yardstick(NamedTuple):
    """What a result should be, seen through `view`, and the noise level of each of its matrices."""

    view: View
    target: Values
    noise: tuple[float, ...]

    def ratio(self, inputs: Inputs, values: Values, other: Values | None = None) -> float:
        """The error of `values` over the noise level; or the distance from `other` over theirs together."""
        with np.errstate(all="ignore"):
            seen = self.view(FLOAT64, inputs, values)
            target = self.target if other is None else self.view(FLOAT64, inputs, other)
            errors = [frobenius(M - N) for M, N in zip(seen, target, strict=True)]
        if not all(map(math.isfinite, errors)):
            return math.inf
        return max(error / noise for error, noise in zip(errors, self.noise, strict=True)) / (
            2 if other else 1
        )

    @property
    def relative_noise(self) -> float:
        return math.hypot(*self.noise) / (size_of(self.target) or 1)


class Answer(NamedTuple):
    values: Values
    yardstick: Yardstick
    residual: Yardstick | None = None

    @property
    def tolerance(self) -> float:
        """About how far the values may be off, all together."""
        return PASS_MARK * self.yardstick.relative_noise * (size_of(self.values) or 1)


class Case:
    """One call. Its inputs are in the implementation's own `conventions`. A user's `own` must be judged."""

    def __init__(
        self, function: str, inputs: Inputs, family: str, conventions: tuple[str, ...] = (), own: bool = False
    ) -> None:
        self.own = own
        self.function = function
        self.inputs = {key: inputs[key] for key in FUNCTIONS[function].keys}
        self.family = family
        self.conventions = conventions
        self._answers: dict[float, Answer | None] = {}

    @property
    def order(self) -> int:
        return len(self.inputs["A"])

    def with_inputs(self, changes: Inputs) -> "Case":
        return Case(self.function, self.inputs | changes, self.family, self.conventions, self.own)

    @cached_property
    def verified(self) -> Values | None:
        """The exact answer, rounded to float64; None if there is no finite one, or none could be enclosed."""
        formula = formula_of(self.function, self.conventions)
        for bits in _PRECISIONS:
            balls = Balls(bits)
            try:
                enclosures = formula(balls, self.inputs)
            except PrecisionError:
                continue
            except NoSolutionError:
                return None
            values = tuple(FLOAT64.matrix(M) for M in enclosures)
            size = size_of(values)
            radius: Any = sum(balls.norm(M - balls.point(M)) for M in enclosures)
            if size < math.inf and radius.is_at_most(size * 2.0**-_ANSWER_BITS):
                return tuple(np.where(np.abs(M) > float(radius.bounds[1]), M, 0.0) for M in values)
            if size < _NEGLIGIBLE and radius.is_below(_NEGLIGIBLE) and bits > _PRECISIONS[0]:
                return tuple(np.zeros_like(M) for M in values)
        return None

    def answer(self, roundoff: float) -> Answer | None:
        """None where noise swamps the answer, so that the case can show nothing either way."""
        if roundoff not in self._answers:
            with np.errstate(all="ignore"):
                self._answers[roundoff] = self._measured(self.verified, roundoff) if self.verified else None
        return self._answers[roundoff]

    def _measured(self, values: Values, roundoff: float) -> Answer | None:
        noisy = Noisy(roundoff)
        samples = formula_of(self.function, self.conventions)(noisy, self.inputs)

        def yardstick(view: View, target: Values) -> Yardstick:
            floor = roundoff * size_of(target) or _NEGLIGIBLE
            seen = view(noisy, self.inputs, samples)
            return Yardstick(
                view, target, tuple(max(noisy.level(*pair), floor) for pair in zip(seen, target, strict=True))
            )

        view = view_of(self.function)
        main = yardstick(view, tuple(view(FLOAT64, self.inputs, values)))
        # An answer of exactly zero has no size to be swamped, so its tolerance must be small outright.
        if not PASS_MARK * main.relative_noise <= (_SWAMPED if size_of(values) else roundoff ** (1 / 3)):
            return None
        if self.function not in RESIDUALS or self.conventions:
            return Answer(values, main)
        return Answer(values, main, yardstick(RESIDUALS[self.function], (np.zeros_like(values[0]),)))


def shaped(values: Values, like: Sequence[Any], names: Sequence[str], imaginary: float) -> Values:
    """`values` in the expected shapes. A number or a flat vector fits where only one shape does.

    Solvers that work in complex numbers leave an imaginary part of rounding errors, up to `imaginary`.
    """
    if len(values) != len(like):
        raise MalformedError(f"it returned {len(values)} results, not {len(like)} ({', '.join(names)})")
    for M, model, name in zip(values, like, names, strict=True):
        flat = M.ndim < 2 and M.size == model.size and 1 in model.shape
        if M.shape != model.shape and not flat:
            wanted = "a number" if model.size == 1 else "×".join(map(str, model.shape))
            raise MalformedError(f"{name} has the shape {M.shape}, and must be {wanted}")
        if np.iscomplexobj(M) and not frobenius(M.imag) <= imaginary:
            raise MalformedError(f"{name} is complex")
    return tuple(M.real.reshape(model.shape) for M, model in zip(values, like, strict=True))
