"""An adapter between your code and `lqcert check`.

Make each function call your own code, and leave the rest as they are: one that raises NotImplementedError
is reported as not tested. Matrices are 2-D NumPy arrays. A horizon is an integer or math.inf, and the
initial states are the rows of their matrix.
"""

# mypy: ignore-errors
import scipy.linalg

# Say where your code differs from the definitions below.
LQCERT = {
    # "dtype": "float32",
    # "max_order": 6,
    # "n_states": 4, "n_measurements": 2, "n_inputs": 1,
    # "features": ["inputs", "time_varying", "missing", "partly_missing", "cross_terms"],
    # "only_identity_G": True,
    # "only_finite_horizon": True,
    # "only_infinite_horizon": True,
    # "accuracy": {"discrete_riccati": 1e-5},
    # "conventions": ["u=-Kx", "sum_over_states", "H_terms", "no_final_control_cost", "half_cost"],
}


def lyapunov(A, W):
    """X with A X + X A' + W = 0. This one is filled in, as an example."""
    return scipy.linalg.solve_continuous_lyapunov(A, -W)
