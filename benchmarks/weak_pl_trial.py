"""Weak-PL on random informative filters: how often it is proved, how tight α is, and that it can fail.

python benchmarks/weak_pl_trial.py [FILTERS]
"""

import statistics
import sys
import time
from collections import Counter, defaultdict
from fractions import Fraction

import numpy as np
from solve_random_plants import random_plant

from lqcert.certify import certify
from lqcert.certify.estimation.weak_pl import dominance
from lqcert.certify.rules import decide
from lqcert.certify.settings import Settings
from lqcert.certify.work import ProofCase
from lqcert.formats.certificate import Enclosure
from lqcert.reference import Filter, Plant, PlantModel, as_problem

SEED = 3
WEIGHTS = ("0", "1e-4", "1")
FURTHER_CLAIMS = ("weak_pl_dcl", "path", "lemma_3_2", "corollary_3_1", "proposition_4_3", "bound_4_1")


def random_filter(generator: np.random.Generator, plant: Plant, *, near_optimum: bool) -> Filter:
    """Drawn as a plant is, or the Kalman filter plus noise of a size between 1e-8 and 0.1."""
    if near_optimum:
        size, kalman = 10 ** generator.uniform(-8, -1), PlantModel(plant).kalman_filter
        return Filter(*(M + size * generator.standard_normal(M.shape) for M in kalman))
    other = random_plant(generator, plant.n, plant.m)
    return Filter(other.A, other.C.T, generator.standard_normal((plant.n, plant.n)))


def lower(enclosure: Enclosure) -> Fraction:
    return Fraction(enclosure["lower"])


def verdict_with(alpha: Fraction, plant: Plant, K: Filter, lam: str) -> str:
    case = ProofCase(as_problem(plant, K), Settings.checked(lam=lam))
    precisions = case.settings.precisions(case.order, required=False)
    return decide(case, lambda work: dominance(work, work.balls.number(alpha)), precisions).verdict


def main(filters: int = 1000) -> int:
    generator, began = np.random.default_rng(SEED), time.process_time()
    verdicts: dict[str, Counter[str]] = defaultdict(Counter)
    shares: dict[str, list[float]] = defaultdict(list)
    drawn = 0
    while (kept := verdicts["weak_pl"].total()) < filters:
        drawn += 1
        plant, lam = random_plant(generator, *generator.integers(1, (4, 3))), WEIGHTS[kept % 3]
        near_optimum = kept % 4 == 3
        K = random_filter(generator, plant, near_optimum=near_optimum)
        certificate = certify(plant, K, lam=lam, also=FURTHER_CLAIMS)
        if certificate.verdict("informative") != "proved":
            continue
        for name in ("weak_pl", *FURTHER_CLAIMS):
            verdicts[name][certificate.verdict(name)] += 1
        if certificate.verdict("weak_pl") != "proved":
            continue
        gap = lower(certificate.claims["weak_pl"]["values"]["objective_gap"])
        best = lower(certificate.values["gradient_norm"]) / gap
        share = float(lower(certificate.values["alpha"]) / best)
        shares["α"].append(share)
        shares["α, near the optimum" if near_optimum else "α, far from it"].append(share)
        if certificate.verdict("weak_pl_dcl") == "proved":
            shares["α_DCL"].append(
                float(lower(certificate.claims["weak_pl_dcl"]["values"]["alpha_dcl"]) / best)
            )
        verdicts["α inflated to 1.001 ‖∇‖/gap"][verdict_with(best * Fraction(1001, 1000), plant, K, lam)] += 1

    print(f"{filters} informative filters of {drawn} drawn, in {time.process_time() - began:.0f} s")
    for name, counts in verdicts.items():
        print(f"{name}: {dict(counts)}")
    for name, values in shares.items():
        spread = f"least {min(values):.2g}, median {statistics.median(values):.2g}, most {max(values):.4g}"
        print(f"{name}, as a share of ‖∇‖/gap: {spread}")
    weak_pl = verdicts["weak_pl"]
    tight = min(shares["α"]) > 0 and statistics.median(shares["α"]) >= 0.01
    sharp = verdicts["α inflated to 1.001 ‖∇‖/gap"]["refuted"] == weak_pl["proved"]
    return 0 if not weak_pl["refuted"] and weak_pl["proved"] >= 0.99 * filters and tight and sharp else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
