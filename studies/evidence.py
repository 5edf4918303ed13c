"""Findings that rest on certificates. Their words come from the proofs, so they cannot claim more."""

from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from lqcert.certify.identities import Instance
from lqcert.certify.values import Bound, Value
from lqcert.formats.certificate import Certificate, Enclosure
from lqcert.formats.reproduction import Finding
from lqcert.studies.findings import observation, proof


class Interval(NamedTuple):
    """The bounds in a certificate, as exact numbers that print rounded outward."""

    lower: Bound
    upper: Bound

    def __str__(self) -> str:
        # An enclosure has three digits beyond those asked for.
        lower, upper = Value(self.lower).enclosure(0)["lower"], Value(self.upper).enclosure(0)["upper"]
        return f"[{_short(lower)}, {_short(upper)}]"


def _short(bound: str) -> str:
    return f"{Decimal(bound):e}" if "0.00" in bound else bound


def enclosed(enclosure: Enclosure) -> Interval:
    ends = enclosure["lower"], enclosure["upper"]
    return Interval(*(float(end) if "inf" in end else Fraction(end) for end in ends))


def reason(certificate: Certificate, claim: str) -> str:
    return certificate.data["omitted"].get(claim) or certificate.claims[claim]["reason"]


def by_instances(name: str, published: str, instances: Sequence[Instance]) -> Finding:
    """A statement that these exact or symbolic computations establish together."""
    if failed := [instance.label for instance in instances if not instance.holds]:
        return proof(name, published, f"This fails: {'; '.join(failed)}.", holds=False)
    facts: dict[str, list[str]] = {}
    for instance in instances:
        fact, _, scope = instance.label.partition(" for all ")
        facts.setdefault(f"For all {scope}" if scope else "Exactly", []).append(fact.rstrip(","))
    obtained = " ".join(f"{scope}: {'; '.join(held)}." for scope, held in facts.items())
    return proof(name, published, obtained, holds=bool(instances))


def on_samples(name: str, published: str, certificates: Sequence[Certificate], claim: str) -> Finding:
    """A statement about all cases. Proofs for some of them make it observed, and no more."""
    tally = Counter(certificate.verdict(claim) for certificate in certificates)
    obtained = f"The certificate holds on {tally['proved']} of {len(certificates)} cases"
    obtained += "".join(
        f", and is {verdict} on {count}" for verdict, count in tally.items() if verdict != "proved"
    )
    shown = min(certificates, key=lambda certificate: certificate.verdict(claim) != "refuted")
    obtained += f". One of them: {reason(shown, claim)}"
    return observation(name, published, obtained, agrees=tally["proved"] > 0 and not tally["refuted"])


def by_counterexample(name: str, published: str, case: str, certificate: Certificate, claim: str) -> Finding:
    """A statement that is suspected to be false, on the case that should show it."""
    verdict = certificate.verdict(claim)
    opening = "Disproved" if verdict == "refuted" else "Not disproved"
    obtained = f"{opening} by the example {case}. {reason(certificate, claim)}"
    return observation(name, published, obtained, agrees=verdict == "proved")
