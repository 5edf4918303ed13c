"""The Gauss–Newton step of a filter, from its gradient and the covariance of its own inputs.

Up to a change of basis, an informative filter with the best C_K has the error covariance of an observer.
The step leads to the observer whose gain is best against that covariance, as Kleinman's iteration does. So
a whole step is stable, lowers every output's loss and raises Z, and it depends on no unit and on no λ.
"""

from typing import Any

from lqcert.reference.arithmetic import Arithmetic, Matrix
from lqcert.reference.estimation import Realization


def disturbance_costs(
    arithmetic: Arithmetic, K: Realization, Sigma12: Matrix, lam: Any, discrete: bool
) -> Matrix:
    """Y = Lyap(A_Kᵀ, ∂L_λ/∂Σ22), which says what a disturbance of each of the filter's states costs."""
    M = K.C_K.mT @ K.C_K
    if lam:
        inverse = arithmetic.inv(Sigma12)
        M = M + inverse @ inverse.mT * arithmetic.number(lam)
    return arithmetic.dynamics(K.A_K, discrete).adjoint.lyapunov(M)


def gauss_newton_direction(
    arithmetic: Arithmetic,
    K: Realization,
    gradient: Realization,
    Y: Matrix,
    inputs: tuple[Matrix, Matrix],
    discrete: bool,
) -> Realization:
    """What the step subtracts from a filter with Σ22 = I.

    `inputs` are E[y x̂ᵀ] and the covariance of y, which in continuous time is the intensity of its noise.
    """
    (seen, S), solve, n = inputs, arithmetic.solve, Y.shape[0]
    if discrete:
        weights, slope = (arithmetic.block([[M.A_K, M.B_K]]) for M in (K, gradient))
        covariance = arithmetic.block([[arithmetic.eye(n), seen.mT], [seen, S]])
        radial = slope @ weights.mT
        step = solve(Y * 2 - radial, solve(covariance, slope.mT).mT - radial @ weights)
        return Realization(step[:, :n], step[:, n:], gradient.C_K * 0.5)
    H = seen + S @ K.B_K.mT
    V = solve(S, solve(Y * 2 - gradient.A_K, gradient.B_K - gradient.A_K @ H.mT).mT).mT
    return Realization(-V @ H, V, gradient.C_K * 0.5)
