"""Whole runs of IR-PG. Two correct ones soon part ways, so each is judged by where it ends."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from lqcert.certify import certify
from lqcert.properties import cases
from lqcert.properties.answers import PASS_MARK, Case, shaped, size_of
from lqcert.properties.formulas import plant_of
from lqcert.properties.functions import (
    GROUPS,
    Implementation,
    Inputs,
    MalformedError,
    RefusalError,
    Scope,
    Values,
)
from lqcert.properties.judges import INCONCLUSIVE, PASSED, Outcome
from lqcert.properties.strategies import estimation
from lqcert.properties.strategies.choices import Choose, proved
from lqcert.properties.strategies.dynamics import Shape
from lqcert.reference.arithmetic import FLOAT64
from lqcert.reference.errors import NoSolutionError
from lqcert.reference.estimation import FilterEvaluation, PlantModel, Realization, similar
from lqcert.reference.problems import Filter, Plant
from lqcert.reference.search.irpg import METHODS, irpg

# A start is easy if the published algorithm comes this close in this many steps. The run gets far more.
_EASY_GAP, _EASY_STEPS, _STEPS_ALLOWED = 1e-10, 120, 2000
_RESOLVED = 0.1


def few_steps(choose: Choose, shape: Shape, scope: Scope) -> Inputs:
    """λ is large, so that a run which descends on the loss alone soon raises L_λ."""
    inputs = cases.informative_filter(choose, shape, scope)
    return inputs | {"lam": choose((1.0, 0.1, 10.0)), "max_steps": choose((1, 0, 2, 3, 1))}


def easy_run(choose: Choose, shape: Shape, scope: Scope) -> Inputs:
    """A start from which IR-PG converges quickly, in a basis in which plain descent does not."""

    def build(choose: Choose) -> Inputs:
        plant = estimation.stable_plant(choose, shape.benign, shape.n)._replace(G=np.eye(shape.n))
        K = estimation.near_optimal_filter(choose, plant, digits=1)
        basis = estimation.similarity(choose, shape.n) * choose((64, 1 / 64)) ** (shape.bits / 12)
        settings = {"lam": choose((0.0001, 0.001, 0.01)), "max_steps": _STEPS_ALLOWED}
        return plant._asdict() | similar(FLOAT64, K, basis)._asdict() | settings

    return proved(choose, build, lambda inputs: _is_resolved(inputs, scope.roundoff) and _is_easy(inputs))


def _is_resolved(inputs: Inputs, roundoff: float) -> bool:
    """A line search stalls where rounding in λ R_info hides what is left of the gap."""
    model = PlantModel(plant_of(inputs))
    regularizer = FLOAT64.trace(FLOAT64.inv(model.Z))
    noise = inputs["lam"] * regularizer**2 * size_of([model.Sigma11]) * roundoff
    return bool(noise < _RESOLVED * roundoff**0.5 * model.optimal_loss)


def _is_easy(inputs: Inputs) -> bool:
    model, start = PlantModel(plant_of(inputs)), _filter(inputs)
    method = replace(METHODS["authors"], lam=inputs["lam"]).with_search(max_steps=_EASY_STEPS)
    with np.errstate(all="ignore"), suppress(NoSolutionError):
        if estimation.is_informative(model.plant, start):
            gaps = [
                FilterEvaluation(model, K).gap / model.optimal_loss
                for K in (start, irpg(model, start, method).filter)
            ]
            return gaps[0] > 1e-4 and gaps[1] < _EASY_GAP
    return False


def _filter(inputs: Inputs) -> Realization:
    return Realization(*(inputs[key] for key in GROUPS["filter"]))


def _final_filter(implementation: Implementation, case: Case) -> Values:
    returned = implementation.call("irpg", case.inputs)
    imaginary = implementation.declaration.scope.roundoff**0.5 * size_of([M.real for M in returned])
    if not all(np.isfinite(M).all() for M in returned):
        raise MalformedError("the final filter is not finite")
    return shaped(returned, _filter(case.inputs), GROUPS["filter"], imaginary)


def descends(implementation: Implementation, case: Case) -> Outcome:
    """Both values of L_λ are verified. With no steps allowed, L_λ must not fall either."""
    answer = case.answer(implementation.declaration.scope.roundoff)
    if answer is None:
        return INCONCLUSIVE
    final = _final_filter(implementation, case)
    reached = case.with_inputs(Realization(*final)._asdict()).verified
    start, steps = answer.values[0].item(), case.inputs["max_steps"]
    expected = f"a stable, informative filter with L_λ {'≤' if steps else '='} {start!r}"
    if reached is None:
        return Outcome("failed", "the final filter is not stable, or not informative", expected, final)
    change = reached[0].item() - start
    if (change if steps else abs(change)) <= PASS_MARK * answer.yardstick.noise[0]:
        return PASSED
    return Outcome(
        "failed", f"in {steps} steps L_λ went from {start:.12g} to {start + change:.12g}", expected, final
    )


def converges(implementation: Implementation, case: Case) -> Outcome:
    final, accuracy = _final_filter(implementation, case), implementation.declaration.accuracy
    certificate = certify(Plant(*plant_of(case.inputs)[:5]), Filter(*final), digits=6, tolerance=accuracy)
    if certificate.data["outcome"] != "refuted":
        start = FilterEvaluation(PlantModel(plant_of(case.inputs)), _filter(case.inputs))
        if certificate and float(certificate.values["gap"]["upper"]) > start.gap / 2:
            return Outcome("inconclusive", "The declared accuracy is met without halving the gap")
        return PASSED if certificate else INCONCLUSIVE
    gap, optimum = (float(certificate.values[name]["lower"]) for name in ("gap", "optimal_loss"))
    reason = f"the final filter is proved not optimal: its gap is {gap / optimum:.2g} of the optimal loss"
    return Outcome(
        "failed", reason, f"a filter that is optimal to the declared accuracy of {accuracy:g}", final
    )


def repeats(implementation: Implementation, case: Case) -> Outcome:
    """A few steps leave no time to part ways, so two runs must agree to half the digits."""
    try:
        first = _final_filter(implementation, case)
    except (RefusalError, MalformedError):
        return Outcome("skipped", "it fails on them already")
    again = _final_filter(implementation, case)
    change = size_of([M - N for M, N in zip(first, again, strict=True)])
    if change <= implementation.declaration.scope.roundoff**0.5 * size_of(first):
        return PASSED
    return Outcome("failed", "a second call gave another filter", first, again)
