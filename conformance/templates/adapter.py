"""An adapter between your code and `lqcert check`.

Make each function call your own code, and leave the rest as they are: one that raises NotImplementedError
is reported as not tested. Matrices are 2-D NumPy arrays. `plant` has A, C, W1, W2 and G; `filter` has A_K,
B_K and C_K; `problem` has A, B, Q, R, horizon (an integer or math.inf) and initial_states (one per row).
"""

# mypy: ignore-errors
import scipy.linalg

# Say where your code differs from the definitions below.
LQCERT = {
    # "dtype": "float32",
    # "max_order": 6,
    # "only_identity_G": True,
    # "only_finite_horizon": True,
    # "conventions": ["u=-Kx", "sum_over_states", "H_terms", "no_final_control_cost", "half_cost"],
}


def lyapunov(A, W):
    """X with A X + X A' + W = 0. This one is filled in, as an example."""
    return scipy.linalg.solve_continuous_lyapunov(A, -W)


def discrete_lyapunov(A, W):
    """X with A X A' - X + W = 0."""
    raise NotImplementedError


def riccati(A, C, W1, W2):
    """The stabilising P with A P + P A' - P C' inv(W2) C P + W1 = 0."""
    raise NotImplementedError


def discrete_riccati(A, B, Q, R):
    """The stabilising P with A' P A - P - A' P B inv(R + B' P B) B' P A + Q = 0."""
    raise NotImplementedError


def kalman_gain(A, C, W1, W2):
    """L = P C' inv(W2), in continuous time."""
    raise NotImplementedError


def discrete_predictor_gain(A, C, W1, W2):
    """L = A P C' inv(W2 + C P C'), whose error follows A - L C."""
    raise NotImplementedError


def discrete_filter_gain(A, C, W1, W2):
    """L = P C' inv(W2 + C P C'), the gain of the measurement update."""
    raise NotImplementedError


def lqr_gain(A, B, Q, R):
    """The optimal K of u = K x, in continuous time."""
    raise NotImplementedError


def discrete_lqr_gain(A, B, Q, R):
    """The optimal K of u = K x, in discrete time."""
    raise NotImplementedError


def oe_loss(plant, filter):
    """The steady mean of |G x - C_K xhat|^2; infinite for an unstable filter."""
    raise NotImplementedError


def oe_gradient(plant, filter):
    """The gradient of oe_loss, as a tuple with one matrix each for A_K, B_K and C_K."""
    raise NotImplementedError


def regularizer(plant, filter):
    """tr(inv(Z)), with Z = Sigma12 inv(Sigma22) Sigma12'."""
    raise NotImplementedError


def regularizer_gradient(plant, filter):
    """The gradient of regularizer, as a tuple of three matrices."""
    raise NotImplementedError


def recondition(plant, filter):
    """An equivalent (A_K, B_K, C_K) with Sigma22 = I."""
    raise NotImplementedError


def irpg_step(plant, filter, lam, step):
    """The filter after reconditioning and one gradient step on oe_loss + lam * regularizer."""
    raise NotImplementedError


def irpg(plant, filter, lam, max_steps):
    """The filter at the end of a run."""
    raise NotImplementedError


def lqr_cost(problem, K):
    """The mean, over the initial states, of the sum of x'Qx + u'Ru for h = 0..horizon, with u = Kx."""
    raise NotImplementedError


def lqr_gradient(problem, K):
    """The gradient of lqr_cost."""
    raise NotImplementedError


def extrapolation_error(problem, K):
    """The mean of |(A + B K) x|^2 over an orthonormal basis of what the initial states do not span."""
    raise NotImplementedError


def lqr_pg(problem, K, step, steps):
    """K after that many steps of K <- K - step * lqr_gradient."""
    raise NotImplementedError
