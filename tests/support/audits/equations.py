"""Lyapunov and Riccati equations whose exact solutions are known."""

from contextlib import suppress

from instances import (
    covariance,
    encloses,
    equation_with_known_solution,
    exactly_stable,
    kronecker_lyapunov,
    pick,
    stable_matrix,
)

from audits.answers import gain_of
from audits.comparing import PRECISIONS
from lqcert.reference import EXACT, Balls, PrecisionError
from lqcert.reference.equations.riccati_equation import RiccatiEquation
from lqcert.reference.equations.riccati_proof import enclose_solution


def audit_lyapunov(rng, family, discrete):
    n, balls = rng.integers(1, 5), Balls(pick(rng, PRECISIONS))
    A = stable_matrix(rng, n, family, discrete) + pick(rng, (0, 0, 0, 1)) * rng.integers(-1, 2, (n, n))
    W, dynamics = covariance(rng, n), balls.dynamics(balls.matrix(A), discrete)
    assert dynamics.stable == exactly_stable(A, discrete)
    compared = [("low precision", "stable")]
    with suppress(PrecisionError):
        assert encloses(dynamics.lyapunov(balls.matrix(W)), kronecker_lyapunov(A, W, discrete))
        compared.append(("low precision", "solution"))
    return compared


def audit_riccati(rng, family, discrete):
    data, P = equation_with_known_solution(rng, rng.integers(1, 4), rng.integers(1, 3), family, discrete)
    with suppress(PrecisionError):
        enclosure = enclose_solution(
            RiccatiEquation(EXACT, *data, discrete).within(Balls(pick(rng, PRECISIONS)))
        )
        # Rounding may have left the chosen closed loop unstable; P is then another root.
        if exactly_stable(data[0] - gain_of(P, *data, discrete) @ data[1], discrete):
            assert encloses(enclosure, P)
            return [("low precision", "solution")]
    return []


AUDITS = (audit_lyapunov, audit_lyapunov, audit_riccati)
