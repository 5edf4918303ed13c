"""A slice of `benchmarks/soundness.py`, and faults that it must notice."""

from dataclasses import replace

import pytest
from audits import AUDITS, audit, comparing

from lqcert.certify import issuing
from lqcert.reference import Balls

NAMED = {check.__name__: check for check in AUDITS}
ABOUT_CLAIMS = sorted(NAMED.keys() - {"audit_lyapunov", "audit_riccati"})


def notices(name, tries):
    return any(
        "AssertionError" in error for i in range(tries) for *_, error in audit([i], 0, [NAMED[name]])[1]
    )


def test_no_enclosure_or_verdict_is_false():
    counts, violations = audit(range(6 * len(AUDITS)), seed=0)
    assert not violations
    assert {name for name, _, _ in counts} == NAMED.keys()
    assert {route for _, route, _ in counts} == comparing.ROUTES.keys()


@pytest.mark.parametrize("name", sorted(NAMED.keys() - {"audit_extrapolation"}))
def test_the_audit_notices_a_missing_error_bound(monkeypatch, name):
    monkeypatch.setattr(Balls, "widen", lambda self, M, radius: M)
    assert notices(name, 100)


@pytest.mark.parametrize("name", ABOUT_CLAIMS)
def test_the_audit_notices_a_verdict_that_flips_at_one_digit(monkeypatch, name):
    def decide(case, *arguments, honest=issuing.decide):
        finding = honest(case, *arguments)
        return replace(finding, verdict="refuted") if case.settings.digits == 1 else finding

    monkeypatch.setattr(issuing, "decide", decide)
    monkeypatch.setattr(comparing, "ROUTES", {"one digit": (comparing.ROUTES["one digit"][0], 1)})
    assert notices(name, 5)
