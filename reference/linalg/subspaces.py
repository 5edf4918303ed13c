"""Spans of states, and the orthogonal projectors onto them."""

from contextlib import suppress
from typing import Any

import numpy as np

from lqcert.reference.arithmetic import EXACT, MODULAR, Arithmetic, Matrix
from lqcert.reference.arithmetic.approx_schur import Floats
from lqcert.reference.errors import SingularError

_EPSILON = 2.0**-52


def independent_rows(M: Any) -> list[int]:
    """The indices of rows that are a basis of the span of all rows. Rows of symbols count as generic."""
    try:
        exact = EXACT.matrix(M)
    except (AttributeError, TypeError):
        return list(range(min(M.shape)))
    with suppress(SingularError):
        rows = MODULAR.pivots(MODULAR.row_space(MODULAR.matrix(exact).mT))
        if len(rows) == min(exact.shape):
            return rows
    return EXACT.pivots(EXACT.row_space(exact.mT))


def row_projector(arithmetic: Arithmetic, rows: Matrix) -> Matrix:
    """Sᵀ (S Sᵀ)⁻¹ S, for independent rows S. Unlike an orthonormal basis it is rational."""
    count, n = rows.shape
    if count in (0, n):
        return arithmetic.eye(n) * (1 if count else 0)
    return rows.mT @ arithmetic.solve(rows @ rows.mT, rows)


def approx_row_basis(rows: Floats) -> tuple[Floats, Any]:
    """An orthogonal matrix whose first rows span these, of any length, and how many rows that takes."""
    largest = np.abs(rows).max(axis=-1, keepdims=True)
    scaled = rows / np.where(largest > 0, largest, 1)
    _, singular, basis = np.linalg.svd(scaled, full_matrices=rows.shape[-2] < rows.shape[-1])
    rank = (singular > 8 * max(rows.shape[-2:]) * _EPSILON * singular[..., :1]).sum(axis=-1)
    return basis, rank if rank.ndim else int(rank)


def approx_row_projector(rows: Floats) -> tuple[Floats, Any]:
    """The projector and its rank, for one set of rows or a stack of them."""
    basis, rank = approx_row_basis(rows)
    spanning = basis * (np.arange(rows.shape[-1]) < np.expand_dims(rank, -1))[..., None]
    return spanning.mT @ spanning, rank
