import blind_faults  # noqa: F401
import pytest
from faults import FAULTS

from lqcert.conformance.suite import Suite
from lqcert.properties.judges import judged
from lqcert.properties.registry import PROFILES


def first_failure(fault, profile):
    suite = Suite(fault.implementation(), profile=profile, only=fault.function, shrink=False)
    entries = (suite.run(check) for check in suite.checks if not check.advisory)
    return next((entry for entry in entries if entry["status"] == "failed"), None)


def fails_some_default_case(fault):
    suite = Suite(fault.implementation(), only=fault.function)
    return any(
        judged(check.property.judge, suite.implementation, case).status == "failed"
        for check in suite.checks
        if not check.advisory
        for case in check.cases(suite.implementation.declaration, PROFILES[suite.profile], suite.seed)
    )


@pytest.mark.parametrize("name", FAULTS)
def test_the_default_profile_catches_the_fault_and_a_cause_is_named(name):
    """The cause comes from the quick profile, whose cases are the first of the default one."""
    fault = FAULTS[name]
    if fault.cause:
        assert fault.cause.lower() in first_failure(fault, "quick")["cause"].lower()
    else:
        assert (fault.stateful and first_failure(fault, "quick")) or fails_some_default_case(fault)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, fault in FAULTS.items() if fault.cause])
def test_the_cause_explains_every_failure_of_the_default_profile(name):
    assert FAULTS[name].cause.lower() in first_failure(FAULTS[name], "ci")["cause"].lower()


@pytest.mark.parametrize(
    ("name", "check"),
    [
        ("tiny_entries_chopped", "discrete_riccati.small_units"),
        ("plant_covariance_cached_by_dynamics", "oe_loss.deterministic"),
    ],
)
def test_the_check_meant_for_a_fault_catches_it_alone(name, check):
    suite = Suite(FAULTS[name].implementation(), profile="quick", only=check, shrink=False)
    assert suite.run(*suite.checks)["status"] == "failed"
