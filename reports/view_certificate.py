"""What the reports of `certify` and `verify` say."""

from math import prod

from lqcert.formats.certificate import Certificate, Claim, Verification
from lqcert.reports import blocks
from lqcert.reports.document import Body, Bullets, Content, Item, Paragraph, Section, Tone

_REQUIRED_TONES: dict[str, Tone] = {"proved": "good", "refuted": "bad", "undecided": "open"}
_OPTIONAL_TONES: dict[str, Tone] = {"proved": "good", "refuted": "noted", "undecided": "neutral"}
_GLANCE_ENTRIES = 12
_GLANCE_COLUMNS = 4
_EXACT_NUMBERS = (
    "Every statement is about the exact numbers given: a float is that float64, and a string is that "
    "rational. Nothing is proved about the system that they model, or about the code that produced them."
)


def _claim(name: str, claim: Claim, required: bool) -> Item:
    verdict = claim["verdict"]
    why: list[Content] = [Paragraph(claim["reason"])] if claim["reason"] else []
    if "remedy" in claim:
        why.append(Paragraph(claim["remedy"], "Remedy"))
    exact_facts = {key: value for key, value in claim.items() if key not in Claim.__annotations__}
    numbers = blocks.facts(exact_facts) + blocks.enclosures(claim.get("values", {}))
    alert, evidence = ([], why + numbers) if verdict == "proved" else (why, numbers)
    tone = (_REQUIRED_TONES if required else _OPTIONAL_TONES)[verdict]
    return Item(name, verdict, tone, claim["statement"], "required" if required else "", alert, evidence)


def _is_small(shape: tuple[int, ...]) -> bool:
    return prod(shape) <= _GLANCE_ENTRIES and prod(shape[1:]) <= _GLANCE_COLUMNS


def certificate(record: Certificate) -> Body:
    data = record.data
    required, omitted = data["required"], data["omitted"]
    items = [_claim(name, claim, name in required) for name, claim in record.claims.items()]
    items += [
        Item(name, "omitted", "open", why, "required") for name, why in omitted.items() if name in required
    ]
    numbers = data["values"] | data["matrices"]
    small = {name: value for name, value in numbers.items() if _is_small(blocks.shape(value["lower"]))}
    left_out = [f"{name}: {why}" for name, why in omitted.items() if name not in required]
    sections = [
        Section("Claims", items),
        Section("Omitted claims", [Bullets(left_out)] if left_out else [], only="pages"),
        Section("Values", blocks.enclosures(small), only="terminal"),
        Section("Values", blocks.enclosures(numbers), only="pages"),
    ]
    scope = [
        "Each claim marked proved is true, and each marked refuted is false. Ball arithmetic or exact "
        "arithmetic decided it; floating point only suggested what to check.",
        "Only the required claims decide the verdict. "
        "Nothing is asserted about an undecided or omitted claim.",
        _EXACT_NUMBERS,
        "Each value lies within the bounds printed for it, as centre ± radius or [lower, upper]. "
        "They are rounded outward.",
    ]
    return Body(
        sections, scope, f"{blocks.count(len(items), 'claim')}: {blocks.tally(items)}.", data["settings"]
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
        _EXACT_NUMBERS,
    ]
    return Body([Section("Statements", items)], scope, f"{blocks.tally(items)}." if record.faults else "")
