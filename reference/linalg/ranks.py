"""Exact controllability and observability. Floating-point ranks are wrong on most real plants."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from lqcert.reference.arithmetic import EXACT, MODULAR, Matrix
from lqcert.reference.arithmetic.dense import DenseMatrix, dense
from lqcert.reference.arithmetic.exact import PRIME, FlintField
from lqcert.reference.errors import EffortError, SingularError


def _feedback_moves_every_mode(A: Matrix, B: Matrix) -> bool:
    """Modulo the prime. An uncontrollable mode is an eigenvalue of A + B K for every K."""
    before, after = (dense(M).raw.charpoly() for M in (A, A + B @ MODULAR.generic(*B.mT.shape)))
    return bool(before.gcd(after).is_one())


def krylov_rows(field: FlintField[Any], A: Matrix, B: Matrix) -> DenseMatrix:
    """The echelon basis, as rows, of the span of the columns of B, A B, A² B, …"""
    if field is MODULAR and _feedback_moves_every_mode(A, B):
        return field.eye(A.shape[0])
    rows, power = field.row_space(B.mT), A.mT
    while 0 < rows.shape[0] < A.shape[0]:
        longer = field.row_space(field.block([[rows], [rows @ power]]))
        if longer.shape == rows.shape:
            break
        rows, power = longer, power @ power
    return rows


def _smallest_fraction(residue: Any) -> Fraction:
    """The fraction with this residue, if its numerator and denominator are both small; else any other."""
    denominator = Fraction(int(residue), PRIME).limit_denominator(math.isqrt(PRIME // 2)).denominator
    return Fraction((int(residue) * denominator + PRIME // 2) % PRIME - PRIME // 2, denominator)


def _spans(echelon: Matrix, rows: Matrix) -> bool:
    if echelon.shape[0] == 0:
        return EXACT.is_zero(rows)
    return EXACT.is_zero(rows - rows[:, EXACT.pivots(echelon)] @ echelon)


def reachable_rows(A: Any, B: Any, *, exact_order: float = math.inf) -> DenseMatrix:
    """An exact echelon basis, as rows, of the controllable subspace of (A, B).

    The rank modulo a prime bounds its dimension from below, and an invariant subspace that holds B bounds
    it from above. Where these two do not meet it takes rational elimination, which is slow: above
    `exact_order` states, `EffortError` is raised instead.
    """
    n = len(A) if isinstance(A, list) else A.shape[0]
    try:
        image = krylov_rows(MODULAR, MODULAR.matrix(A), MODULAR.matrix(B))
    except SingularError:
        image = MODULAR.zeros(0, n)
    if image.shape[0] == n:
        return EXACT.eye(n)
    A, B = EXACT.matrix(A), EXACT.matrix(B)
    rows = EXACT.matrix(np.frompyfunc(_smallest_fraction, 1, 1)(image.grid()))
    if _spans(rows, B.mT) and _spans(rows, rows @ A.mT):
        return rows
    if n > exact_order:
        raise EffortError(f"the rank looks deficient, and proving that at order {n} is past the effort limit")
    return krylov_rows(EXACT, A, B)


def unreachable_part(A: Any, B: Any) -> Matrix | None:
    """A matrix whose eigenvalues are the uncontrollable modes of (A, B), or None if there are none."""
    A, rows = EXACT.matrix(A), reachable_rows(A, B)
    pivots = EXACT.pivots(rows)
    free = [j for j in range(A.shape[0]) if j not in pivots]
    if not (free and pivots):
        return A if free else None
    return A[free, free] - rows[:, free].mT @ A[pivots, free]


def dies_out(A: Any, B: Any, row: Any, discrete: bool, exact_order: float = math.inf) -> bool:
    """Whether the output `row` x of (A, B) tends to zero from every start, whatever the input.

    With B = W1 that proves row P* = 0. With Aᵀ, B = Q and a row x₀ᵀ, it proves that x₀ has no least cost.
    """
    A, B, row = map(EXACT.matrix, (A, B, row))
    if not EXACT.is_zero(row @ B):
        return False
    if EXACT.is_zero(row):
        return True
    seen = reachable_rows(A.mT, row.mT, exact_order=exact_order)
    return EXACT.is_zero(seen @ B) and EXACT.is_stable((seen @ A)[:, EXACT.pivots(seen)], discrete)
