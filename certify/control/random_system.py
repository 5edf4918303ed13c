"""One step on a random system: A with N(0, 1/D) entries, B = Q = I, R = 0 and S = {e₁}.

The step leaves 𝓔 = 𝓔(K_no-ext) − 2 η c₁ + η² c₂, with c₁ = ⟨A Π_U, ∇J(0)⟩ / (D − 1),
c₂ = ‖∇J(0) Π_U‖² / (D − 1) and E 𝓔(K_no-ext) = 1.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import product

import numpy as np
from flint import fmpz_poly

from lqcert.certify.control import wick
from lqcert.certify.identities import Instance
from lqcert.formats.errors import InputError
from lqcert.formats.limits import MAX_ORDER
from lqcert.formats.options import whole_number
from lqcert.reference.control import ControllerEvaluation, LQRModel, policy_gradient, random_systems
from lqcert.reference.control.controllers import LONGEST_ROLLOUT

LONGEST_EXACT_HORIZON = 6
_MOST_SAMPLES = 10**7
_ENTRIES_AT_ONCE = 2**20
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class Series:
    """Σₖ coefficients[k] / Dᵏ."""

    coefficients: tuple[int, ...]

    def __call__(self, D: int) -> Fraction:
        return sum((Fraction(c, D**k) for k, c in enumerate(self.coefficients)), Fraction(0))

    def __str__(self) -> str:
        powers = [
            "",
            "/D",
            *(f"/D{str(k).translate(_SUPERSCRIPTS)}" for k in range(2, len(self.coefficients))),
        ]
        return (
            " + ".join(f"{c}{power}" for c, power in zip(self.coefficients, powers, strict=False) if c) or "0"
        )


@dataclass(frozen=True)
class ExpectedGain:
    """E c₁ and E c₂ at one horizon, exactly, for every D ≥ 2."""

    horizon: int
    c1: Series
    c2: Series

    def gain(self, D: int, step: Fraction) -> Fraction:
        """E 𝓔(K_no-ext) − E 𝓔(K_pg)."""
        return 2 * step * self.c1(D) - step**2 * self.c2(D)

    def largest_step(self, D: int) -> Fraction:
        """E c₁ / E c₂. For each η from 0 up to this, the gain is at least η E c₁."""
        return self.c1(D) / self.c2(D)

    @property
    def proves_bound(self) -> bool:
        """Whether E c₁ ≥ H (H − 1)/D for all D, so that those steps gain at least η H (H − 1)/D."""
        terms = self.c1.coefficients
        return min(terms) >= 0 and terms[0] + terms[1] >= self.horizon * (self.horizon - 1)


def _gradient_words(horizon: int) -> list[str]:
    """Half of ∇J(0) is the sum of (Aᵀ)ⁱ Aⁱ⁺ʲ⁺¹ e₁ e₁ᵀ (Aᵀ)ʲ over i + j < H."""
    return ["t" * i + "a" * (i + j + 1) + "e" + "t" * j for i in range(horizon) for j in range(horizon - i)]


def _unseen_mean(pairs: Iterable[tuple[str, str]], factor: int) -> Series:
    """factor × Σ E ⟨X Π_U, Y⟩ / (D − 1) over pairs of words (X, Y), with Π_U = I − e₁ e₁ᵀ."""
    words = [wick.transposed(X) + Y for X, Y in pairs]
    pairings = [len(word.replace("e", "")) // 2 for word in words]
    degree, total = max(pairings), fmpz_poly([])
    for word, count in zip(words, pairings, strict=True):
        projected = wick.scaled_expectation([word]) - wick.scaled_expectation([word + "e"])
        total += projected * wick.D ** (degree - count)
    # At D = 1 nothing is unseen, so the division is exact; FLINT raises if it is not.
    quotient = factor * total / (wick.D - 1)
    if quotient.degree() > degree:
        raise ArithmeticError("the expectation grows with D")
    return Series(tuple(int(quotient[degree - k]) for k in range(degree + 1)))


@cache
def expected_gain(horizon: int) -> ExpectedGain:
    """What one step of policy gradient gains on a random system, exactly, for a `horizon` from 2 to 6.

    >>> from lqcert.certify import expected_gain
    >>> expected_gain(2).proves_bound
    True
    """
    horizon = whole_number(horizon, "horizon", 2, LONGEST_EXACT_HORIZON)
    words = _gradient_words(horizon)
    c1, c2 = _unseen_mean(product(["a"], words), 2), _unseen_mean(product(words, words), 4)
    return ExpectedGain(horizon, c1, c2)


def gain_instances() -> Iterator[Instance]:
    for horizon in range(2, 6):
        exact = expected_gain(horizon)
        yield Instance(f"H = {horizon} and all D: E c₁ = {exact.c1}", "symbols", exact.proves_bound)


@dataclass(frozen=True)
class Estimate:
    value: float
    lower: float
    upper: float


@dataclass(frozen=True)
class SampledGain:
    """Statistical evidence, never a proof. Each interval has this `confidence`.

    `mean` is of 𝓔(K_no-ext) − 𝓔(K_pg), with Student's interval, which holds only for many samples: the
    gain has heavy tails at small D. `probability` is that of a positive gain, with the exact interval of
    Clopper and Pearson.
    """

    mean: Estimate
    probability: Estimate
    samples: int
    seed: int
    confidence: float


def sampled_gain(
    D: int, horizon: int, step: float, *, samples: int = 2000, seed: int = 0, confidence: float = 0.99
) -> SampledGain:
    """Estimate what one float64 `step` of policy gradient gains on random systems of order `D`.

    It draws this many `samples` from the `seed`, each with this `horizon`. The intervals have this
    `confidence`.

    >>> from lqcert.certify import sampled_gain
    >>> sampled_gain(20, 3, 0.01).mean.lower > 0
    True
    """
    from scipy import stats

    D, horizon = whole_number(D, "D", 2, MAX_ORDER), whole_number(horizon, "horizon", 0, LONGEST_ROLLOUT)
    samples = whole_number(samples, "samples", 2, _MOST_SAMPLES)
    if not 0 < confidence < 1:
        raise InputError("must lie between 0 and 1, such as 0.99", key="confidence")
    rng, at_once = np.random.default_rng(seed), max(1, _ENTRIES_AT_ONCE // (D * (D + horizon)))
    parts = []
    for done in range(0, samples, at_once):
        model = LQRModel(random_systems(D, horizon, min(at_once, samples - done), rng))
        K = policy_gradient(model, step=step, steps=1).K
        parts.append(model.baseline_error - ControllerEvaluation(model, K).extrapolation_error)
    gains = np.concatenate(parts)
    mean, spread = gains.mean(), stats.sem(gains) * stats.t.isf((1 - confidence) / 2, samples - 1)
    successes = stats.binomtest(int((gains > 0).sum()), samples)
    return SampledGain(
        Estimate(*map(float, (mean, mean - spread, mean + spread))),
        Estimate(*map(float, (successes.statistic, *successes.proportion_ci(confidence)))),
        samples,
        seed,
        confidence,
    )
