"""The usual mistakes behind a gain that is not optimal.

A slip *fits* if the user's gain is proved optimal for the problem as that slip would have changed it. That
is a hint about the cause, and no part of any verdict.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache
from typing import NamedTuple
from warnings import catch_warnings

import numpy as np
from scipy.linalg import expm, logm

from lqcert.certify.findings import Finding, NotApplicable
from lqcert.certify.rules import decide
from lqcert.certify.work import Policy, ProofCase, System, Work
from lqcert.formats.errors import InputError
from lqcert.reference.arithmetic import FLOAT64, Floats
from lqcert.reference.equations.approx_riccati import approx_units
from lqcert.reference.equations.riccati_equation import RiccatiEquation
from lqcert.reference.feedback import FeedbackEvaluation, FeedbackMatrices, FeedbackProblem
from lqcert.reference.problems import Problem
from lqcert.reference.problems.parts import joint_weight
from lqcert.reference.problems.rounding import check_nearly_semidefinite

# A gain copied with a few digits fits loosely. That is telling only if it misses its own plant by far more.
_LOOSE_FIT, _FAR_MISS = Fraction(1, 10**5), Fraction(1, 10**3)
_NEARLY_STATIONARY = 0.05
_BITS = (192, 1024)


class Words(NamedTuple):
    """What a subject calls the parts of its design. The defaults are a regulator's."""

    gain: str = "K"
    Q: str = "Q"
    R: str = "R"
    weights: str = "weights"
    roots: str = "square roots"
    squares: str = "the weights themselves"
    cross: str = "N"
    sign: str = ' lqr and dlqr give the gain of u = −K x: say so with feedback="u=-Kx", or negate K.'
    dual: str = "a Riccati solver made for filtering needs Aᵀ and Bᵀ"


class Slip(NamedTuple):
    name: str
    advice: str
    design: "Design"


@dataclass(frozen=True, kw_only=True)
class Design(ABC):
    """A gain and the feedback problem that it was designed for, in float64. Q weighs `outputs` × x."""

    A: Floats
    B: Floats
    outputs: Floats
    Q: Floats
    R: Floats
    starts: Floats
    dt: float
    K: Floats
    N: Floats | None = None
    words: Words = Words()  # noqa: RUF009

    @abstractmethod
    def problem(self) -> Problem:
        """The design as the subject's own problem, or `InputError` if it is none."""

    def feedback(self) -> FeedbackProblem:
        return FeedbackProblem(
            FeedbackMatrices(self.A, self.B, *self.weights(), self.starts, bool(self.dt), self.N)
        )

    def weights(self) -> tuple[Floats, Floats]:
        """Those of the state and of the input, exactly symmetric."""
        Q = self.outputs.T @ self.Q @ self.outputs
        return (Q + Q.T) / 2, (self.R + self.R.T) / 2

    def slips(self) -> Iterator[Slip]:
        """A subject may add its own."""
        advice = f"The gain has the wrong sign: −{self.words.gain} is optimal.{self.words.sign}"
        yield Slip("sign", advice, replace(self, K=-self.K))
        yield from _slips_in_time(self)
        yield from _transposes(self)
        yield from _slips_in_the_weights(self)

    def unsampled(self, step: Floats, integral: Floats) -> Iterator["Design"]:
        """Continuous designs that this may sample, if A = exp(step) and `integral` = ∫₀¹ exp(t step) dt."""
        yield replace(self, dt=0.0, A=step / self.dt, B=np.linalg.lstsq(integral, self.B / self.dt)[0])


def fitting_slips(
    work: Work[System, Policy], design: Design, optimal: Callable[[Work[System, Policy]], Finding]
) -> dict[str, str]:
    """The advice for each slip that fits, by name."""

    def bare(work: Work[System, Policy]) -> Finding:
        return replace(optimal(work), values={})

    def verdict(problem: Problem, tolerance: Fraction) -> str | None:
        with suppress(NotApplicable):
            return decide(
                ProofCase(problem, replace(work.settings, tolerance=tolerance)), bare, _BITS
            ).verdict
        return None

    @cache
    def tolerance() -> Fraction:
        far = verdict(work.case.problem, _FAR_MISS) == "refuted"
        return max(work.settings.tolerance, _LOOSE_FIT) if far else work.settings.tolerance

    fitting: dict[str, str] = {}
    with np.errstate(all="ignore"), catch_warnings(action="ignore"):
        for name, advice, changed in design.slips():
            if name in fitting:
                continue
            with suppress(InputError):
                problem, (Q, R) = changed.problem(), changed.weights()
                if changed.N is not None:
                    # A slip can leave weights that no design has, whose Riccati equation is slow to rule out.
                    check_nearly_semidefinite(joint_weight(Q, changed.N, R), "N")
                if _is_nearly_stationary(changed) and verdict(problem, tolerance()) == "proved":
                    fitting[name] = advice
    return fitting


def _is_nearly_stationary(design: Design) -> bool:
    """Float64 Lyapunov equations rule out nearly all slips, and spare them a Riccati equation."""
    at = FeedbackEvaluation((balanced := _in_balanced_units(design)).feedback(), balanced.K)
    if not at.stable:
        return False
    # A state that costs nothing looks far from stationary even for the right gain, so one near it is enough.
    decrement, costs = (at.problem.quadratic_forms(P) for P in (at.decrement, at.P))
    return bool((decrement <= _NEARLY_STATIONARY**2 * costs).any())


def _in_balanced_units(design: Design) -> Design:
    x, u = approx_units(RiccatiEquation(FLOAT64, design.A.T, design.B.T, *design.weights(), bool(design.dt)))
    return replace(
        design,
        A=np.ldexp(design.A, np.add.outer(x, -x)),
        B=np.ldexp(design.B, np.add.outer(x, -u)),
        outputs=np.ldexp(design.outputs, -x),
        R=np.ldexp(design.R, np.add.outer(-u, -u)),
        starts=np.ldexp(design.starts, x),
        N=None if design.N is None else np.ldexp(design.N, np.add.outer(-x, -u)),
        K=np.ldexp(design.K, np.add.outer(u, -x)),
    )


def _transposes(design: Design) -> Iterator[Slip]:
    K, words = design.K, design.words
    if K.shape == K.T.shape:
        yield Slip("transpose", f"The gain is transposed: {words.gain}ᵀ is optimal.", replace(design, K=K.T))
    elif min(K.shape) > 1:
        advice = "The gain was transposed by reshaping it, which mixes up its entries."
        for reshaped in (K.reshape(K.T.shape).T, K.T.reshape(K.shape)):
            yield Slip("transpose", advice, replace(design, K=reshaped))
    advice = f"The gain is optimal for Aᵀ: {words.dual}."
    yield Slip("transposed_dynamics", advice, replace(design, A=design.A.T))


def _slips_in_the_weights(design: Design) -> Iterator[Slip]:
    Q, R, words = design.Q, design.R, design.words
    if design.N is not None:
        advice = f"The design left out the cross term: the gain is optimal for {words.cross} = 0."
        yield Slip("ignored_cross_term", advice, replace(design, N=None))
    name, advice = f"swapped_{words.weights}", f"The gain is optimal with {words.Q} and {words.R} swapped."
    if Q.shape == R.shape:
        yield Slip(name, advice, replace(design, Q=R, R=Q))
    elif all(np.array_equal(M, M[0, 0] * np.eye(len(M))) for M in (Q, R)):
        yield Slip(name, advice, replace(design, Q=R[0, 0] * np.eye(len(Q)), R=Q[0, 0] * np.eye(len(R))))
    name = words.roots.replace(" ", "_")
    for which, in_Q, in_R in ((f"{words.Q} and {words.R}", 1, 1), (words.Q, 1, 0), (words.R, 0, 1)):
        advice = f"The gain was designed with {words.roots} for {which}; the design needs {words.squares}."
        yield Slip(name, advice, replace(design, Q=_root(Q) if in_Q else Q, R=_root(R) if in_R else R))
        advice = f"This problem gives {words.roots} for {which}; the gain is optimal for their squares."
        yield Slip(name, advice, replace(design, Q=Q @ Q if in_Q else Q, R=R @ R if in_R else R))


def _root(M: Floats) -> Floats:
    values, vectors = np.linalg.eigh(M)
    return vectors * np.sqrt(values.clip(0)) @ vectors.T


def sampled(design: Design) -> Slip:
    advice = "The gain is optimal in discrete time: if the plant is discrete, give its dt."
    return Slip("discrete_for_continuous", advice, replace(design, dt=1.0))


def _slips_in_time(design: Design) -> Iterator[Slip]:
    if not design.dt:
        yield sampled(design)
        return
    advice = "The gain was designed in continuous time, but the plant is discrete: use a discrete design."
    yield Slip("continuous_for_discrete", advice, replace(design, dt=0.0))
    # The design may also have used the plant as it was before sampling, exactly or by Euler's rule.
    n, zero = len(design.A), np.zeros_like(design.A)
    ways = [(design.A - np.eye(n), np.eye(n))]
    with suppress(ValueError):  # SciPy's own check of the logarithm may overflow
        step = logm(design.A)
        ways.append((step, expm(np.block([[step, np.eye(n)], [zero, zero]]))[:n, n:]))
    for way in ways:
        if np.isrealobj(way) and np.isfinite(way).all():
            for unsampled in design.unsampled(*way):
                yield Slip("continuous_for_discrete", advice, unsampled)
