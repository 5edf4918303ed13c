import hashlib
import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.signal

from lqcert.formats.errors import InputError
from lqcert.reference.loading import as_problem, assignments
from lqcert.reference.problems import Controller, Filter, Gain, LQRProblem, Plant, Problem

PLANT = {"A": [[-1, 0.1], [0, -2]], "C": [[1, 0]], "W1": [[1, 0], [0, 1]], "W2": [[0.1]]}
FILTER = {"A_K": [[-3, 0], [0, -4]], "B_K": [[1], [2]], "C_K": [[1, 0], [0, 1]]}
LQR = {"A": [[1, 1], [0, 1]], "B": [[0], [1]], "Q": "I", "R": 1, "dt": 1}
NOISE = {"W1": "I", "W2": 0.1}
EXPECTED = Problem(Plant(**PLANT), Filter(**FILTER))


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(entries, name="p.json"):
    Path(name).write_text(json.dumps(entries))
    return name


def without(entries, *keys):
    return {key: value for key, value in entries.items() if key not in keys}


def test_every_kind_of_source_gives_the_same_problem():
    np.savez("p.npz", **PLANT, **FILTER, Ts=0)
    scipy.io.savemat(
        "p.mat", {"sys": PLANT | {"D": 0}, "filter": dict(zip("ABC", FILTER.values(), strict=True))}
    )
    Path("p.toml").write_text(
        '[plant]\nA = "[-1 0.1; 0 -2]"\nC = [1, 0]\nW_1 = "I"\nw2 = 0.1\n[parameters]\nL = "long"\n'
        '[kalman]\nAk = "diag(-3, -4)"\nB_k = [1, 2]\nCK = "I"'
    )
    for sources in (
        ["p.npz"],
        [Path("p.mat")],
        ["p.toml"],
        [saved(PLANT), saved(FILTER | {"format": 1, "about": {"K": 1}}, "f.json")],
        [EXPECTED.policy, PLANT],
        [EXPECTED, {"C": [1, 0]}],
    ):
        assert as_problem(*sources) == EXPECTED
    assert as_problem(**PLANT, filter=tuple(FILTER.values())) == EXPECTED
    assert as_problem("p.json", "f.json").notes == ()


@pytest.mark.parametrize(
    "problem",
    [
        EXPECTED,
        Problem(Plant(**PLANT | {"W2": "1/3"}, dt="0.1"), Gain([1, 2], "filter")),
        Problem(Plant(**PLANT), Gain([1, 2])),
        Problem(Plant.with_noise_input(**without(PLANT, "W1"), B_w=[0.1, 0.3], Q_w="1/3")),
        Problem(LQRProblem(**LQR, initial_states=[1, "0.1"]), Controller([1, 2])),
    ],
)
def test_a_problem_reads_back_from_its_json(problem):
    assert as_problem(saved(problem.to_json())) == problem


def test_assignments_override_files_and_are_accounted_for():
    Path("C.csv").write_text("position,speed\n0,1\n")
    np.save("L.npy", [1.0, 2.0])
    settings = assignments(["W1 = 1/3*I", "W2=0.2", "C=C.csv", "L=L.npy"])
    problem = as_problem(saved(PLANT | {"name": "x"}), settings)
    assert problem == Problem(Plant(PLANT["A"], [0, 1], [["1/3", 0], [0, "1/3"]], 0.2), Gain([1, 2]))
    names = ("p.json", "C.csv", "L.npy")
    assert problem.files == {name: hashlib.sha256(Path(name).read_bytes()).hexdigest() for name in names}
    assert {"W2 from --set replaces W2 from p.json.", "Unused keys in p.json: name."} < set(problem.notes)
    assert "In C.csv, line 1 is read as a heading." in problem.notes


@pytest.mark.parametrize(
    ("entries", "words"),
    [
        (PLANT | without(FILTER, "C_K"), "C_K: is missing"),
        (PLANT | FILTER | {"Ak": -1}, "Ak: conflicts with A_K"),
        (PLANT | FILTER | {"L": [1, 2]}, "L: and A_K each give a filter"),
        (PLANT | FILTER | {"D_K": 1}, "D_K: is not zero"),
        (PLANT | {"Ak": [[1, 2]], "Bk": 1, "Ck": 1}, "Ak: is 1×2"),
        (PLANT | {"L": [[1, 2]]}, "L: is 1×2 but must be 2×1.*transpose it"),
        (PLANT | {"L": None}, "L: is null"),
        (PLANT | {"L_filter": [1, 2]}, "L_filter: .*continuous"),
        (PLANT | {"D": [[0.5]]}, "D: is not zero"),
        (PLANT | {"dt": 0.1, "Ts": 0.2}, "Ts: conflicts with dt"),
        (PLANT | {"B_w": [1, 1], "Q": 1}, "B_w: and W1 both"),
        (PLANT | {"horizon": 5}, "horizon would not be read"),
        (PLANT | {"format": 2}, "format: is 2"),
        (PLANT | {"W2": float("nan")}, "W2: nan is not finite"),
        (PLANT | {"W2": -1}, "W2: is not positive definite"),
        (without(PLANT, "W1"), "W1: is missing.*--set W1=I"),
        (without(PLANT, "W1") | {"B_w": [1, 1]}, "Q_w: is missing"),
        (without(PLANT, "W1") | {"B_w": [1, 1], "Q": [[1, 0], [0, 1]]}, "Q: is 2×2 but must be 1×1"),
        (LQR | {"dt": 0, "horizon": 3}, "horizon: is finite, which is not supported in continuous time"),
        (without(LQR, "dt"), "dt: is missing"),
    ],
)
def test_nothing_passes_because_it_was_not_read(entries, words):
    with pytest.raises(InputError, match=rf"^p\.json: {words}"):
        as_problem(saved(entries))


def test_each_source_must_add_something_and_agree_with_the_others():
    with pytest.raises(InputError, match=r"^f\.json: X, Y: adds nothing"):
        as_problem(saved(PLANT), saved({"X": "a", "Y": "b"}, "f.json"))
    with pytest.raises(InputError, match=r"^f\.json: W2: conflicts with W2 from p\.json"):
        as_problem("p.json", saved({"W2": 2}, "f.json"))
    with pytest.raises(InputError, match=r"^--set: R: is not used"):
        as_problem("p.json", assignments(["R=1"]))
    with pytest.raises(InputError, match="is not NAME=VALUE"):
        assignments(["W1"])


def test_noise_through_an_input_matrix_is_exact():
    plant = as_problem(without(PLANT, "W1"), B_w=[0.1, "1/3"], Q=0.7).system
    assert [plant.to_json().get(key) for key in ("W1", "B_w", "Q_w")] == [None, [[0.1], ["1/3"]], [[0.7]]]
    column = [Fraction(0.1), Fraction(1, 3)]
    assert plant.W1.tolist() == [[a * Fraction(0.7) * b for b in column] for a in column]


def test_either_form_of_the_noise_overrides_the_other():
    assert as_problem(PLANT, B_w=[1, 0], Q=2).system.W1.tolist() == [[2, 0], [0, 0]]
    assert as_problem(without(PLANT, "W1") | {"B_w": [1, 0], "Q": 2}, W1="I").system == EXPECTED.system


def test_zero_stands_for_a_matrix_of_any_size():
    assert as_problem(LQR, K=0).policy == Controller([0, 0])


def test_a_discrete_gain_says_how_it_was_read():
    assert "L_filter" in as_problem(PLANT, Ts=0.1, L=[1, 2]).notes[0]
    assert as_problem(PLANT, Ts=0.1, L_predictor=[1, 2]).notes == ()
    assert as_problem(PLANT | FILTER, Ts=0.1, L_filter=[1, 2]).policy == Gain([1, 2], "filter")


@pytest.fixture(params=["scipy", "control"])
def state_space(request):
    if request.param == "control":
        return pytest.importorskip("control").ss
    return lambda *parts, dt=0: scipy.signal.StateSpace(*parts, **({"dt": dt} if dt else {}))


def test_state_space_objects(state_space):
    def plant(D=0, **dt):
        return state_space(PLANT["A"], [[0], [1]], PLANT["C"], D, **dt)

    def filter_(D=0, **dt):
        return state_space(*FILTER.values(), [[D], [0]], **dt)

    assert as_problem(plant(), **NOISE, filter=filter_()) == EXPECTED
    assert as_problem(plant(dt=0.25), **NOISE, filter=filter_(dt=True)).system.dt == 0.25
    assert as_problem(plant(dt=True), **NOISE, filter=filter_(dt=0.25)).system.discrete
    assert as_problem(plant(dt=0.25), Q="I", R=1, horizon=3).system.m == 1
    for sources, entries, words in [
        ([plant(D=1)], NOISE, "D: is not zero"),
        ([plant()], NOISE | {"filter": filter_(D=1)}, "the filter or controller: D: is not zero"),
        ([plant()], NOISE | {"dt": 0.1}, "discretise"),
        ([plant(), filter_()], NOISE, "filter="),
        ([plant(dt=0.5)], NOISE | {"filter": filter_(dt=0.25)}, "the same dt"),
        ([PLANT], {"filter": filter_(dt=0.25)}, "the same dt"),
        ([PLANT], {"filter": filter_(), "dt": 0.25}, "the same dt"),
        ([plant()], {"Q": "I", "R": 1, "horizon": 3}, "continuous time"),
    ]:
        with pytest.raises(InputError, match=words):
            as_problem(*sources, **entries)


@pytest.mark.parametrize("name", ["pde", "building"])
def test_published_mat_files_equal_their_json_twins(shared_data, name):
    published = as_problem(shared_data / "plants" / f"{name}.mat", assignments(["W1=I", "W2=I"]), use="A,C")
    assert published == as_problem(shared_data / "plants" / f"slicot_mor_{name}.json")
