"""The record of commands that compute and prove nothing, such as `solve`."""

from lqcert.formats.records import Envelope, ExitStatus, Record


class SummaryData(Envelope):
    succeeded: bool
    headline: str
    facts: dict[str, str | int | float]


class Summary(Record[SummaryData]):
    @property
    def exit_status(self) -> ExitStatus:
        return ExitStatus.HOLDS if self.data["succeeded"] else ExitStatus.UNDECIDED

    @property
    def headline(self) -> str:
        return self.data["headline"]
