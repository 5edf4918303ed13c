"""The record of `certify-each`."""

from collections import Counter
from typing import Literal, NotRequired, TypedDict

from lqcert.formats.certificate import Certificate, Enclosure
from lqcert.formats.records import Envelope, ExitStatus, Record

_LISTED_DOMAINS = 3  # past this, only the lines of the problems give the sampling times
# The first that occurs decides the exit status.
_STATUS = {
    "bad_input": ExitStatus.BAD_INPUT,
    "refuted": ExitStatus.FAILS,
    "undecided": ExitStatus.UNDECIDED,
    "proved": ExitStatus.HOLDS,
}


class Member(TypedDict):
    outcome: Literal["proved", "refuted", "undecided", "bad_input"]
    headline: str
    values: dict[str, Enclosure]
    time_domain: NotRequired[str]


class BatchData(Envelope):
    problems: dict[str, Member]


class Batch(Record[BatchData]):
    """What `certify_each` found. It is true only if every problem is proved.

    `data` is what `--json` writes, and `certificates` has that of each problem that could be read.

    >>> from lqcert.certify import certify_each
    >>> plant = {"A": -1, "C": 1, "W1": 3, "W2": 1}
    >>> batch = certify_each({"tuned": {"L": 1}, "fast": {"L": 5}}, shared=[plant])
    >>> bool(batch), batch.certificates["tuned"].verdict("optimal")
    (False, 'proved')
    """

    def __init__(self, data: BatchData, certificates: dict[str, Certificate]) -> None:
        super().__init__(data, {name: sum(each.seconds.values()) for name, each in certificates.items()})
        self.certificates = certificates

    @property
    def _tally(self) -> dict[str, int]:
        counts = Counter[str](member["outcome"] for member in self.data["problems"].values())
        return {outcome: counts[outcome] for outcome in _STATUS if counts[outcome]}

    @property
    def exit_status(self) -> ExitStatus:
        return _STATUS[next(iter(self._tally))]

    @property
    def headline(self) -> str:
        parts = (f"{count} {outcome.replace('_', ' ')}" for outcome, count in self._tally.items())
        members = self.data["problems"].values()
        domains = list(dict.fromkeys(member["time_domain"] for member in members if "time_domain" in member))
        if len(domains) > _LISTED_DOMAINS:
            domains = list(dict.fromkeys(domain.partition(",")[0] for domain in domains))
        where = f" In {' and in '.join(domains)}." if domains else ""
        return f"{', '.join(parts)}, of {len(members)}.{where}"
