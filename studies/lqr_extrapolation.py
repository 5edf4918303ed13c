"""𝓔(K_pg) / 𝓔(K_no-ext) for identity, shift and random systems, against the number of seen states."""

from itertools import product
from typing import NamedTuple

import numpy as np

from lqcert.formats.exhibits import Plot, Table
from lqcert.formats.reproduction import Finding, Results
from lqcert.reference import control
from lqcert.reference.control import ControllerEvaluation, LQRMatrices, LQRModel
from lqcert.studies.findings import band, curve, observation, plot, table
from lqcert.studies.trials import Result, StudyRun

D = 5
SEEN = range(1, D)
STEP = 1e-3
SYSTEMS = 20
STEPS = {False: 20_000, True: 100_000}  # by whether the size is full
ROUNDING = 1e-9  # a ratio this near to 1 counts as 1
_NAMED = {"identity": control.identity_system, "shift": control.shift_system}


class Variant(NamedTuple):
    random_weights: bool  # whether B and Q are random, or both I
    horizon: int
    family: str

    @property
    def panel(self) -> str:
        return f"H = {self.horizon}, {'random B and Q' if self.random_weights else 'B = Q = I'}"


SETTINGS = [Variant(*values) for values in product((False, True), (5, 8), (*_NAMED, "random"))]
Outcomes = dict[Variant, Result]


def study(run: StudyRun) -> Results:
    cases = [setting._asdict() | {"seed": run.seed, "steps": STEPS[run.full]} for setting in SETTINGS]
    outcomes = dict(zip(SETTINGS, run.trials(_trial, cases), strict=True))
    panels = dict.fromkeys(setting.panel for setting in SETTINGS)
    return Results(
        settings={
            "systems": f"D = {D}, R = 0; {SYSTEMS} draws wherever a matrix is random",
            "random matrices": "A, B and M have N(0, 1/D) entries, and Q = M Mᵀ",
            "training": f"{STEPS[run.full]:,} steps of {STEP:g} from K = 0",
            "seen states": f"the first 1 to {D - 1} unit vectors",
        },
        findings=_findings(outcomes),
        exhibits=[*(_plot(panel, outcomes) for panel in panels), _table(outcomes)],
    )


def _systems(setting: Variant, seed: int) -> list[LQRMatrices]:
    """Each system with each number of seen states. All settings share their random draws."""
    rng = np.random.default_rng(seed)
    A, B, M = (control.random_systems(D, setting.horizon, SYSTEMS, rng).A for _ in range(3))
    Q, identity = M @ M.mT, np.eye(D)
    if setting.family in _NAMED:
        A = np.array([_NAMED[setting.family](D, setting.horizon).A] * SYSTEMS, float)
    if not setting.random_weights:
        B = Q = np.array([identity] * SYSTEMS)
    count = SYSTEMS if setting.random_weights or setting.family == "random" else 1
    return [
        LQRMatrices(A[i], B[i], Q[i], 0 * identity, setting.horizon, identity[:seen])
        for i in range(count)
        for seen in SEEN
    ]


def _trial(random_weights: bool, horizon: int, family: str, seed: int, steps: int) -> Result:
    model = LQRModel(control.stack_problems(_systems(Variant(random_weights, horizon, family), seed)))
    descent = control.policy_gradient(model, step=STEP, steps=steps)
    with np.errstate(all="ignore"):
        reached, baseline = (ControllerEvaluation(model, K) for K in (descent.K, model.baseline_controller))
        ratios = reached.extrapolation_error / model.baseline_error
        excess = reached.cost / baseline.cost - 1
    # A run that diverged counts against extrapolation; leaving it out would flatter the rest.
    return {
        key: np.where(descent.diverged, np.inf, values).reshape(-1, len(SEEN)).tolist()
        for key, values in (("ratios", ratios), ("excess", excess))
    }


def _medians(outcomes: Outcomes, family: str, random_weights: bool) -> list[float]:
    return [
        median
        for setting, result in outcomes.items()
        if (setting.family, setting.random_weights) == (family, random_weights)
        for median in np.median(result["ratios"], axis=0)
    ]


def _findings(outcomes: Outcomes) -> list[Finding]:
    def extrapolation(name: str, published: str, family: str, random_weights: bool = False) -> Finding:
        medians = _medians(outcomes, family, random_weights)
        below = sum(median < 1 - ROUNDING for median in medians)
        obtained = (
            f"The {'median ' * (family == 'random')}ratio 𝓔(K_pg) / 𝓔(K_no-ext) is between "
            f"{min(medians):.3g} and {max(medians):.3g}, and below 1 for {below} of {len(medians)} "
            "combinations of horizon and seen states."
        )
        return observation(name, published, obtained, agrees=below == len(medians))

    deviation = np.abs(np.subtract(_medians(outcomes, "identity", False), 1)).max()
    return [
        observation(
            "Identity system",
            "Without exploration, policy gradient extrapolates no better than the baseline.",
            f"The ratio 𝓔(K_pg) / 𝓔(K_no-ext) differs from 1 by at most {deviation:.2g}.",
            agrees=deviation <= ROUNDING,
        ),
        extrapolation("Shift system", "A system that induces exploration leads to extrapolation.", "shift"),
        extrapolation("Random systems", "A random system typically leads to extrapolation.", "random"),
        extrapolation("Random B and Q", "So does one whose B and Q are random too.", "random", True),
    ]


def _plot(panel: str, outcomes: Outcomes) -> Plot:
    series = [
        band(f"{key.family} A", SEEN, outcomes[key]["ratios"]) for key in outcomes if key.panel == panel
    ]
    series.append(curve("baseline", SEEN, [1] * len(SEEN), "dashed"))
    axes = "initial states seen in training", "error relative to the baseline"
    return plot(panel, "Medians and quartiles over the random draws.", axes, series)


def _table(outcomes: Outcomes) -> Table:
    rows = []
    for setting, result in outcomes.items():
        medians = [f"{median:.4f}" for median in np.median(result["ratios"], axis=0)]
        diverged = f"{np.isinf(result['ratios']).sum()} of {np.size(result['ratios'])}"
        rows.append([setting.panel, setting.family, *medians, f"{np.median(result['excess']):.2g}", diverged])
    caption = "Excess is the median of training cost / its minimum − 1. A run that diverged counts as ∞."
    columns = ["Setting", "A", *(f"{seen} seen" for seen in SEEN), "Excess", "Diverged"]
    return table("Median error relative to the baseline", caption, columns, rows)
