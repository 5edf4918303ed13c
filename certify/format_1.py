"""What verifying a certificate of format 1 takes, beyond migrating it."""

from lqcert.certify.rechecks import Rechecks, fault
from lqcert.formats.certificate import Certificate, CertificateData, Recheck, overall
from lqcert.formats.certificate_migration import is_regulator, mended_rules, questions_for_the_files
from lqcert.reference.problems import Problem


def unrecorded_keys(stored: CertificateData, given: Problem) -> list[str]:
    """Its regulators were discrete, with any period."""
    return ["dt"] if stored["format"] == 1 and is_regulator(stored) and given.system.discrete else []


def under_mended_rules(
    found: list[tuple[str, Recheck]],
    usual: list[str],
    data: CertificateData,
    fresh: Certificate,
    files_match: bool,
) -> Rechecks:
    """The rechecks of a format-1 certificate. This adds faults and reasons, and takes no fault away."""
    mended = mended_rules(data)
    for name, recheck in found:
        if recheck["status"] != "confirmed" and name in mended and name != "outcome":
            recheck = fault("unconfirmed", f"{recheck['reason']} {mended[name]}")
        yield name, recheck
    if is_regulator(data) and data["inputs"]["horizon"] != "inf" and data["required"] == ["stationary"]:
        outcome = overall(fresh.claims, usual)
        if outcome != data["outcome"]:
            reason = f"Stated as {data['outcome']}, but it is {outcome}. {mended['outcome']}"
            yield "outcome", fault("unconfirmed", reason)
    if not files_match:
        yield from ((name, fault("unconfirmed", reason)) for name, reason in questions_for_the_files(data))
