"""The changes to the inputs of a function that its axes and constraints invite."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from lqcert.properties import operators
from lqcert.properties.cases import seeded
from lqcert.properties.functions import Function
from lqcert.properties.implementations import Scope
from lqcert.properties.operators import PATTERNS, Change, Form
from lqcert.properties.signatures import Inputs, Quantity
from lqcert.properties.strategies.choices import TENTHS, Choose
from lqcert.properties.strategies.dynamics import growth
from lqcert.reference.arithmetic import Floats
from lqcert.reference.linalg.definite import is_positive_semidefinite

# It gives the inputs that it changes, and says what it did.
Move: TypeAlias = Callable[[Choose, Inputs], tuple[Inputs, str]]

# In bits of float64. Most gaps are too small for `allclose` to see, and far too large for rounding to hide.
_GAPS = (11, 15, 19, 24, 28, 28, 29, 30, 31, 32, 34, 36, 38)
_FACTORS = (-40, -30, -20, -14, -10, -5, 3, 7, 10, 14, 20, 30)
_MARGINS = (7, 10, 14, 17, 20, 22, 24, 27, 30, 30)
_LENGTHS = (1, 1, 2, 3, 4, 5, 7, 9, 13, 17, 33)
_COUNTS = (0, 1, 2, 3, 4, 7, 9, 10, 11, 16, 17, 21, 31, 32, 33, 51, 64, 65)
_LONG_COUNTS = (100, 101, 127, 128, 129, 201, 256, 257, 513, 2049, 10_001, math.inf, math.inf)
ONE_OF_EACH = "one of each"


class Step(NamedTuple):
    move: str
    salt: int


def power_of_two(exponent: int) -> str:
    return f"{2.0**exponent:.0e}".replace("e-0", "e-").replace("e+0", "e").replace("e+", "e")


def _form(argument: Quantity) -> Form:
    square = argument.axes[-1] == argument.axes[-2]
    return "symmetric" if argument.symmetric else "square" if square else "oblong"


def _meets(argument: Quantity, M: Floats, discrete: bool, roundoff: float) -> bool:
    """Whether each matrix has its constraints, by a margin that rounding cannot undo."""
    for each in M.reshape(-1, *M.shape[-2:]):
        if "stable" in argument.constraints and not growth(each, discrete) < discrete:
            return False
        if argument.semidefinite:
            units = np.sqrt(np.abs(each.diagonal()) + (each.diagonal() == 0))
            clear = np.linalg.eigvalsh(each / units / units[:, None])[0] > roundoff**0.75
            if not clear and ("definite" in argument.constraints or not is_positive_semidefinite(each)):
                return False
    return True


def _at_margin(M: Floats, margin: float, discrete: bool) -> Floats:
    """Shifted or scaled until its slowest pole is that far inside the stable region."""
    rate = max(growth(each, discrete) for each in M.reshape(-1, *M.shape[-2:]))
    if discrete:
        return M * ((1 - margin) / rate) if rate > 1e-3 else M
    return M - (rate + margin) * np.eye(M.shape[-1])


class Moves:
    """All the steps that the declaration of a function invites."""

    def __init__(self, function: Function, scope: Scope) -> None:
        self.function, self.scope = function, scope
        self.moves: dict[str, Move] = {}
        matrices = {name: function.arguments[name] for name in function.arrays}
        for name, argument in function.arguments.items():
            number: Move = partial(self._number, argument)
            own = list(self._of_matrix(argument)) if argument.axes else [number] * 4
            self.moves |= {f"{name} {index}": move for index, move in enumerate(own)}
        axes = dict.fromkeys(axis for argument in matrices.values() for axis in argument.axes)
        self._free_axes = [
            axis for axis in axes if axis not in ("state", "filter_state", "one", *scope.fixed_sizes)
        ]
        for axis in self._free_axes:
            self.moves |= {f"{axis} {i}": partial(self._resized, axis, repeats=i == 0) for i in range(3)}
        self.moves[ONE_OF_EACH] = self._one_of_each
        for pattern in ("diagonal", "block diagonal", "sparse", "made of whole numbers", "full of digits"):
            self.moves[f"all {pattern}"] = partial(self._throughout, pattern)
        self.moves |= {f"weights {i}": self._weights for i in range(2)}

    def _exponent(self, choose: Choose, options: tuple[int, ...]) -> int:
        return round(choose(options) * math.log2(self.scope.roundoff) / -53)

    def _of_matrix(self, argument: Quantity) -> Iterator[Move]:
        form, definite = _form(argument), "definite" in argument.constraints
        for name, pattern in PATTERNS.items():
            if form in pattern.forms:
                if not (definite and name.startswith(("zero", "dependent", "of rank", "without pos"))):
                    yield partial(self._patterned, argument, name, False)
                if pattern.near:
                    yield partial(self._patterned, argument, name, True)
        for part in ("", "", "one row of ", "one row of ", "one entry of "):
            yield partial(self._multiplied, argument, part)
        yield partial(self._copied, argument)
        yield from [partial(self._marginal, argument)] * 8 * (form == "square")

    def _changed(self, argument: Quantity, change: Change, choose: Choose, M: Floats) -> Floats:
        return operators.symmetrically(change, choose, M) if argument.symmetric else change(choose, M)

    def _offset(self, argument: Quantity, inputs: Inputs) -> Floats | float:
        """What a given feedback adds to the first argument, if it is the closed loop that matters."""
        loop = self.function.given_loop
        return (
            loop(inputs) - inputs[argument.name] if loop and argument.name == self.function.arrays[0] else 0
        )

    def _patterned(
        self, argument: Quantity, pattern: str, near: bool, choose: Choose, inputs: Inputs
    ) -> tuple[Inputs, str]:
        offset = self._offset(argument, inputs) * choose((0, 1))
        M, discrete = inputs[argument.name] + offset, self.function.discrete
        N = self._changed(argument, PATTERNS[pattern].change, choose, M)
        name = "the closed loop" if np.any(offset) else argument.name
        if "stable" in argument.constraints and not _meets(argument, N, discrete, self.scope.roundoff):
            N = _at_margin(N, 0.5, discrete)
            name += f", but for a {'factor' if discrete else 'shift'} that makes it stable,"
        words = f"{name} is {pattern}"
        if near:
            gap = -self._exponent(choose, _GAPS)
            # A matrix that has the pattern already needs some other direction to leave it in.
            away = M - N if (M != N).any() else np.cos(sum(np.indices(M.shape)) + 1) * np.abs(M).max()
            N, words = N + 2.0**gap * away, f"{words} to within {power_of_two(gap)}"
        return {argument.name: N - offset}, words

    def _multiplied(
        self, argument: Quantity, part: str, choose: Choose, inputs: Inputs
    ) -> tuple[Inputs, str]:
        M, exponent = inputs[argument.name], self._exponent(choose, _FACTORS)
        change = operators.with_row_times if "row" in part else operators.with_entry_times
        factor = 2.0 ** (exponent // 2 if argument.symmetric else exponent)
        N = self._changed(argument, partial(change, factor), choose, M) if part else M * 2.0**exponent
        return {argument.name: N}, f"{part}{argument.name} is multiplied by about {power_of_two(exponent)}"

    def _copied(self, argument: Quantity, choose: Choose, inputs: Inputs) -> tuple[Inputs, str]:
        name, arguments = argument.name, self.function.arguments
        alike = [
            other
            for other in self.function.arrays
            if other != name
            and inputs[other].shape == inputs[name].shape
            and arguments[other].symmetric >= argument.symmetric
        ]
        other = choose(alike or [name])
        return {name: inputs[other]}, f"{name} equals {other}"

    def _marginal(self, argument: Quantity, choose: Choose, inputs: Inputs) -> tuple[Inputs, str]:
        offset, exponent = self._offset(argument, inputs), -self._exponent(choose, _MARGINS)
        name, margin = "the closed loop" if np.any(offset) else argument.name, 2.0**exponent
        words = f"{name} has a pole {power_of_two(exponent)} inside the boundary of stability"
        if "stable" not in argument.constraints and choose((False, True)):
            margin = -choose((margin, margin, 0, 0.25, 2, 10, 100))
            words = f"{name} has a pole {-margin:.2g} outside the boundary of stability"
        return {
            argument.name: _at_margin(inputs[argument.name] + offset, margin, self.function.discrete) - offset
        }, words

    def _number(self, argument: Quantity, choose: Choose, inputs: Inputs) -> tuple[Inputs, str]:
        if "whole" in argument.constraints:
            value = choose(_COUNTS + _LONG_COUNTS * ("may_be_infinite" in argument.constraints))
        else:
            value = inputs[argument.name] * choose((0, 16, 1024, 2.0 ** -self._exponent(choose, _GAPS), 1e-3))
        return {argument.name: value}, f"{argument.name} is {value:.5g}"

    def _throughout(self, pattern: str, choose: Choose, inputs: Inputs) -> tuple[Inputs, str]:
        change, salt, arguments = PATTERNS[pattern].change, choose(range(2**30)), self.function.arguments
        changed = {
            name: self._changed(arguments[name], change, seeded(salt), inputs[name])
            for name in self.function.arrays
        }
        return changed, f"every matrix is {pattern}"

    def _weights(self, choose: Choose, inputs: Inputs) -> tuple[Inputs, str]:
        names = [name for name, argument in self.function.arguments.items() if argument.symmetric]
        exponent = self._exponent(choose, (-60, -44, -30, 24, 40))
        words = f"{' and '.join(names)} are multiplied by {power_of_two(exponent)}"
        return {name: inputs[name] * 2.0**exponent for name in names}, words

    def _resized(
        self, axis: str, choose: Choose, inputs: Inputs, *, repeats: bool, length: int = 0
    ) -> tuple[Inputs, str]:
        """Cut short, or continued by copies. The copies of a weight's coordinates are uncorrelated."""
        length, changed = length or choose(_LENGTHS), {}
        for name in self.function.arrays:
            M = inputs[name]
            places = [
                i for i, each in enumerate(self.function.arguments[name].axes[-M.ndim :]) if each == axis
            ]
            if places:
                copy, index = np.divmod(np.arange(length), M.shape[places[0]])
                for place in places:
                    M = M.take(index, place)
                if len(places) > 1:
                    M = M * (copy[:, None] == copy)
                elif not repeats and _form(self.function.arguments[name]) == "oblong":
                    M = M * np.reshape([1 + choose(TENTHS) / 4 for _ in range(M.size)], M.shape)
                changed[name] = M
        return changed, f"the {axis} axis has length {length}{', with repeats' * (repeats and length > 1)}"

    def _one_of_each(self, choose: Choose, inputs: Inputs) -> tuple[Inputs, str]:
        axes = [axis for axis in self._free_axes if axis != "time"]
        for axis in axes:
            inputs = inputs | self._resized(axis, choose, inputs, repeats=True, length=1)[0]
        return inputs, f"there is only one {' and one '.join(axes)}"

    def applied(self, step: Step, inputs: Inputs) -> tuple[Inputs, str] | None:
        """None if the step changes nothing, or breaks a constraint."""
        changes, words = self.moves[step.move](seeded(*step), inputs)
        for name in set(changes).intersection(self.function.arrays):
            old, new = inputs[name], changes[name]
            if new.shape == old.shape:
                # Missing data stays missing, and a feature that is switched off stays so.
                new = changes[name] = np.where(np.isnan(old), old, np.nan_to_num(new) * old.any() + 0.0)
            if not _meets(self.function.arguments[name], new, self.function.discrete, self.scope.roundoff):
                return None
        same = all(np.array_equal(inputs[name], new, equal_nan=True) for name, new in changes.items())
        return None if same else (inputs | changes, words)
