"""lqcert's own float64 code, held to the same checks as any other."""

from dataclasses import replace
from typing import Any

from lqcert.reference import FilterEvaluation, Plant, PlantModel, Realization, equations
from lqcert.reference.control import ControllerEvaluation, LQRModel, policy_gradient
from lqcert.reference.estimation import PlantMatrices
from lqcert.reference.search import irpg as search

Array = Any

lyapunov, discrete_lyapunov = equations.lyapunov, equations.discrete_lyapunov
riccati, discrete_riccati = equations.riccati, equations.discrete_riccati


def kalman_gain(A: Array, C: Array, W1: Array, W2: Array) -> Array:
    return PlantModel(Plant(A, C, W1, W2)).kalman_gain


def discrete_predictor_gain(A: Array, C: Array, W1: Array, W2: Array) -> Array:
    return PlantModel(Plant(A, C, W1, W2, dt=1)).kalman_gain


def discrete_filter_gain(A: Array, C: Array, W1: Array, W2: Array) -> Array:
    model = PlantModel(Plant(A, C, W1, W2, dt=1))
    return model.riccati.update_gain(model.P)


def lqr_gain(A: Array, B: Array, Q: Array, R: Array) -> Array:
    return -kalman_gain(A.T, B.T, Q, R).T


def discrete_lqr_gain(A: Array, B: Array, Q: Array, R: Array) -> Array:
    return -discrete_predictor_gain(A.T, B.T, Q, R).T


def _model(plant: Any) -> PlantModel:
    return PlantModel(PlantMatrices(*plant))


def oe_loss(plant: Any, filter: Any) -> float:
    return FilterEvaluation(_model(plant), filter).loss


def oe_gradient(plant: Any, filter: Any) -> Realization:
    return FilterEvaluation(_model(plant), filter).gradient()


def regularizer(plant: Any, filter: Any) -> float:
    return FilterEvaluation(_model(plant), filter).regularizer


def regularizer_gradient(plant: Any, filter: Any) -> Realization:
    return FilterEvaluation(_model(plant), filter).regularizer_gradient()


def recondition(plant: Any, filter: Any) -> Realization:
    return FilterEvaluation(_model(plant), filter).reconditioned()


def irpg_step(plant: Any, filter: Any, lam: float, step: float) -> Realization:
    return search.irpg_step(_model(plant), filter, lam, step)


def irpg(plant: Any, filter: Any, lam: float, max_steps: int) -> Realization:
    method = replace(search.METHODS["default"], shares=(), lam=lam).with_search(max_steps=max_steps)
    return search.irpg(_model(plant), filter, method).filter


def lqr_cost(problem: Any, K: Array) -> float:
    return ControllerEvaluation(LQRModel(problem), K).cost


def lqr_gradient(problem: Any, K: Array) -> Array:
    return ControllerEvaluation(LQRModel(problem), K).gradient


def extrapolation_error(problem: Any, K: Array) -> float:
    return ControllerEvaluation(LQRModel(problem), K).extrapolation_error


def lqr_pg(problem: Any, K: Array, step: float, steps: int) -> Array:
    return policy_gradient(LQRModel(problem), K, step=step, steps=steps).K
