"""Asks lqcert about a problem, by one of several routes, and holds what it says to the known answers."""

import math
from contextlib import suppress
from fractions import Fraction

import numpy as np
from instances import holds, pick
from units import ABOUT_COORDINATES, in_other_units

from lqcert.certify import certify, verify
from lqcert.certify.findings import NotApplicable
from lqcert.certify.settings import Settings
from lqcert.certify.subjects import subject_of
from lqcert.certify.work import ProofCase, Work
from lqcert.reference import PrecisionError
from lqcert.reference.loading import as_problem

PRECISIONS = (2, 4, 8, 12, 16, 24, 32, 53, 64, 100, 200)
DEFAULT_TOLERANCE = Fraction(1, 10**8)


def near(rng, ratio):
    """The default tolerance, or one within a hair of deciding the verdict."""
    tolerance = ratio * (1 + pick(rng, (-1, 1)) * Fraction(1, 10 ** int(rng.integers(1, 25))))
    close = 1e-60 < tolerance < 0.99 and rng.random() < 0.5
    return Fraction(float(tolerance)) if close else DEFAULT_TOLERANCE


def worst_ratio(losses, least, slack):
    """The largest gap relative to its own least loss. None if a least loss cannot be told from zero."""
    if min(least) <= slack * 10**30:
        return None
    return max(loss / best - 1 for loss, best in zip(losses, least, strict=True))


def optimal_verdict(ratio, tolerance, name="optimal"):
    """The verdict, unless the ratio is unknown, or nearer to the tolerance than it is known."""
    return (
        {}
        if ratio is None or abs(ratio - tolerance) < Fraction(1, 10**30) * tolerance
        else {name: ratio < tolerance}
    )


def ends(bounds):
    return [float(end) if "inf" in end else Fraction(end) for end in (bounds["lower"], bounds["upper"])]


def root_of(square, slack=0):
    """A test that bounds hold the root of a number known to this relative slack."""

    def test(bounds):
        lower, upper = ends(bounds)
        below = lower <= 0 or lower * lower <= square * (1 + slack)
        return below and upper >= 0 and (upper == math.inf or square * (1 - slack) <= upper * upper)

    return test


def _by_rules(rng, entries, settings, names):
    """Each rule alone, at a precision that may be far too low for it."""
    case, found, bounds = ProofCase(as_problem(entries), Settings.checked(**settings)), {}, {}
    subject, work = subject_of(case.problem), Work(case, pick(rng, PRECISIONS))
    for rule in (rule for rule in subject.claims if rule.name in names):
        with suppress(PrecisionError, NotApplicable):
            finding = rule.prove(work)
            found[rule.name] = finding.verdict
            bounds |= {f"{rule.name}.{key}": value.enclosure(80) for key, value in finding.values.items()}
    for rule in (rule for rule in subject.values if rule.name in names):
        with suppress(PrecisionError, NotApplicable):
            bounds[rule.name] = rule.enclose(work).enclosure(80)
    return found, bounds


def _read(certificate):
    claims = certificate.claims
    bounds = {f"{name}.{key}": v for name in claims for key, v in claims[name].get("values", {}).items()}
    return {name: claim["verdict"] for name, claim in claims.items()}, bounds | certificate.values


def _at_one_digit(rng, entries, settings, names):
    return _read(certify(entries, also="all", digits=1, **settings))


def _verified(rng, entries, settings, names):
    certificate = certify(entries, also="all", **settings)
    verification = verify(certificate)
    assert verification, verification.headline
    return _read(certificate)


def _in_other_units(rng, entries, settings, names):
    """Values change with the units, so only verdicts are compared. No required claim may turn undecided."""
    settings = settings | {"digits": pick(rng, (1, 30))}
    certificate = certify(in_other_units(entries, rng), also="all", **settings)
    original = certify(entries, **settings)
    assert certificate.data["required"] == original.data["required"], "required claims"
    for name in {*original.data["required"]} - ABOUT_COORDINATES:
        assert certificate.verdict(name) == original.verdict(name), f"the required {name}"
    return {name: v for name, v in _read(certificate)[0].items() if name not in ABOUT_COORDINATES}, {}


ROUTES = {
    "low precision": (_by_rules, 0.72),
    "one digit": (_at_one_digit, 0.12),
    "other units": (_in_other_units, 0.12),
    "verified": (_verified, 0.04),
}


def compare(rng, entries, verdicts, values, **settings):
    """`verdicts` says which claims are true; lqcert may leave any undecided.

    `values` maps a name, or "claim.name", to (value, slack) or to a test of its bounds.
    """
    route = str(rng.choice(list(ROUTES), p=[share for _, share in ROUTES.values()]))
    entries = {key: np.asarray(M) if np.ndim(M) else M for key, M in entries.items()}
    found, bounds = ROUTES[route][0](rng, entries, settings, verdicts.keys() | values.keys())
    decided = [name for name in verdicts if found.get(name, "undecided") != "undecided"]
    for name in decided:
        assert (found[name] == "proved") == verdicts[name], f"{name} is {found[name]}, by {route}"
    enclosed = [name for name in values if name in bounds]
    for name in enclosed:
        expected = values[name]
        true = expected(bounds[name]) if callable(expected) else holds(bounds[name], *expected)
        assert true, f"{name} is not enclosed, by {route}"
    return [(route, name) for name in decided + enclosed]
