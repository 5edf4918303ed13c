"""Plain descent, descent with reconditioning, and IR-PG, on the authors' random plants."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import solve_continuous_are

from lqcert.certify import certify
from lqcert.formats.certificate import Certificate
from lqcert.formats.exhibits import Exhibit, Plot, Table
from lqcert.formats.reproduction import Finding, Results
from lqcert.reference import Filter, Plant, PlantModel, Realization
from lqcert.reference.arithmetic import as_array
from lqcert.reference.estimation import PlantMatrices
from lqcert.reference.search.irpg import METHODS, irpg
from lqcert.reference.search.solve_filter import filter_run_file
from lqcert.studies.evidence import Interval, enclosed, on_samples
from lqcert.studies.findings import band, curve, observation, plot, proof, table
from lqcert.studies.oe_samples import sample
from lqcert.studies.trials import Result, StudyRun

TRIALS = 60
STEPS = {False: 10_000, True: 100_000}  # by whether the size is full
RATE_RUNS = {False: 3, True: 10}
RATE_STEPS = 300
LABELS = {"plain": "plain descent", "reconditioned": "reconditioning alone", "authors": "IR-PG"}
ROUNDING = 1e-14  # a relative gap that float64 cannot tell from zero: some fifty units in the last place
_PLOT_FLOOR = 1e-16
_BAND = (10, 90)


class MethodResult(NamedTuple):
    """One method on all plants: its record in float64, and the certificates of its final filters."""

    record: Result
    certificates: list[Certificate]

    @property
    def gaps(self) -> list[Interval]:
        return [_relative_gap(certificate) for certificate in self.certificates]

    def gap_percentile(self, percent: int) -> Interval:
        """Percentiles rise with each sample, so those of the bounds enclose that of the gaps."""
        rank = Fraction(percent, 100) * (len(self.certificates) - 1)
        ranked = (sorted(bounds) for bounds in zip(*self.gaps, strict=True))
        return Interval(*((bounds[math.floor(rank)] + bounds[math.ceil(rank)]) / 2 for bounds in ranked))

    def count(self, claim: str) -> int:
        return sum(certificate.verdict(claim) == "proved" for certificate in self.certificates)


def study(run: StudyRun) -> Results:
    shared = {"seed": run.seed, "count": TRIALS, "steps": STEPS[run.full]}
    records = run.trials(_trial, [{"method": method, **shared} for method in LABELS])
    plants = [sample(run.seed, index)[0] for index in range(TRIALS)]
    outcomes = {
        method: MethodResult(
            record, [certify(plant, Filter(*K)) for plant, K in zip(plants, record["filters"], strict=True)]
        )
        for method, record in zip(LABELS, records, strict=True)
    }
    rates = run.each(_certified_rate, [{"seed": run.seed, "index": i} for i in range(RATE_RUNS[run.full])])
    rate = on_samples("Theorem 2", "The gap of IR-PG falls at least as fast as 1/T.", rates, "rate")
    return Results(
        settings={
            "plants": f"{TRIALS}, with two states and one measurement; each method has the same starts",
            "search": f"Armijo's, for up to {STEPS[run.full]:,} steps",
            "IR-PG": f"λ = {METHODS['authors'].lam:g}, and 0 after three failed searches",
            "Theorem 2": f"the first {RATE_STEPS} steps on {len(rates)} plants, with the α of each step",
            "relative gap": "(loss − optimal loss) / optimal loss",
        },
        findings=[*_comparisons(outcomes), _sign_of_gaps(plants, outcomes["authors"]), rate],
        exhibits=[_table(outcomes), *_plots(outcomes), *rates[0].data["exhibits"][:1]],
    )


def _stacked(parts: Sequence[Any]) -> list[Any]:
    return [np.array([getattr(part, key) for part in parts], float) for key in parts[0].MATRICES]


def _trial(method: str, seed: int, count: int, steps: int) -> Result:
    """All plants run as one batch, which costs little more than one of them."""
    plants, starts = zip(*(sample(seed, index) for index in range(count)), strict=True)
    model = PlantModel(PlantMatrices(*_stacked(plants)))
    run = irpg(model, Realization(*_stacked(starts)), METHODS[method].with_search(max_steps=steps), dense=8)
    return {
        "filters": [[M.tolist() for M in K] for K in zip(*map(as_array, run.filter), strict=True)],
        "steps": run.steps.tolist(),
        "recorded": run.recorded.tolist(),
        "losses": run.history["loss"][-1].tolist(),
        "gaps": (run.history["loss"] / model.optimal_loss - 1).T.tolist(),
        "informativity": (
            run.history["informativity"] * np.linalg.inv(as_array(model.Z)).trace(0, 1, 2)
        ).T.tolist(),
    }


def _certified_rate(seed: int, index: int) -> Certificate:
    plant, start = sample(seed, index)
    method = METHODS["authors"].with_search(max_steps=RATE_STEPS)
    recorded = filter_run_file(irpg(plant, start, method, dense=RATE_STEPS), method)
    assert recorded, "no start is so near the optimum that it takes no step"
    return certify(plant, run=recorded.to_json(), require="rate")


def _relative_gap(certificate: Certificate) -> Interval:
    if not {"gap", "optimal_loss"} <= certificate.values.keys():
        return Interval(Fraction(0), math.inf)
    gap, least = enclosed(certificate.values["gap"]), enclosed(certificate.values["optimal_loss"])
    return Interval(gap.lower / least.upper, gap.upper / least.lower)


def _comparisons(outcomes: dict[str, MethodResult]) -> list[Finding]:
    plain, reconditioned, regularized = (outcomes[method].gap_percentile(50) for method in LABELS)
    close = sum(gap.upper < 1e-7 for gap in outcomes["plain"].gaps)
    return [
        observation(
            "Plain descent",
            "Plain descent ends at a median relative gap above 1e-4, with one trial below 1e-7.",
            f"The median is in {plain}, which decides this finding. Trials below 1e-7: {close} of {TRIALS}.",
            agrees=plain.lower > 1e-4,
        ),
        observation(
            "Reconditioning",
            "Reconditioning alone helps little.",
            f"The median is in {reconditioned}. A gain of under 100 times on plain descent counts as little.",
            agrees=100 * reconditioned.lower > plain.upper,
        ),
        observation(
            "IR-PG",
            "The median gap of IR-PG is zero, to rounding.",
            f"The median is in {regularized}; under {ROUNDING:g} counts as rounding. Of the {TRIALS} final "
            f"filters, {outcomes['authors'].count('optimal')} are proved optimal to a relative 1e-8; "
            f"the greatest gap is in {outcomes['authors'].gap_percentile(100)}.",
            agrees=regularized.upper < ROUNDING,
        ),
    ]


def _sign_of_gaps(plants: list[Plant], outcome: MethodResult) -> Finding:
    unverified = [np.trace(solve_continuous_are(p.A.T, p.C.T, p.W1, p.W2)) for p in plants]
    negative = np.less(outcome.record["losses"], unverified).sum()
    positive = sum(gap.lower > 0 for gap in outcome.gaps)
    return proof(
        "Sign of the gaps",
        "No final filter beats the Kalman filter, though a third of IR-PG's published gaps are negative.",
        f"In float64, against SciPy's Riccati solution, {negative} of {TRIALS} gaps come out negative. "
        f"In ball arithmetic {positive} of {TRIALS} are strictly positive, and the least is in "
        f"{outcome.gap_percentile(0)}.",
        holds=positive == len(plants),
    )


def _table(outcomes: dict[str, MethodResult]) -> Table:
    columns = [
        [
            *(str(outcome.gap_percentile(percent)) for percent in (0, 25, 50, 75, 100)),
            *(f"{outcome.count(claim)} of {TRIALS}" for claim in ("optimal", "informative")),
            f"{np.median(outcome.record['steps']):,.0f}",
        ]
        for outcome in outcomes.values()
    ]
    names = ["least gap", "first quartile", "median", "third quartile", "greatest gap"]
    names += ["proved optimal", "proved informative", "median steps"]
    rows = [list(row) for row in zip(names, *columns, strict=True)]
    caption = "Each gap is enclosed by a certificate of the final filter, and rounded outward."
    return table("Final relative gaps", caption, ["", *LABELS.values()], rows)


def _history_plot(outcomes: dict[str, MethodResult], key: str, title: str, y_label: str) -> Plot:
    series = [
        band(LABELS[method], np.add(record["recorded"], 1), np.fmax(record[key], _PLOT_FLOOR), _BAND)
        for method, (record, _) in outcomes.items()
    ]
    caption = (
        f"Medians, with the {_BAND[0]}th to {_BAND[1]}th percentiles, in float64. Values below "
        f"{_PLOT_FLOOR:g} are drawn there, and a run that has stopped keeps its last value."
    )
    return plot(title, caption, ("iterate (the start is 1)", y_label), series, log="xy")


def _plots(outcomes: dict[str, MethodResult]) -> list[Exhibit]:
    final = [
        curve(LABELS[method], range(1, TRIALS + 1), sorted(gap.upper for gap in outcome.gaps), "points")
        for method, outcome in outcomes.items()
    ]
    caption = "The upper bound on each trial's gap, from the least to the greatest."
    return [
        _history_plot(outcomes, "gaps", "Convergence", "relative gap"),
        _history_plot(outcomes, "informativity", "Informativity", "tr(Z*⁻¹) / tr(Z⁻¹)"),
        plot("Verified final gaps", caption, ("rank of the trial", "relative gap"), final, log="y"),
    ]
