"""What a certificate is about: its name, its time domain, its policy and its matrices."""

from typing import Any

from lqcert.formats.certificate import Certificate
from lqcert.formats.legend import Label
from lqcert.reports import blocks
from lqcert.reports.bounds import as_given
from lqcert.reports.document import Content, Facts, Grid, Section

_TITLE = "What was certified"
# The keys that name the positions along each axis of a matrix.
_NAMES = {"state": "state_names", "input": "input_names", "measurement": "output_names"}
_SHOWN_ELSEWHERE = ("title", "revision", "dt", "specs", "uncertain", "feedback")


def design_name(inputs: dict[str, Any]) -> str:
    revision = f"revision {inputs['revision']}" if "revision" in inputs else ""
    return ", ".join(filter(None, (inputs.get("title"), revision)))


def axis_names(inputs: dict[str, Any], axis: str) -> list[str]:
    return inputs.get(_NAMES.get(axis, ""), [])


def _given(inputs: dict[str, Any], key: str, label: Label) -> Grid:
    rows = inputs[key]
    # A matrix of expressions is stored as it was written, which may be one entry or one list.
    if len(blocks.shape(rows)) < 2:
        entries = rows if isinstance(rows, list) else [rows]
        rows = [[entry] for entry in entries] if label["axes"][0] == "state" else [entries]
    size, meaning = blocks.shape(rows), label.get("meaning", "")
    names = [axis_names(inputs, axis) for axis in label["axes"]]
    fitting = [each if len(each) == length else [] for each, length in zip(names, size, strict=True)]
    return blocks.matrix(key, size, lambda i, j: as_given(rows[i][j]), meaning, *fitting)


def _setup(record: Certificate) -> list[Content]:
    inputs = record.data["inputs"]
    entries = [("time", record.time_domain or "", "")]
    if "K" in inputs:
        entries.append(("feedback", inputs.get("feedback", "u=Kx"), ""))
    entries += [
        (key.replace("_names", "s"), blocks.plain(value).removeprefix("[").removesuffix("]"), "")
        for key, value in inputs.items()
        if key not in (*_SHOWN_ELSEWHERE, *record.legend["given"]) and len(blocks.shape(value)) < 2
    ]
    if "optimal" in record.claims:
        entries.append(("tolerance", record.data["settings"]["tolerance"], "of optimality, relative"))
    entries += [
        (name, str(low), "") if low == high else (name, f"{low} to {high}", "uncertain")
        for name, (low, high) in inputs.get("uncertain", {}).items()
    ]
    return [Facts(entries)]


def certified(record: Certificate) -> list[Section]:
    """The terminal has the policy alone, if it is small."""
    if record.time_domain is None:
        return []
    inputs, labels = record.data["inputs"], record.legend["given"]
    grids = {key: _given(inputs, key, label) for key, label in labels.items()}
    policy = [key for key, label in labels.items() if label["role"] == "policy"]
    small = [grids[key] for key in policy if blocks.is_small(inputs[key])]
    ordered = [grids[key] for key in dict.fromkeys((*policy, *grids))]
    return [
        Section(_TITLE, [*_setup(record), *small], only="terminal"),
        Section(_TITLE, [*_setup(record), *ordered], only="pages"),
    ]
