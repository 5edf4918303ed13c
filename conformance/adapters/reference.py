"""lqcert's own float64 code, held to the same checks as any other.

A function that has no solver or loop of its own here is its declared formula, run in float64.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from lqcert.properties.implementations import FEATURES
from lqcert.properties.registry import FUNCTIONS
from lqcert.properties.signatures import Group
from lqcert.reference import Plant, PlantModel, Realization
from lqcert.reference.arithmetic import FLOAT64
from lqcert.reference.control import LQRModel, policy_gradient
from lqcert.reference.equations import solvers
from lqcert.reference.estimation import PlantMatrices
from lqcert.reference.search import irpg as search

Array = Any

LQCERT = {"features": list(FEATURES)}

lyapunov, discrete_lyapunov = solvers.lyapunov, solvers.discrete_lyapunov


def riccati(A: Array, C: Array, W1: Array, W2: Array, W12: Array = None) -> Array:
    return solvers.riccati(A, C, W1, W2, W12=W12)


def discrete_riccati(A: Array, B: Array, Q: Array, R: Array, N: Array = None) -> Array:
    return solvers.discrete_riccati(A, B, Q, R, N=N)


def kalman_gain(A: Array, C: Array, W1: Array, W2: Array, W12: Array = None) -> Array:
    return PlantModel(Plant(A, C, W1, W2, W12=W12)).kalman_gain


def discrete_predictor_gain(A: Array, C: Array, W1: Array, W2: Array, W12: Array = None) -> Array:
    return PlantModel(Plant(A, C, W1, W2, dt=1, W12=W12)).kalman_gain


def discrete_filter_gain(A: Array, C: Array, W1: Array, W2: Array, W12: Array = None) -> Array:
    model = PlantModel(Plant(A, C, W1, W2, dt=1, W12=W12))
    return model.riccati.update_gain(model.P)


def lqr_gain(A: Array, B: Array, Q: Array, R: Array, N: Array = None) -> Array:
    return -kalman_gain(A.T, B.T, Q, R, N).T


def discrete_lqr_gain(A: Array, B: Array, Q: Array, R: Array, N: Array = None) -> Array:
    return -discrete_predictor_gain(A.T, B.T, Q, R, N).T


def irpg(plant: Any, filter: Any, lam: float, max_steps: int) -> Realization:
    method = replace(search.METHODS["default"], shares=(), lam=lam).with_search(max_steps=max_steps)
    return search.irpg(PlantModel(PlantMatrices(*plant)), filter, method).filter


def lqr_pg(problem: Any, K: Array, step: float, steps: int) -> Array:
    return policy_gradient(LQRModel(problem), K, step=step, steps=steps).K


def __getattr__(name: str) -> Callable[..., Any]:
    if name not in FUNCTIONS:
        raise AttributeError(name)
    function = FUNCTIONS[name]

    def call(*arguments: Any) -> Any:
        inputs: dict[str, Any] = {}
        for parameter, value in zip((*function.parameters, *function.optional), arguments, strict=False):
            inputs |= value._asdict() if isinstance(parameter, Group) else {parameter.name: value}
        results = function.formula_under(())(FLOAT64, inputs)
        return results[0] if len(results) == 1 else results

    return call
