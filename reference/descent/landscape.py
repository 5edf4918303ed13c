"""What descent sees of a problem.

A point is a row of parameters, and a batch is a stack of rows. Entries are float64, or mpmath numbers in
an array of objects. `members` says to which member of the batch each row belongs, and may repeat.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lqcert.reference.arithmetic import FLOAT64, Arithmetic, Matrix, as_array

Rows: TypeAlias = NDArray[Any]
Members: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]


class Visit(NamedTuple):
    """What is known where a step starts. `points` may be equivalent to those asked about, and not equal.

    `records` go into the history; the best iterate is that of the least `records["loss"]`, by default the
    value. `precondition` maps float64 rows by a guess at the inverse Hessian. Steps go against the
    `directions`, if there are any, and not against the gradients.
    """

    points: Rows
    values: Rows
    gradients: Rows
    records: Mapping[str, Rows] = {}
    precondition: Callable[[Rows], Rows] | None = None
    directions: Rows | None = None


class Landscape(ABC):
    # Whether several rows cost little more than one, so that a line search should try steps together.
    stacked = False

    @abstractmethod
    def values(self, points: Rows, members: Members) -> Rows:
        """The objective, which is infinite where a point is not allowed."""

    @abstractmethod
    def visit(self, points: Rows, members: Members) -> Visit: ...

    def relax(self, members: Members, stalled: Mask) -> Mask:
        """Change the objective of members that have converged or stalled. Says which of them go on."""
        return np.zeros(len(members), dtype=bool)


class Layout:
    """Turns matrices of these shapes into rows and back. Only float64 can be `stacked`."""

    def __init__(self, arithmetic: Arithmetic, shapes: Sequence[tuple[int, ...]], stacked: bool) -> None:
        self.arithmetic = arithmetic
        self.shapes = shapes
        self.stacked = stacked
        ends = np.cumsum([rows * columns for rows, columns in shapes]).tolist()
        self._blocks = list(zip(map(slice, [0, *ends], ends), shapes, strict=False))

    def rows(self, matrices: Sequence[Matrix]) -> Rows:
        return np.concatenate([as_array(M).reshape(-1, M.shape[-2] * M.shape[-1]) for M in matrices], axis=1)

    def arrays(self, rows: Rows) -> list[Rows]:
        """The blocks of rows with any leading axes."""
        return [rows[..., at].reshape(*rows.shape[:-1], *shape) for at, shape in self._blocks]

    def matrices(self, rows: Rows) -> list[Matrix]:
        return [self.arithmetic.matrix(M) for M in self.arrays(rows if self.stacked else rows[0])]

    def column(self, scalars: Any) -> Rows:
        """One scalar of the arithmetic, or a batch of them, with one entry for each row."""
        return np.array(scalars, dtype=float if self.arithmetic is FLOAT64 else object, ndmin=1)


def dots(first: Rows, second: Rows) -> Rows:
    return (first * second).sum(axis=-1)
