"""The systems of Razin et al. on extrapolation, all with B = Q = I and R = 0."""

from numbers import Integral

import numpy as np

from lqcert.reference.arithmetic import Floats
from lqcert.reference.control.model import LQRMatrices
from lqcert.reference.problems import LQRProblem


def _fully_actuated(A: Floats, horizon: int | float, seen: int) -> LQRProblem:
    identity = np.eye(len(A))
    # These systems count steps, which only an infinite horizon has to be told.
    period = None if isinstance(horizon, Integral) else 1
    return LQRProblem(A, identity, identity, 0 * identity, horizon, identity[:seen], period)


def identity_system(D: int, horizon: int | float, seen: int = 1) -> LQRProblem:
    """A = I, from the first `seen` unit vectors. No trajectory leaves their span.

    `D` is the number of states, and `horizon` the number of steps. B = Q = I and R = 0.

    >>> from lqcert.reference import identity_system
    >>> identity_system(3, 5).initial_states.tolist()
    [[1.0, 0.0, 0.0]]
    """
    return _fully_actuated(np.eye(D), horizon, seen)


def shift_system(D: int, horizon: int | float, seen: int = 1) -> LQRProblem:
    """A e_d = e_{d+1 mod D}, from the first `seen` unit vectors. One trajectory visits every direction.

    `D` is the number of states, and `horizon` the number of steps. B = Q = I and R = 0.

    >>> from lqcert.reference import shift_system
    >>> shift_system(2, 4).A.tolist()
    [[0.0, 1.0], [1.0, 0.0]]
    """
    return _fully_actuated(np.roll(np.eye(D), 1, axis=0), horizon, seen)


def random_systems(D: int, horizon: int, count: int, rng: np.random.Generator, seen: int = 1) -> LQRMatrices:
    """A stack of systems whose A has independent N(0, 1/D) entries, with B = Q = I and R = 0.

    The generator `rng` draws `count` systems of `D` states. Each has this `horizon`, and starts from the
    first `seen` unit vectors.

    >>> import numpy as np
    >>> from lqcert.reference import random_systems
    >>> random_systems(3, 5, 10, np.random.default_rng(0)).A.shape
    (10, 3, 3)
    """
    A, identity = rng.standard_normal((count, D, D)) / np.sqrt(D), np.eye(D)
    return LQRMatrices(A, identity, identity, 0 * identity, horizon, identity[:seen])
