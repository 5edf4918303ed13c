"""The two propositions and the theorem of Razin et al. on extrapolation."""

from fractions import Fraction

import numpy as np
from scipy.linalg import block_diag

from lqcert.certify import certify
from lqcert.certify.control import random_system, shift
from lqcert.certify.control.random_system import Estimate, SampledGain
from lqcert.certify.identities import Instance
from lqcert.formats.certificate import Certificate
from lqcert.formats.exhibits import Plot, Series, Table
from lqcert.formats.reproduction import Finding, Results
from lqcert.reference import Controller, LQRProblem
from lqcert.reference.control import LQRModel, identity_system, policy_gradient
from lqcert.studies.evidence import by_instances, on_samples, reason
from lqcert.studies.findings import curve, observation, plot, points, proof, table
from lqcert.studies.trials import StudyRun

SAMPLES = {False: 2000, True: 20_000}  # by whether the size is full
CLOSED_SYSTEMS = 10
DIMENSIONS = (5, 10, 20, 40, 80)
EXACT_HORIZONS = range(2, 6)
HORIZON = 5
STEP = Fraction(1, 1000)


def study(run: StudyRun) -> Results:
    cases = [{"D": D, "samples": SAMPLES[run.full], "seed": run.seed} for D in DIMENSIONS]
    sampled = dict(zip(DIMENSIONS, run.each(_sampled_gain, cases), strict=True))
    return Results(
        settings={
            "systems": "B = Q = I and R = 0, trained from K = 0 on the first unit vector",
            "sampling": f"{SAMPLES[run.full]:,} systems for each D, with H = {HORIZON}",
            "step": f"η = {float(STEP):g}, for the sampled systems",
        },
        findings=[
            on_samples(
                "Exploration is needed",
                "On states orthogonal to those it reaches, training acts as the baseline does.",
                [_closed_system(run.seed, index) for index in range(CLOSED_SYSTEMS)],
                "agrees_with_baseline",
            ),
            _no_exploration(),
            _shift(),
            _expected_gain(),
            _high_probability(sampled),
        ],
        exhibits=[_shift_plot(), _gain_plot(sampled), _probability_plot(sampled), _expectation_table()],
    )


def _sampled_gain(D: int, samples: int, seed: int) -> SampledGain:
    return random_system.sampled_gain(D, HORIZON, float(STEP), samples=samples, seed=seed)


def _closed_system(seed: int, index: int) -> Certificate:
    """Training on a random system whose last two coordinates cannot be reached from the first three."""
    rng = np.random.default_rng([seed, index])
    A = block_diag(*(rng.standard_normal((size, size)) / 2 for size in (3, 2)))
    problem = LQRProblem(A, "I", "I", 0, HORIZON, np.eye(5)[:1])
    return certify(problem, Controller(policy_gradient(LQRModel(problem), step=1e-4, steps=200).K))


def _no_exploration() -> Finding:
    """Where all that training can explore is the one seen state, the error's floor is the baseline's."""
    certificate = certify(identity_system(5, HORIZON))
    proved = certificate.verdict("exploration_floor") == "proved"
    return proof(
        "No exploration",
        "On some systems, policy gradient's error on unseen states is that of the baseline.",
        f"Take A = I, D = 5 and H = {HORIZON}. {reason(certificate, 'exploration_floor')}",
        holds=proved and certificate.claims["exploration_floor"].get("explorable_dimension") == 1,
    )


def _shift() -> Finding:
    """The formulas are proved for all sizes, and the running code is held to them at one."""
    agrees = Instance("the running code gives these at D = 5, H = 20", "point", shift.code_matches(5, 20))
    return by_instances(
        "Shift system, D dividing H",
        "On some systems the error is far below the baseline's, and tends to 0 as the horizon grows.",
        [*shift.symbolic_instances(), agrees],
    )


def _expected_gain() -> Finding:
    """The statement is about all horizons, so proofs for a few make it observed."""
    held = [H for H in EXACT_HORIZONS if random_system.expected_gain(H).proves_bound]
    return observation(
        "Random systems",
        "For Gaussian A, one step lowers the expected error by Ω(η H²/D).",
        f"Proved exactly, by Wick pairings, at the horizons {held}: for all D, each η up to E c₁ / E c₂ "
        "lowers it by at least η H (H − 1)/D.",
        agrees=held == list(EXACT_HORIZONS),
    )


def _high_probability(sampled: dict[int, SampledGain]) -> Finding:
    small, large = min(sampled), max(sampled)
    chance, confidence = sampled[large].probability, sampled[large].confidence
    return observation(
        "Large random systems",
        "For a large D, one step lowers the error with high probability.",
        f"It does so for {sampled[small].probability.value:.1%} of the samples at D = {small}, and "
        f"{chance.value:.1%} at D = {large}. There the probability is above "
        f"{np.floor(1000 * chance.lower) / 10}%, with {confidence:.0%} confidence. Above 90% counts as high.",
        agrees=chance.lower > 0.9,
    )


def _estimates(sampled: dict[int, Estimate]) -> Series:
    value, lower, upper = np.transpose([(each.value, each.lower, each.upper) for each in sampled.values()])
    return Series(
        **curve("sampled", list(sampled), value, "points"), lower=points(lower), upper=points(upper)
    )


def _shift_plot() -> Plot:
    D, horizons = Fraction(5), [5 * 2**power for power in range(8)]
    ratio = curve("exact ratio", horizons, [float(shift.shift_ratio(D, H)) for H in horizons])
    bound = curve("its bound", horizons, [float(shift.shift_bound(D, H)) for H in horizons], "dashed")
    caption = f"Exact values, at D = {D} and the step η = D / (H (H + D))."
    axes = "horizon H", "error relative to the baseline"
    return plot("Shift system: one step", caption, axes, [ratio, bound], log="xy")


def _gain_plot(sampled: dict[int, SampledGain]) -> Plot:
    exact = random_system.expected_gain(HORIZON)
    bounds = [float(STEP * HORIZON * (HORIZON - 1) / D) for D in DIMENSIONS]
    series = [
        _estimates({D: gain.mean for D, gain in sampled.items()}),
        curve("exact", DIMENSIONS, [float(exact.gain(D, STEP)) for D in DIMENSIONS]),
        curve("η H (H − 1)/D", DIMENSIONS, bounds, "dashed"),
    ]
    caption = "Bars are 99% intervals by Student's t, which heavy tails make too narrow at a small D."
    axes = "dimension D", "expected fall in the error"
    return plot("Random systems: the gain of one step", caption, axes, series, log="xy")


def _probability_plot(sampled: dict[int, SampledGain]) -> Plot:
    series = [_estimates({D: gain.probability for D, gain in sampled.items()})]
    caption = "Bars are 99% intervals by Clopper and Pearson."
    axes = "dimension D", "probability of a lower error"
    return plot("Random systems: how often one step helps", caption, axes, series, log="x")


def _expectation_table() -> Table:
    gains = map(random_system.expected_gain, EXACT_HORIZONS)
    rows = [[str(exact.horizon), str(exact.c1), str(exact.largest_step(5))] for exact in gains]
    caption = "One step lowers the error by 2 η c₁ − η² c₂. The bound holds for each η up to E c₁ / E c₂."
    return table("Random systems: exact expectations", caption, ["H", "E c₁", "E c₁ / E c₂ at D = 5"], rows)
