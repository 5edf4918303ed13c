"""A disk margin for all inputs at once, by the small-gain theorem, decided exactly."""

from collections.abc import Sequence
from fractions import Fraction
from functools import reduce

from flint import fmpq_poly, fmpz, fmpz_poly

from lqcert.reference.arithmetic.ball import rational
from lqcert.reference.margins.roots import X, positive_roots, split_on_axis
from lqcert.reference.margins.transfer import Transfer


class SmallGain:
    """Whether α ‖D (T + ½ I) D⁻¹‖∞ < 1 for a stable loop, where D² has these positive `weights`.

    With T + ½ I = G / 2p, it asks that Φ = 4 |p|² D² − α² G* D² G be positive definite on the whole axis.
    """

    def __init__(self, transfer: Transfer, weights: Sequence[Fraction], bits: int) -> None:
        inputs, order, self.bits = range(transfer.inputs), transfer.p.degree(), bits
        p, self._weights = transfer.in_half_plane(transfer.p, order), [*map(rational, weights)]
        G = [
            [2 * transfer.in_half_plane(transfer.numerator(i, j), order) + p * int(i == j) for j in inputs]
            for i in inputs
        ]
        mirrored = [[f(-X) * weight for f in row] for row, weight in zip(G, self._weights, strict=True)]
        self._size = p * p(-X)
        self._gram = [[sum(mirrored[k][i] * G[k][j] for k in inputs) for j in inputs[i:]] for i in inputs]
        self._answers: dict[Fraction, bool] = {}

    def holds(self, alpha: Fraction) -> bool:
        if alpha not in self._answers:
            self._answers[alpha] = self._is_definite(self._upper_triangle(alpha))
        return self._answers[alpha]

    def _upper_triangle(self, alpha: Fraction) -> list[list[fmpz_poly]]:
        """The rows of a whole multiple of Φ, each from the diagonal on."""
        rows = [[f * -rational(alpha * alpha) for f in row] for row in self._gram]
        for row, weight in zip(rows, self._weights, strict=True):
            row[0] += 4 * weight * self._size
        common = reduce(fmpz.lcm, (f.denom() for row in rows for f in row))
        return [[f.numer() * (common // f.denom()) for f in row] for row in rows]

    def _is_definite(self, rows: list[list[fmpz_poly]]) -> bool:
        """Φ is definite at w = 0, and singular nowhere up to w = ∞.

        Bareiss' elimination gives the leading minors. |p|² is a common denominator of all minors of
        Φ / |p|², so it may start as the divisor, and no degree grows.
        """
        divisor = self._size.numer() // self._size.numer().content()
        while rows:
            first, *rest = rows
            if first[0][0] <= 0:
                return False
            column = [f(fmpz_poly([0, -1])) for f in first[1:]]
            rows = [
                [(first[0] * f - left * above) / divisor for f, above in zip(row, first[i:], strict=True)]
                for i, (left, row) in enumerate(zip(column, rest, strict=True), 1)
            ]
            divisor = first[0]
        determinant, _ = split_on_axis(fmpq_poly(divisor))
        return divisor.degree() == self._size.degree() and not positive_roots(determinant, self.bits)
