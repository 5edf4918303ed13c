"""A plant without weights, and the controllers that feed its measurements back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, Literal

from lqcert.formats.errors import InputError
from lqcert.formats.numbers import Data, number_to_json
from lqcert.reference.arithmetic import Arithmetic, Matrix
from lqcert.reference.loop.closed_loop import Compensator, Loop
from lqcert.reference.problems import Controller, Gain, Policy, System
from lqcert.reference.problems.keys import KEYS, Key, key_table
from lqcert.reference.problems.parts import sampling_time
from lqcert.reference.problems.shapes import fit

_STATE = "controller state"
COMPENSATOR_KEYS = key_table(
    replace(KEYS["A_K"], axes=(_STATE, _STATE), meaning="the controller's state matrix", usual_names=("Ac",)),
    replace(KEYS["B_K"], axes=(_STATE, "measurement"), meaning="its input matrix", usual_names=("Bc",)),
    replace(KEYS["C_K"], axes=("input", _STATE), meaning="its output matrix", usual_names=("Cc",)),
    Key("D_K", ("input", "measurement"), "its feedthrough", default="0", of_policy=True),
)


@dataclass(frozen=True, eq=False, init=False)
class LoopProblem(System):
    """x′ = A x + B u, y = C x, where C is I by default. `dt` is 0 in continuous time."""

    A: Data
    B: Data
    C: Data
    dt: Fraction
    notes: tuple[str, ...] = field(default=(), init=False, repr=False)

    def __init__(self, A: Any, B: Any, C: Any = "I", *, dt: Any) -> None:
        self._hold(**fit({"A": A, "B": B, "C": C}), dt=sampling_time(dt))

    def entries(self) -> dict[str, Any]:
        return self.matrices() | {"dt": number_to_json(self.dt)}

    @property
    def admits_feedthrough(self) -> bool:
        return True


class OutputFeedback(Policy, ABC):
    @abstractmethod
    def compensator(self, arithmetic: Arithmetic, A: Matrix, B: Matrix, C: Matrix) -> Compensator:
        """The controller in state-space form, if it was designed for this plant."""

    @property
    @abstractmethod
    def order(self) -> int: ...

    @property
    @abstractmethod
    def has_feedthrough(self) -> bool:
        """Whether the control depends on the current measurement."""

    def loop(self, arithmetic: Arithmetic, plant: LoopProblem) -> Loop:
        A, B, C = map(arithmetic.matrix, (plant.A, plant.B, plant.C))
        return Loop.dynamic(arithmetic, A, B, C, self.compensator(arithmetic, A, B, C), plant.discrete)


@dataclass(frozen=True, eq=False, init=False)
class DynamicController(OutputFeedback):
    """The controller ξ′ = `A_K` ξ + `B_K` y, u = `C_K` ξ + `D_K` y, of any order. Note the plus signs.

    >>> from lqcert.reference import DynamicController
    >>> DynamicController(A_K=-3, B_K=1, C_K=-2).has_feedthrough
    False
    """

    A_K: Data
    B_K: Data
    C_K: Data
    D_K: Data

    def __init__(self, A_K: Any, B_K: Any, C_K: Any, D_K: Any = 0) -> None:
        self._hold(**fit({"A_K": A_K, "B_K": B_K, "C_K": C_K, "D_K": D_K}, keys=COMPENSATOR_KEYS))

    def matrices(self) -> dict[str, Data]:
        return {key: getattr(self, key) for key in COMPENSATOR_KEYS}

    @property
    def order(self) -> int:
        return len(self.A_K)

    @property
    def has_feedthrough(self) -> bool:
        return bool(self.D_K.any())

    def check_suits(self, system: System) -> None:
        if self.has_feedthrough and isinstance(system, LoopProblem) and not system.admits_feedthrough:
            raise InputError(
                "passes white noise to the control, so in continuous time the cost is infinite; "
                "leave out the weights and the noises to judge stability and margins alone",
                key="D_K",
            )

    def compensator(self, arithmetic: Arithmetic, A: Matrix, B: Matrix, C: Matrix) -> Compensator:
        return Compensator(*map(arithmetic.matrix, self.matrices().values()))


@dataclass(frozen=True, eq=False, init=False)
class ObserverController(OutputFeedback):
    """The control u = `K` x̂, from an observer with the gain `L`.

    If `form` is "filter", x̂ is the estimate after the measurement update, so u depends on the current y.
    `feedback` gives the sign of K, as for a `Controller`.

    >>> from lqcert.reference import ObserverController
    >>> ObserverController(K=[-1, -2], L=[3, 1]).to_json()
    {'K': [[-1.0, -2.0]], 'L_predictor': [[3.0], [1.0]]}
    """

    K: Data
    L: Data
    form: Literal["predictor", "filter"]
    feedback: Literal["u=Kx", "u=-Kx"]

    def __init__(self, K: Any, L: Any, form: str = "predictor", feedback: Any = "u=Kx") -> None:
        held = fit({"K": K, "L": L})
        self._hold(**vars(Controller(held["K"], feedback)), **vars(Gain(held["L"], form)))

    @property
    def regulator(self) -> Controller:
        return Controller(self.K if self.feedback == "u=Kx" else 0 - self.K, self.feedback)

    @property
    def gain(self) -> Gain:
        return Gain(self.L, self.form)

    @property
    def order(self) -> int:
        return len(self.L)

    @property
    def has_feedthrough(self) -> bool:
        return self.form == "filter"

    def entries(self) -> dict[str, Any]:
        return self.regulator.entries() | self.gain.entries()

    def check_suits(self, system: System) -> None:
        self.gain.check_suits(system)

    def compensator(self, arithmetic: Arithmetic, A: Matrix, B: Matrix, C: Matrix) -> Compensator:
        K, L = arithmetic.matrix(self.K), arithmetic.matrix(self.L)
        F, D_K = A + B @ K, arithmetic.zeros(K.shape[0], L.shape[1])
        if self.has_feedthrough:
            L, D_K = F @ L, K @ L
        return Compensator(F - L @ C, L, K - D_K @ C, D_K)
