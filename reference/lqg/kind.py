"""How an LQG problem and its controller are read."""

from collections.abc import Container

from lqcert.reference.loop import DynamicController, ObserverController
from lqcert.reference.loop.kind import CONTROLLER_KEYS, controller_needs, output_feedback, uses_measurements
from lqcert.reference.lqg.problem import LQGProblem
from lqcert.reference.problems import Plant
from lqcert.reference.problems.keys import key_table
from lqcert.reference.problems.kinds import Kind
from lqcert.reference.problems.merging import Merged


class LQGKind(Kind):
    name = "lqg"
    system = LQGProblem
    policies = (ObserverController, DynamicController)
    keys = key_table(*LQGProblem.MATRICES, "B_w", "Q_w", "dt", "D") | CONTROLLER_KEYS
    solver = "lqcert.reference.search.solve_lqg:solve_lqg"

    def needs(self, given: Container[str]) -> list[str]:
        noise = ["B_w", "Q_w"] if "B_w" in given else ["W1"]
        observer = ["L"] * ("K" in given and not uses_measurements(given))
        return ["A", "B", "C", "Q", "R", *noise, "W2", "dt", *controller_needs(given), *observer]

    def reads(self, merged: Merged) -> set[str]:
        return set(self.keys) - {"W1" if "B_w" in merged else "Q_w", *["D_K"] * ("A_K" not in merged)}

    def build(self, merged: Merged) -> tuple[LQGProblem, ObserverController | DynamicController | None]:
        values = merged.required("A", "B", "C", "Q", "R", "W2", "dt") | merged.optional("N", "W12")
        if "B_w" in merged:
            noisy = Plant.with_noise_input(**merged.required("A", "C", "B_w", "Q_w", "W2", "dt"))
            problem = LQGProblem(**values, W1=noisy.W1)
        else:
            problem = LQGProblem(**values, **merged.required("W1"))
        if not any(key in merged for key in CONTROLLER_KEYS):
            return problem, None
        merged.required(*self.missing(merged), *["K"] * (not uses_measurements(merged)))
        return problem, output_feedback(merged, problem)


KIND = LQGKind()
