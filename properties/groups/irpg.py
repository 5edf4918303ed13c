"""One step of IR-PG, and whole runs. Two correct runs soon part ways, so each is judged by where it ends."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from lqcert.certify import certify
from lqcert.properties.answers import PASS_MARK, Case, shaped, size_of
from lqcert.properties.cases import Supply, safe_step
from lqcert.properties.conventions import STEP_SLIPS, Formula, ignored, missing
from lqcert.properties.definitions import as_result
from lqcert.properties.functions import PURE, Function, Property
from lqcert.properties.groups.estimation import (
    FILTER,
    NEW_FILTER,
    PLANT,
    UNCHANGED,
    UP_TO_ROTATION,
    at_any_stage,
    filter_at,
    filter_of,
    informative_filter,
    plant_of,
)
from lqcert.properties.implementations import Implementation, MalformedError, RefusalError, Scope
from lqcert.properties.judges import INCONCLUSIVE, PASSED, Judgement
from lqcert.properties.signatures import Inputs, Quantity, Values
from lqcert.properties.strategies import estimation
from lqcert.properties.strategies.choices import Choose, proved
from lqcert.properties.strategies.dynamics import Shape
from lqcert.properties.textbook import ClosedLoop
from lqcert.reference.arithmetic import FLOAT64, Arithmetic
from lqcert.reference.errors import NoSolutionError
from lqcert.reference.estimation import FilterEvaluation, PlantModel, Realization, similar
from lqcert.reference.problems import Filter, Plant
from lqcert.reference.search.irpg import METHODS, irpg, irpg_step

# A start is easy if the published algorithm comes this close in this many steps. The run gets far more.
_EASY_GAP, _EASY_STEPS, _STEPS_ALLOWED = 1e-10, 120, 2000
_RESOLVED = 0.1
_CLEAR_INVERSE = 1e-2


def _step(arithmetic: Arithmetic, inputs: Inputs) -> Realization:
    at = filter_at(arithmetic, inputs)
    return irpg_step(at.model, at.K, inputs["lam"], inputs["step"])


def _textbook_step(arithmetic: Arithmetic, inputs: Inputs) -> Realization:
    at = ClosedLoop(PlantModel(plant_of(inputs), arithmetic), filter_of(inputs))
    return at.after_step(inputs["lam"], inputs["step"])


def _start_objective(route: type[FilterEvaluation]) -> Formula:
    """The L_λ of a run's start, which the run must not exceed."""
    return lambda arithmetic, x: as_result(arithmetic, filter_at(arithmetic, x, route).objective(x["lam"]))


def _one_step(choose: Choose, shape: Shape, scope: Scope) -> Inputs:
    inputs = at_any_stage(choose, informative_filter(choose, shape, scope))
    inputs["lam"] = choose((1.0, 0.1, 0.0001, 0.01, 0.0))
    with np.errstate(all="ignore"):
        given = filter_at(FLOAT64, inputs)
        # Where Z is singular to rounding its gradient is noise, and a tiny step would hide that it is.
        if not abs(given.regularizer) * size_of([given.model.Sigma11]) * scope.roundoff < _CLEAR_INVERSE:
            inputs["lam"] = 0.0
        K, lam = given.reconditioned(), inputs["lam"]
        at = filter_at(FLOAT64, inputs | K._asdict())
        if not math.isfinite(start := at.objective(lam)):
            return inputs | {"step": 0.0}
        gradient = at.gradient(lam)

    def descends(step: float) -> bool:
        moved = {key: M - step * slope for key, M, slope in zip(K._fields, K, gradient, strict=True)}
        return (
            filter_at(FLOAT64, inputs | moved).objective(lam) <= start - 0.1 * step * size_of(gradient) ** 2
        )

    return inputs | {"step": safe_step(choose, size_of(K), size_of(gradient), descends)}


def _few_steps(choose: Choose, shape: Shape, scope: Scope) -> Inputs:
    """λ is large, so that a run which descends on the loss alone soon raises L_λ."""
    inputs = informative_filter(choose, shape, scope)
    return inputs | {"lam": choose((1.0, 0.1, 10.0)), "max_steps": choose((1, 0, 2, 3, 1))}


def _easy_run(choose: Choose, shape: Shape, scope: Scope) -> Inputs:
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
    regularizer = FLOAT64.trace(FLOAT64.inv(FLOAT64.matrix(model.Z)))
    noise = inputs["lam"] * regularizer**2 * size_of([model.Sigma11]) * roundoff
    return bool(noise < _RESOLVED * roundoff**0.5 * model.optimal_loss)


def _is_easy(inputs: Inputs) -> bool:
    model, start = PlantModel(plant_of(inputs)), filter_of(inputs)
    method = replace(METHODS["authors"], lam=inputs["lam"]).with_search(max_steps=_EASY_STEPS)
    with np.errstate(all="ignore"), suppress(NoSolutionError):
        if estimation.is_informative(model.plant, start):
            gaps = [
                FilterEvaluation(model, K).gap / model.optimal_loss
                for K in (start, irpg(model, start, method).filter)
            ]
            return gaps[0] > 1e-4 and gaps[1] < _EASY_GAP
    return False


def _final_filter(implementation: Implementation, case: Case) -> Values:
    returned = implementation.call("irpg", case.inputs)
    imaginary = implementation.declaration.scope.roundoff**0.5 * size_of([M.real for M in returned])
    if not all(np.isfinite(M).all() for M in returned):
        raise MalformedError("the final filter is not finite")
    return shaped(returned, case, imaginary)


def _descends(implementation: Implementation, case: Case) -> Judgement:
    """Both values of L_λ are verified. With no steps allowed, L_λ must not fall either."""
    answer = case.answer(implementation.declaration.scope.roundoff)
    if answer is None:
        return INCONCLUSIVE
    final = _final_filter(implementation, case)
    reached = case.with_inputs(Realization(*final)._asdict()).verified
    start, steps = answer.values[0].item(), case.inputs["max_steps"]
    expected = f"a stable, informative filter with L_λ {'≤' if steps else '='} {start!r}"
    if reached is None:
        return Judgement("failed", "the final filter is not stable, or not informative", expected, final)
    change = reached[0].item() - start
    if (change if steps else abs(change)) <= PASS_MARK * answer.target.noise[0]:
        return PASSED
    return Judgement(
        "failed", f"in {steps} steps L_λ went from {start:.12g} to {start + change:.12g}", expected, final
    )


def _converges(implementation: Implementation, case: Case) -> Judgement:
    final, accuracy = _final_filter(implementation, case), implementation.declaration.accuracy
    certificate = certify(Plant(*plant_of(case.inputs)[:5]), Filter(*final), digits=6, tolerance=accuracy)
    if certificate.data["outcome"] != "refuted":
        start = filter_at(FLOAT64, case.inputs)
        if certificate and float(certificate.values["gap"]["upper"]) > start.gap / 2:
            return Judgement("inconclusive", "The declared accuracy is met without halving the gap")
        return PASSED if certificate else INCONCLUSIVE
    gap, optimum = (float(certificate.values[name]["lower"]) for name in ("gap", "optimal_loss"))
    reason = f"the final filter is proved not optimal: its gap is {gap / optimum:.2g} of the optimal loss"
    return Judgement(
        "failed", reason, f"a filter that is optimal to the declared accuracy of {accuracy:g}", final
    )


def _repeats(implementation: Implementation, case: Case) -> Judgement:
    """A few steps leave no time to part ways, so two runs must agree to half the digits."""
    try:
        first = _final_filter(implementation, case)
    except (RefusalError, MalformedError):
        return Judgement("skipped", "it fails on them already")
    again = _final_filter(implementation, case)
    change = size_of([M - N for M, N in zip(first, again, strict=True)])
    if change <= implementation.declaration.scope.roundoff**0.5 * size_of(first):
        return PASSED
    return Judgement("failed", "a second call gave another filter", first, again)


FUNCTIONS = (
    Function(
        "irpg_step",
        (PLANT, FILTER, Quantity("lam"), Quantity("step")),
        NEW_FILTER,
        meaning="The filter after reconditioning and one gradient step on `oe_loss` + `lam` · `regularizer`",
        formula=_step,
        textbook=_textbook_step,
        comparison=UP_TO_ROTATION,
        slips=(UNCHANGED, ignored("G"), missing("lam"), *STEP_SLIPS),
        supply=Supply(_one_step, 6),
    ),
    Function(
        "irpg",
        (PLANT, FILTER, Quantity("lam"), Quantity("max_steps", constraints=("whole",))),
        NEW_FILTER,
        meaning="The filter at the end of a run",
        formula=_start_objective(FilterEvaluation),
        textbook=_start_objective(ClosedLoop),
        has_one_answer=False,
        supply=Supply(_few_steps, 3),
        properties=(
            Property(
                "descends",
                "A run stays stable and informative, and L_λ does not rise.",
                _descends,
                1 / 4,
                main=True,
            ),
            Property(
                "converges",
                "From an easy start, the final filter is certified optimal.",
                _converges,
                1 / 48,
                Supply(_easy_run, 2),
                main=True,
            ),
            Property("deterministic", "The same call gives the same filter.", _repeats, 1 / 24),
            replace(PURE, share=1 / 24),
        ),
    ),
)
