"""Searches in float64, by Lanczos and by semidefinite programming. No proof rests on what they return."""

import warnings
from contextlib import suppress
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from lqcert.certify.work import Witness
from lqcert.reference.arithmetic import FLOAT64, Floats, Multiprecision
from lqcert.reference.errors import NoSolutionError
from lqcert.reference.estimation import PlantMatrices, PlantModel, Realization, similar
from lqcert.reference.estimation.derivatives import Hessian, coordinates, dimension, shaped_like
from lqcert.reference.estimation.lifting import Lifted, recover
from lqcert.reference.problems import Filter, Plant

_DENSE_HESSIAN = 50
_SCALING_BITS = 512
_SOLVER_TOLERANCE = 1e-10


def _as_json(K: Realization) -> Witness | None:
    finite = all(np.isfinite(FLOAT64.matrix(M)).all() for M in K)
    return {name: M.tolist() for name, M in K._asdict().items()} if finite else None


def _lanczos(hessian: Hessian) -> Floats:
    from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

    K, size = hessian.K, dimension(hessian.K)
    product = LinearOperator(
        (size, size), lambda v: coordinates(hessian.times(shaped_like(K, v))), dtype=float
    )
    start = np.random.default_rng(0).standard_normal(size)
    try:
        return eigsh(product, k=1, which="SA", v0=start, tol=1e-3, maxiter=50)[1]
    except ArpackError:
        raise NoSolutionError("Lanczos did not converge") from None


def approx_least_curved_direction(plant: Plant, K: Filter, lam: Fraction) -> Witness | None:
    with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError, NoSolutionError):
        hessian = Hessian(plant, K, lam, FLOAT64)
        dense = dimension(K) <= _DENSE_HESSIAN
        vectors = np.linalg.eigh(FLOAT64.matrix(hessian.matrix()))[1] if dense else _lanczos(hessian)
        return _as_json(shaped_like(K, vectors[:, 0]))
    return None


class _Scaled(NamedTuple):
    """The plant in units that make Σ11 = I, W2 = I and ‖A‖ = 1, where the solver's tolerances mean most."""

    model: PlantModel
    state: Floats  # x = state × the scaled state
    measurement: Floats  # the scaled measurement = measurement × y
    rate: float

    @classmethod
    def of(cls, plant: Plant) -> "_Scaled":
        # Float64 could not find these units for the plants that most need them.
        fine = Multiprecision(_SCALING_BITS)
        model = PlantModel(plant, fine)
        T = fine.whitener(model.Sigma11)
        state = fine.inv(T)
        A = FLOAT64.matrix(T @ model.A @ state)
        rate = float(np.linalg.norm(A, 2))
        R = fine.whitener(model.W2 * rate)
        C, W1, G = map(FLOAT64.matrix, (R @ model.C @ state, T @ model.W1 @ T.mT, model.G @ state))
        scaled = PlantModel(PlantMatrices(A / rate, C, W1 / rate, np.eye(len(C)), G))
        return cls(scaled, FLOAT64.matrix(state), FLOAT64.matrix(R), rate)


def _solve(objective: Any, constraints: list[Any]) -> bool:
    import cvxpy

    problem = cvxpy.Problem(objective, constraints)
    tolerances = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), _SOLVER_TOLERANCE)
    with warnings.catch_warnings(action="ignore"), suppress(cvxpy.SolverError):
        problem.solve(solver=cvxpy.CLARABEL, **tolerances)
    return all(variable.value is not None for variable in problem.variables())


def _recovered_filter(scaled: _Scaled, lam: float) -> Realization | None:
    """Minimise tr(C̃ X̃⁻¹ C̃ᵀ) + λ tr((X̃⁻¹)₁₁) over the lifted points, and map the answer back by Ψ.

    With M2 = Σ11 the first diagonal block of the constraint vanishes, which forces L1 = −Aᵀ − M1 W1.
    Putting that in leaves the same program, and makes it strictly feasible.
    """
    import cvxpy

    model = scaled.model
    (p, n), m = model.G.shape, model.C.shape[0]
    identity, noise = np.eye(n), np.linalg.cholesky(FLOAT64.matrix(model.W1))
    M1, L2, L3 = cvxpy.Variable((n, n), symmetric=True), cvxpy.Variable((n, m)), cvxpy.Variable((p, n))
    drift, drive = M1 @ model.A + L2 @ model.C, cvxpy.hstack([M1 @ noise, L2])
    decay = cvxpy.bmat([[drift + drift.T, drive], [drive.T, -np.eye(n + m)]])
    rows = [cvxpy.hstack([model.G - L3, model.G])]
    if lam:
        rows.append(np.sqrt(lam) * np.linalg.inv(scaled.state).T @ np.eye(n, 2 * n))
    size = (
        np.sqrt(np.sum(FLOAT64.matrix(model.G) ** 2) + lam * np.sum(np.linalg.inv(scaled.state) ** 2)) or 1.0
    )
    cost = cvxpy.matrix_frac(cvxpy.vstack(rows).T / size, cvxpy.bmat([[identity, identity], [identity, M1]]))
    if not _solve(cvxpy.Minimize(cost), [decay << 0]):
        return None
    z = Lifted(-model.A.mT - M1.value @ model.W1, L2.value, L3.value, M1.value, identity)
    # With V = Σ11 − M1⁻¹ the filter's state estimates the plant's.
    A_K, B_K, C_K = recover(model, z, identity - np.linalg.inv(M1.value))
    K = Realization(A_K * scaled.rate, B_K @ scaled.measurement * scaled.rate, C_K)
    return similar(FLOAT64, K, scaled.state)


def _largest_subsolution(scaled: _Scaled) -> Floats | None:
    """Maximise tr P subject to [[A P + P Aᵀ + W1, P Cᵀ], [C P, W2]] ⪰ 0."""
    import cvxpy

    model = scaled.model
    P = cvxpy.Variable(model.A.shape, symmetric=True)
    lmi = cvxpy.bmat([[model.A @ P + P @ model.A.mT + model.W1, P @ model.C.mT], [model.C @ P, model.W2]])
    return (
        scaled.state @ P.value @ scaled.state.T
        if _solve(cvxpy.Maximize(cvxpy.trace(P)), [lmi >> 0])
        else None
    )


def approx_convex_solution(plant: Plant, lam: Fraction) -> tuple[Witness | None, Floats | None]:
    """The filter that the convex program gives, and a P that nearly solves its dual."""
    with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError, ArithmeticError):
        scaled = _Scaled.of(plant)
        if all(np.isfinite(M).all() for M in scaled.model.plant[:5]):
            K = _recovered_filter(scaled, float(lam))
            return K and _as_json(K), _largest_subsolution(scaled)
    return None, None
