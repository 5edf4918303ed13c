"""A user's own problems as cases."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from lqcert.properties import cases
from lqcert.properties.answers import Case
from lqcert.properties.functions import Inputs
from lqcert.properties.strategies import control, estimation
from lqcert.reference.errors import NoSolutionError, PrecisionError
from lqcert.reference.estimation import PlantMatrices, Realization
from lqcert.reference.linalg.definite import is_positive_definite
from lqcert.reference.problems import Filter, LQRProblem, Problem

# Beyond this order Σ12 is as a rule singular to float64, and verifying it would only cost time.
_LARGEST_REGULARISED = 16


def off_optimum(case: Case, roundoff: float) -> Case:
    """At an optimal policy the gradient is all rounding error, so it is judged at one nearby."""
    key = {"oe_gradient": "C_K", "lqr_gradient": "K"}.get(case.function)
    if key is None or not case.verified or case.answer(roundoff):
        return case
    moved = case.with_inputs({key: case.inputs[key] * (15 / 16)})
    moved.family += f" (with 15/16 of its {key})"
    return moved if moved.answer(roundoff) else case


def own_inputs(problem: Problem) -> Iterator[tuple[str, Inputs]]:
    """Each function that the problem gives a call of, with its inputs rounded to float64.

    A problem without a policy gets one near its optimum.
    """
    system, policy, choose = problem.system, problem.policy, cases.seeded("own")
    matrices = system.matrices() | (policy.matrices() if policy else {})
    inputs: Inputs = {key: np.array(M, dtype=float) for key, M in matrices.items()}
    with suppress(NoSolutionError, PrecisionError):
        if isinstance(system, LQRProblem):
            inputs["horizon"] = system.horizon
            if is_positive_definite(inputs["R"]):
                yield from ((function, inputs) for function in ("discrete_riccati", "discrete_lqr_gain"))
            inputs = inputs if policy else inputs | {"K": control.stabilising_controller(choose, system)}
            yield from ((function, inputs) for function in ("lqr_cost", "lqr_gradient"))
            if np.linalg.matrix_rank(inputs["initial_states"]) < system.n:
                yield "extrapolation_error", inputs
            return
        stable, time = estimation.is_stable(inputs["A"], system.discrete), "discrete_" * system.discrete
        if stable:
            yield f"{time}lyapunov", inputs | {"W": inputs["W1"]}
        yield f"{time}lqr_gain", cases.transposed(inputs)
        if system.discrete:
            yield "discrete_riccati", cases.transposed(inputs)
            yield from (
                (function, inputs) for function in ("discrete_predictor_gain", "discrete_filter_gain")
            )
            return
        yield from ((function, inputs) for function in ("riccati", "kalman_gain"))
        if not stable:
            return
        plant = PlantMatrices(*(inputs[key] for key in system.MATRICES))
        if not isinstance(policy, Filter):
            inputs = inputs | estimation.near_optimal_filter(choose, plant, digits=2)._asdict()
        yield from ((function, inputs) for function in ("oe_loss", "oe_gradient"))
        K = Realization(*(inputs[key] for key in Realization._fields))
        if len(K.A_K) == system.n <= _LARGEST_REGULARISED and estimation.is_informative(plant, K):
            yield from (
                (function, inputs) for function in ("regularizer", "regularizer_gradient", "recondition")
            )
