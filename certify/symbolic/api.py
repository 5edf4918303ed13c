"""`prove` and `prove_family`, which return certificates of statements in symbols."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

import sympy

from lqcert.certify.control import identities as control
from lqcert.certify.findings import Finding, NotApplicable, proved, refuted, undecided
from lqcert.certify.identities import Instance, Kind
from lqcert.certify.rules import sentence
from lqcert.certify.settings import MAX_EFFORT
from lqcert.certify.symbolic import catalogue, examples
from lqcert.certify.symbolic.family import Family
from lqcert.certify.symbolic.family_claims import ON_REQUEST, STATEMENTS, FamilyClaims
from lqcert.formats.certificate import Certificate, CertificateData, Claim, Settings, overall
from lqcert.formats.errors import InputError, blaming
from lqcert.formats.exhibits import Table
from lqcert.formats.files import read_entries
from lqcert.formats.options import chosen_names, whole_number
from lqcert.formats.records import FORMAT, provenance
from lqcert.reference.arithmetic.rational_functions import work_limit
from lqcert.reference.errors import EffortError
from lqcert.reference.problems.keys import check_keywords
from lqcert.reference.problems.selection import chosen_entries

_KINDS: dict[Kind, str] = {"symbols": "all symbols", "family": "some symbols", "point": "exact points"}
_IDENTITIES = {each.name: each for source in (catalogue, examples, control) for each in source.IDENTITIES}
_FAMILY_REQUIRED = ("well_posed", "plant_stable", "filter_stable", "optimal")
_WORK_PER_CLAIM = 5 * 10**10
_SCOPE = (
    "Each identity is proved for the cases counted beside it, which --report lists, and for no others. "
    "In “all symbols” every entry of every matrix is free; an exact point is one seeded rational problem."
)


def statements() -> dict[str, str]:
    """The statement of each built-in identity, by name.

    >>> from lqcert.certify import statements
    >>> statements()["gap"]
    'The gap formula gives the loss less the optimal loss.'
    """
    return {name: identity.statement for name, identity in _IDENTITIES.items()}


def prove(*names: str, progress: Callable[[], None] = lambda: None) -> Certificate:
    """Prove identities of the formulas that lqcert runs, in symbols or at exact points.

    Args:
        names: The identities, as `lqcert prove --list` shows them. Without any, all are proved.
        progress: Called after each identity.

    >>> from lqcert.certify import prove
    >>> prove("identity_system").verdict("identity_system")
    'proved'
    """
    names = tuple(chosen_names(names, _IDENTITIES, "identity") or _IDENTITIES)
    claims, rows = {}, []
    for name in names:
        instances = list(_IDENTITIES[name].instances())
        claims[name] = _summed_up(_IDENTITIES[name].statement, instances)
        rows += [
            [name, label, _KINDS[kind], "holds" if holds else "fails"] for label, kind, holds in instances
        ]
        progress()
    data = _record("identities", "Identities of the formulas that lqcert runs", claims, list(names), {})
    data["notes"].append(_SCOPE)
    data["exhibits"].append(
        Table(type="table", title="Cases", columns=["identity", "case", "how", "result"], rows=rows)
    )
    return Certificate(data)


def prove_family(
    source: str | os.PathLike[str] | Mapping[str, Any] | None = None,
    *,
    require: str | Iterable[str] | None = None,
    also: str | Iterable[str] = (),
    effort: int = 1,
    use: Any = None,
    ignore: Any = None,
    **entries: Any,
) -> Certificate:
    """Prove each claim for every member of a parametrised plant and filter, or refute it at one member.

    Args:
        source: A JSON or TOML file, or a mapping. Its entries may be expressions in its `parameters`, which
            gives each name a range: "positive", "negative", "real", or an open interval [lower, upper].
        require: The claims that decide the outcome, in place of the usual ones.
        also: Claims that are made only on request, or "all" of them.
        effort: Multiplies the limit on work for each claim.
        use: As in `certify`.
        ignore: As in `certify`.
        entries: Single keys, which add to those of the source or replace them.

    >>> from lqcert.certify import prove_family
    >>> plant = {"parameters": {"k": "positive"}, "A": -1, "C": 1, "W1": "k*k + 2*k", "W2": 1}
    >>> bool(prove_family(plant, A_K="-1 - k", B_K="k", C_K=1))
    True
    """
    check_keywords(entries.keys() - {"parameters", "about", "format"}, prove_family)
    effort, files = whole_number(effort, "effort", 1, MAX_EFFORT), {}
    work = _WORK_PER_CLAIM * effort
    if isinstance(source, str | os.PathLike):
        given, files[str(source)] = read_entries(source)
    else:
        given = dict(source or {})
    given, remarks = chosen_entries(given, use, ignore, ("parameters", "require", "about", "format"))
    given |= entries
    with blaming(source=next(iter(files), None)):
        with work_limit(work):
            family = Family(given)
        wanted = given.get("require", _FAMILY_REQUIRED) if require is None else require
        if not (required := chosen_names(wanted, STATEMENTS, "claim about a family")):
            raise InputError("names no claim, so nothing would be tested; name at least one", key="require")
    asked = required + chosen_names(also, [*STATEMENTS, "all"], "claim about a family")
    findings, claims, omitted = FamilyClaims(family), {}, {}
    remedy = f"Fix some of the parameters, or raise the effort, as with --effort {8 * effort}."
    for name, statement in STATEMENTS.items():
        try:
            if name not in ON_REQUEST or name in asked or "all" in asked:
                with work_limit(work):
                    claims[name] = _claim(statement, getattr(findings, name))
        except NotApplicable as reason:
            omitted[name] = str(reason)
        except EffortError as error:
            claims[name] = _claim(statement, undecided(sentence(error), remedy))
    title = f"A family of filters, for all {family.domain.described}"
    data = _record("family", title, claims, required, files)
    with work_limit(work):
        data["omitted"], data["inputs"] = omitted, family.to_json()
        data["notes"] = remarks + _expressions(findings)
    data["settings"]["effort"] = effort
    return Certificate(data)


def _expressions(findings: FamilyClaims) -> list[str]:
    notes = []
    with suppress(NotApplicable, EffortError):
        notes.append(f"loss = {findings.field.brief(findings.steady.loss)}")
        if findings.optimal_loss is not None:
            notes.append(f"optimal_loss = {findings.field.brief(findings.optimal_loss)}")
    return notes


def _summed_up(statement: str, instances: list[Instance]) -> Claim:
    counts = Counter(instance.kind for instance in instances)
    statement += f" ({', '.join(f'{how}: {counts[kind]}' for kind, how in _KINDS.items() if counts[kind])})"
    if failed := [instance.label for instance in instances if not instance.holds]:
        return _claim(statement, refuted(f"It fails for: {'; '.join(failed)}."))
    return _claim(statement, proved("It holds in each case that the table of cases lists."))


def _claim(statement: str, finding: Finding) -> Claim:
    claim = Claim(verdict=finding.verdict, statement=statement, reason=finding.reason)
    if finding.remedy:
        claim["remedy"] = finding.remedy
    return claim


def _record(
    subject: str, title: str, claims: dict[str, Claim], required: list[str], files: dict[str, str]
) -> CertificateData:
    origin = provenance(files=files)
    origin["versions"]["sympy"] = sympy.__version__
    return CertificateData(
        format=FORMAT,
        kind="certificate",
        outcome=overall(claims, required),
        title=title,
        subject=subject,
        required=required,
        claims=claims,
        omitted={},
        values={},
        matrices={},
        notes=[],
        settings=Settings(digits=0, tolerance="0", lam="0", effort=1),
        provenance=origin,
        inputs={},
        exhibits=[],
    )
