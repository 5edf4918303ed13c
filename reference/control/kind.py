"""How an LQR problem and its controller are read."""

import re
from collections.abc import Container, Mapping

from lqcert.formats.numbers import Data
from lqcert.reference.problems import Controller, LQRProblem
from lqcert.reference.problems.keys import key_table
from lqcert.reference.problems.kinds import Kind
from lqcert.reference.problems.merging import Merged
from lqcert.reference.problems.shapes import fit


class Control(Kind):
    name = "control"
    system = LQRProblem
    policies = (Controller,)
    keys = key_table(*LQRProblem.MATRICES, *LQRProblem.OPTIONAL, "horizon", "dt", "K", "feedback", "D_K")
    solver = "lqcert.reference.search.solve_controller:solve_controller"
    gain = "K"
    harmless = ("D",)  # state feedback uses no measurement
    is_discrete_without_dt = True

    def needs(self, given: Container[str]) -> list[str]:
        return ["A", "B", "Q", "R"] + ["dt"] * ("horizon" not in given) + ["K"] * ("feedback" in given)

    def series(self, merged: Merged) -> list[str]:
        is_finite = "horizon" in merged and not re.search("(?i)inf|∞", str(merged.entry("horizon").value))
        return ["initial_states"] * is_finite

    def build(self, merged: Merged) -> tuple[LQRProblem, Controller | None]:
        values = merged.required("A", "B", "Q", "R") | merged.optional(
            "horizon", "initial_states", "dt", *LQRProblem.OPTIONAL
        )
        if values.get("dt", 1) is None:
            values["dt"] = 0  # as SciPy writes continuous time
        problem = LQRProblem(**values)
        if "K" not in merged and "feedback" not in merged:
            return problem, None
        return problem, read_controller(merged, problem.matrices())


def read_controller(merged: Merged, known: Mapping[str, Data]) -> Controller:
    """The gain with its sign. Its `K` is that of u = K x, however it was written."""
    return Controller(**fit(merged.required("K"), known), **merged.optional("feedback"))


KIND = Control()
