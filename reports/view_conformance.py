"""What the report of `check` says."""

from collections import defaultdict
from itertools import groupby
from math import prod
from typing import Any

from lqcert.formats.conformance import CheckResult, Conformance, Counterexample, Status, how_bad
from lqcert.reports import blocks
from lqcert.reports.document import Body, Code, Content, Facts, Fold, Item, Paragraph, Section, Tone

_BINDING_TONES: dict[str, Tone] = {"passed": "good", "failed": "bad", "inconclusive": "open"}
_OTHER_TONES: dict[str, Tone] = {"passed": "good", "failed": "noted", "known_failure": "noted"}
_URGENCY = ("bad", "open", "noted", "good", "neutral")
_STDERR_TAIL = 2000


def _data(name: str, value: Any) -> list[Content]:
    """A number, a sentence, a matrix or a list of matrices."""
    size = blocks.shape(value)
    if len(size) > 2:
        return [part for i, entry in enumerate(value) for part in _data(f"{name}[{i}]", entry)]
    if len(size) == 2 and prod(size) > 1:
        return [blocks.matrix(name, size, lambda i, j: str(value[i][j]))]
    return [Paragraph(blocks.plain(value), name)]


def _example(example: Counterexample, which: str) -> list[Content]:
    parts: list[Content] = [Paragraph(f"It is {example['case']}.", which)] if "case" in example else []
    named = {**example["inputs"], "Expected": example["expected"], "Obtained": example["obtained"]}
    parts += [part for name, value in named.items() for part in _data(name, value)]
    return [*parts, Code(example["test"], "Test to paste")] if example["test"] else parts


def _diagnosis(check: CheckResult) -> list[Content]:
    parts: list[Content] = []
    if "reason" in check:
        parts.append(Paragraph(check["reason"]))
    parts += [Paragraph(text, label) for label, text in how_bad(check)]
    if "cause" in check:
        parts.append(Paragraph(check["cause"], "Likely cause"))
    if "counterexample" in check:
        parts += _example(check["counterexample"], "Smallest failure")
    if stderr := check.get("stderr"):
        title = "Its stderr" if len(stderr) <= _STDERR_TAIL else "The end of its stderr"
        parts.append(Code(stderr[-_STDERR_TAIL:], title))
    return parts


def _check(name: str, check: CheckResult, strict: bool) -> Item:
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
        lead = ("reason" in check) + len(how_bad(check))
        alert = diagnosis[:lead]
        evidence = [Fold("Example", diagnosis[lead:]), *numbers] if diagnosis[lead:] else numbers
    if "worst" in check and check["worst"] != check.get("counterexample"):
        evidence = [*evidence, Fold("The worst failure", _example(check["worst"], ""))]
    tag = "advisory" if check["advisory"] else ""
    return Item(name, status.replace("_", " "), tone, check["statement"], tag, alert, evidence)


def _by_function(checks: dict[str, CheckResult], status: Status) -> dict[str, list[str]]:
    names = defaultdict(list)
    for name, check in checks.items():
        if check["status"] == status:
            names[check["function"]].append(name)
    return names


def _ranges(lines: list[int]) -> str:
    runs = [[line for _, line in run] for _, run in groupby(enumerate(lines), lambda pair: pair[1] - pair[0])]
    return ", ".join(f"{run[0]}–{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def conformance(record: Conformance) -> Body:
    data, checks = record.data, record.checks
    tested = {check["function"] for check in checks.values() if check["status"] != "not_tested"}
    items = [
        _check(name, check, data["strict"]) for name, check in checks.items() if check["function"] in tested
    ]
    # A long list of passes must not bury a failure.
    items.sort(key=lambda item: _URGENCY.index(item.tone))
    passes = [
        Item(function, "passed", "good", ", ".join(name.removeprefix(f"{function}.") for name in names))
        for function, names in _by_function(checks, "passed").items()
    ]
    untested = [
        Item(function, "not tested", "neutral", checks[names[0]].get("reason", ""))
        for function, names in _by_function(checks, "not_tested").items()
        if function not in tested
    ]
    untested_names = [Paragraph(", ".join(item.name for item in untested))] if untested else []
    not_run = [Paragraph(_ranges(lines), file) for file, lines in data.get("lines_not_run", {}).items()]
    sections = [
        Section("Checks", [item for item in items if item.tone != "good"] + passes, only="terminal"),
        Section("Checks", items, only="pages"),
        Section("Lines that no case ran, of which a pass says nothing", not_run),
        Section("Functions not tested", untested_names, only="terminal"),
        Section("Functions not tested", untested, only="pages", folded=True),
    ]
    scope = [
        "This is testing, not proof: a check that passed found no fault in the cases that it tried.",
        "The error ratio is the error, divided by what rounding alone explains on that input. "
        f"A case passes with a ratio of up to {data['pass_mark']:g}, or five times that in a search.",
        "Nothing is asserted about what is inconclusive or not tested.",
        "Advisory checks use ill-posed or extreme input, or fail only where SciPy does too. "
        "They decide the verdict only in a strict run.",
    ]
    settings = {"profile": data["profile"], "strict": data["strict"]}
    binding, advisory = [item for item in items if not item.tag], [item for item in items if item.tag]
    tally = blocks.tally({"Checks": binding, "Advisory": advisory, "Functions": untested})
    seconds = {name: check.get("seconds", 0.0) for name, check in checks.items()}
    return Body(sections, scope, tally, settings, seconds=seconds)
