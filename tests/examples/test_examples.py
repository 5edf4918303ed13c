import numpy as np
import pytest
import scipy.linalg

from lqcert import examples
from lqcert.cli.main import run
from lqcert.formats.errors import InputError
from lqcert.reference.loading import as_problem

PLANTS = {"dc_motor_filter.json": ["dc_motor"], "tracker_gain.json": ["tracker"]}
PLANTS |= {f"{name}_controller.json": [name] for name in ("cart_pole", "quadrotor")}


def load(name):
    return as_problem(*map(examples.path, [*PLANTS.get(name, []), name]))


def test_every_file_is_listed_and_wholly_read():
    folder = examples.path("tracker").parent
    assert set(examples.names()) == {
        path.name for path in folder.iterdir() if path.suffix in (".json", ".toml")
    }
    assert not [note for name in examples.names() for note in load(name).notes if "Unused" in note]
    with pytest.raises(InputError, match="choose one of"):
        examples.path("motor")


def test_the_policies_are_the_kalman_filters_of_their_plants():
    motor = load("dc_motor_filter.json")
    A, C, W1, W2, _ = motor.system.matrices().values()
    L = scipy.linalg.solve_continuous_are(A.T, C.T, W1, W2) @ C.T / W2
    np.testing.assert_allclose(np.hstack([motor.policy.A_K, motor.policy.B_K]), np.hstack([A - L @ C, L]))
    tracker = load("tracker_gain.json")
    A, C, W1, W2, _ = (M.astype(float) for M in tracker.system.matrices().values())
    P = scipy.linalg.solve_discrete_are(A.T, C.T, W1, W2)
    np.testing.assert_allclose(tracker.policy.L, A @ P @ C.T / (C @ P @ C.T + W2))


def test_the_command_copies_and_never_overwrites(tmp_path, capsys):
    (tmp_path / "tracker.toml").write_text("mine")
    assert run(["examples", str(tmp_path)]) == 0
    assert capsys.readouterr().out.count("already there") == 1
    assert (tmp_path / "tracker.toml").read_text() == "mine"
    assert (tmp_path / "heat_rod.toml").read_text() == examples.path("heat_rod").read_text()
    assert run(["examples", str(tmp_path / "tracker.toml")]) == 2
