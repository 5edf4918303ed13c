"""The mistakes and conventions of recursive filters, most of them from public bug reports."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from lqcert.properties.conventions import Convention, Formula, Slip, misread, on_inputs
from lqcert.properties.recursive.ordinary import REPLACED, TERMS, Step
from lqcert.properties.signatures import Inputs
from lqcert.reference.arithmetic import Arithmetic, Floats, Matrix
from lqcert.reference.recursive.filtering import VARYING


def _slip(words: str, **terms: Callable[[Step], Any]) -> Slip:
    return words, on_inputs(lambda _: {REPLACED: terms})


def _wrong_square(P: Floats) -> Floats:
    factor = np.linalg.cholesky(P)
    return factor.T @ factor


_SQUARE = "is rebuilt from its lower Cholesky factor Z as Zᵀ Z, not Z Zᵀ"
_SPREADS: dict[str, Callable[[Floats], Any]] = {
    "{} is taken as one number, and added to every entry, not just to the diagonal": lambda W: W[0, 0],
    "the diagonal of {} is taken as a vector, and added to every row": np.diagonal,
}


def _broadcast(term: str, noise: str, base: Callable[[Step], tuple[Any, Any]], where: str = "") -> list[Slip]:
    """`base` gives the term without its noise, and that noise."""
    return [
        _slip(where + words.format(noise), **{term: lambda s, f=spread: base(s)[0] + f(base(s)[1])})
        for words, spread in _SPREADS.items()
    ]


def _predicted(form: str, term: Callable[[Step], Any]) -> Slip:
    return _slip(f"the predicted covariance is {form}, not A P Aᵀ + W1", next_P=term)


def _updated(form: str, term: Callable[[Step], Any]) -> Slip:
    return _slip(f"the updated covariance is {form}, not (I − L C) P", new_P=term)


OF_PREDICTION = (
    _predicted("Aᵀ + W1 (is a comma in place of a product?)", lambda s: s.A.T + s.W1),
    _predicted("Aᵀ P A + W1", lambda s: s.A.T @ s.P @ s.A + s.W1),
    _predicted("A P A + W1", lambda s: s.A @ s.P @ s.A + s.W1),
    _predicted("A P + W1", lambda s: s.A @ s.P + s.W1),
    _predicted("P Aᵀ + W1", lambda s: s.P @ s.A.T + s.W1),
    _predicted("A Aᵀ + W1", lambda s: s.A @ s.A.T + s.W1),
    _predicted("P + W1", lambda s: s.P + s.W1),
    _predicted("A (P + W1) Aᵀ", lambda s: s.A @ (s.P + s.W1) @ s.A.T),
    _predicted("A P Aᵀ − W1", lambda s: s.A @ s.P @ s.A.T - s.W1),
    _predicted("A * P * Aᵀ + W1, entry by entry", lambda s: s.A * s.P * s.A.T + s.W1),
    *_broadcast("next_P", "W1", lambda s: (s.A @ s.P @ s.A.T, s.W1)),
    _slip(f"the predicted covariance {_SQUARE}", next_P=lambda s: _wrong_square(TERMS["next_P"](s))),
    _slip("the mean is not multiplied by A", next_x=lambda s: s.x + s.B @ s.u),
    _slip("the mean is multiplied by Aᵀ, not A", next_x=lambda s: s.A.T @ s.x + s.B @ s.u),
    misread("u", "the input B u is left out", lambda u: 0 * u),
    misread("u", "the input B u is subtracted", lambda u: -u),
    _slip("the predicted mean is A (x + B u), not A x + B u", next_x=lambda s: s.A @ (s.x + s.B @ s.u)),
)

OF_UPDATE = (
    _slip("the update is skipped", L=lambda s: 0 * s.PC),
    _slip("the innovation has the opposite sign: it is C x − y", e=lambda s: s.C @ s.x - s.y),
    _slip("the innovation is y + C x", e=lambda s: s.y + s.C @ s.x),
    _slip("the innovation is y, without − C x", e=lambda s: s.y),
    _slip("the mean is not updated", new_x=lambda s: s.x),
    _slip("S is W2, without C P Cᵀ", S=lambda s: s.W2),
    _slip("S is C P Cᵀ − W2", S=lambda s: s.C @ s.PC - s.W2),
    *_broadcast("S", "W2", lambda s: (s.C @ s.PC, s.W2)),
    _slip("S is not inverted", S_inverse=lambda s: s.S),
    _slip("S is inverted entry by entry", S_inverse=lambda s: 1 / s.S),
    _slip("only the diagonal of S is inverted", S_inverse=lambda s: np.diag(1 / s.S.diagonal())),
    _slip("the covariance is not updated", new_P=lambda s: s.P),
    _updated("(I + L C) P", lambda s: s.P + s.L @ s.C @ s.P),
    _updated("P (I − L C)", lambda s: s.P @ s.F),
    _updated("P − L C", lambda s: s.P - s.L @ s.C),
    _updated("I − L C P", lambda s: s.I - s.L @ s.C @ s.P),
    _updated("(1 − L C) P, with a 1 in every entry", lambda s: (1 - s.L @ s.C) @ s.P),
    _updated("(I − L C) * P, entry by entry", lambda s: s.F * s.P),
    _updated("P − L W2 Lᵀ", lambda s: s.P - s.L @ s.W2 @ s.L.T),
    _slip("Joseph's form lacks its term L W2 Lᵀ", new_P=lambda s: s.F @ s.P @ s.F.T),
    _slip("Joseph's form lacks a transpose", new_P=lambda s: s.F @ s.P @ s.F + s.L @ s.W2 @ s.L.T),
    _slip("Joseph's form lacks its factor (I − L C)ᵀ", new_P=lambda s: s.F @ s.P + s.L @ s.W2 @ s.L.T),
    _slip("Joseph's form has S in place of W2", new_P=lambda s: s.F @ s.P @ s.F.T + s.L @ s.S @ s.L.T),
    _slip(f"the covariance {_SQUARE}", new_P=lambda s: _wrong_square(s.F @ s.P)),
    _slip(
        "the mean is updated with a gain from the updated covariance",
        new_x=lambda s: s.x + s.new_P @ s.C.T @ np.linalg.solve(s.C @ s.new_P @ s.C.T + s.W2, s.e),
    ),
    _slip(
        "a measurement of exactly zero is taken for a missing one",
        L=lambda s: TERMS["L"](s) * s.y.any(),
    ),
)


def _shifted(keys: tuple[str, ...], by: int, ends: str) -> Callable[[Inputs], Inputs]:
    """Each sequence read `by` steps late. Past its `ends`, it wraps around or keeps its nearest member."""

    def change(inputs: Inputs) -> Inputs:
        times, sequences = (
            np.arange(len(inputs["y"])) + by,
            (k for k in keys if k == "u" or inputs[k].ndim == 3),
        )
        return {key: np.take(inputs[key], times, axis=0, mode=ends) for key in sequences}  # type: ignore[call-overload]

    return change


def _in_time() -> Iterator[Slip]:
    dynamics = ("A", "B", "W1")
    keys: tuple[str, ...]
    for keys in (("u",), ("A",), ("W1",), dynamics, (*dynamics, "u"), ("C",), ("W2",), ("C", "W2")):
        names = ", ".join(keys)
        for by, ends in ((1, "clip"), (-1, "clip"), (-1, "wrap")):
            yield (
                f"step t uses the {names} of step t {'+' if by > 0 else '−'} 1",
                on_inputs(_shifted(keys, by, ends)),
            )
    for keys in (*zip(VARYING), VARYING):
        yield (
            f"the first {', '.join(keys)} is used at every step",
            on_inputs(_shifted(keys, -(2**30), "clip")),
        )


def _skipping(rows: Callable[[Floats], Any]) -> Callable[[Floats], Floats]:
    return lambda y: np.where(rows(y)[:, None], np.nan, y)


def _idle_when_missing(inputs: Inputs) -> Inputs:
    idle = np.roll(np.isnan(inputs["y"]).all(axis=1), -1)[:, None, None]
    resting: Inputs = {"A": np.eye(len(inputs["x0"])), "B": 0, "W1": 0}
    return {key: np.where(idle, M, inputs[key]) for key, M in resting.items()}


OF_RUNS = (
    *OF_PREDICTION,
    *OF_UPDATE,
    misread(
        "y",
        "the whole update is skipped when one sensor is missing",
        _skipping(lambda y: np.isnan(y).any(axis=1)),
    ),
    misread("y", "a missing measurement is taken as zero", np.nan_to_num),
    misread("y", "the first measurement is not used", _skipping(lambda y: np.arange(len(y)) == 0)),
    misread("y", "the last measurement is not used", _skipping(lambda y: np.arange(len(y))[::-1] == 0)),
    ("the prediction is skipped too when a measurement is missing", on_inputs(_idle_when_missing)),
    misread("x0", "x0 is ignored, and taken as zero", lambda x: 0 * x),
    *_in_time(),
)

OF_FILTER = (
    _slip(f"the covariance that is returned {_SQUARE}", reported=lambda s: (s.new_x, _wrong_square(s.new_P))),
    _slip("it returns the predictions, from before each update", reported=lambda s: (s.x, s.P)),
    _slip("it returns the covariances from before each update", reported=lambda s: (s.new_x, s.P)),
    _slip("it returns the means from before each update", reported=lambda s: (s.x, s.new_P)),
)


def _updated_S(s: Step) -> Floats:
    return s.C @ s.new_P @ s.C.T + s.W2


def _distance(e: Floats, S: Floats) -> Floats:
    return e.T @ np.linalg.solve(S, e)


OF_LIKELIHOOD = (
    _slip(
        "it uses the residual of the updated mean, not the innovation",
        distance=lambda s: _distance(s.y - s.C @ s.new_x, s.S),
    ),
    _slip(
        "it uses the updated mean and covariance, not the predicted ones",
        distance=lambda s: _distance(s.y - s.C @ s.new_x, _updated_S(s)),
        log_det=lambda s: np.linalg.slogdet(_updated_S(s)).logabsdet,
    ),
    _slip(
        "its S is from the updated covariance, not the predicted one",
        distance=lambda s: _distance(s.e, _updated_S(s)),
        log_det=lambda s: np.linalg.slogdet(_updated_S(s)).logabsdet,
    ),
    _slip("the term log det S is missing", log_det=lambda s: 0),
    _slip("the term log det S has the opposite sign", log_det=lambda s: -TERMS["log_det"](s)),
    _slip("log det S is halved, as that of a Cholesky factor is", log_det=lambda s: TERMS["log_det"](s) / 2),
    _slip("det S lacks its logarithm", log_det=lambda s: np.linalg.det(s.S)),
    _slip("the innovation is weighted by S, not S⁻¹", distance=lambda s: s.e.T @ s.S @ s.e),
    _slip("log 2π is counted once a step, not once a sensor", constant=lambda s: math.log(math.tau)),
    _slip(
        "log 2π is counted for each state, not each sensor", constant=lambda s: len(s.P) * math.log(math.tau)
    ),
)

_BACKWARD = "in the backward pass, "
_MISREAD: dict[str, tuple[Callable[[Step], Any], ...]] = {
    "step t uses the A and W1 that lead into t, not those that lead from t to t + 1": (
        lambda s: s.moments[s.t - 1],
        lambda s: s.moments[max(s.t - 1, 0)],
        lambda s: s.moments[s.t - 1] if s.t else s.moments[0]._replace(A=s.I, W1=0 * s.I),
    ),
    "step t uses the A and W1 of step t + 1": (lambda s: s.moments[s.t + 1],),
    "the last A and W1 are used at every step": (lambda s: s.moments[-1],),
    "the first A and W1 are used at every step": (lambda s: s.moments[0],),
}


def _from_other_steps() -> Iterator[Slip]:
    """The input may go wrong with A and W1, or stay right."""
    for words, variants in _MISREAD.items():
        for other in variants:

            def dynamics_only(s: Step, other: Callable[[Step], Any] = other) -> Any:
                return s.moments[s.t]._replace(A=other(s).A, W1=other(s).W1)

            yield from (_slip(_BACKWARD + words, ahead=ahead) for ahead in (other, dynamics_only))


OF_SMOOTHER = (
    *_from_other_steps(),
    *_broadcast("ahead_P", "W1", lambda s: (s.ahead.A @ s.P @ s.ahead.A.T, s.ahead.W1), _BACKWARD),
    _slip(f"{_BACKWARD}the input B u is left out", ahead_x=lambda s: s.ahead.A @ s.x),
    _slip(f"{_BACKWARD}the mean is not multiplied by A", ahead_x=lambda s: s.x),
    _slip(f"{_BACKWARD}W1 is left out", ahead_P=lambda s: s.ahead.A @ s.P @ s.ahead.A.T),
    _slip("the smoother's gain has A in place of Aᵀ", G=lambda s: s.P @ s.ahead.A @ np.linalg.inv(s.ahead_P)),
    _slip("the smoother's gain is transposed", G=lambda s: TERMS["G"](s).T),
    _slip("it returns the filter's results: nothing is smoothed", G=lambda s: 0 * s.P),
    _slip("the covariances are not smoothed", smooth_P=lambda s: s.P),
    _slip(
        "the correction of the smoothed covariance has the opposite sign",
        smooth_P=lambda s: 2 * s.P - TERMS["smooth_P"](s),
    ),
    _slip(
        "the correction of the smoothed covariance ends in G, not Gᵀ",
        smooth_P=lambda s: s.P + s.G @ (s.later_P - s.ahead_P) @ s.G,
    ),
)


def _predicting_first(formula: Formula) -> Formula:
    """The same run with one more step before it, which has no measurement."""

    def rewritten(arithmetic: Arithmetic, inputs: Inputs) -> list[Matrix]:
        padded = {"y": np.insert(inputs["y"], 0, np.nan, axis=0)}
        for key in ("u", *(key for key in VARYING if inputs[key].ndim == 3)):
            M = inputs[key]
            padded[key] = np.concatenate([M[:1], M] if key in ("C", "W2") else [M, M[-1:]])
        results = list(formula(arithmetic, inputs | padded))
        return results if len(results) == 1 else [results[0][1:, :], results[1][len(inputs["x0"]) :, :]]

    return rewritten


def _without_constant(formula: Formula) -> Formula:
    def rewritten(arithmetic: Arithmetic, inputs: Inputs) -> list[Matrix]:
        # The constant is the log-likelihood of as many zeros of unit variance.
        one, zero, y = np.eye(1), np.zeros((1, 1)), np.zeros((np.isfinite(inputs["y"]).sum() + 1, 1))
        unit = dict.fromkeys(("A", "B", "C", "W1", "x0", "P0"), zero) | {"W2": one, "u": y.copy(), "y": y}
        y[0] = np.nan
        return [formula(arithmetic, inputs)[0] - formula(arithmetic, unit)[0]]

    return rewritten


PREDICT_FIRST = Convention(
    "predict_first",
    "it predicts before the first update, so that (x0, P0) is the estimate one step before y[0]",
    _predicting_first,
)
NO_CONSTANT = Convention("no_constant", "the terms in log 2π are left out", _without_constant)
