"""An estimate of the LQR gradient from rollouts: zeroth-order, or REINFORCE."""

import math
from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from lqcert.properties import statistical
from lqcert.properties.answers import Case, size_of
from lqcert.properties.cases import Supply
from lqcert.properties.conventions import Formula, Slip
from lqcert.properties.functions import PURE, Function, Property
from lqcert.properties.groups.control import COST_FUNCTION, GRADIENT_FUNCTION
from lqcert.properties.implementations import Implementation, Scope
from lqcert.properties.judges import Judgement
from lqcert.properties.signatures import Inputs, Quantity
from lqcert.properties.strategies.choices import Choose, definite_matrix, matrix, nonzero_matrix, proved
from lqcert.properties.strategies.control import initial_states
from lqcert.properties.strategies.dynamics import Shape, stable_matrix
from lqcert.reference.arithmetic import FLOAT64, Floats

_RADII = (0.4, 0.3, 0.2, 0.15, 0.1, 0.07, 0.05)
# As shares of the gradient: the bias that is always allowed, and the most that a radius may make it.
_LEAST_ALLOWANCE, _MOST_ALLOWANCE = 0.02, 0.1
# The one-point estimator scatters most, by J d / radius. Cases keep that within this multiple of ‖∇J‖.
_MOST_SCATTER = 14


def allowance(inputs: Inputs, conventions: Sequence[str] = ()) -> float:
    """Twice the larger shift of the gradient by noise of deviation `radius`, as a share of the gradient.

    Gaussian noise on K is averaged by a rule of degree 3, and the factor 2 covers the higher terms; a sphere
    or a ball shifts less. Noise on the controls starts a trajectory from each column of B, at each step.
    """
    formula, K, radius = GRADIENT_FUNCTION.formula_under(conventions), inputs["K"], inputs["radius"]

    def gradient(**changes: object) -> Floats:
        return FLOAT64.matrix(formula(FLOAT64, inputs | changes)[0])

    exact, units = gradient(), np.eye(K.size).reshape(-1, *K.shape)
    probes = [gradient(K=K + sign * radius * math.sqrt(K.size) * U) for sign, U in product((1, -1), units)]
    kicks = sum(gradient(horizon=h, initial_states=inputs["B"].T) for h in range(inputs["horizon"])) + 0 * K
    weight = len(inputs["initial_states"] if "sum_over_states" in conventions else K) * radius**2
    shift = max(size_of([np.mean(probes, axis=0) - exact]), weight * size_of([kicks]))
    return max(2 * shift / size_of([exact]), _LEAST_ALLOWANCE) if exact.any() else math.inf


def _unbiased(implementation: Implementation, case: Case) -> Judgement:
    if case.inputs["horizon"] == math.inf:
        return Judgement("skipped", "a rollout needs a finite horizon")
    return statistical.judge_mean(implementation, case, allowance(case.inputs, case.conventions))


def _steep(choose: Choose, shape: Shape, scope: Scope) -> Inputs:
    """A small, benign problem whose gradient is large against its cost, so that few rollouts resolve it."""
    n, m = shape.n, 1 if shape.n == 3 else 2

    def build(choose: Choose) -> Inputs:
        B, K = nonzero_matrix(choose, n, m), matrix(choose, m, n) / 2
        inputs = {
            "A": np.round(stable_matrix(choose, Shape("benign", n, discrete=True)) - B @ K, 13),
            "B": B,
            "Q": definite_matrix(choose, n),
            "R": definite_matrix(choose, m),
            "horizon": choose((2, 3, 1)),
            "initial_states": initial_states(choose, n, n + 1),
            "K": K,
        }
        small = (radius for radius in _RADII if allowance(inputs | {"radius": radius}) <= _MOST_ALLOWANCE)
        return inputs | {"radius": next(small, 0)}

    def is_steep(inputs: Inputs) -> bool:
        cost, slope = (size_of(f.formula(FLOAT64, inputs)) for f in (COST_FUNCTION, GRADIENT_FUNCTION))
        return bool(cost * n * m < _MOST_SCATTER * inputs["radius"] * slope)

    return proved(choose, build, is_steep) | {"samples": 16, "seed": choose(range(100_000))}


def _scaled(words: str, factor: Callable[[Inputs], float]) -> Slip:
    def rewrite(formula: Formula) -> Formula:
        return lambda arithmetic, inputs: [M * factor(inputs) for M in formula(arithmetic, inputs)]

    return words, rewrite


_SLIPS = (
    _scaled(
        "the dimension factor is missing: a sphere needs the number of entries of K",
        lambda x: 1 / x["K"].size,
    ),
    _scaled("there is a dimension factor, which Gaussian perturbations do not need", lambda x: x["K"].size),
    _scaled("the dimension factor is the number of states, not of entries of K", lambda x: 1 / len(x["K"])),
    _scaled("the estimate is divided by the radius once too seldom", lambda x: x["radius"]),
    _scaled("the estimate is divided by the radius once too often", lambda x: 1 / x["radius"]),
    _scaled("the estimate is not divided by the square of the radius", lambda x: x["radius"] ** 2),
    _scaled("the estimate is doubled, as by a central difference without its ½", lambda _: 2),
    _scaled("the estimate is halved", lambda _: 0.5),
    _scaled("the estimate has the opposite sign, as that of a reward has", lambda _: -1),
)

FUNCTIONS = (
    Function(
        "sampled_lqr_gradient",
        (
            *GRADIENT_FUNCTION.parameters,
            Quantity("radius"),
            Quantity("samples", constraints=("whole",)),
            Quantity("seed", constraints=("whole",)),
        ),
        GRADIENT_FUNCTION.results,
        ("zeroth_order_gradient", "reinforce"),
        meaning="The mean of `samples` random estimates of `lqr_gradient`, with noise of that `radius`",
        formula=GRADIENT_FUNCTION.formula,
        has_one_answer=False,
        discrete=True,
        conventions=GRADIENT_FUNCTION.conventions,
        slips=(*_SLIPS, *GRADIENT_FUNCTION.slips),
        supply=Supply(_steep, 3),
        properties=(
            Property(
                "unbiased",
                "Statistical evidence: the mean of the estimates is the verified gradient, up to smoothing.",
                _unbiased,
                1 / 16,
                main=True,
                summary=statistical.summary,
            ),
            PURE,
        ),
    ),
)
