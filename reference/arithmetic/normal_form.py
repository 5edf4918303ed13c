"""A bound on the inverse of Lyapunov's operator for an unstable A that is clearly diagonalisable."""

import numpy as np
from flint import acb
from scipy.linalg import block_diag

from lqcert.reference.arithmetic.approx_iterations import approx_floats
from lqcert.reference.arithmetic.arb_matrices import ArbArithmetic
from lqcert.reference.arithmetic.ball import Ball, at_precision
from lqcert.reference.arithmetic.base import Matrix
from lqcert.reference.errors import PrecisionError


def inverse_operator_norm(balls: ArbArithmetic[Ball], A: Matrix, discrete: bool) -> Ball | None:
    """A g with ‖Lyap(A, R)‖ ≤ g ‖R‖ for every R, or None.

    Write V⁻¹ A V = D + E with D normal. The operator of D has the singular values |λ + μ|, or |λ μ − 1|, and
    E moves them by at most 2 ‖E‖, or ‖E‖ (2 ‖D‖ + ‖E‖). The basis costs the square of its condition number.
    """
    if not np.isfinite(floats := approx_floats(A)).all():
        return None
    eigenvalues, vectors = np.linalg.eig(floats)
    # One eigenvalue of each conjugate pair, with a real basis of the pair's subspace.
    modes = [(complex(z), v) for z, v in zip(eigenvalues, vectors.T, strict=True) if z.imag >= 0]
    blocks = ([[z.real, z.imag], [-z.imag, z.real]] if z.imag else [[z.real]] for z, _ in modes)
    columns = ([v.real, v.imag] if z.imag else [v.real] for z, v in modes)
    D, V = balls.matrix(block_diag(*blocks)), balls.matrix(np.concatenate(list(columns)).T)
    try:
        inverse = balls.inv(V)
    except PrecisionError:
        return None
    values = [acb(z.real, z.imag) for z, _ in modes]
    mirrored = values + [acb(z.real, -z.imag) for z, _ in modes]
    pairs = ((x * y - 1 if discrete else x + y) for x in values for y in mirrored)
    separation = Ball(at_precision(balls.bits, lambda: min(pair.abs_lower() for pair in pairs)), balls.bits)
    error = balls.norm(inverse @ A @ V - D)
    separation -= error * (2 * balls.norm(D) + error if discrete else 2)
    return balls.inner(V, V) * balls.inner(inverse, inverse) / separation if separation.is_above(0) else None
