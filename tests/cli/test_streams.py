import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from lqcert import examples

COMMAND = [sys.executable, "-m", "lqcert", "certify"]


def test_output_survives_a_cp1252_console(tmp_path):
    plant = tmp_path / "设计.json"
    plant.write_text('{"A": -1, "B": 1, "C": 1, "W1": 3, "W2": 1}')
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    result = subprocess.run([*COMMAND, plant], capture_output=True, env=environment)
    assert result.returncode == 0 and rb"\u8bbe" in result.stdout


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
def test_a_full_or_closed_stdout_loses_nothing(tmp_path, redirection):
    command = [*COMMAND, examples.path("dc_motor"), "--json", "a.json", "--junit", "a.xml"]
    assert subprocess.run(["sh", "-c", f'"$@" {redirection}', "sh", *command], cwd=tmp_path).returncode == 0
    assert json.loads((tmp_path / "a.json").read_text())["outcome"] == "proved"
    assert float(ElementTree.parse(tmp_path / "a.xml").getroot().get("time")) > 0
