import json
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import pytest
from small_studies import small  # noqa: F401

from lqcert.cli.main import run
from lqcert.studies import STUDIES, catalogue, lqr_extrapolation

pytestmark = pytest.mark.usefixtures("small")


def result(*arguments):
    assert run(["reproduce", "lqr-extrapolation", "--json", "out.json", *arguments]) == 0
    return json.loads(Path("out.json").read_text())


def test_the_result_follows_the_schema_and_states_its_origin():
    data = result("oe-convergence", "--seed", "7")
    assert list(data["studies"]) == ["lqr-extrapolation", "oe-convergence"]
    assert data["provenance"]["seed"] == 7
    assert data["provenance"]["command"].endswith("--seed 7")
    schema = json.loads(files("lqcert.formats").joinpath("results.schema.json").read_text())
    pytest.importorskip("jsonschema").validate(data, schema)


def test_a_report_of_several_studies_opens_with_their_counts():
    result("lqr-theory", "--report", "both.md")
    assert "| lqr-theory | 2 | 3 | 0 |" in Path("both.md").read_text("utf-8").split("Identity system")[0]


def test_a_second_run_resumes_and_other_settings_do_not(monkeypatch):
    first = result()["studies"]
    assert first != result("--seed", "1")["studies"]
    assert first != result("--full")["studies"]
    monkeypatch.setattr(lqr_extrapolation, "_trial", None)
    assert result()["studies"] == first


def test_trials_are_kept_where_asked():
    result("--no-cache")
    result("--cache", "elsewhere")
    assert sorted(path.name for path in Path().iterdir()) == ["elsewhere", "out.json"]


def test_list_names_every_study_and_runs_none(capsys):
    assert run(["reproduce", "--list"]) == 0
    assert set(STUDIES) <= set(capsys.readouterr().out.split())
    assert not list(Path().iterdir())


def test_without_jax_its_studies_are_skipped_with_the_install_line(monkeypatch, capsys):
    monkeypatch.setattr(catalogue, "find_spec", lambda name: None)
    assert run(["reproduce", "--list"]) == 0
    assert capsys.readouterr().out.count('pip install ".[jax]"') == 2
    assert run(["reproduce", "pendulum"]) == 3
    assert 'pip install ".[jax]"' in result("quadcopter")["studies"]["quadcopter"]["skipped"]


def test_the_linear_studies_do_not_import_jax():
    modules = [f"lqcert.studies.{entry.module}" for entry in STUDIES.values() if not entry.needs_jax]
    program = f"import sys, {', '.join(modules)}; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["lqr-extrapolation", "pendulam"], "no study 'pendulam'; choose from oe-landscape"),
        (["--seed", "-1"], "seed: must be an integer"),
        (["--jobs", "0"], "jobs: must be a number of processes"),
        (["--report", "missing/report.html"], "does not exist"),
    ],
)
def test_bad_usage_is_refused_before_any_work(arguments, message, capsys):
    assert run(["reproduce", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert not list(Path().iterdir())
