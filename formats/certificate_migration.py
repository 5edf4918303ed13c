"""Certificates of format 1, as format 2. Nothing here makes one easier to verify than a new one."""

from lqcert.formats.certificate import CERTIFICATE_FORMAT, CertificateData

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
    return {name: f"The rule has been mended: format 1 {fault}." for name, fault in rules.items()}


def unread_entries(data: CertificateData) -> list[str]:
    """The notes in which format 1 listed the entries that it passed over."""
    return [note for note in data["notes"] if note.startswith("Unused keys in ")]
