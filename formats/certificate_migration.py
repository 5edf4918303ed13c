"""Certificates of format 1, as format 2."""

from collections.abc import Iterator

from lqcert.formats.certificate import CERTIFICATE_FORMAT, CertificateData

ADDED_CLAIMS = ("noise_semidefinite", "run_optimal", "stable_rounded")
MARGIN_CLAIMS = ("decay", "margins", "joint_margin")  # added too, but no outcome rests on them
_MENDED = "The rule has been mended: format 1"
_ONE_FLOOR = "held every output to one floor, so that the units could decide"
# What format 1 did, by the name of the claim or value. It explains a difference, and excuses none.
_MENDED_FOR_PLANTS = {
    "optimal": _ONE_FLOOR,
    "optimal_float32": _ONE_FLOOR,
    "optimal_rounded": _ONE_FLOOR,
    "stationary": "measured the gradient in norms that mixed units",
    "noise_semidefinite": "accepted a W1 that is indefinite beyond rounding",
    "run_optimal": "did not ask where a run ends",
}
_MENDED_FOR_REGULATORS = {
    "optimal": "judged the total cost, in which a large state could hide a small one",
    "extrapolates": "rested on a test of the total cost, in which a large state could hide a small one",
    "stationary": 'mixed units, and read "cannot tell" as "no" in its search for a step that lowers the cost',
    "optimality_condition": "used a norm that mixed the units of the states",
    "agrees_with_baseline": "used norms that mixed the units of the states",
    "outcome": "let `stationary` decide over a finite horizon, where `optimal` decides now",
}


def is_regulator(data: CertificateData) -> bool:
    return "horizon" in data["inputs"]


def migrated(data: CertificateData) -> CertificateData:
    """A copy of a format-1 certificate, in the present format."""
    data = data.copy()
    data["format"] = CERTIFICATE_FORMAT
    if data["inputs"].get("horizon") == "inf":
        # Its regulators were all discrete, and no period was kept.
        data["inputs"] = {"dt": 1} | data["inputs"]
    # `floored` said which rule had been used, and nothing about the problem.
    data["claims"] = {name: claim.copy() for name, claim in data["claims"].items()}
    for claim in data["claims"].values():
        claim.pop("floored", None)  # type: ignore[typeddict-item]
    return data


def mended_rules(data: CertificateData) -> dict[str, str]:
    """For each rule that has changed since format 1, a sentence on why."""
    rules = _MENDED_FOR_REGULATORS if is_regulator(data) else _MENDED_FOR_PLANTS
    return {name: f"{_MENDED} {fault}." for name, fault in rules.items()}


def questions_for_the_files(data: CertificateData) -> Iterator[tuple[str, str]]:
    """What format 1 took for granted, and only the problem's files can settle."""
    if data["inputs"].get("horizon") == "inf":
        reason = "took a regulator without dt as discrete, and kept no dt. Give the files too, with their dt."
        yield "time domain", f"{_MENDED} {reason}"
    lists = [note.rpartition(": ")[2] for note in data["notes"] if note.startswith("Unused keys in ")]
    names = [name for text in lists for name in text.removesuffix(".").split(", ")]
    if any(name.partition(".")[0] not in ("B", "about", "expected") for name in names):
        reason = (
            "passed over entries that could be part of the problem, as its notes say. Give the files too."
        )
        yield "unread entries", f"{_MENDED} {reason}"
