"""A bound on the inverse of Lyapunov's operator for an unstable A that is clearly diagonalisable."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from flint import acb
from scipy.linalg import block_diag

from lqcert.reference.arithmetic.approx_iterations import approx_floats
from lqcert.reference.arithmetic.arb_matrices import ArbArithmetic
from lqcert.reference.arithmetic.ball import Ball, at_precision
from lqcert.reference.arithmetic.base import Matrix
from lqcert.reference.errors import PrecisionError


def _approx_real_modes(A: Matrix) -> Iterator[tuple[complex, list[Any]]]:
    """One eigenvalue of each conjugate pair, with a real basis of the pair's subspace."""
    floats = approx_floats(A)
    if np.isfinite(floats).all():
        values, vectors = np.linalg.eig(floats)
        for value, vector in zip(values, vectors.T, strict=True):
            if value.imag >= 0:
                yield complex(value), [vector.real, vector.imag] if value.imag else [vector.real]


def inverse_operator_norm(balls: ArbArithmetic[Ball], A: Matrix, discrete: bool) -> Ball | None:
    """A g with ‖Lyap(A, R)‖ ≤ g ‖R‖ for every R, or None.

    Write V⁻¹ A V = D + E with D normal. The operator of D has the singular values |λ + μ|, or |λ μ − 1|, and
    E moves them by at most 2 ‖E‖, or ‖E‖ (2 ‖D‖ + ‖E‖). The basis costs the square of its condition number.
    """
    modes = list(_approx_real_modes(A))
    if not modes:
        return None
    blocks = ([[z.real, z.imag], [-z.imag, z.real]] if z.imag else [[z.real]] for z, _ in modes)
    D = balls.matrix(block_diag(*blocks))
    V = balls.matrix(np.column_stack([column for _, columns in modes for column in columns]))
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
