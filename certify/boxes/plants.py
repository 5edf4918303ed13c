"""The closed loops of a box: at one point, and as functions of the point."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import sympy

from lqcert.certify.rules import settle
from lqcert.certify.work import Work
from lqcert.formats.numbers import exact_number
from lqcert.reference.arithmetic import EXACT, Arithmetic, Balls, Floats, Matrix
from lqcert.reference.arithmetic.rational_functions import work_limit
from lqcert.reference.arithmetic.symbolic import Symbolic
from lqcert.reference.boxes.family import Family
from lqcert.reference.boxes.response import Response
from lqcert.reference.errors import EffortError, PrecisionError
from lqcert.reference.problems.box import Box, as_text

Values = dict[str, str]  # a value for each parameter that varies, as a user would write it
_MOST_ORDER = 40
_SYMBOLIC_WORK = 10**9


class Plants:
    def __init__(
        self,
        work: Work[object, object],
        box: Box,
        respond: Callable[[Arithmetic, Mapping[str, Matrix]], Response],
    ) -> None:
        self.work, self.box, self._respond, self.system = work, box, respond, work.case.problem.system
        self.middle: Values = self.written([Fraction(0)] * len(box.names))
        self._answers: dict[tuple[Fraction, ...], bool] = {}

    def _response(self, arithmetic: Arithmetic, point: Sequence[Any]) -> Response:
        plant, varied = self.system.matrices(), self.box.matrices(point)
        plant |= {key: M.reshape(plant[key].shape) for key, M in varied.items()}
        return self._respond(arithmetic, {key: arithmetic.matrix(M) for key, M in plant.items()})

    @cached_property
    def family(self) -> Family:
        self.work.settings.limit_order(self.work.case.order, _MOST_ORDER, "a box of plants")
        field = Symbolic(sympy.symbols(f"t:{len(self.box.names)}"))
        try:
            with work_limit(_SYMBOLIC_WORK * self.work.settings.effort):
                return Family(field, self._response(field, field.symbols), self.system.discrete)
        except OverflowError:
            raise EffortError("the loop's coefficients are beyond the range of float64") from None

    def point(self, values: Values) -> tuple[Fraction, ...]:
        ranges = [(exact_number(values[name]), *self.box.ranges[name]) for name in self.box.names]
        return tuple((2 * value - low - high) / (high - low) for value, low, high in ranges)

    def scale(self, values: Values) -> Fraction:
        """The least scaling of the box that holds these values."""
        return max(map(abs, self.point(values)))

    def written(self, point: Sequence[Fraction]) -> Values:
        return {
            name: as_text(value) for name, value in self.box.values(point).items() if name in self.box.names
        }

    def response(self, values: Values, balls: Balls) -> Response:
        *matrices, direct = self._response(EXACT, self.point(values))
        F, noise, outputs, weight = map(balls.matrix, matrices)
        return Response(F, noise, outputs, weight, balls.number(direct))

    def is_stable(self, values: Values) -> bool:
        def decided(work: Work[object, object]) -> bool:
            return bool(work.balls.dynamics(self.response(values, work.balls).F, self.system.discrete).stable)

        if (point := self.point(values)) not in self._answers:
            ladder = self.work.settings.precisions(self.work.case.order, required=True)
            self._answers[point] = settle(self.work.case, decided, ladder, lambda _: True)
        return self._answers[point]

    def shortest(
        self, near: Floats, keeps: Callable[[Values], bool], slack: Fraction = Fraction(0)
    ) -> Values | None:
        """The values of fewest digits that `keeps` accepts, in the box or within `slack` of the point's."""
        point = [Fraction(t) for t in near.tolist()]
        exact, distance = self.written(point), max(abs(t) for t in point)
        reach = distance * (1 + slack) if slack else max(distance, Fraction(1))
        rounded = (
            {name: f"{float(exact_number(text)):.{digits}g}" for name, text in exact.items()}
            for digits in range(2, 17)
        )
        for values in (*rounded, exact):
            try:
                if self.scale(values) <= reach and keeps(values):
                    return values
            except (PrecisionError, ZeroDivisionError):
                continue
        return None
