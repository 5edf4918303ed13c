"""Ways in which real code departs from a definition. Each is a rewriting of the definition's formula.

A convention may be meant: code that declares it is held to the rewritten formula. A slip is a mistake. Both
are tried as the cause of a failure.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from lqcert.properties.signatures import Inputs, Quantity
from lqcert.reference.arithmetic import Arithmetic, Matrix

Formula: TypeAlias = Callable[[Arithmetic, Inputs], Sequence[Matrix]]
Rewrite: TypeAlias = Callable[[Formula], Formula]
# The mistake in words, and how to make it.
Slip: TypeAlias = tuple[str, Rewrite]


class Convention(NamedTuple):
    name: str
    description: str
    rewrite: Rewrite
    # Turns a valid case into one that is valid under the convention.
    prepare: Callable[[Inputs], Inputs] = dict
    transposes: Literal["arguments", "results"] | None = None
    # Takes a result back to the standard form, in which its invariants are stated.
    undo: Callable[[Any], Any] = np.asarray


def on_inputs(change: Callable[[Inputs], Inputs]) -> Rewrite:
    return lambda formula: lambda arithmetic, inputs: formula(arithmetic, inputs | change(inputs))


def on_results(change: Callable[[Matrix], Matrix]) -> Rewrite:
    return lambda formula: lambda arithmetic, inputs: [change(M) for M in formula(arithmetic, inputs)]


def misread(name: str, words: str, change: Callable[[Any], Any]) -> Slip:
    return words, on_inputs(lambda inputs: {name: change(inputs[name])})


def instead(name: str, formula: Formula) -> Slip:
    return f"it computes {name} instead", lambda _: formula


def ignored(name: str) -> Slip:
    return misread(name, f"{name} is ignored, and taken as the identity", lambda M: np.eye(*M.shape[-2:]))


def missing(name: str) -> Slip:
    return misread(name, f"the term with {name} is missing", lambda M: 0 * M)


def slips_in(argument: Quantity) -> Iterator[Slip]:
    """The slips that the axes and constraints of an argument invite."""
    name, axes = argument.name, argument.axes
    if argument.symmetric:
        yield ignored(name)
        yield misread(name, f"only the diagonal of {name} is used", lambda M: M * np.eye(M.shape[-1]))
        yield misread(name, f"{name} is inverted", np.linalg.inv)
        yield misread(name, f"{name} is squared, as a standard deviation would be", lambda M: M @ M)
        yield missing(name)
    elif len(axes) > 1 and axes[-1] == axes[-2]:
        yield misread(name, f"{name} is transposed", lambda M: M.mT)
    elif "whole" in argument.constraints:
        yield misread(name, f"{name} is one too many", lambda count: count + 1)
        yield misread(name, f"{name} is one too few", lambda count: max(count - 1, 0))


STEP_SLIPS = (
    misread("step", "the step is halved, or the gradient lacks a factor of 2", lambda step: step / 2),
    misread("step", "the step is doubled", lambda step: step * 2),
    misread("step", "it steps along the gradient, not against it", lambda step: -step),
)

NEGATED = Convention(
    "negated", "the result has the opposite sign", on_results(lambda M: -M), undo=np.negative
)
HALVED = Convention(
    "halved", "the result lacks a factor of 2", on_results(lambda M: M * 0.5), undo=lambda M: M * 2
)
DOUBLED = Convention(
    "doubled", "the result has an extra factor of 2", on_results(lambda M: M * 2), undo=lambda M: M / 2
)
TRANSPOSED = Convention(
    "transposed", "the result is transposed", on_results(lambda M: M.mT), dict, "results", np.transpose
)
# Any function with one answer may have these, so code declares them as FUNCTION:NAME.
OF_RESULTS = (NEGATED, HALVED, DOUBLED, TRANSPOSED)


def dual(inputs: Inputs) -> Inputs:
    return inputs | {name: inputs[name].T for name in ("A", "B", "C") if name in inputs}


def _with_negated_gain(inputs: Inputs) -> Inputs:
    return inputs | {"K": -inputs["K"]} if "K" in inputs else inputs


NEGATIVE_FEEDBACK = Convention(
    "u=-Kx", "the feedback is u = −K x, not u = K x", on_inputs(_with_negated_gain), _with_negated_gain
)
# A gain, or a gradient with respect to one, changes sign with the gain.
NEGATIVE_FEEDBACK_GAIN = NEGATIVE_FEEDBACK._replace(
    rewrite=lambda formula: NEGATED.rewrite(NEGATIVE_FEEDBACK.rewrite(formula)), undo=np.negative
)
