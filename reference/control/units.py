"""Units that a problem fixes for itself, so that those it was written in decide nothing.

Each unit is a power of two, found from the binary exponents of the data. So changing to them is exact, and
a problem whose states, inputs or initial states were rescaled by powers of two becomes the very same one.
"""

from fractions import Fraction
from typing import Any

import numpy as np

from lqcert.reference.arithmetic import Floats
from lqcert.reference.control.model import LQRMatrices
from lqcert.reference.control.structure import plain_problem
from lqcert.reference.problems import Controller, LQRProblem

# A state with a tiny weight is sized by the costly states that it drives within this many steps.
_BALANCING_STEPS = 4


class Units:
    """State j is multiplied by 2^`states`[j] and input l by 2^`inputs`[l], so that one of each costs about 1.

    Initial state i then has a size of about 2^`starts`[i]. `sizes`[j] is the exponent for the first cost
    that state j causes or, if it causes none, for the least cost at which it is caused; −∞ without either.
    """

    def __init__(self, problem: LQRProblem, policy: Controller | None = None) -> None:
        self.problem = plain_problem(problem)
        A, B, Q, R, X = map(_exponents, problem.matrices().values())
        K = _exponents(np.zeros(B.T.shape) if policy is None else policy.K)
        np.fill_diagonal(A, -np.inf)

        def of_inputs(states: Floats) -> Floats:
            return np.maximum(np.floor(R.diagonal() / 2), _largest(B.T, states))

        sizes = np.floor(Q.diagonal() / 2)
        while np.isfinite(sizes).sum() < np.isfinite(grown := _filled(sizes, _largest(A.T, sizes))).sum():
            sizes = grown
        states = sizes
        for _ in range(_BALANCING_STEPS):
            states = np.maximum(states, _largest(A.T, states))
        self.sizes = _caused(sizes, np.hstack([A, B]), of_inputs(sizes))
        inputs = of_inputs(states)
        states = _caused(states, np.hstack([A, B]), inputs)
        # What neither causes a cost nor follows from one is sized by whatever else it appears in.
        states = _filled(states, _largest(K.T, inputs))
        states = _filled(states, _inverse(_largest(X.T, _inverse(_largest(X, states)))))
        self.states = _filled(states, 0).astype(int)
        inputs = _filled(_filled(inputs, of_inputs(self.states)), _inverse(_largest(K, -self.states)))
        self.inputs = _filled(inputs, 0).astype(int)
        self.starts = _filled(_largest(X, self.states), 0).astype(int)

    @property
    def starts_are_alike(self) -> bool:
        return bool(self.starts.min() == self.starts.max())

    def rescaled(self, *, alike: bool) -> LQRMatrices:
        """The problem in these units. Its largest initial state has a size of about 1; if `alike`, all do."""
        problem, x, u = self.problem, self.states, self.inputs
        starts = self.starts if alike else np.full_like(self.starts, self.starts.max())
        return LQRMatrices(
            _scaled(problem.A, x, -x),
            _scaled(problem.B, x, -u),
            _scaled(problem.Q, -x, -x),
            _scaled(problem.R, -u, -u),
            problem.horizon,
            _scaled(problem.initial_states, -starts, x),
        )

    def rescaled_gain(self, K: Any) -> Any:
        return _scaled(K, self.inputs, -self.states)

    def given_gain(self, K: Any) -> Any:
        return _scaled(K, -self.inputs, self.states)


def power_of_two(exponent: Any) -> Fraction:
    return Fraction(2) ** int(exponent)


def _exponents(M: Any) -> Floats:
    """⌊log₂ |M|⌋, which is −∞ for a zero."""
    mantissas, exponents = np.frexp(np.asarray(M, dtype=float))
    return np.where(mantissas == 0, -np.inf, exponents - 1)


def _largest(M: Floats, v: Any) -> Floats:
    """The exponent of the largest term in each entry of a product, from those of the factors."""
    return np.max(M + v, axis=1)


def _filled(known: Floats, others: Any) -> Floats:
    return np.where(np.isfinite(known), known, others)


def _inverse(v: Floats) -> Floats:
    return np.where(np.isfinite(v), -v, -np.inf)


def _caused(states: Floats, effects: Floats, inputs: Floats) -> Floats:
    """Sizes each further state by how far the states and inputs that have a size move it."""
    while True:
        grown = _filled(states, _inverse(_largest(effects, _inverse(np.concatenate([states, inputs])))))
        if np.array_equal(grown, states):
            return states
        states = grown


def _scaled(M: Any, rows: Any, columns: Any) -> Any:
    """Exact: it turns to fractions where float64 would overflow or drop bits."""
    shifts = np.add.outer(rows, columns)
    if M.dtype == np.float64:
        with np.errstate(all="ignore"):
            scaled = np.ldexp(M, shifts)
            if np.array_equal(np.ldexp(scaled, -shifts), M):
                return scaled
    return np.frompyfunc(lambda entry, shift: Fraction(entry) * power_of_two(shift), 2, 1)(M, shifts)
