import numpy as np
import pytest
from small_studies import small, statuses  # noqa: F401

from lqcert.studies import lqr_extrapolation

pytestmark = pytest.mark.usefixtures("small")


def test_the_shift_system_gives_the_independently_measured_ratios():
    result = lqr_extrapolation._trial(False, 5, "shift", seed=0, steps=20_000)
    np.testing.assert_allclose(result["ratios"], [[0.63159, 0.58520, 0.52678, 0.45174]], atol=1e-5)


def test_only_systems_that_explore_extrapolate():
    assert set(statuses("lqr-extrapolation").values()) == {"observed"}


def test_without_training_extrapolation_is_not_reproduced(monkeypatch):
    monkeypatch.setattr(lqr_extrapolation, "STEPS", {False: 0})
    assert list(statuses("lqr-extrapolation").values()) == ["observed"] + ["not_reproduced"] * 3


def test_runs_that_diverge_count_against_every_statement(monkeypatch):
    monkeypatch.setattr(lqr_extrapolation, "STEP", 10.0)
    assert set(statuses("lqr-extrapolation").values()) == {"not_reproduced"}
