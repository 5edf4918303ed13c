"""Rational functions of sympy symbols. FLINT does the algebra; sympy expressions go in and come out."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import reduce
from operator import add, mul
from typing import Any

import numpy as np
import sympy
from flint import fmpq_mpoly, fmpq_mpoly_ctx, fmpz_mpoly, fmpz_mpoly_ctx

from lqcert.formats.errors import InputError
from lqcert.reference.arithmetic.algebraic import FieldArithmetic
from lqcert.reference.arithmetic.ball import rational
from lqcert.reference.arithmetic.base import Matrix
from lqcert.reference.arithmetic.dense import DenseMatrix, dense
from lqcert.reference.arithmetic.exact import EXACT
from lqcert.reference.arithmetic.rational_functions import FunctionMatrix, RationalFunction, charge

_SHOWN_TERMS = 40


class Symbolic(FieldArithmetic[RationalFunction]):
    """Scalars are `RationalFunction`s, so `==` decides an identity.

    A result is the value of its formula at each point where the matrices that the formula inverts are
    invertible, and its Lyapunov equations have one solution. Stability is the caller's to prove.
    """

    def __init__(self, symbols: Iterable[sympy.Symbol]) -> None:
        self.symbols = tuple(dict.fromkeys(symbols))
        self._ring = fmpz_mpoly_ctx.get(("x", max(1, len(self.symbols))))
        self._rational_ring = fmpq_mpoly_ctx.from_context(self._ring)
        one = self._ring.constant(1)
        self._variables = {
            symbol: RationalFunction(x, one)
            for symbol, x in zip(self.symbols, self._ring.gens(), strict=False)
        }

    @classmethod
    def over(cls, *expressions: Any) -> "Symbolic":
        """The field of all the symbols in these sympy expressions and matrices."""
        symbols = set().union(*(getattr(expression, "free_symbols", ()) for expression in expressions))
        return cls(sorted(symbols, key=str))

    def build(self, rows: int, columns: int, entries: list[Any]) -> FunctionMatrix:
        return FunctionMatrix(np.fromiter(map(self.to_entry, entries), object).reshape(rows, columns))

    def to_entry(self, value: Any) -> RationalFunction:
        if not isinstance(value, sympy.Basic):
            return RationalFunction.of(Fraction(value) if isinstance(value, str) else value, self._ring)
        if value in self._variables:
            return self._variables[value]
        if value.is_Rational or value.is_Float:
            exact = sympy.Rational(value)
            return self.to_entry(Fraction(exact.p, exact.q))
        if value.is_Add or value.is_Mul:
            return reduce(add if value.is_Add else mul, map(self.to_entry, value.args))
        if value.is_Pow and value.exp.is_Integer:
            return self.to_entry(value.base) ** int(value.exp)
        raise InputError(f"{value} is not a rational function of the parameters; make it a parameter itself")

    def to_scalar(self, entry: RationalFunction) -> RationalFunction:
        return entry

    def is_stable(self, A: Matrix, discrete: bool) -> bool:
        return True

    def characteristic_polynomial(self, M: Matrix) -> list[RationalFunction]:
        """By Faddeev–LeVerrier, which divides by integers alone."""
        n = M.shape[0]
        coefficients, product = [self.number(1)], self.zeros(n, n)
        for k in range(1, n + 1):
            product = dense(M) @ (product + self.eye(n) * coefficients[-1])
            coefficients.append(self.trace(product) / -k)
        return coefficients[::-1]

    def substitute(self, f: RationalFunction, point: Mapping[sympy.Symbol, Any]) -> RationalFunction:
        """f with some symbols replaced. Raises `ZeroDivisionError` at a pole."""
        images = [self.number(point.get(symbol, symbol)) for symbol in self.symbols]

        def image(polynomial: fmpz_mpoly) -> RationalFunction:
            total = self.number(0)
            for powers, coefficient in polynomial.terms():
                total += reduce(mul, map(pow, images, map(int, powers)), self.number(int(coefficient)))
            return total

        return image(f.numerator) / image(f.denominator)

    def value_at(self, f: RationalFunction, point: Mapping[sympy.Symbol, Fraction]) -> Fraction | None:
        """None at a pole."""
        charge(f.numerator, f.numerator + f.denominator)
        coordinates = [rational(point[symbol]) for symbol in self.symbols]
        top, bottom = (
            fmpq_mpoly(part, self._rational_ring)(*coordinates) for part in (f.numerator, f.denominator)
        )
        return EXACT.to_scalar(top / bottom) if bottom else None

    def symbols_of(self, f: RationalFunction) -> list[sympy.Symbol]:
        degrees = map(max, f.numerator.degrees(), f.denominator.degrees())
        return [symbol for symbol, degree in zip(self.symbols, degrees, strict=False) if degree > 0]

    def factors(self, polynomial: fmpz_mpoly) -> list[tuple[RationalFunction, int]]:
        """The irreducible factors that are not constant, with their multiplicities."""
        charge(polynomial, polynomial)
        factors = []
        # python-flint 0.9 overflows in sorting factors with large coefficients, unless they are rational.
        for factor, count in fmpq_mpoly(polynomial, self._rational_ring).factor()[1]:
            assert all(c.q == 1 for c in factor.coeffs()), "FLINT makes each factor primitive"
            whole = self._ring.from_dict({powers: c.p for powers, c in factor.terms()})
            factors.append((RationalFunction(whole, self._ring.constant(1)), int(count)))
        return factors

    def expression(self, value: Any) -> Any:
        """A scalar as a factored sympy expression, or a matrix as a sympy matrix of them."""
        if isinstance(value, DenseMatrix):
            return sympy.Matrix(*value.shape, [self.expression(entry) for entry in value.raw.entries()])
        value = self.number(value)
        return sympy.Mul(*self._powers(value.numerator, 1), *self._powers(value.denominator, -1))

    def _powers(self, polynomial: fmpz_mpoly, sign: int) -> list[sympy.Expr]:
        content, powers = polynomial.leading_coefficient(), []
        for factor, count in self.factors(polynomial):
            content //= factor.numerator.leading_coefficient() ** count
            terms = {tuple(map(int, exponents)): int(c) for exponents, c in factor.numerator.terms()}
            powers.append(sympy.Poly.from_dict(terms, *self.symbols).as_expr() ** (sign * count))
        return [sympy.Integer(int(content)) ** sign, *powers]

    def brief(self, f: RationalFunction) -> str:
        """For a sentence: the expression, or only its size if it is long."""
        terms = len(f.numerator) + len(f.denominator)
        return str(self.expression(f)) if terms <= _SHOWN_TERMS else f"an expression of {terms:,} terms"
