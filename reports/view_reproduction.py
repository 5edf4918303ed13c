"""What the report of `reproduce` says."""

from lqcert.formats.reproduction import Finding, Reproduction, Study
from lqcert.reports import blocks
from lqcert.reports.document import Block, Body, Grid, Item, Paragraph, Section, Tone

_TONES: dict[str, Tone] = {"proved": "good", "observed": "seen", "not_reproduced": "noted"}


def _finding(finding: Finding) -> Item:
    status, obtained = finding["status"], [Paragraph(finding["obtained"], "Obtained")]
    return Item(finding["name"], status.replace("_", " "), _TONES[status], finding["published"], "", obtained)


def _study(name: str, study: Study) -> list[Section]:
    title = f"{study['title']} ({name})"
    if "skipped" in study:
        return [Section(title, [Item(name, "skipped", "neutral", study["skipped"])])]
    findings: list[Block] = [_finding(finding) for finding in study["findings"]]
    evidence = [blocks.exhibit(exhibit) for exhibit in study["exhibits"]]
    return [
        Section(title, findings, only="terminal"),
        Section(title, [*findings, *evidence, *blocks.facts(study["settings"])], only="pages"),
    ]


def _overview(studies: dict[str, Study]) -> Section:
    """A page of several studies is long, so their counts come first."""
    rows = [
        [name, *(str(sum(row["status"] == status for row in study["findings"])) for status in _TONES)]
        for name, study in studies.items()
        if "skipped" not in study
    ]
    columns = ["Study", *(status.replace("_", " ").capitalize() for status in _TONES)]
    return Section("Overview", [Grid(rows, columns)], only="pages")


def reproduction(record: Reproduction) -> Body:
    sections = [section for name, study in record.data["studies"].items() for section in _study(name, study)]
    if sum("skipped" not in study for study in record.data["studies"].values()) > 1:
        sections.insert(0, _overview(record.data["studies"]))
    scope = [
        "Each finding gives the published statement, and then what this run obtained.",
        "Proved: established by symbolic, exact or ball arithmetic, and only as far as the finding says.",
        "Observed: seen in this run, with these settings and this seed. That is evidence, and never proof.",
        "Not reproduced: this run gave something else. That is a disproof only where the finding says so.",
        "A study's plots and tables illustrate its findings, and add nothing to what is proved.",
    ]
    return Body(sections, scope, success="seen")
