"""The usual mistakes behind a gain that is not optimal.

A slip *fits* if the user's gain is proved optimal for the problem as that slip would have changed it. That
is a hint about the cause, and no part of any verdict.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple
from warnings import catch_warnings

import numpy as np
from scipy.linalg import logm

from lqcert.certify.estimation.optimality import optimal
from lqcert.certify.findings import NotApplicable
from lqcert.certify.rules import decide
from lqcert.certify.settings import Settings
from lqcert.certify.work import Case
from lqcert.formats.certificate import Claim
from lqcert.formats.errors import InputError
from lqcert.reference.arithmetic import FLOAT64
from lqcert.reference.arithmetic.approx_schur import Floats
from lqcert.reference.equations.approx_riccati import approx_units
from lqcert.reference.estimation import GainEvaluation, PlantMatrices, PlantModel
from lqcert.reference.problems import Filter, Gain, Plant, Problem

# A gain copied with a few digits fits loosely. That is telling only if it misses its own plant by far more.
_LOOSE_FIT, _FAR_MISS = Fraction(1, 10**5), Fraction(1, 10**3)
_NEARLY_STATIONARY = 0.05
_SAME_MATRIX = 1e-4
_BITS = (192, 1024)


class Design(NamedTuple):
    """A gain and what it was designed from, in float64. W1 = B_w Q B_wᵀ."""

    A: Floats
    C: Floats
    B_w: Floats
    Q: Floats
    W2: Floats
    G: Floats
    dt: float
    L: Floats
    form: str

    def problem(self) -> Problem:
        W1 = self.B_w @ self.Q @ self.B_w.T
        plant = Plant(self.A, self.C, (W1 + W1.T) / 2, (self.W2 + self.W2.T) / 2, self.G, self.dt)
        return Problem(plant, Gain(self.L, self.form))


class Slip(NamedTuple):
    name: str
    advice: str
    design: Design


def name_slips(case: Case, claim: Claim) -> None:
    """Add the slips that fit to a refuted `optimal`."""
    settings, fitting = case.settings, {}
    if _verdict(case.problem, replace(settings, tolerance=_FAR_MISS)) == "refuted":
        settings = replace(settings, tolerance=max(settings.tolerance, _LOOSE_FIT))
    with np.errstate(all="ignore"), catch_warnings(action="ignore"):
        for slip in _slips(case.problem):
            if slip.name not in fitting and _fits(slip.design, settings):
                fitting[slip.name] = slip.advice
    if fitting:
        claim["slips"] = list(fitting)
        claim["remedy"] = "A usual slip fits. " + " Another fits too. ".join(fitting.values())


def _verdict(problem: Problem, settings: Settings) -> str | None:
    with suppress(NotApplicable):
        return decide(Case(problem, settings), lambda work: replace(optimal(work), values={}), _BITS).verdict
    return None


def _fits(design: Design, settings: Settings) -> bool:
    try:
        problem = design.problem()
    except InputError:
        return False
    # One float64 Lyapunov equation rules out nearly all slips, and spares them a Riccati equation.
    evaluation = _in_balanced_units(PlantModel(problem.system), design)
    if not evaluation.stable:
        return False
    # An output with no variance looks far from stationary even for the right gain, so one near it is enough.
    decrement, losses = evaluation.decrement().diagonal(), evaluation.error_covariance.diagonal()
    nearly = (decrement <= _NEARLY_STATIONARY**2 * losses).any()
    return bool(nearly) and _verdict(problem, settings) == "proved"


def _in_balanced_units(model: PlantModel, design: Design) -> GainEvaluation:
    x, y = approx_units(model.riccati)
    units = (-x, x), (-y, x), (-x, -x), (-y, -y), (np.zeros(1, dtype=int), x), (-x, y)
    A, C, W1, W2, G, L = (
        np.ldexp(M, np.add.outer(*exponents))
        for M, exponents in zip((model.A, model.C, model.W1, model.W2, model.G, design.L), units, strict=True)
    )
    return GainEvaluation(PlantModel(PlantMatrices(A, C, W1, W2, G, model.discrete)), L, design.form)


def _slips(problem: Problem) -> Iterator[Slip]:
    plant: Any = problem.system
    B_w, Q = plant.noise_input or (np.eye(plant.n), plant.W1)
    A, C, B_w, Q, W2, G = map(FLOAT64.matrix, (plant.A, plant.C, B_w, Q, plant.W2, plant.G))
    policy = problem.policy
    if isinstance(policy, Gain):
        L, form = FLOAT64.matrix(policy.L), policy.form
    elif isinstance(policy, Filter) and _is_observer(policy, A, C, G):
        L, form = FLOAT64.matrix(policy.B_K), "predictor"
    else:
        return
    design = Design(A, C, B_w, Q, W2, G, float(plant.dt), L, form)
    yield from _slips_in_the_gain(design)
    yield from _slips_in_the_noise(design, "Q" if plant.noise_input else "W1")
    yield from _slips_in_time(design)


def _is_observer(K: Filter, A: Floats, C: Floats, G: Floats) -> bool:
    """Whether K is (A − L C, L, G), so that its only freedom is the gain."""
    if len(A) != K.order:
        return False
    A_K, B_K, C_K = map(FLOAT64.matrix, (K.A_K, K.B_K, K.C_K))
    # Entry by entry, since a norm would let the units of one state hide another.
    same_dynamics = abs(A_K - A + B_K @ C) <= _SAME_MATRIX * (abs(A) + abs(B_K) @ abs(C))
    return bool(same_dynamics.all() and np.allclose(C_K, G, rtol=_SAME_MATRIX, atol=0))


def _slips_in_the_gain(design: Design) -> Iterator[Slip]:
    L = design.L
    yield Slip("sign", "The gain has the wrong sign: −L is optimal.", design._replace(L=-L))
    if L.shape == L.T.shape:
        yield Slip("transpose", "The gain is transposed: Lᵀ is optimal.", design._replace(L=L.T))
    elif min(L.shape) > 1:
        advice = "The gain was transposed by reshaping it, which mixes up its entries."
        for reshaped in (L.reshape(L.T.shape).T, L.T.reshape(L.shape)):
            yield Slip("transpose", advice, design._replace(L=reshaped))
    advice = "The gain is optimal for Aᵀ: a Riccati solver made for control needs Aᵀ and Cᵀ."
    yield Slip("transposed_dynamics", advice, design._replace(A=design.A.T))
    if design.dt and design.form == "predictor":
        advice = "This is the filter gain, of the measurement update: name it L_filter, or multiply it by A."
        yield Slip("filter_for_predictor", advice, design._replace(form="filter"))
    elif design.dt:
        advice = "This is the predictor gain, A times the filter gain: name it L_predictor."
        yield Slip("predictor_for_filter", advice, design._replace(form="predictor"))


def _slips_in_the_noise(design: Design, process: str) -> Iterator[Slip]:
    Q, W2 = design.Q, design.W2
    advice = f"The gain is optimal with {process} and W2 swapped."
    if Q.shape == W2.shape:
        yield Slip("swapped_noise", advice, design._replace(Q=W2, W2=Q))
    elif all(np.array_equal(M, M[0, 0] * np.eye(len(M))) for M in (Q, W2)):
        swapped = design._replace(Q=W2[0, 0] * np.eye(len(Q)), W2=Q[0, 0] * np.eye(len(W2)))
        yield Slip("swapped_noise", advice, swapped)
    if design.G.shape == Q.shape == design.A.shape:
        advice = (
            "G was used as the noise input, as in lqe. Here G picks what is estimated: name that one B_w."
        )
        yield Slip("noise_input", advice, design._replace(B_w=design.G))
    advice, identity = "The design left out B_w, and put the noise on every state.", np.eye(len(design.A))
    if Q.shape == identity.shape or len(Q) == 1:
        yield Slip("noise_input", advice, design._replace(B_w=identity, Q=Q if len(Q) > 1 else Q * identity))
    dt = design.dt
    advice = (
        "A noise intensity was taken for a covariance per step, or the reverse: a factor of dt is missing."
    )
    for q, r in ((dt, 1), (1 / dt, 1), (dt, 1 / dt), (1 / dt, dt)) if dt else ():
        yield Slip("intensity_for_covariance", advice, design._replace(Q=Q * q, W2=W2 * r))
    for which, fields in ((f"{process} and W2", ("Q", "W2")), (process, ("Q",)), ("W2", ("W2",))):
        given: dict[str, Any] = {field: getattr(design, field) for field in fields}
        advice = f"The gain was designed with standard deviations for {which}; the design needs variances."
        roots: dict[str, Any] = {field: _root(M) for field, M in given.items()}
        yield Slip("standard_deviations", advice, design._replace(**roots))
        advice = f"This problem gives standard deviations for {which}; the gain is optimal for their squares."
        yield Slip("standard_deviations", advice, design._replace(**{k: M @ M for k, M in given.items()}))


def _root(M: Floats) -> Floats:
    values, vectors = np.linalg.eigh(M)
    return vectors * np.sqrt(values.clip(0)) @ vectors.T


def _slips_in_time(design: Design) -> Iterator[Slip]:
    if not design.dt:
        advice = "The gain is optimal in discrete time: if the plant is discrete, give its dt."
        for form in ("predictor", "filter"):
            yield Slip("discrete_for_continuous", advice, design._replace(dt=1.0, form=form))
        return
    continuous = design._replace(dt=0.0, form="predictor")
    advice = "The gain was designed in continuous time, but the plant is discrete: use a discrete design."
    yield Slip("continuous_for_discrete", advice, continuous)
    # The design may also have used the plant as it was before sampling, exactly or by Euler's rule.
    dt, identity = design.dt, np.eye(len(design.A))
    steps = [design.A - identity]
    with suppress(ValueError):  # SciPy's own check of the logarithm may overflow
        steps.append(logm(design.A))
    for step in steps:
        if np.isrealobj(step) and np.isfinite(step).all():
            unsampled = continuous._replace(A=step / dt)
            held = np.linalg.lstsq(identity + step / 2 + step @ step / 6, design.B_w / dt)[0]
            for B_w, Q, W2 in (
                (design.B_w, design.Q, design.W2),
                (design.B_w, design.Q / dt, design.W2 * dt),
                (held, design.Q, design.W2),
            ):
                for L in (design.L, design.L / dt):
                    yield Slip(
                        "continuous_for_discrete", advice, unsampled._replace(B_w=B_w, Q=Q, W2=W2, L=L)
                    )
