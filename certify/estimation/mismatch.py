"""A filter or an observer gain on a plant that differs from its model."""

from collections.abc import Mapping

import numpy as np

from lqcert.certify.estimation.shared import FilterWork, GainWork
from lqcert.reference.arithmetic import Arithmetic, Matrix
from lqcert.reference.boxes.response import Response
from lqcert.reference.estimation import PlantModel


def _noise(model: PlantModel, plant: Mapping[str, Matrix], inlet: Matrix) -> Matrix:
    """That of `inlet` × (w, v)."""
    cross = model.arithmetic.zeros(*model.C.mT.shape) if model.W12 is None else model.W12
    return inlet @ model.arithmetic.block([[plant["W1"], cross], [cross.mT, plant["W2"]]]) @ inlet.mT


def filter_response(work: FilterWork, arithmetic: Arithmetic, plant: Mapping[str, Matrix]) -> Response:
    model, block, zeros = PlantModel(work.system, arithmetic), arithmetic.block, arithmetic.zeros
    (A_K, B_K, C_K), (n, m, q) = (
        model.realization(work.policy),
        (work.system.n, work.system.m, work.policy.order),
    )
    F = block([[plant["A"], zeros(n, q)], [B_K @ plant["C"], A_K]])
    inlet = block([[arithmetic.eye(n), zeros(n, m)], [zeros(q, n), B_K]])
    return Response(F, _noise(model, plant, inlet), block([[model.G, -C_K]]), arithmetic.eye(work.system.p))


def _telling_states(work: GainWork) -> list[int]:
    """The states that reach the error through the mismatch. Others may drift, as a position does."""
    box, system = work.case.problem.box, work.system
    assert box is not None
    A, C = (box.varies(key, M.shape) for key, M in (("A", system.A), ("C", system.C)))
    telling, drives = A.any(axis=0) | C.any(axis=0), A | (system.A != 0)
    for _ in range(system.n):
        telling = telling | (telling @ drives)
    return np.flatnonzero(telling).tolist()


def gain_response(work: GainWork, arithmetic: Arithmetic, plant: Mapping[str, Matrix]) -> Response:
    """The observer keeps the nominal A and C. The loop's state is its error before the update, and then x."""
    model, block, zeros, n = (
        PlantModel(work.system, arithmetic),
        arithmetic.block,
        arithmetic.zeros,
        work.system.n,
    )
    L, A, C, identity = arithmetic.matrix(work.policy.L), plant["A"], plant["C"], arithmetic.eye(n)
    update, L = (L, model.A @ L) if work.policy.form == "filter" else (zeros(*L.shape), L)
    F = block([[model.A - L @ model.C, A - model.A - L @ (C - model.C)], [zeros(n, n), A]])
    inlet = block([[identity, -L], [identity, zeros(*L.shape)]])
    outputs, passed = (
        model.G @ block([[identity - update @ model.C, update @ (model.C - C)]]),
        model.G @ update,
    )
    kept = [*range(n), *(n + i for i in _telling_states(work))]
    direct = arithmetic.inner(passed, passed @ plant["W2"])
    noise = _noise(model, plant, inlet[kept, :])
    return Response(F[kept, kept], noise, outputs[:, kept], arithmetic.eye(work.system.p), direct)
