"""What the report of `certify-each` says."""

from lqcert.formats.batch import Batch
from lqcert.reports import blocks
from lqcert.reports.document import Body, Item, Section, Tone
from lqcert.reports.view_certificate import EXACT_NUMBERS

_TONES: dict[str, Tone] = {"proved": "good", "refuted": "bad", "undecided": "open", "bad_input": "bad"}


def batch(record: Batch) -> Body:
    items = [
        Item(
            name,
            member["outcome"].replace("_", " "),
            _TONES[member["outcome"]],
            member["headline"],
            evidence=blocks.enclosures(member["values"]),
        )
        for name, member in record.data["problems"].items()
    ]
    scope = [
        "Each line sums up a certificate of its own, which --certificates saves for `lqcert verify`.",
        EXACT_NUMBERS,
    ]
    return Body([Section("Problems", items)], scope)
