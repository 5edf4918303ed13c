"""An LQG problem, validated and exact."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from lqcert.formats.errors import InputError
from lqcert.formats.numbers import Data
from lqcert.reference.linalg.definite import is_positive_definite
from lqcert.reference.loop import LoopProblem
from lqcert.reference.problems.parts import joint_weight, sampling_time
from lqcert.reference.problems.rounding import check_nearly_semidefinite, symmetrised
from lqcert.reference.problems.shapes import fit


@dataclass(frozen=True, eq=False, init=False)
class LQGProblem(LoopProblem):
    """x′ = `A` x + `B` u + w, y = `C` x + v, with the mean of xᵀ `Q` x + 2 xᵀ `N` u + uᵀ `R` u as the cost.

    The white noises w and v have the intensities `W1` and `W2`, and `W12` is their cross term. `dt` is 0 in
    continuous time. Otherwise x′ is the next state, and the noises are given as covariances per step.

    >>> from lqcert.reference import LQGProblem
    >>> LQGProblem(A="[1 1; 0 1]", B=[0, 1], C=[1, 0], Q="I", R=1, W1="I", W2=1, dt=0).n
    2
    """

    A: Data
    B: Data
    C: Data
    Q: Data
    R: Data
    W1: Data
    W2: Data
    N: Data
    W12: Data
    dt: Fraction

    def __init__(
        self, A: Any, B: Any, C: Any, Q: Any, R: Any, W1: Any, W2: Any, *, dt: Any, N: Any = 0, W12: Any = 0
    ) -> None:
        held = fit({"A": A, "B": B, "C": C, "Q": Q, "R": R, "W1": W1, "W2": W2, "N": N, "W12": W12})
        period, notes = sampling_time(dt), list[str]()
        for state, signal, cross in (("Q", "R", "N"), ("W1", "W2", "W12")):
            for key in (state, signal):
                held[key], averaged = symmetrised(held[key], key)
                check_nearly_semidefinite(held[key], key)
                notes += averaged
            if held[cross].any():
                check_nearly_semidefinite(joint_weight(held[state], held[cross], held[signal]), cross)
            if not (period or is_positive_definite(held[signal])):
                raise InputError("must be positive definite in continuous time", key=signal)
        self._hold(**held, dt=period, notes=tuple(notes))

    @property
    def admits_feedthrough(self) -> bool:
        return self.discrete

    def entries(self) -> dict[str, Any]:
        return {key: M for key, M in super().entries().items() if key not in ("N", "W12") or M.any()}
