"""What the report of `check` says."""

from math import prod
from typing import Any

from lqcert.formats.conformance import Check, Conformance
from lqcert.reports import blocks
from lqcert.reports.document import Body, Code, Content, Facts, Item, Paragraph, Section, Tone

_BINDING_TONES: dict[str, Tone] = {"passed": "good", "failed": "bad", "inconclusive": "open"}
_OTHER_TONES: dict[str, Tone] = {"passed": "good", "failed": "noted", "known_failure": "noted"}
_STDERR_TAIL = 2000


def _data(name: str, value: Any) -> list[Content]:
    """A number, a sentence, a matrix or a list of matrices."""
    size = blocks.shape(value)
    if len(size) > 2:
        return [part for i, entry in enumerate(value) for part in _data(f"{name}[{i}]", entry)]
    if len(size) == 2 and prod(size) > 1:
        return [blocks.matrix(name, size, lambda i, j: str(value[i][j]))]
    return [Paragraph(blocks.plain(value), name)]


def _diagnosis(check: Check) -> list[Content]:
    parts: list[Content] = []
    if "reason" in check:
        parts.append(Paragraph(check["reason"]))
    if "cause" in check:
        parts.append(Paragraph(check["cause"], "Likely cause"))
    if example := check.get("counterexample"):
        named = [
            *example["inputs"].items(),
            ("Expected", example["expected"]),
            ("Obtained", example["obtained"]),
        ]
        parts += [part for name, value in named for part in _data(name, value)]
        if example["test"]:
            parts.append(Code(example["test"], "Test to paste"))
    if stderr := check.get("stderr"):
        title = "Its stderr" if len(stderr) <= _STDERR_TAIL else "The end of its stderr"
        parts.append(Code(stderr[-_STDERR_TAIL:], title))
    return parts


def _check(name: str, check: Check, strict: bool) -> Item:
    status = check["status"]
    binding = strict or not check["advisory"]
    tone = ((_BINDING_TONES if binding else {}).get(status)) or _OTHER_TONES.get(status, "neutral")
    effort = f"{check['conclusive']} of {check['cases']} conclusive"
    ratio = f"worst error ratio {check['worst_ratio']:.2g}" if "worst_ratio" in check else ""
    numbers: list[Content] = [Facts([("cases", effort, ratio)])] if check["cases"] else []
    diagnosis = _diagnosis(check)
    if tone in ("bad", "open"):
        alert, evidence = diagnosis, numbers
    elif status == "passed":
        alert, evidence = [], diagnosis + numbers
    else:
        lead = 1 if "reason" in check else 0
        alert, evidence = diagnosis[:lead], diagnosis[lead:] + numbers
    tag = "advisory" if check["advisory"] else ""
    return Item(name, status.replace("_", " "), tone, check["statement"], tag, alert, evidence)


def _untested_in_brief(checks: dict[str, Check]) -> list[Paragraph]:
    """One line for all the functions of which nothing ran, after one for each other untested check."""
    tested = {check["function"] for check in checks.values() if check["status"] != "not_tested"}
    lines = [
        Paragraph(check.get("reason", check["statement"]), name)
        for name, check in checks.items()
        if check["status"] == "not_tested" and check["function"] in tested
    ]
    functions = dict.fromkeys(
        check["function"] for check in checks.values() if check["function"] not in tested
    )
    return [*lines, Paragraph(", ".join(functions))] if functions else lines


def conformance(record: Conformance) -> Body:
    data = record.data
    items = [_check(name, check, data["strict"]) for name, check in record.checks.items()]
    ran = [item for item in items if item.status != "not tested"]
    untested = [item for item in items if item.status == "not tested"]
    # A long list of passes must not bury a failure.
    ran.sort(key=lambda item: item.tone not in ("bad", "open"))
    sections = [
        Section("Checks", ran),
        Section("Not tested", _untested_in_brief(record.checks), only="terminal"),
        Section("Not tested", untested, only="pages"),
    ]
    scope = [
        "This is testing, not proof: a check that passed found no fault in the cases that it tried.",
        "The error ratio is the error, divided by what rounding alone explains on that input. "
        f"A case passes with a ratio of up to {data['pass_mark']:g}.",
        "Nothing is asserted about what is inconclusive or not tested.",
        "Advisory checks use ill-posed or extreme input, and decide the verdict only in a strict run.",
    ]
    settings = {"profile": data["profile"], "strict": data["strict"]}
    return Body(sections, scope, f"{blocks.count(len(items), 'check')}: {blocks.tally(items)}.", settings)
