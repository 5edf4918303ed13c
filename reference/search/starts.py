"""Random informative filters, fitted to the plant's units through the oracle alone."""

import math
from typing import Any

import numpy as np

from lqcert.reference.arithmetic import FLOAT64, Floats
from lqcert.reference.errors import NoSolutionError
from lqcert.reference.estimation import Realization, similar
from lqcert.reference.search.oracles import Oracle

_RATES = 4.0 ** np.arange(-15, 16)


def is_informative(oracle: Oracle, K: Realization) -> bool:
    """As far as the oracle's arithmetic can tell."""
    with np.errstate(all="ignore"):
        return bool(0 < oracle.ask(K).regularizer < math.inf)


def random_start(oracle: Oracle, generator: np.random.Generator, order: int | None = None) -> Realization:
    """A random stable filter, at the time scale where it is most informative, and with the best C_K.

    It is drawn with A_K + A_Kᵀ + B_K B_Kᵀ = 0, so that white measurements would give Σ22 = I. Where no time
    scale makes it informative, that of the least loss is taken. Its `order` is by default the plant's.
    """
    n, m = order or oracle.shapes[0][0], oracle.shapes[1][1]
    B, spin = generator.standard_normal((n, m)), generator.standard_normal((n, n))
    A = (spin - spin.T - B @ B.T) / (2 * np.sqrt(n))
    with np.errstate(all="ignore"):
        candidates = [_fitted(oracle, rate * A, B) for rate in _RATES]
    if oracle.noisy:
        # Chance correlations make useless filters look informative, so only the better ones compete.
        losses = [loss for (_, loss), _ in candidates if loss < math.inf] or [math.inf]
        candidates = [each for each in candidates if 2 * each[0][1] <= min(losses) + max(losses)]
    return min(candidates, key=lambda candidate: candidate[0])[1]


def _fitted(oracle: Oracle, A: Floats, B: Floats) -> tuple[tuple[Any, Any], Realization]:
    arithmetic, identity = oracle.arithmetic, np.eye(len(A))
    if oracle.discrete:
        A = np.linalg.solve(identity - A, identity + A)

    def silent(B: Floats) -> Realization:
        return Realization(*map(arithmetic.matrix, (A, B, np.zeros((oracle.shapes[2][0], len(A))))))

    K = silent(B)
    if not oracle.ask(K).loss < math.inf:
        return (math.inf, math.inf), K
    try:
        # Each measurement gets an equal part of the state's variance, whatever its unit.
        alone = [oracle.ask(silent(B * only)).covariance[1] for only in np.eye(B.shape[1])]
        scales = np.sqrt([np.trace(FLOAT64.matrix(Sigma22)) for Sigma22 in alone])
        K = silent(B / np.where((scales > 0) & (scales < np.inf), scales, 1))
        fitted = with_best_output(oracle, K)
    except NoSolutionError:
        return (math.inf, math.inf), K
    answers = oracle.ask(fitted)
    if not 0 <= answers.loss < math.inf:
        return (math.inf, math.inf), K
    regularizer = answers.regularizer if A.shape == oracle.shapes[0] else math.inf
    return (regularizer if regularizer > 0 else math.inf, answers.loss), fitted


def with_best_output(oracle: Oracle, K: Realization) -> Realization:
    """The filter in a basis with Σ22 = I, where the loss is quadratic in C_K with the Hessian 2 I."""
    white = similar(oracle.arithmetic, K, oracle.arithmetic.whitener(oracle.ask(K).covariance[1]))
    return white._replace(C_K=white.C_K - oracle.ask(white).gradient().C_K * 0.5)
