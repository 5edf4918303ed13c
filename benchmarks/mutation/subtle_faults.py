"""Thirty subtle faults, each one edit of `guarded.py`. A model wrote them without sight of the generators."""

from typing import NamedTuple


class Fault(NamedTuple):
    """`function` is the one to check, and `old` occurs once in `guarded.py`."""

    meaning: str
    function: str
    old: str
    new: str


FAULTS = [
    Fault(
        "takes a nearly symmetric A as symmetric",
        "lyapunov",
        "np.array_equal(A, A.T)",
        "np.allclose(A, A.T, rtol=1e-9, atol=0)",
    ),
    Fault(
        "takes a tiny W as zero",
        "lyapunov",
        "    if not W.any():\n        return np.zeros",
        "    if size(W) < 1e-15:\n        return np.zeros",
    ),
    Fault(
        "takes a lower triangular A as diagonal",
        "lyapunov",
        "    if _is_diagonal(A):\n        poles = A.diagonal()\n        return -W",
        "    if not np.triu(A, 1).any():\n        poles = A.diagonal()\n        return -W",
    ),
    Fault(
        "keeps slow poles away from zero",
        "lyapunov",
        "T + T[j, j].conj() * np.eye(n), -known",
        "T + (T[j, j].conj() - 1e-9 * (T[j, j].real > -1e-7)) * np.eye(n), -known",
    ),
    Fault(
        "stops its series on the trace, which an indefinite W can cancel",
        "discrete_lyapunov",
        "if size(term) <= EPS * size(X):",
        "if np.trace(term) <= EPS * size(X):",
    ),
    Fault(
        "chooses the series by the spectral radius, and cuts it at 60 terms",
        "discrete_lyapunov",
        "if size(A) < 0.5:",
        "if np.abs(np.linalg.eigvals(A)).max() < 0.85:",
    ),
    Fault(
        "takes W for zero if its diagonal is",
        "discrete_lyapunov",
        "if not A.any() or not W.any():\n        return W.copy()",
        "if not A.any() or not W.diagonal().any():\n        return W.copy()",
    ),
    Fault(
        "returns zero without noise, even for an unstable plant",
        "riccati",
        "if not W1.any() and _is_stable(A, False):",
        "if not W1.any():",
    ),
    Fault(
        "uses the scalar formula that cancels",
        "riccati",
        "(A + root) / S if A[0, 0] > 0 else W1 / (root - A)",
        "(A + root) / S",
    ),
    Fault(
        "takes weak sensors for none",
        "riccati",
        "    if not C.any():\n        return lyapunov",
        "    if np.abs(C).max() < 1e-8:\n        return lyapunov",
    ),
    Fault(
        "stops on an absolute change",
        "discrete_riccati",
        "    last = math.inf\n    for count in range(100):",
        "    last = math.inf\n    for count in range(100 if size(P) > 1e-10 else 0):",
    ),
    Fault(
        "returns Q where A is nilpotent of index two",
        "discrete_riccati",
        "    if not A.any():\n        return Q.copy()",
        "    if not (A @ A).any():\n        return Q.copy()",
    ),
    Fault(
        "takes small correlations of the sensors for none",
        "kalman_gain",
        "if _is_diagonal(W2):",
        "if np.allclose(W2, np.diag(W2.diagonal())):",
    ),
    Fault(
        "drops small gains",
        "lqr_gain",
        "    return -kalman_gain(A.T, B.T, Q, R).T",
        "    K = -kalman_gain(A.T, B.T, Q, R).T\n    return np.where(np.abs(K) < 1e-12, 0, K)",
    ),
    Fault(
        "uses a pseudo-inverse that cuts off a cheap input",
        "discrete_lqr_gain",
        "    return _control_gain(A, B, R, discrete_riccati(A, B, Q, R))",
        "    P = discrete_riccati(A, B, Q, R)\n"
        "    return -np.linalg.pinv(R + B.T @ P @ B, 1e-8) @ B.T @ P @ A",
    ),
    Fault(
        "takes an A near the identity for it",
        "kalman_predict",
        "np.array_equal(A, np.eye(len(A)))",
        "np.allclose(A, np.eye(len(A)))",
    ),
    Fault(
        "leaves out the input if any of its entries is zero",
        "kalman_predict",
        "if B.any() and u.any():",
        "if B.any() and u.all():",
    ),
    Fault(
        "skips the update where the innovation is zero",
        "kalman_update",
        "if not C.any() or not P.any():",
        "if not (y - C @ x).any() or not P.any():",
    ),
    Fault(
        "gates outliers beyond 30 standard deviations",
        "kalman_update",
        "    kept = np.eye(len(P)) - L @ C\n",
        "    if (np.abs(y - C @ x).ravel() > 30 * np.sqrt(S.diagonal())).any():\n"
        "        return x.copy(), P.copy()\n    kept = np.eye(len(P)) - L @ C\n",
    ),
    Fault(
        "takes a reading of exactly zero for a missing one",
        "kalman_filter",
        "~np.isnan(y[t])",
        "~np.isnan(y[t]) & (y[t] != 0)",
    ),
    Fault(
        "loses the sensors' correlation when one is missing",
        "kalman_filter",
        "W2[present][:, present]",
        "np.diag(W2.diagonal()[present])",
    ),
    Fault(
        "forms the determinant, and floors it",
        "log_likelihood",
        "np.linalg.slogdet(S)[1]",
        "math.log(max(np.linalg.det(S), 1e-30))",
    ),
    Fault(
        "smooths only over a window of 64 steps",
        "kalman_smoother",
        "if A.any() and P.any():",
        "if A.any() and P.any() and len(y) - t <= 64:",
    ),
    Fault(
        "subtracts 1 from an exponential", "discretize", "np.expm1(poles * dt)", "(np.exp(poles * dt) - 1)"
    ),
    Fault(
        "scales by the spectral radius, and keeps 12 terms",
        "discretize",
        "    halvings = _halvings(A, dt)\n    h = dt / 2**halvings\n    term, series = np.eye(n), np.eye(n)\n"
        "    for k in range(2, 30):",
        "    halvings = _halvings(np.abs(np.linalg.eigvals(A)), dt)\n    h = dt / 2**halvings\n"
        "    term, series = np.eye(n), np.eye(n)\n    for k in range(2, 14):",
    ),
    Fault(
        "takes a short step to first order",
        "discretize_noise",
        "if not A.any() or not W1.any():",
        "if size(A) * dt < 1e-6 or not W1.any():",
    ),
    Fault(
        "calls a slow filter unstable",
        "oe_loss",
        "    if not _is_stable(filter[0], False):\n        return math.inf",
        "    if np.linalg.eigvals(filter[0]).real.max() > -1e-8:\n        return math.inf",
    ),
    Fault(
        "ends the sum at the first step that costs next to nothing",
        "lqr_cost",
        "        total += np.sum(x @ weight * x)\n",
        "        total += (stage := np.sum(x @ weight * x))\n"
        "        if stage < 1e-18 * total:\n            break\n",
    ),
    Fault(
        "counts a repeated initial state once",
        "lqr_gradient",
        "weight, problem.initial_states",
        "weight, np.unique(problem.initial_states, axis=0)",
    ),
    Fault(
        "stops at a small absolute gradient", "lqr_pg", "if not gradient.any():", "if size(gradient) < 1e-10:"
    ),
]
