import blind_faults  # noqa: F401
import pytest
from faults import FAULTS

from lqcert.conformance.suite import Suite

# Its error is no larger than that of a correct solver that does not balance.
ADVISORY_ONLY = {"tiny_entries_chopped": "discrete_riccati.small_units"}


@pytest.mark.parametrize("name", FAULTS)
def test_the_default_profile_catches_the_fault_and_names_its_cause(name):
    fault = FAULTS[name]
    suite = Suite(fault.implementation(), only=fault.function, shrink=False)
    checks = [check for check in suite.checks if not check.advisory or ADVISORY_ONLY.get(name) == check.name]
    entries = map(suite.run, checks)
    entry = next((entry for entry in entries if entry["status"] == "failed"), None)
    assert entry
    if fault.cause:
        assert fault.cause.lower() in entry["cause"].lower()


@pytest.mark.parametrize(
    ("name", "check"),
    [*ADVISORY_ONLY.items(), ("plant_covariance_cached_by_dynamics", "oe_loss.deterministic")],
)
def test_the_check_meant_for_a_fault_catches_it_alone(name, check):
    suite = Suite(FAULTS[name].implementation(), profile="quick", only=check, shrink=False)
    assert suite.run(*suite.checks)["status"] == "failed"
