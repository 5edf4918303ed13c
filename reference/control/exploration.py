"""Which directions training explores, and the error of a controller along each."""

import math
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np

from lqcert.reference.arithmetic import EXACT, FLOAT64, Floats, Matrix, Multiprecision, as_array
from lqcert.reference.control.controllers import ControllerEvaluation
from lqcert.reference.control.model import LQRModel
from lqcert.reference.errors import PrecisionError
from lqcert.reference.linalg.ranks import reachable_rows
from lqcert.reference.linalg.subspaces import (
    approx_row_basis,
    approx_row_projector,
    independent_rows,
    row_projector,
)
from lqcert.reference.problems import LQRProblem

# A direction counts as visited once a unit state has this much of it: well above what rounding leaves.
_VISITED = 1e-8
_EXACT_ORDER = 40
# Enough for float64 to be right after squaring the condition of any initial states that are accepted.
PROJECTOR_DIGITS = 60

Kind = Literal["seen", "explored", "unexplored"]


def explorable_rows(problem: LQRProblem, *, exact_order: float = math.inf) -> Matrix:
    """An exact basis, as rows, of a subspace V that holds the rows of every iterate of descent from K = 0.

    V is the least subspace that holds the initial states and is invariant under A, Aᵀ, Q and each B Rʲ Bᵀ.
    While K maps V into the span of the Rʲ Bᵀ V and V⊥ to zero, states and costates stay in V, so the
    gradient does the same. That is so whatever the steps. `exact_order` is that of `reachable_rows`.
    """
    A, B, Q, R, states = map(EXACT.matrix, problem.matrices().values())
    rows = _basis(states)
    if problem.horizon == 0 or (problem.horizon == 1 and EXACT.is_zero(R)):
        # The gradient then depends on no state but the first.
        return rows
    dimension = 0
    while dimension < rows.shape[0] < problem.n:
        dimension = rows.shape[0]
        for M in (A, A.mT, Q):
            rows = _closure(M, rows, exact_order)
        controls = _closure(R, _basis(rows @ B), exact_order)
        rows = _basis(EXACT.block([[rows], [controls @ B.mT]]))
    return rows


def _basis(rows: Matrix) -> Matrix:
    return rows[independent_rows(rows), :]


def _closure(M: Matrix, basis: Matrix, exact_order: float) -> Matrix:
    """A span that is invariant already is cheap to recognise at any order, whatever its entries."""
    count, n = basis.shape
    if count in (0, n) or len(independent_rows(EXACT.block([[basis], [basis @ M.mT]]))) == count:
        return basis
    return reachable_rows(M, basis.mT, exact_order=exact_order)


def approx_explorable_projector(problem: LQRProblem) -> Floats:
    """The projector onto that subspace, or the identity where finding it would take too long."""
    try:
        precise = Multiprecision.for_digits(PROJECTOR_DIGITS)
        rows = precise.matrix(explorable_rows(problem, exact_order=_EXACT_ORDER))
        return FLOAT64.matrix(row_projector(precise, rows))
    except PrecisionError:
        return np.eye(problem.n)


def explored_basis(model: LQRModel, iterates: Iterable[Any]) -> Floats:
    """Orthonormal rows that span, to rounding, the states that these float64 controllers visit.

    `model` is an `LQRModel`, and `iterates` are the gains of a run.

    >>> from lqcert.reference import LQRModel, explored_basis, shift_system
    >>> len(explored_basis(LQRModel(shift_system(3, 6)), [None]))
    3
    """
    basis, rank = approx_row_basis(as_array(model.initial_states))
    seen = explored = basis[:rank]
    for K in iterates:
        F, visited = as_array(ControllerEvaluation(model, K).F), seen
        for _ in range(int(min(model.horizon, model.n))):
            visited = _extended(visited, visited @ F.T / (np.linalg.norm(F) or 1))
        explored = _extended(explored, visited)
        if len(explored) == model.n:
            break
    return explored


def _extended(basis: Floats, rows: Floats) -> Floats:
    for _ in range(2):
        rows = rows - rows @ basis.T @ basis
    _, sizes, directions = np.linalg.svd(rows, full_matrices=False)
    return np.vstack([basis, directions[sizes > _VISITED]])


class Direction(NamedTuple):
    """A unit state x, with ‖(A + B K) x‖² and ‖A x‖²."""

    kind: Kind
    state: Floats
    error: float
    uncontrolled_error: float


def directions(at: ControllerEvaluation, explored: Floats) -> list[Direction]:
    """An orthonormal basis of the states, in float64, with the worst first within each kind.

    The rows of `explored` span the explored subspace, which holds the initial states.
    """
    seen, reached = as_array(at.model.seen_projector), approx_row_projector(explored)[0]
    F, A = as_array(at.F), as_array(at.model.A)
    parts: dict[Kind, Floats] = {
        "seen": seen,
        "explored": reached - seen,
        "unexplored": np.eye(len(seen)) - reached,
    }
    return [
        Direction(kind, x, float(np.sum((F @ x) ** 2)), float(np.sum((A @ x) ** 2)))
        for kind, projector in parts.items()
        for x in _principal_states(F, projector)
    ]


def worst_unseen_state(at: ControllerEvaluation) -> tuple[Floats, float]:
    """The unit x ⟂ S with the largest ‖(A + B K) x‖², and that error, ‖F Π_U‖₂², in float64."""
    at.model.unseen_mean(0)
    x = _principal_states(F := as_array(at.F), as_array(at.model.unseen_projector))[0]
    return x, float(np.sum((F @ x) ** 2))


def _principal_states(F: Floats, projector: Floats) -> Floats:
    """The right singular vectors of F within a subspace, as rows whose largest entries are positive."""
    values, vectors = np.linalg.eigh(projector)
    basis = vectors[:, values > 0.5]
    states = np.linalg.svd(F @ basis, full_matrices=False).Vh @ basis.T
    return states * np.sign(np.take_along_axis(states, np.abs(states).argmax(axis=1, keepdims=True), axis=1))
