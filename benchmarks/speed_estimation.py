"""L_λ with its gradient, and IR-PG, beside what a user would write with SciPy or mpmath."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import mpmath
import numpy as np
from scipy.linalg import solve_continuous_lyapunov
from solve_random_plants import random_plant
from timing import Row, seconds

from lqcert.reference import FilterEvaluation, Multiprecision, Plant, PlantModel, Realization
from lqcert.reference.estimation.model import PlantMatrices
from lqcert.reference.search.irpg import METHODS, irpg
from lqcert.reference.search.oracles import ExactOracle
from lqcert.reference.search.starts import random_start

LAM = 1e-4
DIGITS = 50
TRIALS, STEPS = 60, 50


def instance(n: int, m: int, seed: int = 0) -> tuple[Plant, Realization]:
    generator = np.random.default_rng([8, n, seed])
    plant = random_plant(generator, n, m)
    return plant, random_start(ExactOracle(PlantModel(plant)), generator)


def ours(model: PlantModel, K: Realization) -> tuple[Any, Realization]:
    at = FilterEvaluation(model, K)
    return at.objective(LAM), at.gradient(LAM)


class SciPyPeer:
    """The closed loop's two Lyapunov equations. Its buffers are made once, as our plant's model is."""

    def __init__(self, plant: Plant) -> None:
        self.plant, n = plant, plant.n
        self.A_cl, self.W = np.zeros((2, 2 * n, 2 * n))
        self.A_cl[:n, :n], self.W[:n, :n] = plant.A, plant.W1

    def covariance(self, K: Realization) -> Any:
        n = self.plant.n
        self.A_cl[n:, :n], self.A_cl[n:, n:] = K.B_K @ self.plant.C, K.A_K
        self.W[n:, n:] = K.B_K @ self.plant.W2 @ K.B_K.T
        return solve_continuous_lyapunov(self.A_cl, -self.W)

    def objective(self, K: Realization, *, gradient: bool = True) -> tuple[float, Any]:
        plant, n, Sigma = self.plant, self.plant.n, self.covariance(K)
        E = np.hstack([plant.G, -K.C_K])
        M, inverse = E.T @ E, np.linalg.inv(Sigma[:n, n:])
        Z_inverse = inverse.T @ Sigma[n:, n:] @ inverse
        value = np.vdot(M, Sigma) + LAM * Z_inverse.trace()
        if not gradient:
            return value, None
        cross = LAM * Z_inverse @ inverse.T
        M[:n, n:] -= cross
        M[n:, :n] -= cross.T
        M[n:, n:] += LAM * inverse @ inverse.T
        Y = solve_continuous_lyapunov(self.A_cl.T, -M)
        product = Y[n:] @ Sigma
        for_B = product[:, :n] @ plant.C.T + Y[n:, n:] @ K.B_K @ plant.W2
        return value, (2 * product[:, n:], 2 * for_B, -2 * E @ Sigma[:, n:])

    def irpg(self, K: Realization) -> Realization:
        for _ in range(STEPS):
            values, vectors = np.linalg.eigh(self.covariance(K)[self.plant.n :, self.plant.n :])
            S, back = (vectors * values**-0.5) @ vectors.T, (vectors * values**0.5) @ vectors.T
            K = Realization(S @ K.A_K @ back, S @ K.B_K, K.C_K @ back)
            value, gradient = self.objective(K)
            promised, step = 0.01 * sum(np.vdot(M, M) for M in gradient), 1.0
            while step >= 1e-15:
                trial = Realization(*(M - step * slope for M, slope in zip(K, gradient, strict=True)))
                stable = np.linalg.eigvals(trial.A_K).real.max() < 0
                if stable and self.objective(trial, gradient=False)[0] <= value - step * promised:
                    K = trial
                    break
                step *= 0.2
        return K


def mpmath_peer(context: Any, plant: list[Any], K: list[Any]) -> tuple[Any, Any]:
    """Bartels–Stewart on `mpmath.schur`, whose one factorisation serves both equations."""
    (A, C, W1, W2, G), (A_K, B_K, C_K), n = plant, K, plant[0].rows
    A_cl, W, E = context.zeros(2 * n), context.zeros(2 * n), context.zeros(G.rows, 2 * n)
    A_cl[:n, :n], A_cl[n:, :n], A_cl[n:, n:] = A, B_K * C, A_K
    W[:n, :n], W[n:, n:], E[:, :n], E[:, n:] = W1, B_K * W2 * B_K.T, G, -C_K
    U, T = context.schur(A_cl)

    def lyapunov(U: Any, T: Any, W: Any, order: range) -> Any:
        right, rows, X = U.H * W * U, T.tolist(), [[0] * (2 * n) for _ in order]
        for a, i in enumerate(order):
            for b, j in enumerate(order[: a + 1]):
                known = context.fdot((rows[i][k], X[k][j]) for k in order[:a])
                known += context.fdot(((X[i][k], rows[j][k]) for k in order[:b]), conjugate=True)
                X[i][j] = -(right[i, j] + known) / (rows[i][i] + rows[j][j].conjugate())
                X[j][i] = X[i][j].conjugate()
        return (U * context.matrix(X) * U.H).apply(context.re)

    Sigma = lyapunov(U, T, W, range(2 * n)[::-1])
    M, inverse = E.T * E, context.inverse(Sigma[:n, n:])
    Z_inverse = inverse.T * Sigma[n:, n:] * inverse
    value = context.fdot(M, Sigma) + LAM * context.fsum(Z_inverse[i, i] for i in range(n))
    cross = Z_inverse * inverse.T * LAM
    M[:n, n:] -= cross
    M[n:, :n] -= cross.T
    M[n:, n:] += inverse * inverse.T * LAM
    Y = lyapunov(U, T.H, M, range(2 * n))
    product = Y[n:, :] * Sigma
    for_B = product[:, :n] * C.T + Y[n:, n:] * B_K * W2
    return value, (product[:, n:] * 2, for_B * 2, E * Sigma[:, n:] * -2)


def require_agreement(mine: tuple[Any, Any], theirs: tuple[Any, Any], tolerance: float) -> None:
    first, second = (
        np.hstack([[value], *(np.ravel(M.tolist()) for M in rest)]) for value, rest in (mine, theirs)
    )
    if not np.abs(first - second).max() <= tolerance * np.abs(second).max():
        raise AssertionError("the peer computes something else")


def float_rows() -> Iterator[Row]:
    for n in (2, 8, 32, 128):
        plant, K = instance(n, max(n // 2, 1))
        mine, peer = partial(ours, PlantModel(plant), K), partial(SciPyPeer(plant).objective, K)
        require_agreement(mine(), peer(), 1e-4)
        work, name = f"L_λ and its gradient, float64, n = {n}", "two SciPy Lyapunov solves"
        yield Row(work, name, seconds(mine), seconds(peer), 1.5 if n <= 8 else 2)


def multiprecision_rows() -> Iterator[Row]:
    context = mpmath.MPContext()
    context.dps = DIGITS
    for n, target in ((2, 3), (4, 3), (8, 30)):
        plant, K = instance(n, n // 2)
        model = PlantModel(plant, Multiprecision.for_digits(DIGITS))
        # Entries with all their digits, as those of an iterate have.
        full = FilterEvaluation(model, K).reconditioned()
        matrices = ([context.matrix(M.tolist()) for M in part] for part in (plant.matrices().values(), full))
        mine, peer = partial(ours, model, full), partial(mpmath_peer, context, *matrices)
        require_agreement(mine(), peer(), 1e-35)
        work = f"L_λ and its gradient, {DIGITS} digits, n = {n}"
        yield Row(work, "Bartels–Stewart in mpmath", seconds(mine), seconds(peer), target)


def irpg_row() -> Row:
    trials = [instance(2, 1, seed) for seed in range(TRIALS)]
    plants = PlantMatrices(
        *map(np.stack, zip(*(plant.matrices().values() for plant, _ in trials), strict=True))
    )
    starts = Realization(*map(np.stack, zip(*(K for _, K in trials), strict=True)))
    method = METHODS["authors"].with_search(max_steps=STEPS, gradient_tolerance=0)
    return Row(
        f"IR-PG, {TRIALS} trials of {STEPS} steps, n = 2",
        "a SciPy loop",
        seconds(lambda: irpg(plants, starts, method)),
        seconds(lambda: [SciPyPeer(plant).irpg(K) for plant, K in trials]),
        20,
    )


def rows() -> Iterator[Row]:
    yield from float_rows()
    yield from multiprecision_rows()
    yield irpg_row()
