"""Every checked function. The API, the command line, pytest, the starters and the vectors all read this."""

from lqcert.properties.functions import Check, Function
from lqcert.properties.groups import (
    control,
    estimation,
    lqg,
    lyapunov,
    recursive,
    regulators,
    riccati,
    rollouts,
    sampling,
)

FUNCTIONS: dict[str, Function] = {
    function.name: function
    for group in (lyapunov, riccati, recursive, sampling, estimation, control, regulators, rollouts, lqg)
    for function in group.FUNCTIONS
}
# The number of cases for each function's value. Each profile begins with the cases of the one before.
PROFILES = {"quick": 48, "ci": 144, "deep": 1440}


def all_checks() -> dict[str, Check]:
    return {check.name: check for function in FUNCTIONS.values() for check in function.checks}
