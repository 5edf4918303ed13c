"""The studies at sizes that suit a test."""

import pytest

from lqcert.studies import lqr_extrapolation, lqr_theory, oe_convergence, oe_landscape, reproduce


@pytest.fixture
def small(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(lqr_extrapolation, "SYSTEMS", 3)
    monkeypatch.setattr(lqr_extrapolation, "STEPS", {False: 20, True: 40})
    monkeypatch.setattr(oe_convergence, "TRIALS", 5)
    monkeypatch.setattr(oe_convergence, "STEPS", {False: 10, True: 20})
    monkeypatch.setattr(oe_convergence, "RATE_STEPS", 10)
    monkeypatch.setattr(oe_landscape, "SAMPLES", {False: 2})
    monkeypatch.setattr(lqr_theory, "SAMPLES", {False: 200})
    monkeypatch.setattr(lqr_theory, "CLOSED_SYSTEMS", 2)


def findings(name, **options):
    """The study's findings by name."""
    study = reproduce(name, cache=None, **options).data["studies"][name]
    return {finding["name"]: finding for finding in study["findings"]}


def statuses(name, **options):
    return {key: finding["status"] for key, finding in findings(name, **options).items()}
