import os
from dataclasses import replace

import numpy as np
import pytest

jnp = pytest.importorskip("jax.numpy")
pytest.importorskip("optax")

from lqcert.formats.errors import InputError  # noqa: E402
from lqcert.studies import reproduce  # noqa: E402
from lqcert.studies.nonlinear import Optimizer, Task  # noqa: E402
from lqcert.studies.nonlinear.experiment import measure  # noqa: E402

QUICK = Optimizer("adam", 0.02)


@pytest.fixture(scope="module", autouse=True)
def compiled_code_is_kept(tmp_path_factory):
    """Each study clears JAX's caches in memory, and compiling again would be most of these tests' time."""
    import jax
    from jax.experimental.compilation_cache import compilation_cache

    least = jax.config.jax_persistent_cache_min_compile_time_secs
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    compilation_cache.set_cache_dir(str(tmp_path_factory.mktemp("compiled")))
    compilation_cache.reset_cache()
    yield
    jax.config.update("jax_persistent_cache_min_compile_time_secs", least)
    compilation_cache.set_cache_dir(None)
    compilation_cache.reset_cache()


def drift(**changes):
    """x⁺ = x + u / 2, where the unseen state lies on the way from the seen one to the target."""
    settings = {
        "name": "drift",
        "step": lambda state, control: state + control / 2,
        "controls": 1,
        "horizon": 8,
        "target": [0],
        "wrong_target": [3],
        "seen": [[-2]],
        "unseen": [[-1]],
        "hidden": [8],
        "optimizer": QUICK,
        "baseline_optimizer": QUICK,
        "steps": 300,
        "seeds": 1,
    }
    return Task(**settings | changes)


def results(task, **options):
    return reproduce(task, **{"cache": None} | options).data["studies"][task.name]


def test_a_users_task_extrapolates_where_training_explores():
    study = results(drift(wrong_target=[30]))
    assert [finding["status"] for finding in study["findings"]] == ["observed"]
    seen, unseen, target = study["exhibits"][1]["series"]
    assert (seen["y"][0], unseen["y"][0], target["y"]) == (-2, -1, [0, 0])
    assert abs(unseen["y"][-2]) < 0.05


def test_a_network_that_learns_nothing_does_not_extrapolate():
    # From the target there is no gradient, so the controller stays zero.
    (finding,) = results(drift(seen=[[0]], wrong_target=[-1]))["findings"]
    assert finding["status"] == "not_reproduced"


def test_a_baseline_that_is_bad_everywhere_is_no_reference():
    (finding,) = results(drift(baseline_optimizer=Optimizer("adam", 1e-9)))["findings"]
    assert finding["status"] == "not_reproduced"
    assert "has not learnt the seen states" in finding["obtained"]


def test_the_seed_decides_the_result():
    assert results(drift(), seed=1) == results(drift(), seed=1) != results(drift(), seed=2)


@pytest.mark.slow
def test_the_jobs_do_not_decide_the_result():
    assert results(drift(), seed=1, jobs=2) == results(drift(), seed=1)


def test_an_edit_to_an_array_that_the_dynamics_read_is_noticed(tmp_path):
    gains = np.full(5000, 1e-4)
    task = drift(step=lambda state, control: state + jnp.sum(control * gains))
    before = results(task, cache=tmp_path)
    assert results(task, cache=tmp_path) == before
    assert len(list(tmp_path.iterdir())) == 3
    gains[2500] = 0.3
    assert results(task, cache=tmp_path) != before


def test_a_worker_that_sees_other_dynamics_is_refused():
    home = os.getpid()
    task = drift(step=lambda state, control: state + control * (0.5 if os.getpid() == home else 1))
    with pytest.raises(InputError, match="not the same task in a worker"):
        results(task, jobs=2)


def test_the_measure_needs_a_scale():
    assert measure(3, fit=2, baseline=6) == 0.25
    assert all(np.isnan(measure(3, 2, baseline)) for baseline in (1, 2, np.inf))


def test_the_baseline_weighs_its_wrong_targets_by_a_tenth():
    goals = drift(unseen=[[1], [2]], wrong_target=[[5], [6]]).goals("baseline")
    np.testing.assert_allclose(np.column_stack(goals), [[-2, 0, 1], [1, 5, 0.05], [2, 6, 0.05]])


@pytest.mark.parametrize(
    ("key", "value", "advice"),
    [
        ("horizon", 0, "positive integer"),
        ("steps", 1e4, "positive integer"),
        ("hidden", [8, 0], "positive integer"),
        ("target", 0, "flat list"),
        ("seen", [1, 2], "each row"),
        ("seen", [[1], [2, 3]], "equal length"),
        ("unseen", [[np.nan]], "finite"),
        ("unseen", [], "not empty"),
        ("wrong_target", [[1], [2]], "one for each"),
        ("plotted", [1], "indices"),
        ("coordinates", ["a", "b"], "names"),
        ("step", lambda state, control: np.sin(state), "jax.numpy"),
        ("step", lambda state, control: state if control[0] > 0 else -state, "jnp.where"),
        ("step", lambda state, control: state[0], "shape"),
        ("cost", lambda state, control, target: state - target, "shape"),
    ],
)
def test_a_bad_task_is_refused_with_its_cause(key, value, advice):
    with pytest.raises(InputError, match=f"drift: {key}: .*{advice}"):
        drift(**{key: value})


@pytest.mark.parametrize(("method", "rate"), [("sgd", 0.1), ("adam", 0), ("adam", np.nan)])
def test_a_bad_optimizer_is_refused(method, rate):
    with pytest.raises(InputError, match="optimizer"):
        Optimizer(method, rate)


def test_dynamics_that_overflow_from_the_start_are_refused():
    with pytest.raises(InputError, match="not finite"):
        results(drift(step=lambda state, control: 1e30 * state + control))


def test_two_tasks_may_not_share_a_name():
    with pytest.raises(InputError, match="two studies"):
        reproduce([drift(), drift()])


def test_the_pendulum_study_runs():
    from lqcert.studies.nonlinear.pendulum import PENDULUM

    training = results(replace(PENDULUM, steps=100, seeds=1, hidden=[16]))["exhibits"][-1]
    assert all(series["y"][-1] < series["y"][0] for series in training["series"])
