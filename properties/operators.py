"""Ways to give a matrix the structure that shortcuts, guards and thresholds look for.

They know nothing of any function. Each acts on the last two axes, so a sequence of matrices is served too.
"""

from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from lqcert.properties.strategies.choices import Choose
from lqcert.reference.arithmetic import Floats

Form: TypeAlias = Literal["symmetric", "square", "oblong"]
Change: TypeAlias = Callable[[Choose, Floats], Floats]

_ALL: tuple[Form, ...] = ("symmetric", "square", "oblong")
_UNSYMMETRIC: tuple[Form, ...] = ("square", "oblong")
_SQUARE: tuple[Form, ...] = ("square",)


class Pattern(NamedTuple):
    """`near` says that code often tests for it with a tolerance, so that coming close is a case too."""

    change: Change
    forms: tuple[Form, ...] = _ALL
    near: bool = False


def _kept(where: Callable[[Floats, Floats], object]) -> Change:
    """Zero, but at the rows i and columns j `where` it holds."""
    return lambda _, M: M * np.asarray(where(*np.indices(M.shape[-2:])))


def _on_columns(change: Change) -> Change:
    return lambda choose, M: change(choose, M.mT).mT


def _place(choose: Choose, count: int) -> int:
    return int(choose((0, count - 1, choose(range(count)))))


def with_row_times(factor: float, choose: Choose, M: Floats) -> Floats:
    M = M.copy()
    M[..., _place(choose, M.shape[-2]), :] *= factor
    return M


def with_entry_times(factor: float, choose: Choose, M: Floats) -> Floats:
    M = M.copy()
    M[..., _place(choose, M.shape[-2]), _place(choose, M.shape[-1])] *= factor
    return M


def _sparse(choose: Choose, M: Floats) -> Floats:
    rows, columns = M.shape[-2:]
    return M * [[i == j or choose((0, 0, 1)) for j in range(columns)] for i in range(rows)]


def _two_blocks(choose: Choose, M: Floats) -> Floats:
    split = choose(range(1, max(M.shape[-1], 2)))
    return _kept(lambda i, j: (i < split) == (j < split))(choose, M)


def _with_repeated_row(choose: Choose, M: Floats) -> Floats:
    M = M.copy()
    M[..., -1, :] = M[..., _place(choose, max(M.shape[-2] - 1, 1)), :] * choose((1, 1, -1, 2))
    return M


def _identity(M: Floats) -> Floats:
    return np.broadcast_to(np.eye(*M.shape[-2:]), M.shape).copy()


def _off_diagonal(M: Floats) -> Floats:
    return M * (1 - _identity(M))


def _companion(_: Choose, M: Floats) -> Floats:
    companion = np.roll(_identity(M), 1, axis=-1)
    companion[..., -1, :] = M[..., -1, :]
    return companion


def _permutation(choose: Choose, M: Floats) -> Floats:
    return np.roll(_identity(M), choose((1, -1)), axis=-1) * choose((1, 0.5, -0.75))


def _with_zero_sums(_: Choose, M: Floats) -> Floats:
    return M - _identity(M) * M.sum(axis=-1, keepdims=True)


_ZERO_ROW = partial(with_row_times, 0)

# Each completes the sentence "A is …".
PATTERNS = {
    "zero": Pattern(lambda _, M: 0 * M, near=True),
    "zero in one row": Pattern(_ZERO_ROW, near=True),
    "zero in one column": Pattern(_on_columns(_ZERO_ROW), _UNSYMMETRIC, near=True),
    "zero in one entry": Pattern(partial(with_entry_times, 0), near=True),
    "zero in its first entry": Pattern(_kept(lambda i, j: i + j > 0), _UNSYMMETRIC, near=True),
    "zero on the diagonal": Pattern(_kept(lambda i, j: i != j)),
    "sparse": Pattern(_sparse),
    "diagonal": Pattern(_kept(lambda i, j: i == j), near=True),
    "block diagonal": Pattern(_two_blocks, ("symmetric", "square"), near=True),
    "tridiagonal": Pattern(_kept(lambda i, j: abs(i - j) < 2), ("symmetric", "square")),
    "upper triangular": Pattern(_kept(lambda i, j: i <= j), _SQUARE, near=True),
    "lower triangular": Pattern(_kept(lambda i, j: i >= j), _SQUARE, near=True),
    "strictly triangular": Pattern(_kept(lambda i, j: i < j), _SQUARE),
    "in Hessenberg form": Pattern(_kept(lambda i, j: i <= j + 1), _SQUARE),
    "in companion form": Pattern(_companion, _SQUARE),
    "the identity": Pattern(lambda _, M: _identity(M), near=True),
    "a multiple of the identity": Pattern(lambda _, M: _identity(M) * M[..., :1, :1], near=True),
    "constant on the diagonal": Pattern(
        lambda _, M: _off_diagonal(M) + _identity(M) * M[..., :1, :1], ("symmetric", "square")
    ),
    "triangular with one eigenvalue": Pattern(
        lambda _, M: np.triu(M, 1) + _identity(M) * M[..., :1, :1], _SQUARE, near=True
    ),
    "a scaled permutation": Pattern(_permutation, _UNSYMMETRIC),
    "dependent in its rows": Pattern(_with_repeated_row, near=True),
    "dependent in its columns": Pattern(_on_columns(_with_repeated_row), _UNSYMMETRIC, near=True),
    "of rank one": Pattern(lambda _, M: np.broadcast_to(M[..., :1, :], M.shape), near=True),
    "symmetric": Pattern(lambda _, M: (M + M.mT) / 2, _SQUARE, near=True),
    "normal": Pattern(lambda _, M: (M - M.mT) / 2 + _identity(M) * M[..., :1, :1], _SQUARE, near=True),
    "zero in the sum of each row": Pattern(_with_zero_sums),
    "without negative entries": Pattern(lambda _, M: np.abs(M)),
    "without positive entries": Pattern(lambda _, M: -np.abs(M)),
    "negative off the diagonal": Pattern(
        lambda _, M: M * _identity(M) - np.abs(_off_diagonal(M)), ("symmetric",)
    ),
    "made of whole numbers": Pattern(lambda _, M: np.round(M), near=True),
    "full of digits": Pattern(lambda _, M: M * (1 + np.sin(1 + np.arange(M.size)).reshape(M.shape) / 16)),
}


def symmetrically(change: Change, choose: Choose, M: Floats) -> Floats:
    """The change is made to the rows, and then alike to the columns. An operation on rows keeps M ⪰ 0."""
    choices: list[object] = []

    def recorded(options: object) -> object:
        choices.append(choose(options))  # type: ignore[arg-type]
        return choices[-1]

    M = change(recorded, M)
    M = change(lambda _: choices.pop(0), M.mT)
    return (M + M.mT) / 2
