import json
import math
import shlex
from pathlib import Path

import numpy as np
import pytest

from lqcert.cli.main import run
from lqcert.formats.errors import InputError
from lqcert.reference.loading import as_problem, as_problems

PLANT = {"A": [[0.5, 0.1], [0, 0.2]], "C": [[1, 0]], "W1": "I", "W2": 0.1, "dt": 0.1}
LQR = {"A": PLANT["A"], "B": [[0], [1]], "Q": "I", "R": 1, "dt": 0.1}
GAIN = [[0.5], [0.1]]
OBSERVER, REGULATOR = PLANT | {"L": GAIN}, LQR | {"K": [[0, -0.1]]}
FILTER = {"A_K": np.eye(7) / 2, "B_K": np.ones((7, 1)), "C_K": np.ones((2, 7))}


def renamed(entries, **names):
    return {names.get(key, key): value for key, value in entries.items()}


def remedies(entries):
    """The message, and the keywords of each way on that it offers."""
    with pytest.raises(InputError, match="would not be read") as caught:
        as_problem(entries)
    lines = str(caught.value).splitlines()
    return str(caught.value), [eval(f"dict({line})") for line in lines if line.startswith("    ")]


@pytest.mark.parametrize(
    ("entries", "name", "value"),
    [
        *((OBSERVER, name, "I") for name in ("P0", "E", "Q_w")),
        *((OBSERVER, "x", value) for value in (0, True, "1/3", "[1 2; 3]", [1, 2], [[math.nan], [None]])),
        *((REGULATOR, name, value) for name, value in (("gamma", 0.5), ("S", [[1]]), ("Qf", np.eye(2)))),
        (OBSERVER, "K", [[1, 2]]),
        (PLANT, "L_obs", "-[1; 2]"),
        (PLANT, "L_obs", "np.array([[1], [2]])"),
        (OBSERVER, "domain", "Continuous-time"),
        (OBSERVER | {"dt": 0}, "domain", "discrete"),
        *((REGULATOR, "x", text) for text in ("5, 5", "0,95", "95%", "0.1 s", "true", "u = -K x")),
        (REGULATOR, "options", [{"gamma": 0.5}]),
        (OBSERVER, "Form", "filter"),
        (OBSERVER, "form", "filter"),
        (OBSERVER, "feedback", "u=-Kx"),
        (REGULATOR | {"horizon": 9}, "starts", np.ones((40, 2))),
        (LQR, "schedule", np.ones((40, 1, 2))),
        *((OBSERVER, "A_t", np.ones(shape)) for shape in ((50, 2, 2), (2, 2, 50))),
        *((entries, "L_obs", "my gain.CSV") for entries in (PLANT, OBSERVER)),
        (REGULATOR, "start", Path("x0.npy")),
        *((REGULATOR, "A_K", value) for value in (np.eye(7), "text")),
        (OBSERVER, "horizon", "infinity"),
        (PLANT, "candidates", [{"L": GAIN}]),
    ],
)
def test_what_could_be_part_of_the_problem_is_refused_until_ignored(entries, name, value):
    message, ways = remedies(entries | {name: value})
    assert message.startswith(f"the arguments: {name} would not be read")
    problem = as_problem(entries | {name: value}, **ways[-1])
    assert (problem, problem.reading) == (as_problem(entries), {"ignore": [name]})


def test_text_time_series_and_a_plain_input_matrix_are_harmless():
    extras = {"B": [[1], [0]], "note": "Run 3 [final]", "labels": ["I", "V"], "y": np.ones((99, 2)), "e": []}
    tables = {"about": {"seed": 1}, "expected": {"L": 1}, "domain": "discrete"}
    problem = as_problem(OBSERVER | extras | tables)
    assert problem == as_problem(OBSERVER)
    assert problem.notes[-1] == "Unused keys in the arguments: B, note, labels, y, e, domain."


@pytest.mark.parametrize(
    ("meant", "names"),
    [
        (OBSERVER, {"L": "L_obs"}),
        (OBSERVER, {"L": "K"}),
        (OBSERVER, {"L": "theta"}),
        (OBSERVER, {"A": "Ad", "C": "Cd", "W1": "Qn", "W2": "Rn", "dt": "sample_time", "L": "Kk"}),
        (OBSERVER | {"B": GAIN}, {"W1": "Q", "W2": "R"}),
        (renamed(OBSERVER, W1="Q_w") | {"B_w": GAIN}, {"B_w": "G", "Q_w": "Q", "W2": "R"}),
        (PLANT | FILTER, {"A_K": "Af", "B_K": "Bf", "C_K": "Cf"}),
        (REGULATOR, {"A": "Ad", "B": "Bd", "K": "K_learned"}),
        (REGULATOR, {"K": "L"}),
    ],
)
def test_other_names_cost_one_step(meant, names):
    workspace = renamed(meant, **names) | {"mass": 3}
    problem = as_problem(workspace, **remedies(workspace)[1][0])
    assert problem == as_problem(meant) == as_problem(workspace, **json.loads(json.dumps(problem.reading)))


def test_a_batch_of_trajectories_is_harmless():
    assert as_problem(OBSERVER | {"runs": np.ones((20, 99, 2))}) == as_problem(OBSERVER)


def test_the_name_of_a_matrix_file_comes_with_the_way_to_read_it():
    assert "--set KEY=gain.csv" in remedies(PLANT | {"L_obs": "gain.csv"})[0]


@pytest.mark.parametrize(
    ("entries", "words"),
    [
        ({"A": 1, "B": 1}, "Q: is missing"),
        ({"A": 1, "B": 1, "C": 1, "dt": 1}, "W1: is missing"),
        ({"A": 1, "B": 1, "C": 1, "Q": 1, "dt": 1}, "R is missing"),
        ({"A": 1, "C": 1, "Q": 1, "R": 1, "dt": 1}, "read Q as W1, and read R as W2"),
        (LQR | {"C": [1, 0]}, "judge the problem without C:"),
        (PLANT | {"Af": np.eye(2)}, "To judge the problem without Af:"),
    ],
)
def test_the_advice_is_about_the_kind_that_is_nearest(entries, words):
    with pytest.raises(InputError, match=words):
        as_problem(entries)


def test_a_gain_inside_params_is_not_harmless():
    entries = PLANT | {"params": {"L": GAIN}}
    assert as_problem(entries, **remedies(entries)[1][0]) == as_problem(OBSERVER)


def test_a_second_gain_is_offered_before_it_is_dropped():
    entries = REGULATOR | {"K_learned": [[5, 5]]}
    assert [as_problem(entries, **way).policy.K[0, 0] for way in remedies(entries)[1]] == [5, 0]


@pytest.mark.parametrize(
    ("entries", "words"),
    [(PLANT | {"L1": GAIN, "L2": GAIN}, "one of L1, L2"), (renamed(OBSERVER, W1="noise"), "W1 is missing")],
)
def test_what_cannot_be_guessed_is_left_for_the_user_to_fill_in(entries, words):
    message, ways = remedies(entries)
    assert words in message
    with pytest.raises(InputError, match="'NAME' names no entry"):
        as_problem(entries, **ways[0])


@pytest.mark.parametrize(
    ("choice", "words"),
    [
        ({"ignore": "gama"}, "ignore: 'gama' names no entry; did you mean gamma"),
        ({"use": "A=Ad"}, "use: 'Ad' names no entry"),
        ({"use": "X=A"}, "'X' is no key"),
        ({"use": "A,gamma"}, "gamma is no key"),
        ({"use": "A=B,A=Q"}, "gives A twice"),
        ({"use": "A,B,Q,R,dt,G=gamma"}, "gamma would not be read"),
    ],
)
def test_a_wrong_choice_is_an_error(choice, words):
    with pytest.raises(InputError, match=words):
        as_problem(LQR | {"gamma": 0.5}, **choice)


def test_what_is_left_out_need_not_be_readable():
    entries = OBSERVER | {"G": "[1 x]", "D": 5, "old": {"A": None}}
    assert as_problem(entries, ignore="G,D,old") == as_problem(entries, use="A,C,W1,W2,dt,L")


def test_among_many_problems_an_ignored_name_need_match_only_once():
    groups = [[{"L": GAIN, "seed": 1}], [{"L": GAIN}]]
    assert as_problems(groups, shared=[PLANT], ignore="seed") == [as_problem(OBSERVER)] * 2
    with pytest.raises(InputError, match="names no entry"):
        as_problems(groups[1:], shared=[PLANT], ignore="seed")


@pytest.mark.parametrize("gain", ["L", "L_obs"])
def test_one_message_covers_all_files_and_its_command_runs(tmp_path, monkeypatch, capsys, gain):
    monkeypatch.chdir(tmp_path)
    Path("my plant.json").write_text(json.dumps(PLANT | {"it's $x, y": 1}))
    Path("gain.json").write_text(json.dumps({gain: [5, 5], "seed": 2}))
    assert run(["certify", "--digits", "5", "--", "my plant.json", "gain.json"]) == 2
    message = capsys.readouterr().err
    assert "it's $x, y (my plant.json)" in message
    assert "seed (gain.json)" in message
    assert run(shlex.split(message.splitlines()[-1])[1:]) == 1


@pytest.mark.parametrize(("meant", "keys"), [(OBSERVER, "A"), (REGULATOR, "AB")])
def test_beside_a_sampling_time_the_discretised_model_is_offered(meant, keys):
    continuous = {key: 7 * np.array(meant[key]) for key in keys}
    workspace = renamed(meant, **{key: f"{key}d" for key in keys}) | continuous
    message, ways = remedies(workspace)
    assert "A is taken from Ad, and not from A." in message
    assert as_problem(workspace, **ways[0]) == as_problem(meant)
    assert as_problem(workspace, ignore=[f"{key}d" for key in keys]) == as_problem(meant | continuous)


@pytest.mark.parametrize(
    "command", [["solve", "--output", "out.json"], ["rank", "--budget", "1"], ["prove"]], ids=lambda c: c[0]
)
def test_other_commands_take_the_choice(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    entries = {"A": -1, "C": 1, "W1": 3, "W2": 1, "A_K": -2, "B_K": 1, "C_K": 1}
    if command == ["prove"]:
        entries |= {"parameters": {"s": "positive"}, "B_K": "s", "C_K": "1/s"}
    if command[0] == "rank":
        entries = {"A": [[0, 1], [1, 0]], "B": "I", "Q": "I", "R": 0, "horizon": 4, "initial_states": "I"}
    use = ",".join("A=F" if key == "A" else key for key in entries if key != "parameters")
    Path("p.json").write_text(json.dumps(renamed(entries, A="F") | {"seed": 1}))
    Path("q.json").write_text(json.dumps(entries | {"seed": 1}))
    assert run([*command, "q.json"]) == 2
    assert run([*command, "q.json", "--ignore", "seed"]) == 0
    assert run([*command, "p.json", "--use", use]) == 0


@pytest.mark.parametrize(
    "text",
    ["2024-01-02", "1.2.3", "[1] A textbook", "x[0] in m", ["x[1]", "x[2]"], [{"unit": "m"}], "3 masses"],
)
def test_text_with_digits_is_harmless(text):
    assert as_problem(PLANT | {"remark": text}) == as_problem(PLANT)
