"""The systems and the policies. Each validates itself and holds read-only exact copies.

A matrix is anything that `exact_array` takes, a literal such as "I" or "[1 2; 3 4]", or a number or flat
list where only one shape fits.
"""

import math
import re
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal, Self

import numpy as np

from lqcert.formats.errors import InputError, blaming
from lqcert.formats.limits import MAX_HORIZON
from lqcert.formats.numbers import Data, exact_entries, exact_number, number_to_json, shown
from lqcert.reference.arithmetic import EXACT
from lqcert.reference.linalg.definite import is_positive_definite
from lqcert.reference.problems.problem import Policy, System
from lqcert.reference.problems.rounding import check_clear_rank, check_nearly_semidefinite, symmetrised
from lqcert.reference.problems.shapes import fit


@dataclass(frozen=True, eq=False, init=False)
class Plant(System):
    """The system ẋ = A x + w, y = C x + v, whose outputs z = G x are to be estimated from y.

    `W1` and `W2` are the intensities of the white noises w and v, and `W2` must be positive definite. `G` is
    the identity by default. With a nonzero period `dt`, x⁺ = A x + w, and they are covariances per step.

    >>> from lqcert.reference import Plant
    >>> plant = Plant(A=[[1, 0.1], [0, 1]], C=[1, 0], W1="I", W2=0.25, dt=0.1)
    >>> plant.n, plant.m, plant.p, plant.discrete
    (2, 1, 2, True)
    """

    A: Data
    C: Data
    W1: Data
    W2: Data
    G: Data
    dt: Fraction
    noise_input: tuple[Data, Data] | None = field(init=False, repr=False)  # (B_w, Q_w), if W1 came from them
    notes: tuple[str, ...] = field(init=False, repr=False)

    def __init__(self, A: Any, C: Any, W1: Any, W2: Any, G: Any = None, dt: Any = 0) -> None:
        held = fit({"A": A, "C": C, "W1": W1, "W2": W2, "G": "I" if G is None else G})
        held["W1"], process_notes = symmetrised(held["W1"], "W1")
        held["W2"], sensor_notes = symmetrised(held["W2"], "W2")
        if not is_positive_definite(held["W2"]):
            raise InputError(
                "is not positive definite; give every measurement, and every combination of them, some noise",
                key="W2",
            )
        self._hold(**held, dt=sampling_time(dt), noise_input=None, notes=process_notes + sensor_notes)

    @classmethod
    def with_noise_input(
        cls, A: Any, C: Any, B_w: Any, Q_w: Any, W2: Any, G: Any = None, dt: Any = 0
    ) -> Self:
        """W1 = B_w Q_w B_wᵀ, formed exactly."""
        held = fit({"A": A, "C": C, "B_w": B_w, "Q_w": Q_w})
        Q_w, notes = symmetrised(held["Q_w"], "Q_w")
        inlet = EXACT.matrix(held["B_w"])
        try:
            plant = cls(held["A"], held["C"], inlet @ EXACT.matrix(Q_w) @ inlet.mT, W2, G, dt)
        except InputError as error:
            if error.key != "W1":
                raise
            raise InputError(f"in W1 = B_w Q_w B_w', {error.message}", key="B_w") from None
        plant._hold(noise_input=(held["B_w"], Q_w), notes=notes + plant.notes)
        return plant

    @property
    def m(self) -> int:
        """The number of measurements."""
        return len(self.C)

    @property
    def p(self) -> int:
        """The number of outputs to estimate."""
        return len(self.G)

    def entries(self) -> dict[str, Any]:
        entries = self.matrices()
        if self.noise_input is not None:
            del entries["W1"]
            entries["B_w"], entries["Q_w"] = self.noise_input
        return entries | ({"dt": number_to_json(self.dt)} if self.discrete else {})


@dataclass(frozen=True, eq=False, init=False)
class Filter(Policy):
    """The filter dx̂/dt = A_K x̂ + B_K y, ẑ = C_K x̂, of any order. For a discrete plant, x̂⁺ replaces dx̂/dt.

    >>> from lqcert.reference import Filter
    >>> Filter(A_K="[-2 1; 0 -3]", B_K=[1, 1], C_K="I").order
    2
    """

    A_K: Data
    B_K: Data
    C_K: Data

    def __init__(self, A_K: Any, B_K: Any, C_K: Any) -> None:
        self._hold(**fit({"A_K": A_K, "B_K": B_K, "C_K": C_K}))

    @property
    def order(self) -> int:
        return len(self.A_K)


@dataclass(frozen=True, eq=False, init=False)
class Gain(Policy):
    """An observer gain `L`, with a row for each state and a column for each measurement.

    The error follows A − L C if `form` is "predictor", and (I − L C) A if it is "filter".

    >>> from lqcert.reference import Gain
    >>> Gain(L=[0.5, 0.1], form="filter").to_json()
    {'L_filter': [[0.5], [0.1]]}
    """

    L: Data
    form: Literal["predictor", "filter"]

    def __init__(self, L: Any, form: str = "predictor") -> None:
        if form not in ("predictor", "filter"):
            raise InputError(f'{shown(form)} is no form of gain; give "predictor" or "filter"', key="form")
        self._hold(**fit({"L": L}), form=form)

    def entries(self) -> dict[str, Any]:
        return {f"L_{self.form}": self.L}

    def check_suits(self, system: System) -> None:
        if self.form == "filter" and not system.discrete:
            raise InputError(
                "is a discrete-time gain but the plant is continuous; give dt, or name the gain L",
                key="L_filter",
            )


@dataclass(frozen=True, eq=False, init=False)
class LQRProblem(System):
    """x⁺ = A x + B u with the cost Σₕ xₕᵀ Q xₕ + uₕᵀ R uₕ up to `horizon`, from each row of `initial_states`.

    `Q` and `R` are positive semidefinite up to rounding, so a proof that needs their sign must test it.
    `dt` is the sampling time. Only a whole-number horizon, which counts steps, may go without it.

    >>> from lqcert.reference import LQRProblem
    >>> problem = LQRProblem(A=[[1, 0.1], [0, 1]], B=[0, 0.1], Q="I", R=1, dt=0.1)
    >>> problem.n, problem.m, problem.horizon
    (2, 1, inf)
    """

    A: Data
    B: Data
    Q: Data
    R: Data
    horizon: int | float
    initial_states: Data
    dt: Fraction | None
    notes: tuple[str, ...] = field(init=False, repr=False)

    def __init__(
        self, A: Any, B: Any, Q: Any, R: Any, horizon: Any = "inf", initial_states: Any = None, dt: Any = None
    ) -> None:
        states = "I" if initial_states is None else initial_states
        held = fit({"A": A, "B": B, "Q": Q, "R": R, "initial_states": states})
        notes: tuple[str, ...] = ()
        for key in ("Q", "R"):
            held[key], averaged = symmetrised(held[key], key)
            check_nearly_semidefinite(held[key], key)
            notes += averaged
        if initial_states is not None:
            check_clear_rank(held["initial_states"], "initial_states")
        steps = _horizon(horizon)
        self._hold(**held, horizon=steps, dt=_regulator_period(dt, steps), notes=notes)

    @property
    def m(self) -> int:
        """The number of inputs."""
        return len(self.R)

    def entries(self) -> dict[str, Any]:
        entries = self.matrices() | {"horizon": "inf" if self.horizon == math.inf else self.horizon}
        return entries | ({} if self.dt is None else {"dt": number_to_json(self.dt)})


@dataclass(frozen=True, eq=False, init=False)
class Controller(Policy):
    """The state feedback u = K x, where `K` has a row for each input.

    `lqr` and `dlqr` return the gain of u = −K x, which `feedback="u=-Kx"` declares. The attribute `K` is
    then the negative of what was given, so that it always is the gain of u = K x.

    >>> from lqcert.reference import Controller
    >>> Controller(K=[-1, "-1/3"]).to_json()
    {'K': [[-1.0, '-1/3']]}
    >>> Controller(K=[1, 2], feedback="u=-Kx").K.tolist()
    [[-1.0, -2.0]]
    """

    K: Data
    feedback: Literal["u=Kx", "u=-Kx"]

    def __init__(self, K: Any, feedback: Any = "u=Kx") -> None:
        law = re.sub(r"[\s*@+]", "", str(feedback).replace("−", "-")).lower().replace("k", "K")
        if law not in ("u=Kx", "u=-Kx"):
            raise InputError(f'is {shown(feedback)}; give "u=Kx" or "u=-Kx"', key="feedback")
        self._hold(feedback=law)
        self._hold(**fit({"K": self.sign * fit({"K": K})["K"] + 0}))  # adding 0 leaves no −0.0

    @property
    def sign(self) -> int:
        """The factor between `K` and the gain as it was given."""
        return 1 if self.feedback == "u=Kx" else -1

    def entries(self) -> dict[str, Any]:
        return {"K": self.K} if self.sign > 0 else {"K": 0 - self.K, "feedback": self.feedback}


def sampling_time(value: Any, key: str = "dt") -> Fraction:
    """0 in continuous time. python-control's True and MATLAB's −1, discrete with no stated period, give 1."""
    if value is None or isinstance(value, bool | np.bool_):
        return Fraction(bool(value))
    dt = Fraction(value) if type(value) is int and value == 0 else _scalar(value, key)
    if dt < 0 and dt != -1:
        raise InputError("is negative; give the sampling time, or 0 for continuous time", key=key)
    return abs(dt)


def _regulator_period(dt: Any, horizon: int | float) -> Fraction | None:
    if dt is None:
        if horizon == math.inf:
            raise InputError(
                "is missing, so the regulator could be in continuous or in discrete time; "
                "if x⁺ = A x + B u, give its sampling time, as in --set dt=1",
                key="dt",
            )
        return None
    if not (period := sampling_time(dt)):
        raise InputError(
            "says continuous time, but LQR here is discrete; discretise the system, and give its dt",
            key="dt",
        )
    return period


def _horizon(value: Any) -> int | float:
    if isinstance(value, np.ndarray | np.generic) and value.size == 1:
        value = value.item()
    if isinstance(value, str | float) and str(value).strip().lower() in ("inf", "+inf", "infinity", "∞"):
        return math.inf
    remedy = f'give a whole number of steps from 0 to {MAX_HORIZON:,}, or "inf"'
    try:
        steps = _scalar(value, "horizon")
    except InputError:
        raise InputError(f"is not a number; {remedy}", key="horizon") from None
    if steps.denominator != 1 or not 0 <= steps <= MAX_HORIZON:
        raise InputError(f"is {float(steps):.10g}; {remedy}", key="horizon")
    return int(steps)


def _scalar(value: Any, key: str) -> Fraction:
    with blaming(key):
        entries = exact_entries(value)
    if entries.size != 1:
        raise InputError(f"has {entries.size} entries; give one number", key=key)
    return exact_number(entries.item())
