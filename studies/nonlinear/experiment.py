"""Does a network that is trained on the seen states also control the unseen ones?

    measure = (c_pg − c_fit) / (c_base − c_fit)

These are costs from the unseen states: of the network trained on the seen states, of one trained on the
unseen states themselves, and of a baseline that is taught not to extrapolate.
"""

from functools import partial

import jax
import numpy as np

from lqcert.formats.errors import InputError
from lqcert.formats.exhibits import Exhibit, Plot, Series, Table
from lqcert.formats.reproduction import Finding, Results
from lqcert.studies.findings import band, curve, observation, plot, points, table
from lqcert.studies.nonlinear.task import ROLES, Role, Task
from lqcert.studies.nonlinear.training import initial_network, simulate, train
from lqcert.studies.trials import Result, StudyRun

Runs = dict[Role, list[Result]]
HALFWAY = 0.5  # below this a network is nearer to the fitted one than to the baseline
# A baseline that is merely bad everywhere would flatter any network. On the seen states it may cost more than
# policy gradient by this share of the measure's scale.
_LAG = 0.1
_LABELS = {"policy": "policy gradient", "fit": "fitted to unseen states", "baseline": "baseline"}


def experiment(task: Task, run: StudyRun) -> Results:
    steps = (run.full and task.full_steps) or task.steps
    seeds = (run.full and task.full_seeds) or task.seeds
    cases = [
        {"role": role, "seed": [run.seed, index], "steps": int(steps)}
        for role in ROLES
        for index in range(seeds)
    ]
    # JAX keeps its copy of a NumPy array, and would go on using it after the array is edited in place.
    jax.clear_caches()
    fingerprint = task.fingerprint(task.system())
    results = run.trials(partial(_trial, task, fingerprint), cases, fingerprint)
    runs: Runs = {role: results[index * seeds : (index + 1) * seeds] for index, role in enumerate(ROLES)}
    return Results(
        settings={
            "measure": "(c_pg − c_fit) / (c_base − c_fit), of the costs from the unseen states",
            "network": f"ReLU, layers of {', '.join(map(str, task.layer_sizes))}",
            "horizon": str(task.horizon),
            "states": f"{len(np.asarray(task.seen))} seen, {len(np.asarray(task.unseen))} unseen",
            "training": f"{steps:,} steps of {task.optimizer}; the iterate of least objective is kept",
            "baseline": f"{task.baseline_optimizer}; the seed of least objective gives c_base",
            "seeds": f"{seeds}; the least cost among them is c_fit",
        },
        findings=[_finding(runs)],
        exhibits=[_cost_table(runs), *_trajectory_plots(task, runs), _training_plot(runs)],
    )


def _trial(task: Task, fingerprint: str, role: Role, seed: list[int], steps: int) -> Result:
    system = task.system()
    if task.fingerprint(system) != fingerprint:
        advice = "is not the same task in a worker: give the workers the same code, globals and JAX settings"
        raise InputError(advice, source=task.name)
    start = initial_network(task.layer_sizes, seed)
    trained = train(system, start, task.goals(role), task.optimizers[role], steps)
    if not np.isfinite(trained.objectives[-1]):
        advice = "the untrained network's cost is not finite: check step and cost, or shorten the horizon"
        raise InputError(advice, source=task.name)
    result: Result = {"steps": trained.steps, "objectives": trained.objectives}
    for states, goals in (("seen", task.goals("policy")), ("unseen", task.goals("fit"))):
        cost, paths = simulate(system, trained.network, goals)
        result[states] = {"cost": np.inf if np.isnan(cost) else float(cost), "paths": paths.tolist()}
    return result


def _best(results: list[Result]) -> Result:
    return min(results, key=lambda result: result["objectives"][-1])


def _reference_costs(runs: Runs) -> tuple[float, float]:
    """c_fit and c_base."""
    return _best(runs["fit"])["unseen"]["cost"], _best(runs["baseline"])["unseen"]["cost"]


def measure(cost: float, fit: float, baseline: float) -> float:
    """0 for a network as good as the fitted one, 1 for one as bad as the baseline; NaN without a scale."""
    return (cost - fit) / (baseline - fit) if fit < baseline < np.inf else np.nan


def _finding(runs: Runs) -> Finding:
    fit, baseline = _reference_costs(runs)
    measures = [measure(result["unseen"]["cost"], fit, baseline) for result in runs["policy"]]
    median = np.median(measures)
    learnt, lagging = (_best(runs[role])["seen"]["cost"] for role in ("policy", "baseline"))
    untrained = lagging - learnt > _LAG * (baseline - fit)
    scale = f"c_fit = {fit:.4g} and c_base = {baseline:.4g}"
    if np.isnan(median):
        obtained = f"The measure has no scale, since {scale}. Train for longer."
    elif untrained:
        obtained = (
            f"The baseline has not learnt the seen states, where it costs {lagging:.4g} against policy "
            f"gradient's {learnt:.4g}, so it cannot serve as a reference. Train for longer."
        )
    else:
        spread = f" (the median of {len(measures)} seeds, from {min(measures):.3g} to {max(measures):.3g})"
        obtained = (
            f"The measure is {median:.3g}{spread if len(measures) > 1 else ''}, with {scale}. "
            f"Under {HALFWAY} counts as extrapolation."
        )
        if min(measures) < HALFWAY <= max(measures):
            worst = runs["policy"][np.argmax(measures)]
            obtained += (
                f" The worst seed costs {worst['seen']['cost']:.4g} on the seen states, against "
                f"{learnt:.4g} for the best."
            )
        if min(measures) < 0:
            obtained += (
                " A negative measure means that training on the unseen states fell short of their optimum."
            )
    return observation(
        "Extrapolation",
        "A neural controller trained by policy gradient extrapolates to initial states that it has not seen.",
        obtained,
        agrees=median < HALFWAY and not untrained,
    )


def _cost_table(runs: Runs) -> Table:
    scale = _reference_costs(runs)
    rows = []
    for role, results in runs.items():
        for index, result in enumerate(results):
            seen, unseen = result["seen"]["cost"], result["unseen"]["cost"]
            numbers = [f"{seen:.4g}", f"{unseen:.4g}", f"{measure(unseen, *scale):.3g}"]
            rows.append([_LABELS[role], f"{index}{' (best)' * (result is _best(results))}", *numbers])
    caption = "The best seed is the one of least training objective."
    columns = ["Network", "Seed", "Seen", "Unseen", "Measure"]
    return table("Cost of each trained network", caption, columns, rows)


def _trajectory_plots(task: Task, runs: Runs) -> list[Exhibit]:
    times = np.arange(task.horizon + 1)
    caption = "Trajectories under the network of least training objective."
    plots: list[Exhibit] = []
    for coordinate in task.plotted:
        name = task.coordinates[coordinate] if task.coordinates else f"x[{coordinate}]"
        target = curve("target", times[[0, -1]], [np.asarray(task.target)[coordinate]] * 2, "dashed")
        for role in ("policy", "baseline"):
            best = _best(runs[role])
            bundles = [_bundle(f"{key} states", best[key]["paths"], coordinate) for key in ("seen", "unseen")]
            title = f"{_LABELS[role].capitalize()}: {name}"
            plots.append(plot(title, caption, ("time step", name), [*bundles, target]))
    return plots


def _bundle(label: str, paths: list[list[list[float]]], coordinate: int) -> Series:
    """Several trajectories as one series, with a gap after each."""
    values = np.pad(np.asarray(paths)[:, :, coordinate], ((0, 0), (0, 1)), constant_values=np.nan)
    times = np.minimum(np.arange(values.shape[1]), values.shape[1] - 2).tolist() * len(values)
    return Series(label=label, style="line", x=times, y=points(values.ravel()))


def _training_plot(runs: Runs) -> Plot:
    objectives = {role: [result["objectives"] for result in results] for role, results in runs.items()}
    series = [band(_LABELS[role], runs[role][0]["steps"], objectives[role], (0, 100)) for role in ROLES]
    caption = "The least objective so far: median over the seeds, and their range."
    log = "y" if np.min(list(objectives.values())) > 0 else ""
    return plot("Training", caption, ("step", "training objective"), series, log)
