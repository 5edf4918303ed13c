"""The record of `reproduce`."""

from collections import Counter
from typing import Literal, NotRequired, TypedDict

from lqcert.formats.exhibits import Exhibit
from lqcert.formats.records import Envelope, ExitStatus, Record


class Finding(TypedDict):
    name: str
    published: str
    obtained: str
    status: Literal["proved", "observed", "not_reproduced"]


class Results(TypedDict):
    settings: dict[str, str]
    findings: list[Finding]
    exhibits: list[Exhibit]


class Study(Results):
    title: str
    skipped: NotRequired[str]  # the reason, with the install line


class ReproductionData(Envelope):
    studies: dict[str, Study]


class Reproduction(Record[ReproductionData]):
    @property
    def tally(self) -> Counter[str]:
        return Counter(row["status"] for study in self.data["studies"].values() for row in study["findings"])

    @property
    def exit_status(self) -> ExitStatus:
        # A published statement that does not come out is a result of the run, not a failure of it.
        return ExitStatus.HOLDS if self.tally else ExitStatus.UNDECIDED

    @property
    def headline(self) -> str:
        tally = self.tally
        if not tally:
            return "No study could run."
        return (
            f"Published statements: {tally['proved']} proved, "
            f"{tally['observed']} observed and {tally['not_reproduced']} not reproduced."
        )
