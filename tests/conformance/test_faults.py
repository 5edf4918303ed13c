import pytest
from faults import FAULTS

from lqcert.conformance.suite import Suite


@pytest.mark.parametrize("name", FAULTS)
def test_the_default_profile_catches_the_fault_and_names_its_cause(name):
    fault = FAULTS[name]
    suite = Suite(fault.implementation(), only=fault.function, shrink=False)
    entries = (suite.run(check) for check in suite.checks if not check.advisory)
    entry = next((entry for entry in entries if entry["status"] == "failed"), None)
    assert entry
    if fault.cause:
        assert fault.cause.lower() in entry["cause"].lower()
