"""A case, its verified answer, and how far from that answer rounding may take a correct program."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from lqcert.properties.cache import remembered
from lqcert.properties.definitions import Definition, View, stacked
from lqcert.properties.implementations import MalformedError
from lqcert.properties.signatures import Axis, Inputs, Values
from lqcert.reference.arithmetic import FLOAT64, Balls
from lqcert.reference.arithmetic.noise import Noisy, frobenius
from lqcert.reference.errors import NoSolutionError, PrecisionError
from lqcert.reference.precision import with_rising_precision

# The largest error that passes, as a multiple of the noise level.
PASS_MARK = 200.0
# The same for the cases of a search, which seeks out the places where the noise model is least exact.
SEARCH_MARK = 1000.0
# A case is conclusive if its tolerance is at most this share of its answer.
SWAMPED = 0.1
_ANSWER_BITS = 60
_NEGLIGIBLE = 1e-100


def size_of(values: Sequence[Any]) -> float:
    return math.hypot(*map(frobenius, values))


def seen_through(view: View, inputs: Inputs, values: Values) -> Values:
    return tuple(map(FLOAT64.matrix, view(FLOAT64, inputs, values)))


class Target(NamedTuple):
    """What a result should be, seen through `view`, and the noise level of each of its matrices."""

    view: View
    values: Values
    noise: tuple[float, ...]

    def ratio(self, inputs: Inputs, values: Values, other: Values | None = None) -> float:
        """The error of `values` over the noise level; or the distance from `other` over theirs together."""
        ratio = max(self.ratios(inputs, values, other))
        return ratio / 2 if other else ratio

    def ratios(self, inputs: Inputs, values: Values, other: Values | None = None) -> list[float]:
        with np.errstate(all="ignore"):
            seen = seen_through(self.view, inputs, values)
            target = self.values if other is None else seen_through(self.view, inputs, other)
            errors = [frobenius(M - N) for M, N in zip(seen, target, strict=True)]
        pairs = zip(errors, self.noise, strict=True)
        return [error / noise if math.isfinite(error) else math.inf for error, noise in pairs]

    def error(self, inputs: Inputs, values: Values) -> float:
        """The largest relative error of a matrix. One that should be zero is measured against the others."""
        sizes = tuple(frobenius(M) or size_of(self.values) or 1 for M in self.values)
        return self._replace(noise=sizes).ratio(inputs, values)

    def within(self, accuracy: float, mark: float) -> "Target":
        """With room, at this pass mark, for that relative error in each matrix."""
        sizes = (frobenius(M) or size_of(self.values) for M in self.values)
        pairs = zip(self.noise, sizes, strict=True)
        return self._replace(noise=tuple(max(noise, accuracy * size / mark) for noise, size in pairs))

    @property
    def relative_noise(self) -> float:
        return math.hypot(*self.noise) / (size_of(self.values) or 1)


class Answer(NamedTuple):
    values: Values
    target: Target
    residual: Target | None = None

    @property
    def tolerance(self) -> float:
        """About how far the values may be off, all together."""
        return PASS_MARK * self.target.relative_noise * (size_of(self.values) or 1)


@dataclass(eq=False)
class Case:
    """One call. Its inputs are in the implementation's own `conventions`. A user's `own` must be judged."""

    function: Definition
    inputs: Inputs
    family: str
    conventions: tuple[str, ...] = ()
    own: bool = False
    # What the search has done to it, in words.
    traits: tuple[str, ...] = ()
    # The same case without conventions, if it has any.
    unprepared: "Case | None" = None

    precisions: ClassVar[tuple[int, ...]] = (96, 400, 1600, 6400)

    def __post_init__(self) -> None:
        names = self.function.arguments | self.function.optional_in(self.inputs)
        self.inputs = {name: self.inputs[name] for name in names}
        self._answers: dict[float, Answer | None] = {}

    @cached_property
    def sizes(self) -> dict[Axis, int]:
        return self.function.sizes(self.inputs, self.conventions)

    @property
    def order(self) -> int:
        return self.sizes["state"]

    @cached_property
    def result_shapes(self) -> list[tuple[int, ...]]:
        return self.function.result_shapes(self.inputs, self.conventions)

    def under(self, conventions: tuple[str, ...]) -> Self:
        if not conventions:
            return self
        inputs = self.function.prepared(self.inputs, conventions)
        return replace(self, inputs=inputs, conventions=conventions, unprepared=self)

    def with_inputs(self, changes: Inputs) -> "Case":
        return replace(self, inputs=self.inputs | changes)

    @cached_property
    def verified(self) -> Values | None:
        """The exact answer, rounded to float64; None if there is no finite one, or none could be enclosed."""
        values = remembered(("answer", *self._question), self._proved)
        return values and tuple(values)

    @property
    def _question(self) -> tuple[object, ...]:
        return self.function.name, self.conventions, self.inputs, self.precisions

    def _proved(self) -> Values | None:
        try:
            return with_rising_precision(self._enclosed, self.precisions, lambda values: values is not None)
        except (NoSolutionError, PrecisionError):
            return None

    def _enclosed(self, bits: int) -> Values | None:
        balls = Balls(bits)
        enclosures = self.function.formula_under(self.conventions)(balls, self.inputs)
        values = tuple(FLOAT64.matrix(M) for M in enclosures)
        size = size_of(values)
        radius = sum((balls.norm(M - balls.point(M)) for M in enclosures), balls.number(0))
        if size < math.inf and radius.is_at_most(size * 2.0**-_ANSWER_BITS):
            return tuple(np.where(np.abs(M) > float(radius.bounds[1]), M, 0.0) for M in values)
        if size < _NEGLIGIBLE and radius.is_below(_NEGLIGIBLE) and bits > self.precisions[0]:
            return tuple(np.zeros_like(M) for M in values)
        return None

    def answer(self, roundoff: float) -> Answer | None:
        """None where noise swamps the answer, so that the case can show nothing either way."""
        if roundoff not in self._answers:
            with np.errstate(all="ignore"):
                self._answers[roundoff] = self._measured(self.verified, roundoff) if self.verified else None
        return self._answers[roundoff]

    def _measured(self, values: Values, roundoff: float) -> Answer | None:
        view, residual = self.function.comparison.view, self.function.residual
        exact = [(view, seen_through(view, self.inputs, values))]
        if residual and not self.conventions:
            exact.append((residual, (np.zeros_like(values[0]),)))
        levels = remembered(("noise", roundoff, *self._question), lambda: self._noise(exact, roundoff))
        if not levels:
            return None
        answer = Answer(values, *(Target(*of, tuple(noise)) for of, noise in zip(exact, levels, strict=True)))
        # An answer of exactly zero has no size to be swamped, so its tolerance must be small outright.
        limit = SWAMPED if size_of(values) else roundoff ** (1 / 3)
        return answer if PASS_MARK * answer.target.relative_noise <= limit else None

    def _noise(self, exact: list[tuple[View, Values]], roundoff: float) -> list[list[float]]:
        noisy = Noisy(roundoff)
        try:
            samples = self.function.formula_under(self.conventions, textbook=True)(noisy, self.inputs)
        except (NoSolutionError, PrecisionError):
            return []
        apart = self.function.comparison.blame
        return [
            [
                max(
                    noisy.level(noisy.matrix(M), N),
                    roundoff * size_of([N] if apart else values) or _NEGLIGIBLE,
                )
                for M, N in zip(view(noisy, self.inputs, samples), values, strict=True)
            ]
            for view, values in exact
        ]


def shaped(returned: Values, case: Case, imaginary: float) -> Values:
    """A result in the shapes of an answer. A number or a flat vector fits where only one shape does.

    Solvers that work in complex numbers leave an imaginary part of rounding errors, up to `imaginary`.
    """
    names, shapes = case.function.result_names, case.result_shapes
    if len(returned) != len(names):
        raise MalformedError(f"it returned {len(returned)} results, not {len(names)} ({', '.join(names)})")
    for M, shape, name in zip(returned, shapes, names, strict=True):
        flat = M.ndim < 2 and M.size == math.prod(shape) and M.size in shape
        if M.shape not in (shape, stacked(shape), (*shape, 1)) and not flat:
            wanted = "a number" if math.prod(shape) == 1 else "×".join(map(str, shape))
            raise MalformedError(f"{name} has the shape {M.shape}, and must be {wanted}")
        if np.iscomplexobj(M) and not frobenius(M.imag) <= imaginary:
            raise MalformedError(f"{name} is complex")
    return tuple(M.real.reshape(stacked(shape)) for M, shape in zip(returned, shapes, strict=True))


def off_optimum(case: Case, name: str, roundoff: float) -> Case:
    """At an optimal policy the gradient is all rounding error, so the argument `name` is moved."""
    if not name or not case.verified or case.answer(roundoff):
        return case
    moved = case.with_inputs({name: case.inputs[name] * (15 / 16)})
    moved.family += f" (with 15/16 of its {name})"
    return moved if moved.answer(roundoff) else case
