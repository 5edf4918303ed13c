"""How a loop without weights is read, and the controller of any loop."""

from collections.abc import Container
from typing import NoReturn

from lqcert.formats.errors import InputError
from lqcert.reference.control.kind import read_controller
from lqcert.reference.estimation.kind import GAIN_KEYS
from lqcert.reference.loop.parts import COMPENSATOR_KEYS, DynamicController, LoopProblem, ObserverController
from lqcert.reference.problems import Controller
from lqcert.reference.problems.keys import key_table
from lqcert.reference.problems.kinds import Kind
from lqcert.reference.problems.merging import Merged
from lqcert.reference.problems.shapes import fit

CONTROLLER_KEYS = key_table("K", "feedback", *GAIN_KEYS, *COMPENSATOR_KEYS.values())
_DYNAMIC = ("A_K", "B_K", "C_K")


def controller_needs(given: Container[str]) -> list[str]:
    """The keys that complete the controller, if one is begun."""
    if any(key in given for key in _DYNAMIC):
        return list(_DYNAMIC)
    return ["K"] * any(key in given for key in GAIN_KEYS)


def uses_measurements(given: Container[str]) -> bool:
    return any(key in given for key in (*_DYNAMIC, *GAIN_KEYS))


def output_feedback(merged: Merged, plant: LoopProblem) -> DynamicController | ObserverController:
    if not any(key in merged for key in _DYNAMIC):
        key, *others = (key for key in GAIN_KEYS if key in merged)
        if others:
            raise merged.entry(others[0]).error(f"and {key} each give the observer gain; keep one of them")
        K, L = map(fit(merged.required("K", key), plant.matrices()).get, ("K", key))
        form = "filter" if key == "L_filter" else "predictor"
        return ObserverController(K, L, form, **merged.optional("feedback"))
    for key in ("K", *GAIN_KEYS):
        if key in merged:
            raise merged.entry(key).error("and A_K each give a controller; keep one of them")
    if "feedback" in merged:
        raise merged.entry("feedback").error("applies to K alone; for negative feedback, negate C_K and D_K")
    values = merged.required(*_DYNAMIC) | merged.optional("D_K")
    return DynamicController(**fit(values, plant.matrices(), key_table(*plant.matrices()) | COMPENSATOR_KEYS))


def refuse_to_solve(*_: object) -> NoReturn:
    raise InputError("a loop without weights has no cost to lower; give Q and R")


class LoopKind(Kind):
    name = "loop"
    system = LoopProblem
    policies = (Controller, ObserverController, DynamicController)
    keys = key_table("A", "B", "C", "dt", "D") | CONTROLLER_KEYS
    solver = f"{__name__}:refuse_to_solve"
    gain = "K"
    is_last_resort = True
    harmless = ("C", "D")  # state feedback uses no measurement
    caveat = "Without weights, only stability and margins are judged. For optimality, read Q=NAME,R=NAME too."

    def needs(self, given: Container[str]) -> list[str]:
        return ["A", "B", "dt", *(["C", *controller_needs(given)] if uses_measurements(given) else ["K"])]

    def reads(self, merged: Merged) -> set[str]:
        unused = ["C", "D"] * (not uses_measurements(merged)) + ["D_K"] * ("A_K" not in merged)
        return set(self.keys) - set(unused)

    def build(
        self, merged: Merged
    ) -> tuple[LoopProblem, Controller | ObserverController | DynamicController]:
        if uses_measurements(merged):
            plant = LoopProblem(**merged.required("A", "B", "C", "dt"))
            return plant, output_feedback(merged, plant)
        plant = LoopProblem(**merged.required("A", "B", "dt"))
        return plant, read_controller(merged, plant.matrices())


KIND = LoopKind()
