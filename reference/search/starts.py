"""Random informative filters, fitted to the plant's units through the oracle alone."""

import numpy as np

from lqcert.reference.arithmetic import FLOAT64
from lqcert.reference.estimation import Realization
from lqcert.reference.search.oracles import Oracle

_RATES = 2.0 ** np.arange(-30, 31, 2)


def random_start(oracle: Oracle, generator: np.random.Generator) -> Realization:
    """A random filter, at the time scale where it is most informative, and with the best C_K. In float64.

    It is drawn with A_K + A_Kᵀ + B_K B_Kᵀ = 0, so that white measurements would give Σ22 = I.
    """
    (n, _), (_, m), (p, _) = oracle.shapes
    B, spin = generator.standard_normal((n, m)), generator.standard_normal((n, n))
    A = (spin - spin.T - B @ B.T) / (2 * np.sqrt(n))
    with np.errstate(all="ignore"):
        candidates = [_fitted(oracle, rate * A, B, p) for rate in _RATES]
    return min(candidates, key=lambda candidate: candidate[0])[1]


def _fitted(oracle: Oracle, A: np.ndarray, B: np.ndarray, p: int) -> tuple[float, Realization]:
    n = len(A)
    if oracle.discrete:
        A = np.linalg.solve(np.eye(n) - A, np.eye(n) + A)
    silent = np.zeros((p, n))
    if B.shape[1] > 1:
        # Each measurement gets an equal part of the state's variance, whatever its unit.
        alone = [oracle.ask(Realization(A, B * only, silent)) for only in np.eye(B.shape[1])]
        B = B / np.sqrt([np.trace(answers.covariance[1]) for answers in alone])
    answers = oracle.ask(Realization(A, B, silent))
    # The loss is quadratic in C_K with Hessian 2 Σ22, so one Newton step finds its minimum.
    K = Realization(A, B, -FLOAT64.solve(answers.covariance[1], answers.gradient().C_K.T).T / 2)
    answers = oracle.ask(K)
    return answers.regularizer if answers.loss >= 0 and 0 < answers.regularizer < np.inf else np.inf, K
