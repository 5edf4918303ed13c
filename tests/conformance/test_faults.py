import blind_faults  # noqa: F401
import pytest
from faults import FAULTS

from lqcert.conformance import check
from lqcert.conformance.suite import Suite


def first_failure(fault, profile):
    suite = Suite(fault.implementation(), profile=profile, only=fault.function, shrink=False)
    entries = (suite.run(each) for each in suite.checks if not each.advisory)
    return next((entry for entry in entries if entry["status"] == "failed" and not entry["advisory"]), None)


def fails_some_default_case(fault):
    return check(fault.implementation(), shrink=False, fail_fast=True).exit_status == 1


# These show late in a run, or need whole runs of IR-PG.
COSTLY = (
    "negative_where_Z_is_singular_to_rounding",
    "no_stability_test",
    "stops_when_the_plain_loss_rises",
    "updates_K_in_place",
)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name in COSTLY)) for name in FAULTS]
)
def test_the_default_profile_catches_the_fault_and_a_cause_is_named(name):
    """The cause comes from the quick profile, whose cases are the first of the default one."""
    fault = FAULTS[name]
    if fault.cause:
        assert fault.cause.lower() in first_failure(fault, "quick")["cause"].lower()
    else:
        assert fails_some_default_case(fault)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, fault in FAULTS.items() if fault.cause])
def test_the_cause_explains_every_failure_of_the_default_profile(name):
    assert FAULTS[name].cause.lower() in first_failure(FAULTS[name], "ci")["cause"].lower()


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("tiny_entries_chopped", "discrete_riccati.small_units"),
        ("plant_covariance_cached_by_dynamics", "oe_loss.deterministic"),
    ],
)
def test_the_check_meant_for_a_fault_catches_it_alone(name, meant):
    suite = Suite(FAULTS[name].implementation(), profile="quick", only=meant, shrink=False)
    assert suite.run(*suite.checks)["status"] == "failed"
