"""A continuous model at a fixed step."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations_with_replacement
from typing import Any, Final

import numpy as np
from scipy.linalg import block_diag, expm

from lqcert.properties import judges
from lqcert.properties.answers import Case, size_of
from lqcert.properties.cases import Supply, example, unit_factor
from lqcert.properties.conventions import Formula, Slip, misread
from lqcert.properties.definitions import TIME_BITS, Scaling
from lqcert.properties.functions import Function, Property
from lqcert.properties.implementations import Implementation, Scope
from lqcert.properties.judges import Judgement
from lqcert.properties.signatures import Inputs, Quantity
from lqcert.properties.strategies.choices import Choose, definite_matrix, nonzero_matrix, semidefinite_matrix
from lqcert.properties.strategies.dynamics import Shape, destabilised, stable_matrix
from lqcert.properties.strategies.recursive import chains
from lqcert.reference.arithmetic import FLOAT64, Arithmetic, Floats, Matrix
from lqcert.reference.recursive.sampling import sampled_noise, van_loan, zero_order_hold

_SQUARE: Final = ("state", "state")
_A, _DT = Quantity("A", _SQUARE), Quantity("dt")


def _hold(arithmetic: Arithmetic, inputs: Inputs) -> list[Matrix]:
    return zero_order_hold(
        arithmetic, arithmetic.matrix(inputs["A"]), arithmetic.matrix(inputs["B"]), inputs["dt"]
    )


def _noise(arithmetic: Arithmetic, inputs: Inputs) -> list[Matrix]:
    A, W1 = arithmetic.matrix(inputs["A"]), arithmetic.matrix(inputs["W1"])
    return [sampled_noise(arithmetic, A, W1, inputs["dt"])]


def _in_one_step(arithmetic: Arithmetic, inputs: Inputs) -> list[Matrix]:
    """Van Loan's method as it is printed. It is linear in W1, so that a tiny one costs it nothing."""
    unit = min(size_of([inputs["W1"]]), 1) or 1
    A_d, M = van_loan(
        arithmetic, arithmetic.matrix(inputs["A"]), arithmetic.matrix(inputs["W1"] / unit), inputs["dt"]
    )
    return [A_d @ M * unit]


def _system(choose: Choose, shape: Shape, scope: Scope, *, longest: float) -> Inputs:
    """A has a norm of at most `longest` / dt."""
    n, dt = shape.n, choose((0.5, 1.0, 0.1, 2.0, 0.01, 0.25))
    kind = choose(("stable", "tracker", "unstable", "tracker")) if shape.family == "benign" else "stable"
    if kind == "tracker":
        lengths = chains(choose, n)
        A, B = (
            block_diag(*blocks)
            for blocks in zip(*((np.eye(k, k=1), np.eye(k)[:, -1:]) for k in lengths), strict=True)
        )
        return {"A": A, "B": B, "W1": B @ B.T * choose((1.0, 0.5, 3.0)), "dt": dt}
    A = stable_matrix(choose, shape)
    A = destabilised(choose, A, discrete=False) if kind == "unstable" else A
    while size_of([A]) * dt > longest * shape.bits:
        dt /= 2
    W1 = choose((definite_matrix, semidefinite_matrix))(choose, n) * min(unit_factor(choose, shape, 8), 1)
    return {"A": A, "B": nonzero_matrix(choose, n, choose((1, 2, 3))), "W1": W1, "dt": dt}


def _written(words: str, results: Callable[..., list[Floats]]) -> Slip:
    """`results` takes A, the second argument and dt."""
    return words, lambda _: lambda arithmetic, inputs: results(*inputs.values())


def _tustin(A: Floats, B: Floats, dt: float) -> list[Floats]:
    inverse = np.linalg.inv(np.eye(len(A)) - A * dt / 2)
    return [2 * inverse - np.eye(len(A)), inverse @ B * dt]


def _held(A: Floats, B: Floats, dt: float) -> Any:
    return zero_order_hold(FLOAT64, A, B, dt)[1]


_NO_DT = misread("dt", "dt is ignored, and taken as 1", lambda dt: 1.0)
_HOLD_SLIPS = (
    _written("it takes Euler's step, I + A dt and B dt", lambda A, B, dt: [np.eye(len(A)) + A * dt, B * dt]),
    _written("it uses Tustin's rule, not a zero-order hold", _tustin),
    _written("B_d is B dt, which is right only to first order", lambda A, B, dt: [expm(A * dt), B * dt]),
    _written(
        "B_d is A_d B dt, which is right only to first order",
        lambda A, B, dt: [expm(A * dt), expm(A * dt) @ B * dt],
    ),
    _written("B is returned as it came", lambda A, B, dt: [expm(A * dt), B]),
    _written("the exponential is taken entry by entry", lambda A, B, dt: [np.exp(A * dt), B * dt]),
    _written("the exponential is taken entry by entry", lambda A, B, dt: [np.exp(A * dt), np.exp(B * dt)]),
    _written(
        "A_d is I + A dt, which is right only to first order",
        lambda A, B, dt: [np.eye(len(A)) + A * dt, _held(A, B, dt)],
    ),
    _NO_DT,
)


def _wrong_power(i: int, j: int, power: int) -> Slip:
    def rewrite(formula: Formula) -> Formula:
        def slipped(arithmetic: Arithmetic, inputs: Inputs) -> list[Matrix]:
            W = FLOAT64.matrix(formula(arithmetic, inputs)[0]).copy()
            if j < len(W):
                W[i, j] = W[j, i] = W[i, j] * inputs["dt"] ** power
            return [W]

        return slipped

    return f"the entry [{i}, {j}] has one power of dt too {'many' if power > 0 else 'few'}", rewrite


def _noise_slips() -> Iterator[Slip]:
    forms: dict[str, Callable[[Floats, Floats, float], Any]] = {
        "W1 dt, which is right only to first order": lambda A, W, dt: W * dt,
        "W1 as it came": lambda A, W, dt: W,
        "W1 dt²": lambda A, W, dt: W * dt * dt,
        "W1 / dt, which is the rule for a sensor's noise": lambda A, W, dt: W / dt,
        "A_d W1 A_dᵀ dt, which is right only to first order": lambda A, W, dt: (
            expm(A * dt) @ W @ expm(A.T * dt) * dt
        ),
        "that of the trapezoidal rule": lambda A, W, dt: (W + expm(A * dt) @ W @ expm(A.T * dt)) * dt / 2,
        "that of a noise which is constant during the step": lambda A, W, dt: _held(A, _held(A, W, dt).T, dt),
        "Van Loan's block M, without the factor A_d": lambda A, W, dt: van_loan(FLOAT64, A, W, dt)[1],
        "A_dᵀ M, not A_d M, in Van Loan's method": lambda A, W, dt: (
            expm(A.T * dt) @ van_loan(FLOAT64, A, W, dt)[1]
        ),
    }
    for words, form in forms.items():
        yield _written(f"the result is {words}", lambda *arguments, form=form: [form(*arguments)])
    yield _NO_DT
    for i, j in combinations_with_replacement(range(4), 2):
        yield from (_wrong_power(i, j, power) for power in (1, -1))


def _stiff(implementation: Implementation, case: Case) -> Judgement:
    outcome = judges.half_the_digits(implementation, case)
    cause = (
        "exp(−A dt) is huge in Van Loan's method. Apply it to a short step, and double: W ← W + A_d W A_dᵀ"
    )
    return replace(outcome, cause=cause)


FUNCTIONS = (
    Function(
        "discretize",
        (_A, Quantity("B", ("state", "input")), _DT),
        (Quantity("A_d", _SQUARE), Quantity("B_d", ("state", "input"))),
        ("c2d", "discretise"),
        meaning="(A_d, B_d) for an input that is held over each step of length `dt`",
        formula=_hold,
        scalings=(Scaling({"A": 1, "B": 1, "dt": -1}, (0, 0), TIME_BITS),),
        slips=_HOLD_SLIPS,
        supply=Supply(lambda *arguments: _system(*arguments, longest=8), 12),
    ),
    Function(
        "discretize_noise",
        (_A, Quantity("W1", _SQUARE, ("semidefinite",)), _DT),
        (Quantity("W1_d", _SQUARE),),
        ("van_loan", "discretise_noise"),
        meaning="The covariance that white noise of intensity W1 adds in one step of length `dt`",
        formula=_noise,
        textbook=_in_one_step,
        scalings=(Scaling({"A": 1, "W1": 1, "dt": -1}, (0,), TIME_BITS),),
        slips=tuple(_noise_slips()),
        supply=Supply(lambda *arguments: _system(*arguments, longest=0.75), 12),
        properties=(
            Property(
                "stiff",
                "A mode that dies out many times within the step costs at most half of the digits.",
                _stiff,
                examples=[
                    example(A=[[-1, 1], [0.5, -rate]], W1=[[2, 1], [1, 3]]) | {"dt": 1.0}
                    for rate in (60, 1000)
                ],
            ),
        ),
    ),
)
