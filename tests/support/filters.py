"""Recursive filters in the forms that people write, and the defects that were reported against such code."""

import numpy as np
from scipy import linalg

FEATURES = ["inputs", "time_varying", "missing", "partly_missing"]


def eye(P):
    return np.eye(len(P), dtype=P.dtype)


def predict(A, B, W1, x, P, u):
    return A @ x + B @ u, A @ P @ A.T + W1


def gain(C, W2, P):
    return P @ C.T @ np.linalg.inv(C @ P @ C.T + W2)


def short(C, W2, x, P, y):
    L = gain(C, W2, P)
    return x + L @ (y - C @ x), (eye(P) - L @ C) @ P


def joseph(C, W2, x, P, y):
    L = gain(C, W2, P)
    F = eye(P) - L @ C
    return F @ x + L @ y, F @ P @ F.T + L @ W2 @ L.T


def square_root_predict(A, B, W1, x, P, u):
    R = np.linalg.qr(np.hstack([A @ np.linalg.cholesky(P), np.linalg.cholesky(W1)]).T, "r")
    return A @ x + B @ u, R.T @ R


def square_root(C, W2, x, P, y):
    m, Z = len(C), np.linalg.cholesky(P)
    T = np.linalg.qr(np.block([[np.linalg.cholesky(W2), C @ Z], [0 * C.T, Z]]).T, "r").T
    return x + T[m:, :m] @ linalg.solve_triangular(T[:m, :m], y - C @ x, lower=True), T[m:, m:] @ T[m:, m:].T


def whitened(C, W2, y):
    factor = np.linalg.cholesky(W2)
    return zip(np.linalg.solve(factor, C), np.linalg.solve(factor, y), strict=True)


def sequential(C, W2, x, P, y):
    for c, z in whitened(C, W2, y):
        spread = (P @ c)[:, None]
        variance = c @ spread + 1
        x, P = x + spread * (z - c @ x) / variance, P - spread @ (c @ P)[None] / variance
    return x, P


def bierman(C, W2, x, P, y):
    Z = np.linalg.cholesky(P[::-1, ::-1])[::-1, ::-1]
    U, d = Z / Z.diagonal(), Z.diagonal() ** 2
    for c, z in whitened(C, W2, y):
        f = U.T @ c
        v, total, b = d * f, P.dtype.type(1), np.zeros_like(d)
        for j in range(len(d)):
            before, total = total, total + f[j] * v[j]
            d[j] *= before / total
            U[:, j], b = U[:, j] - b * (f[j] / before), b + U[:, j] * v[j]
        x = x + b[:, None] * (z - c @ x) / total
    return x, U * d @ U.T


FORMS = {
    "short": (predict, short),
    "joseph": (predict, joseph),
    "square_root": (square_root_predict, square_root),
    "ud": (predict, bierman),
    "sequential": (predict, sequential),
}


def at(M, t):
    return M[t] if M.ndim == 3 else M


def whole(predict=predict, update=short, *, seen=lambda y: ~np.isnan(y), backward=None, residual=False):
    """The functions of whole runs, from two steps. The keywords are places for defects."""

    def forward(model, y, u):
        x, P, steps, total = model.x0, model.P0, [], 0.0
        for t, kept in enumerate(map(seen, y)):
            if kept.any():
                C, W2, z = at(model.C, t)[kept], at(model.W2, t)[np.ix_(kept, kept)], y[t, kept, None]
                e, S = z - C @ x, C @ P @ C.T + W2
                x, P = update(C, W2, x, P, z)
                e = z - C @ x if residual else e
                total -= (e.T @ np.linalg.inv(S) @ e + np.log(np.linalg.det(2 * np.pi * S))).item() / 2
            steps.append((x, P))
            x, P = predict(at(model.A, t), at(model.B, t), at(model.W1, t), x, P, u[t, :, None])
        return steps, total

    def smoother(model, y, u):
        steps = forward(model, y, u)[0]
        for t in reversed(range(len(y) - 1)):
            (x, P), (later_x, later_P) = steps[t : t + 2]
            A, W1 = backward(model, t) if backward else (at(model.A, t), at(model.W1, t))
            ahead = A @ P @ A.T + W1
            G = P @ A.T @ np.linalg.inv(ahead)
            x = x + G @ (later_x - A @ x - at(model.B, t) @ u[t, :, None])
            steps[t] = x, P + G @ (later_P - ahead) @ G.T
        return list(zip(*steps, strict=True))

    return {
        "kalman_filter": lambda model, y, u: list(zip(*forward(model, y, u)[0], strict=True)),
        "kalman_smoother": smoother,
        "log_likelihood": lambda model, y, u: forward(model, y, u)[1],
        "LQCERT": {"features": FEATURES},
    }


def correct(form, dtype="float64"):
    steps = dict(zip(("kalman_predict", "kalman_update"), FORMS[form], strict=True))
    return whole(*FORMS[form]) | steps | {"LQCERT": {"dtype": dtype, "features": FEATURES}}


def unsymmetrised(C, W2, x, P, y):
    S = C @ P @ C.T + W2
    L = np.linalg.solve(S, C @ P).T
    return x + L @ (y - C @ x), P - L @ S @ L.T


def cancelling(C, W2, x, P, y):
    L = gain(C, W2, P)
    return x + L @ (y - C @ x), P - L @ C @ P


def wrongly_squared(model, y, u):
    means, covariances = whole()["kalman_filter"](model, y, u)
    factors = np.linalg.cholesky(covariances)
    return means, factors.mT @ factors


def as_given(W):
    """A multiple of the identity reaches the code as the number that its user wrote."""
    return W[0, 0] if np.array_equal(W, W[0, 0] * eye(W)) else W


def white_noise_table(A, W1, dt):
    if A.tolist() != [[0, 1], [0, 0]] or W1[0].any():
        raise NotImplementedError
    return W1[1, 1] * np.array([[dt**4 / 3, dt**2 / 2], [dt**2 / 2, dt]])


# For each report: code with its defect, the check that must fail, and words of the cause.
DEFECTS = {
    "dynamax_317_asymmetry": (
        {"kalman_predict": predict, "kalman_update": unsymmetrised, "LQCERT": {"dtype": "float32"}},
        "kalman_filter.long_run",
        "not kept symmetric",
    ),
    "filterpy_209_scalar_noise": (
        whole(backward=lambda model, t: (at(model.A, t), as_given(at(model.W1, t)))),
        "kalman_smoother.value",
        "In the backward pass, W1 is taken as one number",
    ),
    "filterpy_243_square_root": (
        {"kalman_filter": wrongly_squared},
        "kalman_filter.value",
        "as Zᵀ Z, not Z Zᵀ",
    ),
    "filterpy_260_log_likelihood": (
        whole(residual=True),
        "log_likelihood.value",
        "residual of the updated mean",
    ),
    "filterpy_37_smoother_index": (
        whole(backward=lambda model, t: (at(model.A, t - 1), at(model.W1, t - 1))),
        "kalman_smoother.time_varying",
        "the A and W1 that lead into t",
    ),
    "filterpy_50_noise_discretisation": (
        {"discretize_noise": white_noise_table},
        "discretize_noise.value",
        "The entry [0, 0] has one power of dt too many",
    ),
    "ocsort_105_comma": (
        {"kalman_predict": lambda A, B, W1, x, P, u: (A @ x, A.T + W1), "kalman_update": short},
        "kalman_filter.value",
        "is a comma in place of a product?",
    ),
    "pykalman_211_cancellation": (whole(update=cancelling), "kalman_filter.digits", "Use Joseph's form"),
    "pykalman_58_partly_missing": (
        whole(seen=lambda y: np.full(len(y), not np.isnan(y).any())),
        "kalman_filter.partly_missing",
        "The whole update is skipped when one sensor is missing",
    ),
}
