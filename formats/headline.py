"""The verdict of a certificate as one sentence."""

import re
from collections.abc import Mapping, Sequence

from lqcert.formats.legend import Label, role_of

# The verbs for a quality of the design, for a spec, and for any other claim.
_VERBS = {
    "proved": ("is", "meets", "satisfies"),
    "refuted": ("is not", "misses", "fails"),
    "undecided": ("is not shown to be", "is not shown to meet", "is not shown to satisfy"),
}
_NAMED = 3  # more specs or statements would not read as a sentence


def _listed(words: Sequence[str], last: str = " and ") -> str:
    return last.join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def _continued(sentence: str) -> str:
    """As part of another sentence. A symbol at its start keeps its case."""
    return re.sub(r"^(A |[A-Z][a-z]+\b)", lambda word: word[0].lower(), sentence).rstrip(".")


def _predicate(verdict: str, names: Sequence[str], labels: Mapping[str, Label]) -> str:
    qualities = {name: labels[name]["quality"] for name in names if "quality" in labels.get(name, ())}
    specs = [name for name in names if role_of(labels, name) == "spec"]
    others = [name for name in names if name not in (*qualities, *specs)]
    if verdict == "proved":
        others = []  # they are what the qualities rest on, such as that an optimum exists
    if len(specs) > _NAMED or (verdict == "proved" and len(specs) > 1):
        specs = [f"{len(specs)} specs"]
    adjectives = _listed([*dict.fromkeys(qualities.values())], " and " if verdict == "proved" else " or ")
    parts = zip(_VERBS[verdict], (adjectives, _listed(specs), _listed(others)), strict=True)
    return _listed([f"{verb} {words}" for verb, words in parts if words], ", and ")


def headline(
    outcome: str,
    design: str,
    verdicts: Mapping[str, str],
    statements: Mapping[str, str],
    labels: Mapping[str, Label],
) -> str:
    """`verdicts` has the required claims, and `statements` what they say. A symbolic proof has no labels."""
    design = _continued(design)
    names = {kind: [name for name, verdict in verdicts.items() if verdict == kind] for kind in _VERBS}
    said = {kind: _predicate(kind, names[kind], labels) for kind in _VERBS}
    faults = _listed([*filter(None, (said["refuted"], said["undecided"]))], ", and ")
    predicate = ", although it ".join(filter(None, (faults, said["proved"])))
    if labels and predicate:
        return f"{outcome.capitalize()}: {design}{',' * (design.count(',') % 2)} {predicate}."
    if labels and len(verdicts) <= _NAMED:
        return f"Proved for {design}: {'; '.join(_continued(statements[name]) for name in verdicts)}."
    return f"{outcome.capitalize()} for {design}: {_listed(names[outcome])}."


def shortcomings(refuted: Sequence[str], labels: Mapping[str, Label]) -> str:
    """A design that has what was required may yet be unstable or far from optimal. A reader must see that."""
    names = [
        name for name in refuted if "quality" in labels.get(name, ()) and labels[name]["role"] == "design"
    ]
    return f" It {_predicate('refuted', names, labels)}, which was not required." if names else ""
