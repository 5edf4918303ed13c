"""The records of `certify` and `verify`."""

import math
from collections.abc import Callable
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from typing import TYPE_CHECKING, Any, Literal, NotRequired, TypedDict

from lqcert.formats.headline import headline, shortcomings
from lqcert.formats.legend import NO_LEGEND, Legend
from lqcert.formats.records import Envelope, ExitStatus, Record

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

CERTIFICATE_FORMAT = 2
SYMBOLIC_SUBJECTS = ("identities", "family")

Verdict = Literal["proved", "refuted", "undecided"]
_STATUS = {"proved": ExitStatus.HOLDS, "refuted": ExitStatus.FAILS, "undecided": ExitStatus.UNDECIDED}


class Enclosure(TypedDict):
    """Decimal strings rounded outward, or "inf"; lists of them for a sequence, rows for a matrix."""

    lower: Any
    upper: Any
    bracket: NotRequired[str]  # why the bounds agree to fewer digits than were asked for


class Claim(TypedDict):
    """A verdict with its evidence. Further keys, such as `exact` or `rank`, are exact facts."""

    verdict: Verdict
    statement: str
    reason: str
    remedy: NotRequired[str]
    slips: NotRequired[list[str]]  # usual mistakes that would explain a refutation
    values: NotRequired[dict[str, Enclosure]]
    witness: NotRequired[dict[str, Any]]


class Settings(TypedDict):
    digits: int
    tolerance: str
    lam: str
    effort: int
    decimals: NotRequired[int]
    fixed_point: NotRequired[str]


class CertificateData(Envelope):
    outcome: Verdict
    subject: str  # "plant", "filter", "gain", "problem" (LQR without a controller) or "controller"
    required: list[str]
    claims: dict[str, Claim]
    omitted: dict[str, str]
    values: dict[str, Enclosure]
    matrices: dict[str, Enclosure]
    settings: Settings
    inputs: dict[str, Any]
    reading: NotRequired[dict[str, Any]]  # the user's choice of entries: use and ignore
    legend: NotRequired[Legend]


def overall(claims: dict[str, Claim], required: list[str]) -> Verdict:
    """The weakest verdict among the required claims. One that does not apply counts as undecided."""
    verdicts = {claims[name]["verdict"] if name in claims else "undecided" for name in required}
    if "refuted" in verdicts:
        return "refuted"
    return "proved" if verdicts == {"proved"} else "undecided"


def _outward(bound: str, direction: float) -> float:
    """The nearest float that lies at the bound or beyond it, towards `direction`."""
    nearest, exact = float(bound), Decimal(bound)
    inside = Decimal.from_float(nearest) < exact if direction > 0 else Decimal.from_float(nearest) > exact
    return math.nextafter(nearest, direction) if inside else nearest


def _midpoint(lower: str, upper: str) -> float:
    wide = Context(40, Emin=MIN_EMIN, Emax=MAX_EMAX, traps=[])
    return float(wide.divide(wide.add(Decimal(lower), Decimal(upper)), 2))


def _entrywise(function: Callable[..., float], *arguments: Any) -> Any:
    # The command line loads this module for `--help`, which does without NumPy.
    import numpy as np

    result = np.array(np.frompyfunc(function, 2, 1)(*(np.array(each, object) for each in arguments)), float)
    return result if result.ndim else float(result)


class Certificate(Record[CertificateData]):
    """The verdict on each claim, with enclosed values. It is true only if every required claim is proved.

    `certify` makes it. `data` is what `--json` writes, and `seconds` has the time that each claim took.
    `unwritten` has a function for each enclosed matrix, which writes its digits when `data` is first read.

    >>> from lqcert.certify import certify
    >>> certificate = certify(A=-1, C=1, W1=3, W2=1, L=2)
    >>> certificate.verdict("filter_stable"), certificate.verdict("optimal")
    ('proved', 'refuted')
    >>> lower, upper = certificate.bounds("loss")
    >>> lower <= 7 / 6 <= upper
    True
    >>> certificate.matrix("kalman_gain")
    array([[1.]])
    """

    def __init__(
        self,
        data: CertificateData,
        seconds: dict[str, float] | None = None,
        unwritten: dict[str, Callable[[], Enclosure]] | None = None,
    ) -> None:
        super().__init__(data, seconds)
        self._unwritten = unwritten or {}

    @property
    def data(self) -> CertificateData:
        for name, write in self._unwritten.items():
            self._data["matrices"][name] = write()
        self._unwritten = {}
        return self._data

    @data.setter
    def data(self, data: CertificateData) -> None:
        self._data, self._unwritten = data, {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_data": self.data, "_unwritten": {}}

    @property
    def claims(self) -> dict[str, Claim]:
        return self._data["claims"]

    @property
    def values(self) -> dict[str, Enclosure]:
        return self._data["values"]

    def verdict(self, claim: str) -> Verdict | Literal["omitted"]:
        return "omitted" if claim in self._data["omitted"] else self.claims[claim]["verdict"]

    def bounds(self, name: str, claim: str | None = None) -> tuple[Any, Any]:
        """Floats (lower, upper) that contain the value `name`, or two arrays if it is a list or a matrix.

        With `claim`, it is a value of that claim's evidence. Rounding is outward, so the bounds stay proved.
        """
        enclosure = self._enclosure(name, claim)
        return (
            _entrywise(_outward, enclosure["lower"], -math.inf),
            _entrywise(_outward, enclosure["upper"], math.inf),
        )

    def matrix(self, name: str, claim: str | None = None) -> "NDArray[np.float64]":
        """The midpoints of an enclosed matrix, rounded to floats. `bounds` tells how far off they may be."""
        enclosure = self._enclosure(name, claim)
        return _entrywise(_midpoint, enclosure["lower"], enclosure["upper"])

    def _enclosure(self, name: str, claim: str | None) -> Enclosure:
        known = self.claims[claim].get("values", {}) if claim else self.values
        if not (claim or name in known):
            known = known | self.data["matrices"]
        if name not in known:
            raise KeyError(f"{name} is not among the enclosed values: {', '.join(known) or 'there are none'}")
        return known[name]

    @property
    def exit_status(self) -> ExitStatus:
        return _STATUS[self._data["outcome"]]

    @property
    def time_domain(self) -> str | None:
        """Such as "discrete time, dt = 0.1". A symbolic proof has none."""
        inputs = self._data["inputs"]
        if self._data["subject"] in SYMBOLIC_SUBJECTS:
            return None
        if inputs.get("dt"):
            return f"discrete time, dt = {str(inputs['dt']).removesuffix('.0')}"
        return "discrete time" if "horizon" in inputs and "dt" not in inputs else "continuous time"

    @property
    def legend(self) -> Legend:
        return self.data.get("legend", NO_LEGEND)

    @property
    def headline(self) -> str:
        data, claims = self.data, self.claims
        verdicts = {name: self.verdict(name).replace("omitted", "undecided") for name in data["required"]}
        statements = {name: claim["statement"] for name, claim in claims.items()}
        period = (self.time_domain or "").partition(", ")[2]
        design = f"{data['title']} ({period})" if period else data["title"]
        sentence = headline(data["outcome"], design, verdicts, statements, self.legend["claims"])
        if data["outcome"] == "refuted":
            return sentence
        refuted = [name for name, claim in claims.items() if claim["verdict"] == "refuted"]
        return sentence + shortcomings(refuted, self.legend["claims"])


class Recheck(TypedDict):
    status: Literal["confirmed", "false", "unconfirmed"]
    reason: str


class VerificationData(Envelope):
    statements: dict[str, Recheck]  # by the name of the claim or value
    certificate: NotRequired[CertificateData]  # made afresh from the stored inputs, settings and witnesses
    caveats: NotRequired[list[str]]  # what a reader of the headline must not miss


class Verification(Record[VerificationData]):
    """What `verify` found. It is true if the certificate is a true record, even one of a refutation.

    `data` is what `--json` writes, and `seconds` has the time that each statement took.

    >>> from lqcert.certify import certify, verify
    >>> result = verify(certify(A=-1, C=1, W1=3, W2=1, L=2))
    >>> bool(result), result.faults, result.certificate.verdict("optimal")
    (True, [], 'refuted')
    """

    @property
    def certificate(self) -> Certificate | None:
        """The certificate made afresh, which holds none of the stored one's words."""
        return Certificate(self.data["certificate"]) if "certificate" in self.data else None

    @property
    def faults(self) -> list[str]:
        return [name for name, entry in self.data["statements"].items() if entry["status"] != "confirmed"]

    @property
    def exit_status(self) -> ExitStatus:
        return ExitStatus.FAILS if self.faults else ExitStatus.HOLDS

    @property
    def headline(self) -> str:
        fresh = self.certificate
        if self.faults:
            lead = f"Not verified: {', '.join(self.faults)}." + " Judged afresh:" * (fresh is not None)
        elif fresh is None or fresh:
            lead = "Verified."
        else:
            lead = f"Verified as a true record, but its outcome is {fresh.data['outcome']}."
        verdict = [] if fresh is None else [fresh.headline]
        return " ".join([lead, *verdict, *self.data.get("caveats", [])])
