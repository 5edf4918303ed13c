"""Exact statements about the eigenvalues of a rational matrix, from its characteristic polynomial."""

from flint import fmpq_poly

from lqcert.reference.arithmetic.ball import at_precision
from lqcert.reference.arithmetic.dense import DenseMatrix


def _mirrored_factor(polynomial: fmpq_poly, discrete: bool) -> fmpq_poly:
    """The factor whose roots λ have their mirror image, −λ or 1/λ, among the roots too."""
    mirror = fmpq_poly(polynomial.coeffs()[::-1]) if discrete else polynomial(fmpq_poly([0, -1]))
    return polynomial.gcd(mirror)


def has_mirrored_eigenvalues(A: DenseMatrix, discrete: bool) -> bool:
    """Whether λ + μ = 0, or λ μ = 1, for some eigenvalues: exactly when Lyapunov's operator is singular."""
    return _mirrored_factor(A.raw.charpoly(), discrete).degree() > 0


def has_marginal_eigenvalue(A: DenseMatrix, discrete: bool) -> bool:
    """Whether an eigenvalue lies on the imaginary axis, or on the unit circle."""
    polynomial = _mirrored_factor(A.raw.charpoly(), discrete)
    if discrete:
        if polynomial(-1) == 0:
            return True
        # z = (1 + s) / (1 − s) maps the axis onto the rest of the circle.
        up, down, degree = fmpq_poly([1, 1]), fmpq_poly([1, -1]), polynomial.degree()
        polynomial = sum(c * up**k * down ** (degree - k) for k, c in enumerate(polynomial.coeffs()))
    if polynomial(0) == 0:
        return True
    # The roots come in pairs ±s, so this is q(s²), and s = iω makes ω² a real root of q(−x).
    on_axis = fmpq_poly(polynomial.coeffs()[::2])(fmpq_poly([0, 0, -1]))
    # FLINT isolates the roots, and gives the real ones an imaginary part of exactly zero.
    return any(root.imag.is_zero() for root, _ in on_axis.complex_roots())


def is_stable(A: DenseMatrix, discrete: bool) -> bool:
    polynomial = A.raw.charpoly()
    if _mirrored_factor(polynomial, discrete).degree() > 0:
        return False
    # No root lies on the boundary now, so some precision separates each of them from it.
    bits = 64
    while True:
        excesses = at_precision(
            bits, lambda: [abs(z) - 1 if discrete else z.real for z, _ in polynomial.complex_roots()]
        )
        if any(excess > 0 for excess in excesses):
            return False
        if all(excess < 0 for excess in excesses):
            return True
        bits *= 2
