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
