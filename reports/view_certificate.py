"""What the reports of `certify`, `certify-each` and `verify` say."""

from dataclasses import replace
from math import prod

from lqcert.formats.batch import Batch
from lqcert.formats.certificate import Certificate, Claim, Enclosure, Verification
from lqcert.reports import blocks
from lqcert.reports.document import Block, Body, Bullets, Content, Item, Paragraph, Section, Tone

_TONES: dict[str, Tone] = {"proved": "good", "refuted": "bad", "undecided": "open", "bad_input": "bad"}
_OPTIONAL_TONES: dict[str, Tone] = {"proved": "good", "refuted": "noted", "undecided": "neutral"}
_REQUIRED = "required"
# A proof that rounding could reverse, that gives more than was claimed, or that bounds a run, says why.
_NOTABLE_FACTS = {"fragile", "exact", "steps_bounded"}
_GLANCE_ENTRIES = 16
_GLANCE_COLUMNS = 4
_MEANINGS = {
    "optimal_loss": "the least loss that any policy can have",
    "gap": "loss − optimal_loss",
    "regularizer": "R_info = tr(Z⁻¹), which is finite exactly when the filter is informative",
    "alpha": "the constant of the weak-PL inequality",
    "extrapolation_error": "the controller's error on initial states orthogonal to those given",
    "baseline_error": "the extrapolation error of the controller that is zero on those states",
    "P": "the stabilising solution of the Riccati equation",
}
EXACT_NUMBERS = (
    "Every statement is about the exact numbers given: a float is that float64, and a string is that "
    "rational. Nothing is proved about the system that they model, or about the code that produced them."
)


def _claim(name: str, claim: Claim, required: bool) -> Item:
    verdict = claim["verdict"]
    why: list[Content] = [Paragraph(claim["reason"])] if claim["reason"] else []
    if "remedy" in claim:
        why.append(Paragraph(claim["remedy"], "Remedy"))
    facts = {
        key: value for key, value in claim.items() if key not in Claim.__annotations__ and value is not False
    }
    numbers = blocks.facts(facts) + blocks.enclosures(claim.get("values", {}))
    routine = verdict == "proved" and not _NOTABLE_FACTS & facts.keys()
    alert, evidence = ([], why + numbers) if routine else (why, numbers)
    tone = (_TONES if required else _OPTIONAL_TONES)[verdict]
    return Item(name, verdict, tone, claim["statement"], _REQUIRED if required else "", alert, evidence)


def _omitted(name: str, reason: str, required: bool) -> Item:
    return Item(name, "omitted", "open" if required else "neutral", reason, _REQUIRED if required else "")


def _at_a_glance(numbers: dict[str, Enclosure], digits: int) -> list[Content]:
    shapes = {name: blocks.shape(value["lower"]) for name, value in numbers.items()}
    large = [
        name
        for name, size in shapes.items()
        if prod(size) > _GLANCE_ENTRIES or prod(size[1:]) > _GLANCE_COLUMNS
    ]
    small = {name: value for name, value in numbers.items() if name not in large}
    rest = [Paragraph(", ".join(large), "Also in --json and --report")] if large else []
    return [*blocks.enclosures(small, digits), *rest]


def certificate(record: Certificate) -> Body:
    data = record.data
    items = [_claim(name, claim, name in data["required"]) for name, claim in record.claims.items()]
    items += [_omitted(name, reason, name in data["required"]) for name, reason in data["omitted"].items()]
    numbers = data["values"] | data["matrices"]
    meanings = [f"{name} is {meaning}." for name, meaning in _MEANINGS.items() if name in numbers]
    sections = [
        Section("Claims", items),
        Section("Values", _at_a_glance(numbers, data["settings"]["digits"]), only="terminal"),
        Section("Values", blocks.enclosures(numbers) + [Bullets(meanings)] * bool(meanings), only="pages"),
    ]
    scope = [
        "Each claim marked proved is true, and each marked refuted is false. Ball arithmetic or exact "
        "arithmetic decided it; floating point only suggested what to check.",
        "Only the required claims decide the verdict. "
        "Nothing is asserted about an undecided or omitted claim.",
        EXACT_NUMBERS,
        "Each value lies within the bounds printed for it, as centre ± radius or [lower, upper]. "
        "They are rounded outward.",
    ]
    required, others = [item for item in items if item.tag], [item for item in items if not item.tag]
    return Body(
        sections, scope, blocks.tally({"Required claims": required, "Others": others}), data["settings"]
    )


def verification(record: Verification) -> Body:
    items = [
        Item(name, entry["status"], "good" if entry["status"] == "confirmed" else "bad", entry["reason"])
        for name, entry in record.data["statements"].items()
    ]
    scope = [
        "A confirmed statement was proved again from the inputs that the certificate holds. "
        "An unconfirmed one could not be, which does not show it to be false.",
        "A certificate that truly refutes a claim is verified too: "
        "this is no verdict on the filter or controller.",
        EXACT_NUMBERS,
    ]
    tally = blocks.tally({"Statements": items})
    if record.certificate is None:
        return Body([Section("Statements", items)], scope, tally)
    fresh = certificate(record.certificate)
    # What is confirmed stands in the fresh claims and values, so a terminal need not list it twice.
    notable = [item for item in items if item.tone == "bad" or item.name == "files"]
    sections = [
        Section("Statements", notable, only="terminal"),
        Section("Statements", items, only="pages"),
        *(
            Section(f"{section.title}, made afresh", [*map(_aside, section.blocks)], section.only)
            for section in fresh.sections
        ),
    ]
    scope.append(
        "The claims, values, notes and exhibits here are made afresh. The stored exhibits, file names, "
        "command and versions are not checked, and are not repeated."
    )
    return Body(sections, scope, tally, fresh.settings)


def _aside(block: Block) -> Block:
    """A claim's verdict does not bear on the exit status of `verify`."""
    if isinstance(block, Item) and block.tone in ("bad", "open"):
        return replace(block, tone="noted")
    return block


def batch(record: Batch) -> Body:
    items = []
    for name, member in record.data["problems"].items():
        outcome, values = member["outcome"], blocks.enclosures(member["values"])
        items.append(
            Item(name, outcome.replace("_", " "), _TONES[outcome], member["headline"], evidence=values)
        )
    scope = [
        "Each line sums up a certificate of its own, which --certificates saves for `lqcert verify`.",
        EXACT_NUMBERS,
    ]
    return Body([Section("Problems", items)], scope)
