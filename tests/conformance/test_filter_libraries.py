"""The adapters of filter libraries. Each finding is also shown by hand, with none of lqcert's code."""

from importlib import import_module

import numpy as np
import pytest

from lqcert.conformance import check

ONE = np.eye(1)


@pytest.mark.parametrize(
    "only",
    ["kalman_filter.value,*.digits,*.stiff,kalman_predict.value", pytest.param("*", marks=pytest.mark.slow)],
)
@pytest.mark.parametrize("name", ["filterpy", "filterpy-functions", "pykalman", "statsmodels"])
def test_a_library_conforms_but_for_its_known_failures(name, only):
    pytest.importorskip(name.partition("-")[0])
    result = check(name, profile="quick", only=only, shrink=False)
    assert "failed" not in {entry["status"] for entry in result.checks.values()}
    assert result.checks["kalman_filter.value"]["status"] == "passed"
    assert any(entry["status"] == "known_failure" for entry in result.checks.values())
    assert not [note for note in result.data["notes"] if "stale" in note]


def test_the_findings_in_filterpy():
    kalman = pytest.importorskip("filterpy.kalman")
    assert kalman.predict(np.zeros(2), np.eye(2), np.eye(2), 1.0)[1].tolist() == [[2, 1], [1, 2]]  # not 2 I
    # With P = R = 1 and z = 2, the innovation is 2 and S = 2. The residual after the update is 1.
    likelihood = kalman.update(np.zeros(1), ONE, np.array([2.0]), ONE, ONE, return_all=True)[-1]
    assert likelihood == pytest.approx(-(1**2 / 2 + np.log(4 * np.pi)) / 2)
    # The second state does not depend on the first, so smoothing must leave the first as it is.
    Fs, ones = [ONE, 0 * ONE], [ONE, ONE]
    means, covariances, *_ = kalman.batch_filter(
        np.zeros(1), ONE, np.array([[0.0], [4]]), Fs, ones, ones, ones
    )
    assert kalman.KalmanFilter(1, 1).rts_smoother(means, covariances, Fs, ones)[0][0] == means[0] == 0
    assert kalman.rts_smoother(means, covariances, Fs, ones)[0][0] == pytest.approx(0.8)
    with np.errstate(all="ignore"):  # The variance is 1/2000.
        assert not np.isfinite(
            import_module("filterpy.common").van_loan_discretization(-1000 * ONE, ONE, 1)[1]
        )


def test_the_findings_in_pykalman():
    KalmanFilter = pytest.importorskip("pykalman").KalmanFilter
    two_sensors = KalmanFilter(observation_matrices=[[1], [1]])
    assert two_sensors.filter(np.ma.masked_invalid([[2, np.nan], [0, 0]]))[0][0] == 0  # not 1
    varying = KalmanFilter(observation_covariance=[ONE, 2 * ONE])
    assert varying.filter([0, 0])[1][1] == pytest.approx(6 / 7)
    with pytest.raises(ValueError):
        varying.loglikelihood([0, 0])
    wide = KalmanFilter(initial_state_covariance=2.0**60)
    assert wide.filter([0])[1][0] == 0  # not 1, to 18 digits


@pytest.mark.parametrize(("unit", "variances"), [(1e-11, [1 / 2, 3 / 5, 3 / 5]), (1e-13, [1, 2, 3])])
def test_the_findings_in_the_defaults_of_statsmodels(unit, variances, monkeypatch):
    """A random walk whose variances are all one `unit`. The right ones are 1/2, 3/5 and 8/13 of it."""
    system = pytest.importorskip("statsmodels.tsa.statespace.kalman_filter").KalmanFilter(1, 1)
    system.bind(np.zeros((3, 1)))
    system["transition"] = system["selection"] = system["design"] = ONE
    system["state_cov"] = system["obs_cov"] = unit * ONE
    system.initialize_known([0], unit * ONE)
    assert system.filter().filtered_state_cov.ravel() / unit == pytest.approx(variances)
    monkeypatch.setattr("lqcert.conformance.adapters.statsmodels.SETTINGS", {})
    assert check("statsmodels", profile="quick", only="kalman_filter.scale", shrink=False).exit_status == 1
