"""A closed loop whose matrices are rational functions of the point in a box, and the proofs on one piece."""

import math
from fractions import Fraction
from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np

from lqcert.reference.arithmetic import FLOAT64, Arithmetic, Floats, Matrix, as_array
from lqcert.reference.arithmetic.approx_schur import approx_balancing
from lqcert.reference.arithmetic.rational_functions import RationalFunction
from lqcert.reference.boxes.bernstein import Piece, Polynomial, along_axes, domination
from lqcert.reference.boxes.response import Response
from lqcert.reference.errors import EffortError

_MOST_COEFFICIENTS = 2**24


class Quotient(NamedTuple):
    """A matrix over one scalar, both in the power basis. The scalar is 1 in the middle of the box."""

    numerator: Floats
    denominator: Floats

    @classmethod
    def of(cls, entries: Any, exponents: Any = 0) -> "Quotient":
        """From an array of rational functions, each multiplied by its power of two."""
        common = reduce(lambda a, b: a * (b / a.gcd(b)), (entry.denominator for entry in entries.flat))
        middle = int(common(*[0] * len(common.degrees())))
        tops = np.frompyfunc(lambda entry: entry.numerator * (common / entry.denominator), 1, 1)(entries)

        def rounded(grid: dict[tuple[int, ...], Any], shape: tuple[int, ...], exponents: Any) -> Floats:
            counts = np.max([[max(int(d), 0) + 1 for d in p.degrees()] for p in grid.values()], axis=0)
            if math.prod(counts.tolist()) * math.prod(shape) > _MOST_COEFFICIENTS:
                raise EffortError("the entries, over one denominator, have too many terms")
            tensor, exponents = np.zeros((*counts, *shape)), np.broadcast_to(exponents, shape)
            for place, polynomial in grid.items():
                for powers, coefficient in polynomial.terms():
                    exact = Fraction(int(coefficient), middle) * Fraction(2) ** int(exponents[place])
                    tensor[(*map(int, powers), *place)] = float(exact)
            return tensor

        return cls(
            rounded(dict(np.ndenumerate(tops)), tops.shape, exponents), rounded({(0, 0): common}, (1, 1), 0)
        )

    def on(self, piece: Piece) -> tuple[Polynomial, Polynomial]:
        return Polynomial.on(piece, self.numerator), Polynomial.on(piece, self.denominator)

    def approx_at(self, points: Floats) -> Floats:
        """At each row of `points`. Beyond a zero of the denominator it is NaN."""

        def values(powers: Floats) -> Floats:
            monomials = np.ones((len(points), 1))
            for column, count in zip(points.T, powers.shape, strict=False):
                monomials = (monomials[:, :, None] * np.vander(column, count, True)[:, None]).reshape(
                    len(points), -1
                )
            return np.tensordot(monomials, powers.reshape(-1, *powers.shape[-2:]), 1)

        below = values(self.denominator)
        return values(self.numerator) / np.where(below > 0, below, np.nan)


@cache
def _nodes(degree: int) -> Floats:
    return (1 - np.cos(np.pi * np.arange(degree + 1) / degree)) / 2


def approx_grid(piece: Piece, degree: int) -> Floats:
    """Chebyshev's points, corners included, one in each row."""
    axes = [float(low) + float(high - low) * _nodes(degree) for low, high in piece]
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(piece))


def _approx_interpolant(values: Floats, degree: int, variables: int) -> Polynomial:
    s, powers = _nodes(degree)[:, None], np.arange(degree + 1)
    inverse = np.linalg.inv(s**powers * (1 - s) ** (degree - powers))
    H = along_axes([inverse] * variables, values.reshape(*[degree + 1] * variables, *values.shape[-2:]))
    return Polynomial.exact(H + H.mT)


class Family:
    """A `Response` of rational functions, in units that balance it."""

    def __init__(self, arithmetic: Arithmetic, response: Response, discrete: bool) -> None:
        F, noise, Z, weight, direct = response
        self.discrete, self.order = discrete, F.shape[0]
        powers = Quotient.of(as_array(F)).numerator
        self.variables = powers.ndim - 2
        x = approx_balancing(np.abs(powers).reshape(-1, self.order, self.order).sum(axis=0))
        both = np.add.outer(x, x)
        self.F = Quotient.of(as_array(F), np.add.outer(-x, x))
        self._rate = float(np.abs(self.F.numerator).max()) or 1
        self.noise = Quotient.of(as_array(noise), -both)
        self.weight = Quotient.of(as_array(Z.mT @ weight @ Z), both)
        self.majorant = Quotient.of(as_array(Z.mT @ _majorant(arithmetic, weight) @ Z), both)
        self.direct = Quotient.of(as_array(arithmetic.eye(1) * direct))

    def approx_excess(self, points: Floats) -> Floats:
        """How far the worst pole is beyond the boundary, relative to F. NaN where F has no value."""
        F = self.F.approx_at(points)
        known = np.asarray(np.isfinite(F).all(axis=(1, 2)))
        poles = np.linalg.eigvals(np.where(known[:, None, None], F, 0))
        excess = np.abs(poles).max(axis=1) - 1 if self.discrete else poles.real.max(axis=1) / self._rate
        return np.where(known, excess, np.nan)

    def approx_losses(self, points: Floats) -> Floats:
        Sigma = self._approx_lyapunov(points, self.noise.approx_at(points))
        return (self.weight.approx_at(points) * Sigma).sum(axis=(1, 2)) + self.direct.approx_at(
            points
        ).ravel()

    def _approx_lyapunov(self, points: Floats, source: Floats) -> Floats:
        return FLOAT64.matrix(FLOAT64.dynamics(self.F.approx_at(points), self.discrete).lyapunov(source))

    def approx_witness(self, piece: Piece, degree: int, *, of_loss: bool = False) -> Polynomial:
        """The polynomial that interpolates Lyap(F, noise) or, for stability, Lyap(F, W) with a definite W."""
        points = approx_grid(piece, degree)
        if of_loss:
            source = self.noise.approx_at(points)
        else:
            # A W that is shaped by the loop itself needs fewer pieces than the identity.
            source = self._approx_lyapunov(points.mean(axis=0, keepdims=True), np.eye(self.order))[0]
        return _approx_interpolant(self._approx_lyapunov(points, source / 2), degree, self.variables)

    def _decay(self, piece: Piece, H: Polynomial) -> tuple[Polynomial, Polynomial] | None:
        """−(F H + H Fᵀ) or H − F H Fᵀ, as a numerator and a denominator that is proved positive."""
        M, d = self.F.on(piece)
        if not d.is_positive():
            return None
        MH = M @ H
        return (H * (d * d) + -(MH @ M.mT), d * d) if self.discrete else (-(MH + MH.mT), d)

    def avoids_boundary(self, piece: Piece, H: Polynomial) -> bool:
        """Whether a symmetric H proves that no F of the piece has an eigenvalue on the boundary.

        For such an eigenvalue's left eigenvector, the decay of H would be zero.
        """
        decay = self._decay(piece, H)
        return decay is not None and domination(decay[0]) == 0

    def loss_bound(self, piece: Piece, H: Polynomial, Sigma: Polynomial) -> float:
        """An upper bound on the loss over a piece that is stable, from any symmetric H and guess `Sigma`.

        If the guess leaves a residual within ±ε times the decay of H, then it is within ±ε H of the truth.
        """
        decay, guessed = self._decay(piece, H), self._decay(piece, Sigma)
        (V, v), (W, w), (U, u), (c, e) = (
            M.on(piece) for M in (self.noise, self.weight, self.majorant, self.direct)
        )
        if decay is None or guessed is None or not v.is_positive():
            return math.inf
        epsilon = domination(decay[0] * v, V * guessed[1] + -(guessed[0] * v))
        if epsilon == math.inf:
            return math.inf
        margin = U.inner(H) * Polynomial.exact(np.full([1] * H.mid.ndim, epsilon))
        return ((W.inner(Sigma) * u + margin * w) * e + c * (w * u)).ceiling(w * u * e)


def _majorant(arithmetic: Arithmetic, weight: Matrix) -> Matrix:
    """A diagonal D with |tr(weight Δ)| ≤ tr(D H) whenever −H ⪯ Δ ⪯ H, even for an indefinite weight."""
    entries = np.abs(np.frompyfunc(_constant, 1, 1)(as_array(weight)))
    roots = np.array([Fraction(math.sqrt(size) or 1) for size in entries.diagonal()])
    return arithmetic.matrix(np.diag((entries / roots).sum(axis=1) * roots))


def _constant(f: RationalFunction) -> Fraction:
    return Fraction(int(f.numerator.leading_coefficient()), int(f.denominator.leading_coefficient()))
