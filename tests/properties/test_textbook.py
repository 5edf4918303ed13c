import correct_implementations

from lqcert.conformance import assert_case


def test_the_cancellation_in_newtons_method_is_within_the_tolerance():
    """P is near 1e6 and almost in the null space of C, so forming P S P loses many digits."""
    assert_case(
        correct_implementations.kronecker(),
        "riccati.value",
        A=[[-0.5, 1, 0], [-1, 1.5, 0], [0.9, 1.4, -3]],
        C=[[1.9, -1.8, 0]],
        W1=[[3.65, 0.33, 2.85], [0.33, 3.83, 0.75], [2.85, 0.75, 9.81]],
        W2=[[1.3]],
    )


def test_what_balancing_costs_is_within_the_tolerance():
    assert_case("scipy", "lqr_gain.value", A=[[-256.0]], B=[[-0.1]], Q=[[3.49]], R=[[3.25]])
    assert_case(
        "scipy",
        "riccati.value",
        A=[
            [-254.25, -1.75, -128.75, -128.25],
            [-246.25, -9.75, -130, -131.5],
            [0, 0, -128, -126.25],
            [0, 0, 0, -1],
        ],
        C=[[1.3, -1.3, -1.5, -0.2], [-1.3, 1.6, 0.8, 2.0]],
        W1=[[0.7, 0, 0, 0], [0, 0.7, 0, 0], [0, 0, 0.7, 0], [0, 0, 0, 1]],
        W2=[[4.6, -0.88], [-0.88, 1.62]],
    )
