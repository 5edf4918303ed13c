"""What the reports of `certify`, `certify-each` and `verify` say."""

from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

from lqcert.formats.batch import Batch
from lqcert.formats.certificate import Certificate, Claim, Enclosure, Verification
from lqcert.formats.legend import Role, role_of
from lqcert.formats.records import DEFAULT_DIGITS
from lqcert.reports import blocks, view_inputs
from lqcert.reports.bounds import PAGE_DIGITS, interval, rounded
from lqcert.reports.document import Block, Body, Content, Fold, Grid, Item, Paragraph, Section, Tone

_TONES: dict[str, Tone] = {"proved": "good", "refuted": "bad", "undecided": "open", "bad_input": "bad"}
# A proof says why if rounding could reverse it, or it gives more or less than a reader would take it to.
_NOTABLE_FACTS = {"fragile", "exact", "steps_bounded", "unread"}
EXACT_NUMBERS = (
    "Every statement is about the exact numbers given: a float is that float64, and a string is that "
    "rational. Nothing is proved about the system that they model, or about the code that produced them."
)


def _tone(verdict: str, role: Role, required: bool) -> Tone:
    if required or verdict == "proved":
        return _TONES.get(verdict, "open")
    return "noted" if verdict == "refuted" and role not in ("fact", "theory") else "neutral"


def _claim(name: str, claim: Claim, tone: Tone) -> Item:
    verdict, values = claim["verdict"], claim.get("values", {})
    why: list[Content] = [Paragraph(claim["reason"])] if claim["reason"] else []
    if "remedy" in claim:
        why.append(Paragraph(claim["remedy"], "Remedy"))
    facts = {
        key: value for key, value in claim.items() if key not in Claim.__annotations__ and value is not False
    }
    numbers: list[Content] = []
    if facts or values:
        numbers = [Fold("Numbers", blocks.facts(facts) + blocks.enclosures(values, None))]
    routine = verdict == "proved" and not _NOTABLE_FACTS & facts.keys()
    alert, evidence = ([], why + numbers) if routine else (why, numbers)
    return Item(name, verdict, tone, claim["statement"], "", alert, evidence)


def _beside_its_bound(spec_text: str, lower: str, upper: str) -> str:
    """A value in the spec's unit too, with more digits where six would hide the side that it is on."""
    from lqcert.formats.specs import read_spec  # it loads NumPy

    spec, size, remark = read_spec(spec_text), Decimal(lower), ""
    if spec.unit and size.is_finite() and size > 0:
        size = 20 * size.log10()
        remark = f", about {size:.3g} {spec.unit}"
    close = size.is_finite() and abs(Fraction(size) - spec.bound) * 10 ** (PAGE_DIGITS - 2) <= abs(spec.bound)
    return (interval(lower, upper, blocks.SCALAR_DIGITS) if close else rounded(lower, upper)) + remark


def _spec(name: str, claim: Claim, tone: Tone) -> Item:
    """Its value stands in place of its statement, if it is one number."""
    item = _claim(name, claim, tone)
    for value, enclosure in claim.get("values", {}).items():
        if not blocks.shape(enclosure["lower"]):
            text = _beside_its_bound(name, enclosure["lower"], enclosure["upper"])
            alert = item.alert if claim["verdict"] == "undecided" else ()
            return replace(item, statement=f"{value} is {text}", alert=alert, evidence=())
    return item


def _claims(record: Certificate) -> dict[str, list[Item]]:
    """Each claim in its group."""
    data = record.data
    groups: dict[str, list[Item]] = {name: [] for name in ("spec", "required", "other", "theory", "omitted")}
    for name in (*record.claims, *data["omitted"]):
        role, required = role_of(record.legend["claims"], name), name in data["required"]
        tone = _tone(record.verdict(name), role, required)
        if name in data["omitted"]:
            item, aside = Item(name, "omitted", tone, data["omitted"][name]), "omitted"
        else:
            item = (_spec if role == "spec" else _claim)(name, record.claims[name], tone)
            aside = "theory" if role == "theory" else "other"
        groups["spec" if role == "spec" else "required" if required else aside].append(item)
    return groups


def _values(record: Certificate, *roles: Role) -> tuple[dict[str, Enclosure], dict[str, str]]:
    """The values and matrices that have these roles, and their meanings."""
    labels, numbers = record.legend["values"], {**record.values, **record.data["matrices"]}
    chosen = {name: value for name, value in numbers.items() if role_of(labels, name) in roles}
    return chosen, {name: label.get("meaning", "") for name, label in labels.items()}


def _numbers(record: Certificate, title: str, role: Role, more: list[Content]) -> list[Section]:
    """The terminal has no folds, so there a --digits of the user's own asks for the digits."""
    numbers, meanings = _values(record, role)
    asked = min(record.data["settings"]["digits"], blocks.SCALAR_DIGITS)
    small = {name: value for name, value in numbers.items() if blocks.is_small(value["lower"])}
    glance = blocks.enclosures(small, PAGE_DIGITS if asked == DEFAULT_DIGITS else asked, meanings) + more
    if large := [name for name in numbers if name not in small]:
        glance.append(Paragraph(", ".join(large), "Also in --json and --report"))
    page = blocks.enclosures(numbers, meanings=meanings) + more + blocks.all_digits(numbers)
    return [Section(title, glance, only="terminal"), Section(title, page, only="pages")]


def _by_input(record: Certificate) -> list[Content]:
    """A claim about margins lists them for each input. With one input, that says nothing new."""
    lists = {
        key: value
        for name, claim in record.claims.items()
        for key, value in claim.get("values", {}).items()
        if role_of(record.legend["claims"], name) == "margin" and blocks.shape(value["lower"]) > (1,)
    }
    tables = blocks.enclosures(lists, row_names=view_inputs.axis_names(record.data["inputs"], "input"))
    return [replace(table, title="At each input") for table in tables if isinstance(table, Grid)]


def certificate(record: Certificate) -> Body:
    data, claims = record.data, _claims(record)
    numbers, meanings = _values(record, "theory")
    theory: list[Block] = [*claims["theory"], *blocks.enclosures(numbers, meanings=meanings)]
    theory += blocks.all_digits(numbers)
    theory += [blocks.exhibit(exhibit) for exhibit in data["exhibits"] if exhibit.get("theory")]
    sections = [
        Section("Specs", claims["spec"]),
        Section("Required claims", claims["required"]),
        *_numbers(record, "Margins", "margin", _by_input(record)),
    ]
    details = [
        *view_inputs.certified(record),
        *_numbers(record, "Values", "design", []),
        Section("Other claims", claims["other"]),
        Section("Theory of policy search", theory, folded=True),
        Section("Claims that do not apply", claims["omitted"], folded=True),
    ]
    scope = [
        "Each claim marked proved is true, and each marked refuted is false. Ball arithmetic or exact "
        "arithmetic decided it; floating point only suggested what to check.",
        "Only the specs and the required claims decide the verdict. "
        "Nothing is asserted about an undecided or omitted claim.",
        EXACT_NUMBERS,
        "A number is rounded, and true to one unit of its last digit. Where it has a radius, or is written "
        "as [lower, upper], the true value lies within those bounds.",
    ]
    tally = blocks.tally({"Specs": claims["spec"], "Required claims": claims["required"]})
    if "uncertain" in data["inputs"]:
        tally += " Whatever does not speak of the box is about the nominal plant."
    if "controller_dt" in data["inputs"]:
        tally += " The margins are those of the continuous loop."
    design = view_inputs.design_name(data["inputs"]) if record.time_domain else ""
    return Body(sections, scope, tally, data["settings"], details=details, design=design)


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
    # What is confirmed stands in the fresh claims and values, so it need not show twice.
    notable = [item for item in items if item.tone == "bad" or item.name == "files"]
    confirmed = Section(
        "Confirmed statements", [each for each in items if each not in notable], "pages", True
    )
    scope.append(
        "The claims, values, notes and illustrations here are made afresh. The stored illustrations, file "
        "names, command and versions are not checked, and are not repeated."
    )
    sections = [Section("Statements", notable), *map(_afresh, fresh.sections)]
    details = [*map(_afresh, fresh.details), confirmed]
    success: Tone = "good" if record.certificate else "noted"  # a true refutation must not look like a pass
    scope, tally = [*dict.fromkeys((*scope, *fresh.scope))], f"{tally} {fresh.tally}"
    return replace(fresh, sections=sections, details=details, scope=scope, tally=tally, success=success)


def _afresh(section: Section) -> Section:
    """A claim's verdict does not bear on the exit status of `verify`."""
    parts = [
        replace(block, tone="noted") if isinstance(block, Item) and block.tone in ("bad", "open") else block
        for block in section.blocks
    ]
    return replace(section, title=f"{section.title}, made afresh", blocks=parts)


def batch(record: Batch) -> Body:
    items = []
    for name, member in record.data["problems"].items():
        outcome, values = member["outcome"], member["values"]
        numbers = [Fold("Values", blocks.enclosures(values))] if values else []
        items.append(
            Item(name, outcome.replace("_", " "), _TONES[outcome], member["headline"], "", (), numbers)
        )
    scope = [
        "Each line sums up a certificate of its own, which --certificates saves for `lqcert verify`.",
        EXACT_NUMBERS,
    ]
    return Body([Section("Problems", items)], scope)
