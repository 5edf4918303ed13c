"""A guess at the inverse Hessian of L_λ, made from the filter and what the oracles say of it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lqcert.reference.arithmetic import FLOAT64, Floats, as_array
from lqcert.reference.estimation import Realization

# The dynamics move more cautiously than C_K, in which the loss is quadratic. Chosen by trial.
_DAMPING = 0.1
_LEAST_WEIGHT = 1e-14


def approx_inverse_hessian(
    K: Realization, Sigma12: Floats, lam: Any, discrete: bool
) -> Callable[[Realization], Realization]:
    """∇ ↦ (κ r Y⁻¹ ∇A_K, κ Y⁻¹ ∇B_K D / r, ∇C_K / 2), at a filter with Σ22 = I.

    Y = Lyap(A_Kᵀ, M), with M = ∂L_λ/∂Σ22, says what a disturbance of each of the filter's states costs. The
    filter's mean rate of decay r and the mean squares D of the columns of B_K remove the units of time and
    of each measurement.
    """
    A_K, B_K, C_K = map(as_array, K)
    n, scale = A_K.shape[-1], FLOAT64.scale
    M = C_K.mT @ C_K
    if np.any(lam):
        inverse = FLOAT64.inv(Sigma12)
        M = M + scale(lam, inverse @ inverse.mT)
    # A filter with no output, and no regulariser, has nothing to prefer.
    M = M + scale(np.asarray(FLOAT64.trace(M) == 0), np.eye(n))
    Y = as_array(FLOAT64.dynamics(A_K, discrete).adjoint.lyapunov(M))
    weights = FLOAT64.inv(Y + scale(_LEAST_WEIGHT * FLOAT64.trace(Y), np.eye(n)))
    rate = FLOAT64.inner(weights, M) / n
    for_A, for_B = scale(_DAMPING * rate, weights), scale(_DAMPING / rate, weights)
    gains = (B_K * B_K).mean(axis=-2, keepdims=True)
    gains = np.where(gains > 0, gains, 1)
    return lambda slope: Realization(
        for_A @ as_array(slope.A_K), for_B @ as_array(slope.B_K) * gains, slope.C_K * 0.5
    )
