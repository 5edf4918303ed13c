"""One record of each kind, built by hand, with `text` in every place that takes free text."""

import math

from lqcert.formats.batch import Batch
from lqcert.formats.certificate import Certificate, Verification, overall
from lqcert.formats.conformance import Conformance
from lqcert.formats.reproduction import Reproduction
from lqcert.formats.summary import Summary

AWKWARD = (
    "<script>alert(1)</script> a|b [red]x[/red] $\\bad{x}$ `c` ``` *d* _e_ &amp; ]]> {{7*7}} [l](u) \"q'"
)
CONTROLS = "\x1b[31m\x00\x07\r\x9b\u202e\udcff\uffff"
THIRD = {"lower": "0." + "3" * 32, "upper": "0." + "3" * 31 + "4"}


def filled(rows, columns):
    return {side: [[bound] * columns] * rows for side, bound in THIRD.items()}


def plot(text="Convergence", **changes):
    x = list(range(30))
    y = [math.exp(-step / 2) for step in x]
    band = {"lower": [value / 3 for value in y], "upper": [value * 3 for value in y]}
    series = [
        {"label": f"median {text}", "style": "line", "x": x, "y": y, **band},
        {"label": "bound", "style": "dashed", "x": x, "y": [5 / (step + 1) for step in x]},
        {"label": "trials", "style": "points", "x": [3, 9, 20], "y": [0.1, None, 1e-3]},
    ]
    labels = {"title": text, "caption": text, "x_label": f"step {text}"[:50], "y_label": "gap"}
    return {"type": "plot", **labels, "y_log": True, "series": series} | changes


def table(text):
    rows = [[text, "1.5e-3"], ["other", "2"]]
    return {"type": "table", "title": text, "caption": text, "columns": [text, "value"], "rows": rows}


def envelope(kind, text, plots):
    return {
        "format": 1,
        "kind": kind,
        "title": f"Title {text}",
        "notes": [f"Note {text}"],
        "exhibits": [table(text), *([plot(text)] if plots else [])],
        "provenance": {
            "versions": {"lqcert": "0.1.0", "numpy": "2.3.1"},
            "files": {f"{text}.json": "ab" * 32},
            "seed": 1234,
            "command": f"lqcert {kind} {text}",
        },
    }


def certificate(text="plain", required=("filter_stable", "optimal"), plots=False, size=(9, 9)):
    steps = {side: [bound] * 40 for side, bound in THIRD.items()}
    claims = {
        "filter_stable": {
            "verdict": "proved",
            "statement": f"Stable {text}",
            "reason": "By Lyapunov.",
            "witness": {"X": "unshown"},
        },
        "informative": {
            "verdict": "refuted",
            "statement": "Full rank.",
            "reason": f"Because {text}",
            "rank": 1,
        },
        "stationary": {
            "verdict": "undecided",
            "statement": "No slope.",
            "reason": "Too wide.",
            "remedy": f"Try {text}",
        },
        "rate": {
            "verdict": "proved",
            "statement": "Fast.",
            "reason": "",
            "exact": True,
            "values": {"gaps": steps, "bounds": steps},
        },
        "optimal": {
            "verdict": "refuted",
            "statement": "Optimal.",
            "reason": "A gap.",
            "values": {"gap": THIRD},
        },
    }
    return Certificate(
        envelope("certificate", text, plots)
        | {
            "outcome": overall(claims, required),
            "subject": "filter",
            "required": list(required),
            "claims": claims,
            "omitted": {"weak_pl": f"Does not apply {text}"},
            "values": {
                "loss": THIRD,
                "gap": {"lower": "0.5", "upper": "0.5"},
                "regularizer": {"lower": "inf", "upper": "inf"},
                "alpha": {"lower": "1.25e-4000", "upper": "7e-3999", "bracket": f"Bracketed {text}"},
            },
            "matrices": {"kalman_gain": filled(2, 1), "P": filled(*size)},
            "settings": {"digits": 30, "tolerance": "1e-8", "lam": "0", "effort": 1},
            "inputs": {"A": [[-1.0]]},
        }
    )


def verification(text="plain", status="false", plots=False):
    statements = {
        "optimal": {"status": "confirmed", "reason": "Again."},
        text: {"status": status, "reason": text},
    }
    return Verification(envelope("verification", text, plots) | {"statements": statements})


def conformance(
    text="plain", statuses=("passed", "failed", "not_tested", "known_failure"), strict=False, plots=False
):
    example = {
        "inputs": {"A": [[-1.0, 1.0], [0.0, -2.0]], "lam": 0.25},
        "expected": [[[0.5]], [[1.5, 2.5], [3.5, 4.5]]],
        "obtained": f"raised {text}",
        "test": f"def test_lyapunov():\n    assert solve({text!r}) == {'0.5 + ' * 30}0\n",
    }
    fault = {
        "reason": f"Wrong {text}",
        "cause": f"Transposed {text}",
        "counterexample": example,
        "stderr": text,
    }

    def check(status, advisory=False):
        cases = 0 if status == "not_tested" else 20
        base = {
            "status": status,
            "function": f"f_{status}",
            "statement": f"Solves {text}",
            "advisory": advisory,
        }
        return (
            base
            | {"cases": cases, "conclusive": cases}
            | (fault | {"worst_ratio": 3e14} if status == "failed" else {})
        )

    checks = {f"{status}.{text}": check(status) for status in statuses} | {"extreme": check("failed", True)}
    settings = {"profile": "quick", "strict": strict, "pass_mark": 100.0}
    return Conformance(envelope("conformance", text, plots) | settings | {"checks": checks})


def reproduction(text="plain", statuses=("proved", "observed", "not_reproduced"), plots=False):
    findings = [
        {"name": text, "published": f"Said {text}", "obtained": f"Got {text}", "status": s} for s in statuses
    ]
    bars = [
        {"label": label, "style": "bars", "x": [0, 1], "y": [1, 2], "lower": [0.5, 1], "upper": [2, 3]}
        for label in ("ours", text)
    ]
    exhibits = [plot(text, series=bars, x_ticks=["shift", text], y_log=False)] if plots else [table(text)]
    studies = {
        "first": {"title": text, "settings": {"trials": text}, "findings": findings, "exhibits": exhibits},
        "second": {
            "title": "Second",
            "settings": {},
            "findings": [],
            "exhibits": [],
            "skipped": f"Install {text}",
        },
    }
    return Reproduction(envelope("reproduction", text, plots) | {"studies": studies})


def summary(text="plain", succeeded=True, plots=False):
    facts = {"steps": 12, "loss": 0.1, text: text}
    return Summary(
        envelope("summary", text, plots)
        | {"succeeded": succeeded, "headline": f"Solved {text}", "facts": facts}
    )


def batch(text="plain", outcomes=("proved", "refuted"), plots=False):
    problems = {
        f"{outcome} {text}": {"outcome": outcome, "headline": text, "values": {"gap": THIRD}}
        for outcome in outcomes
    }
    return Batch(envelope("batch", text, plots) | {"problems": problems}, {})


KINDS = (batch, certificate, verification, conformance, reproduction, summary)
