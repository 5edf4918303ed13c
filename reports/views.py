"""A record as a document: its own sections, between the verdict and what every report ends with."""

from lqcert.formats.batch import Batch
from lqcert.formats.certificate import Certificate, Verification
from lqcert.formats.conformance import Conformance
from lqcert.formats.records import AnyRecord, ExitStatus, Provenance
from lqcert.formats.reproduction import Reproduction
from lqcert.formats.summary import Summary
from lqcert.reports import blocks, view_certificate, view_conformance, view_reproduction
from lqcert.reports.document import Block, Body, Bullets, Code, Document, Facts, Section, Tone

_FAULTS: dict[ExitStatus, Tone] = {
    ExitStatus.FAILS: "bad",
    ExitStatus.BAD_INPUT: "bad",
    ExitStatus.UNDECIDED: "open",
}


def _body(record: AnyRecord) -> Body:
    match record:
        case Certificate():
            return view_certificate.certificate(record)
        case Batch():
            return view_certificate.batch(record)
        case Verification():
            return view_certificate.verification(record)
        case Conformance():
            return view_conformance.conformance(record)
        case Reproduction():
            return view_reproduction.reproduction(record)
        case Summary():
            scope = ["This is the outcome of a computation. Nothing here is proved."]
            return Body([Section("Result", blocks.facts(record.data["facts"]))], scope, success="seen")
    raise TypeError(f"a report needs one result of lqcert, not a {type(record).__name__}")


def _origin(provenance: Provenance, settings: dict[str, object]) -> list[Block]:
    versions = ", ".join(f"{name} {version}" for name, version in provenance["versions"].items())
    seed = {"seed": provenance["seed"]} if "seed" in provenance else {}
    entries = [(name, blocks.plain(value), "") for name, value in {**settings, **seed}.items()]
    entries.append(("versions", versions, ""))
    entries += [("input", name, f"SHA-256 {digest}") for name, digest in provenance["files"].items()]
    command = [Code(provenance["command"])] if "command" in provenance else []
    return [*command, Facts(entries)]


def view(record: AnyRecord) -> Document:
    body, data = _body(record), record.data
    scope = list(body.scope)
    if data["exhibits"]:
        scope.append(
            "The illustrations are computed in floating point, and prove nothing. "
            "Statistical evidence is never proof, whatever its confidence level."
        )
    exhibits = [exhibit for exhibit in data["exhibits"] if not exhibit.get("theory")]
    sections = [
        *body.sections,
        Section("Notes", [Bullets(data["notes"])] if data["notes"] else []),
        Section("Illustrations", [*map(blocks.exhibit, exhibits)], only="pages"),
        *body.details,
        Section("What is and is not proved", [Bullets(scope)], only="pages"),
        Section("To reproduce this", _origin(data["provenance"], dict(body.settings)), only="pages"),
    ]
    tone = _FAULTS.get(record.exit_status, body.success)
    seconds = body.seconds or record.seconds
    return Document(
        data["kind"],
        data["title"],
        record.headline,
        tone,
        body.tally,
        sections,
        seconds,
        record.elapsed,
        body.design,
    )
