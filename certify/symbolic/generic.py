"""Plants, filters and controllers whose entries are symbols, rational numbers, or some of each."""

from fractions import Fraction
from random import Random
from typing import Any, NamedTuple

import numpy as np
import sympy

from lqcert.certify.identities import Kind
from lqcert.reference.arithmetic import EXACT, Matrix
from lqcert.reference.arithmetic.symbolic import Symbolic
from lqcert.reference.control import LQRMatrices, LQRModel
from lqcert.reference.estimation import FilterEvaluation, PlantMatrices, PlantModel, Realization

ALL = "all"
_SYMMETRIC = ("W1", "W2", "P", "Sigma", "Q", "R")


class SymbolSizes(NamedTuple):
    """n states, m measurements or inputs, and as many outputs. `free` names the matrices of symbols."""

    n: int
    m: int
    free: str = ""

    @property
    def kind(self) -> Kind:
        return "symbols" if self.free == ALL else "family" if self.free else "point"

    @property
    def label(self) -> str:
        free = f", with symbols in {', '.join(self.free.split())}" if self.kind == "family" else ""
        return f"n = {self.n}, m = {self.m}{free}"


class Generic:
    """The numbers are seeded, and small enough to leave every system stable."""

    def __init__(self, shape: SymbolSizes, discrete: bool) -> None:
        n, m, self.discrete = shape.n, shape.m, discrete
        sizes = {
            **dict.fromkeys(("A", "W1", "A_K", "P", "S", "Q", "initial_states"), (n, n)),
            **dict.fromkeys(("C", "G", "C_K", "K"), (m, n)),
            **dict.fromkeys(("B_K", "L", "B"), (n, m)),
            **dict.fromkeys(("W2", "R"), (m, m)),
            "Sigma": (2 * n, 2 * n),
        }
        self._random = Random(f"{n} {m}")
        self._matrices = {
            key: (_symbols if shape.free == ALL or key in shape.free.split() else self._numbers)(key, *size)
            for key, size in sizes.items()
        }
        self.field: Any = Symbolic.over(*self._matrices.values()) if shape.free else EXACT

    def _numbers(self, key: str, rows: int, columns: int) -> Any:
        steps = [self._random.choice((-1, 1)) * self._random.randint(1, 7) for _ in range(rows * columns)]
        M = np.array(steps, dtype=object).reshape(rows, columns) * Fraction(1, 16 * max(rows, columns))
        identity = np.eye(rows, columns, dtype=object)
        if key in _SYMMETRIC:
            return M + M.T + identity
        shift = 1 if key == "S" else -1 if key in ("A", "A_K") and not self.discrete else 0
        return M + identity * shift

    def __getitem__(self, key: str) -> Matrix:
        return self.field.matrix(self._matrices[key])

    def model(self, *, solved: bool = False) -> PlantModel:
        """P* is irrational in W1, but W1 is rational in P*. So a `solved` plant is given by its P*."""
        plant = PlantMatrices(self["A"], self["C"], self["W1"], self["W2"], self["G"], self.discrete)
        model = PlantModel(plant, self.field)
        if solved:
            model = PlantModel(plant._replace(W1=plant.W1 - model.riccati.residual(self["P"])), self.field)
            model.P = self["P"]
        return model

    def filter(self, *, solved: bool = False) -> FilterEvaluation:
        return FilterEvaluation(self.model(solved=solved), Realization(self["A_K"], self["B_K"], self["C_K"]))

    def control_model(self, horizon: float) -> LQRModel:
        A, B, Q, R, states = (self[key] for key in ("A", "B", "Q", "R", "initial_states"))
        return LQRModel(LQRMatrices(A, B, Q, R, horizon, states), self.field)


def _symbols(key: str, rows: int, columns: int) -> sympy.Matrix:
    def entry(*index: int) -> sympy.Symbol:
        i, j = sorted(index) if key in _SYMMETRIC else index
        return sympy.Symbol(f"{key}[{i},{j}]")

    return sympy.Matrix(rows, columns, entry)
