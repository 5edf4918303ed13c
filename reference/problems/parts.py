"""The systems and the policies. Each validates itself and holds read-only exact copies.

A matrix is anything that `exact_array` takes, a literal such as "I" or "[1 2; 3 4]", or a number or flat
list where only one shape fits.
"""

import math
import re
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, ClassVar, Literal, Self

import numpy as np

from lqcert.formats.errors import InputError, blaming
from lqcert.formats.limits import MAX_HORIZON
from lqcert.formats.numbers import Data, exact_array, exact_entries, exact_number, number_to_json, shown
from lqcert.reference.arithmetic import EXACT
from lqcert.reference.linalg.definite import is_positive_definite
from lqcert.reference.problems.problem import Policy, System
from lqcert.reference.problems.rounding import check_clear_rank, check_nearly_semidefinite, symmetrised
from lqcert.reference.problems.shapes import fit


class WeightedSystem(System):
    """A system with weights. Its `OPTIONAL` matrices may be None, and are not among its `MATRICES`."""

    OPTIONAL: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.MATRICES = tuple(key for key in cls.MATRICES if key not in cls.OPTIONAL)

    def entries(self) -> dict[str, Any]:
        optional = {key: getattr(self, key) for key in self.OPTIONAL}
        return self.matrices() | {key: M for key, M in optional.items() if M is not None}


def _optional(known: dict[str, Data], **given: Any) -> dict[str, Data | None]:
    """The optional matrices, fitted to the others. A cross term of zero is as good as none."""
    fitted = fit({key: M for key, M in given.items() if M is not None}, known)
    return dict.fromkeys(given) | {key: M for key, M in fitted.items() if key not in ("N", "W12") or M.any()}


def joint_weight(Q: Data, N: Data | None, R: Data) -> Data:
    """[[Q, N], [Nᵀ, R]], where None stands for zero."""
    N = np.zeros((len(Q), len(R))) if N is None else N
    return exact_array(np.block([[Q, N], [N.T, R]]))


@dataclass(frozen=True, eq=False, init=False)
class Plant(WeightedSystem):
    """The system ẋ = A x + w, y = C x + v, whose outputs z = G x are to be estimated from y.

    `W1` and `W2` are the intensities of the white noises w and v, and `W12` is E[w vᵀ]. `G` is the identity
    by default. With a nonzero period `dt`, x⁺ = A x + w, and they are covariances per step. Only then may
    `W2` be singular. `P` is a solution of the Riccati equation that is to be judged.

    >>> from lqcert.reference import Plant
    >>> plant = Plant(A=[[1, 0.1], [0, 1]], C=[1, 0], W1="I", W2=0.25, dt=0.1)
    >>> plant.n, plant.m, plant.p, plant.discrete
    (2, 1, 2, True)
    """

    OPTIONAL = ("W12", "P")

    A: Data
    C: Data
    W1: Data
    W2: Data
    G: Data
    dt: Fraction
    W12: Data | None
    P: Data | None
    noise_input: tuple[Data, Data] | None = field(init=False, repr=False)  # (B_w, Q_w), if W1 came from them
    notes: tuple[str, ...] = field(init=False, repr=False)

    def __init__(
        self, A: Any, C: Any, W1: Any, W2: Any, G: Any = None, dt: Any = 0, W12: Any = None, P: Any = None
    ) -> None:
        held = fit({"A": A, "C": C, "W1": W1, "W2": W2, "G": "I" if G is None else G})
        held["W1"], process_notes = symmetrised(held["W1"], "W1")
        held["W2"], sensor_notes = symmetrised(held["W2"], "W2")
        if period := sampling_time(dt):
            check_nearly_semidefinite(held["W2"], "W2")
        elif not is_positive_definite(held["W2"]):
            raise InputError(
                "is not positive definite; in continuous time give every measurement, and every combination "
                "of them, some noise",
                key="W2",
            )
        self._hold(**held, **_optional(held, W12=W12, P=P))
        self._hold(dt=period, noise_input=None, notes=process_notes + sensor_notes)

    @classmethod
    def with_noise_input(
        cls, A: Any, C: Any, B_w: Any, Q_w: Any, W2: Any, G: Any = None, dt: Any = 0, **optional: Any
    ) -> Self:
        """W1 = B_w Q_w B_wᵀ, formed exactly."""
        held = fit({"A": A, "C": C, "B_w": B_w, "Q_w": Q_w})
        Q_w, notes = symmetrised(held["Q_w"], "Q_w")
        inlet = EXACT.matrix(held["B_w"])
        try:
            plant = cls(held["A"], held["C"], inlet @ EXACT.matrix(Q_w) @ inlet.mT, W2, G, dt, **optional)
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
        entries = super().entries()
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
        if self.form == "filter" and isinstance(system, Plant) and system.W12 is not None:
            raise InputError(
                "does not fix the filter where the noises are correlated, as the measurement also tells of "
                "the process noise; give the predictor gain, as L_predictor",
                key="L_filter",
            )


@dataclass(frozen=True, eq=False, init=False)
class LQRProblem(WeightedSystem):
    """x⁺ = A x + B u with the cost Σₕ xₕᵀ Q xₕ + uₕᵀ R uₕ up to `horizon`, from each row of `initial_states`.

    `Q` and `R` are positive semidefinite up to rounding, so a proof that needs their sign must test it.
    `dt` is the sampling time. Only a whole-number horizon, which counts steps, may go without it.

    Over an infinite horizon, `dt=0` means ẋ = A x + B u with the integral of the cost. `N` adds 2 xᵀ N u to
    the cost. `Sigma0` is the covariance of the initial state, and its rows then are the `initial_states`.
    `P` is a solution of the Riccati equation that is to be judged.

    >>> from lqcert.reference import LQRProblem
    >>> problem = LQRProblem(A=[[1, 0.1], [0, 1]], B=[0, 0.1], Q="I", R=1, dt=0.1)
    >>> problem.n, problem.m, problem.horizon
    (2, 1, inf)
    """

    OPTIONAL = ("N", "Sigma0", "P")

    A: Data
    B: Data
    Q: Data
    R: Data
    horizon: int | float
    initial_states: Data
    dt: Fraction | None
    N: Data | None
    Sigma0: Data | None
    P: Data | None
    notes: tuple[str, ...] = field(init=False, repr=False)

    def __init__(
        self,
        A: Any,
        B: Any,
        Q: Any,
        R: Any,
        horizon: Any = "inf",
        initial_states: Any = None,
        dt: Any = None,
        N: Any = None,
        Sigma0: Any = None,
        P: Any = None,
    ) -> None:
        states = "I" if initial_states is None else initial_states
        held = fit({"A": A, "B": B, "Q": Q, "R": R, "initial_states": states})
        self._hold(**held, **_optional(held, N=N, Sigma0=Sigma0, P=P), notes=())
        for key in ("Q", "R", "Sigma0"):
            if (W := getattr(self, key)) is not None:
                W, averaged = symmetrised(W, key)
                check_nearly_semidefinite(W, key)
                self._hold(**{key: W}, notes=self.notes + averaged)
        if initial_states is not None:
            if Sigma0 is not None:
                raise InputError("and initial_states both say where the cost starts; keep one", key="Sigma0")
            if not self.initial_states.any():
                raise InputError("are all zero, so every controller would cost nothing", key="initial_states")
            check_clear_rank(self.initial_states, "initial_states")
        elif self.Sigma0 is not None:
            if not self.Sigma0.any():
                raise InputError("is zero, so every controller would cost nothing", key="Sigma0")
            self._hold(initial_states=self.Sigma0)
        self._hold(horizon=(steps := _horizon(horizon)), dt=_regulator_period(dt, steps))
        self._check_weights()

    def _check_weights(self) -> None:
        for key in self.OPTIONAL if self.horizon < math.inf else ():
            if getattr(self, key) is not None:
                raise InputError(
                    "is supported only over an infinite horizon; leave out one of the two", key=key
                )
        if not (self.discrete or is_positive_definite(self.R)):
            raise InputError("is singular; in continuous time give every input a positive cost", key="R")
        if self.N is not None:
            try:
                check_nearly_semidefinite(joint_weight(self.Q, self.N, self.R), "N")
            except InputError:
                message = "makes some costs negative; [Q N; N' R] must be positive semidefinite"
                raise InputError(message, key="N") from None

    @property
    def is_plain(self) -> bool:
        """Whether it is in discrete time, and its five `matrices` and its horizon say all about its cost."""
        return self.discrete and self.N is None and self.Sigma0 is None

    @property
    def m(self) -> int:
        """The number of inputs."""
        return len(self.R)

    def entries(self) -> dict[str, Any]:
        entries = super().entries() | {"horizon": "inf" if self.horizon == math.inf else self.horizon}
        if self.Sigma0 is not None:
            del entries["initial_states"]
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
                "add --set dt=0 if dx/dt = A x + B u, or its sampling time, as in --set dt=1",
                key="dt",
            )
        return None
    if not (period := sampling_time(dt)) and horizon < math.inf:
        raise InputError(
            'is finite, which is not supported in continuous time; give "inf", or discretise the system and '
            "give its dt",
            key="horizon",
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
