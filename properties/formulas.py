"""Each function of an implementation as a call of the reference, in any arithmetic."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from scipy import linalg

from lqcert.properties import textbook
from lqcert.properties.functions import GROUPS, Inputs
from lqcert.reference.arithmetic import FLOAT64, Arithmetic, Matrix, Scalar
from lqcert.reference.arithmetic.noise import Noisy
from lqcert.reference.control import ControllerEvaluation, LQRMatrices, LQRModel
from lqcert.reference.equations.riccati_equation import RiccatiEquation
from lqcert.reference.estimation import FilterEvaluation, PlantMatrices, PlantModel, Realization
from lqcert.reference.search.irpg import irpg_step

Formula: TypeAlias = Callable[[Arithmetic, Inputs], Sequence[Matrix]]
View: TypeAlias = Callable[[Arithmetic, Inputs, Sequence[Matrix]], Sequence[Matrix]]

# Past this horizon the noise model doubles the number of terms too, as a long recursion takes too long.
_LONGEST_RECURSION = 2000


def _number(arithmetic: Arithmetic, value: Scalar) -> list[Matrix]:
    return [arithmetic.eye(1) * value]


def plant_of(inputs: Inputs) -> PlantMatrices:
    return PlantMatrices(*(inputs[key] for key in GROUPS["plant"]))


def filter_at(arithmetic: Arithmetic, inputs: Inputs) -> FilterEvaluation:
    evaluation = textbook.ClosedLoop if isinstance(arithmetic, Noisy) else FilterEvaluation
    K = Realization(*(inputs[key] for key in GROUPS["filter"]))
    return evaluation(PlantModel(plant_of(inputs), arithmetic), K)


def controller_at(arithmetic: Arithmetic, inputs: Inputs) -> ControllerEvaluation:
    problem = LQRMatrices(*(inputs[key] for key in GROUPS["problem"]))
    recurs = isinstance(arithmetic, Noisy) and problem.horizon <= _LONGEST_RECURSION
    return ControllerEvaluation(
        LQRModel(problem, arithmetic), inputs["K"], textbook.Recursion if recurs else None
    )


def _riccati_model(arithmetic: Arithmetic, inputs: Inputs, discrete: bool) -> PlantModel:
    """A regulator's equation is that of the Kalman filter for the transposed system."""
    if "B" in inputs:
        matrices = inputs["A"].T, inputs["B"].T, inputs["Q"], inputs["R"]
    else:
        matrices = inputs["A"], inputs["C"], inputs["W1"], inputs["W2"]
    return PlantModel(PlantMatrices(*matrices, G=matrices[1], discrete=discrete), arithmetic)


def _stabilising_solution(model: PlantModel) -> Matrix:
    """Float64 serves only to try out slips, whose ill-posed equations would keep a proving solver busy."""
    if model.arithmetic is FLOAT64:
        solve = linalg.solve_discrete_are if model.discrete else linalg.solve_continuous_are
        return solve(model.A.T, model.C.T, *((W + W.T) / 2 for W in (model.W1, model.W2)))
    return textbook.pencil_solution(model) if isinstance(model.arithmetic, Noisy) else model.P


def _from_riccati(result: Callable[[RiccatiEquation, Matrix], Matrix], *, discrete: bool) -> Formula:
    def formula(arithmetic: Arithmetic, inputs: Inputs) -> list[Matrix]:
        model = _riccati_model(arithmetic, inputs, discrete)
        return [result(model.riccati, _stabilising_solution(model))]

    return formula


def _lyapunov(*, discrete: bool) -> Formula:
    def formula(arithmetic: Arithmetic, inputs: Inputs) -> list[Matrix]:
        dynamics = arithmetic.dynamics(arithmetic.matrix(inputs["A"]), discrete)
        return [dynamics.lyapunov(arithmetic.matrix(inputs["W"]))]

    return formula


def _irpg_step(arithmetic: Arithmetic, inputs: Inputs) -> Realization:
    at = filter_at(arithmetic, inputs)
    if isinstance(at, textbook.ClosedLoop):
        return at.after_step(inputs["lam"], inputs["step"])
    return irpg_step(at.model, at.K, inputs["lam"], inputs["step"])


def descent(gradient: Formula) -> Formula:
    """K ← K − step ∇, for a gradient that may follow an implementation's own conventions."""

    def formula(arithmetic: Arithmetic, inputs: Inputs) -> list[Matrix]:
        K = arithmetic.matrix(inputs["K"])
        for _ in range(inputs["steps"]):
            K = K - gradient(arithmetic, inputs | {"K": K})[0] * inputs["step"]
        return [K]

    return formula


FORMULAS: dict[str, Formula] = {
    "lyapunov": _lyapunov(discrete=False),
    "discrete_lyapunov": _lyapunov(discrete=True),
    "riccati": _from_riccati(lambda _, P: P, discrete=False),
    "discrete_riccati": _from_riccati(lambda _, P: P, discrete=True),
    "kalman_gain": _from_riccati(RiccatiEquation.gain, discrete=False),
    "discrete_predictor_gain": _from_riccati(RiccatiEquation.gain, discrete=True),
    "discrete_filter_gain": _from_riccati(RiccatiEquation.update_gain, discrete=True),
    "lqr_gain": _from_riccati(lambda equation, P: -equation.gain(P).mT, discrete=False),
    "discrete_lqr_gain": _from_riccati(lambda equation, P: -equation.gain(P).mT, discrete=True),
    "oe_loss": lambda arithmetic, x: _number(arithmetic, filter_at(arithmetic, x).loss),
    "oe_gradient": lambda arithmetic, x: filter_at(arithmetic, x).gradient(),
    "regularizer": lambda arithmetic, x: _number(arithmetic, filter_at(arithmetic, x).regularizer),
    "regularizer_gradient": lambda arithmetic, x: filter_at(arithmetic, x).regularizer_gradient(),
    "recondition": lambda arithmetic, x: filter_at(arithmetic, x).reconditioned(),
    "irpg_step": _irpg_step,
    # A whole run has no one right answer. This is the L_λ of its start, which it must not exceed.
    "irpg": lambda arithmetic, x: _number(arithmetic, filter_at(arithmetic, x).objective(x["lam"])),
    "lqr_cost": lambda arithmetic, x: _number(arithmetic, controller_at(arithmetic, x).cost),
    "lqr_gradient": lambda arithmetic, x: [controller_at(arithmetic, x).gradient],
    "extrapolation_error": lambda arithmetic, x: _number(
        arithmetic, controller_at(arithmetic, x).extrapolation_error
    ),
}
FORMULAS["lqr_pg"] = descent(FORMULAS["lqr_gradient"])


def as_it_is(arithmetic: Arithmetic, inputs: Inputs, values: Sequence[Matrix]) -> Sequence[Matrix]:
    return values


def orthogonal_invariants(arithmetic: Arithmetic, inputs: Inputs, K: Sequence[Matrix]) -> list[Matrix]:
    """‖A_K‖, Mᵀ M, C_K M and C_K C_Kᵀ, where M = [B_K, Â B_K, …, Âⁿ B_K] and Â = A_K / ‖A_K‖.

    Two controllable filters share these exactly when an orthogonal change of basis maps one to the other.
    """
    A_K, B_K, C_K = K
    size = arithmetic.norm(A_K)
    unit, columns = arithmetic.scale(1 / size, A_K), [B_K]
    for _ in range(A_K.shape[0]):
        columns.append(unit @ columns[-1])
    M = arithmetic.block([columns])
    return [*_number(arithmetic, size), M.mT @ M, C_K @ M, C_K @ C_K.mT]


def _residual(*, discrete: bool) -> View:
    def view(arithmetic: Arithmetic, inputs: Inputs, values: Sequence[Any]) -> list[Matrix]:
        if "W" not in inputs:
            return [
                _riccati_model(arithmetic, inputs, discrete).riccati.residual(
                    (values[0] + values[0].mT) * 0.5
                )
            ]
        dynamics = arithmetic.dynamics(arithmetic.matrix(inputs["A"]), discrete)
        return [dynamics.residual(dynamics, values[0], arithmetic.matrix(inputs["W"]))]

    return view


UP_TO_ROTATION = ("recondition", "irpg_step")
RESIDUALS = {
    "lyapunov": _residual(discrete=False),
    "discrete_lyapunov": _residual(discrete=True),
    "riccati": _residual(discrete=False),
    "discrete_riccati": _residual(discrete=True),
}


def view_of(function: str) -> View:
    """What is compared of a function's result."""
    return orthogonal_invariants if function in UP_TO_ROTATION else as_it_is
