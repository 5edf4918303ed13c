"""A slice of `benchmarks/soundness.py`."""

import pytest
from audits import AUDITS, audit

from lqcert.reference import Balls


def test_no_enclosure_or_verdict_is_false():
    counts, violations = audit(range(400), seed=0)
    assert not violations and all(counts[check.__name__] > 20 for check in AUDITS)


@pytest.mark.parametrize("check", sorted({check.__name__ for check in AUDITS}))
def test_the_audit_notices_a_missing_error_bound(monkeypatch, check):
    monkeypatch.setattr(Balls, "widen", lambda self, M, radius: M)
    index = [audited.__name__ for audited in AUDITS].index(check)
    assert audit(range(index, 150, len(AUDITS)), seed=0)[1]
