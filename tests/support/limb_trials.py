"""Each operation on balls of limbs, against exact rationals, on hostile matrices at any precision."""

import sys
from collections import Counter
from fractions import Fraction

import numpy as np

from lqcert.reference import EXACT, Balls, PrecisionError
from lqcert.reference.arithmetic.arb_matrices import on_limbs, rescaled
from lqcert.reference.arithmetic.limb_choice import limbs_from
from lqcert.reference.arithmetic.rough import Rough

PRECISIONS = (2, 5, 20, 21, 22, 42, 53, 64, 130, 250, 640)


def hostile(rng, rows, columns):
    """Exact data, as float64 or as fractions."""
    M, kind = rng.normal(size=(rows, columns)), rng.integers(9)
    if kind == 0:  # every digit as large as a digit can be, and of one sign
        M = np.full(M.shape, 2.0**20 + 2.0**-1 + 2.0**-22 - rng.integers(2))
    elif kind in (1, 2):
        spread = (12, 240)[kind - 1]
        M = np.ldexp(M, rng.integers(-spread, spread, (rows, 1)) + rng.integers(-spread, spread, columns))
    elif kind == 3:
        M = np.ldexp(M, rng.integers(-1080, 1015, M.shape))
    elif kind == 4:
        M = np.ldexp(M, rng.choice([-1070, -1030, 1015]))
    elif kind == 5:
        M = np.round(M)
    elif kind == 6:
        M = np.frompyfunc(lambda x: Fraction(x) / int(rng.integers(1, 99)), 1, 1)(M)
        M = M * Fraction(2) ** int(rng.choice([0, 0, -3000, 3000]))
    return np.where(rng.random(M.shape) < rng.choice([0, 0, 0.5]), 0, M)


def operand(rng, balls, rows, columns):
    """A matrix of balls, and an exact matrix within it, often at a corner."""
    data = hostile(rng, rows, columns)
    M, exact = balls.matrix(data), EXACT.matrix(data)
    if rng.random() < 0.4:
        radius = max(map(abs, map(Fraction, data.flat))) / 2 ** int(rng.integers(200))
        corner = rng.choice([-1, 1], (rows, columns)) if rng.random() < 0.5 else np.sign(data).astype(int)
        return balls.widen(M, balls.number(radius)), exact + EXACT.matrix(corner.tolist()) * radius
    return M, exact


def holds(ball, exact):
    """Compared exactly: `Ball.bounds` rounds outward, which could hide a miss."""
    return abs(ball.raw.mid().fmpq() - EXACT.to_entry(exact)) <= ball.raw.rad().fmpq()


def _rescaled(arithmetic, M, rows, columns):
    if arithmetic is not EXACT:
        return rescaled(M, rows, columns)
    left, right = (EXACT.diagonal([Fraction(2) ** int(e) for e in side]) for side in (rows, columns))
    return left @ M @ right


def trial(rng, most=6):
    """The names of the operations that gave a result. A result that misses the exact one is an error."""
    n, k = map(int, rng.integers(1, most + 1, 2))
    balls = Balls(int(rng.choice(PRECISIONS)))
    operands = [operand(rng, balls, *shape) for shape in ((n, n), (n, k), (n, k))]
    factor = [Fraction(1, 3), -2, 0, 0.25, Fraction(-7, 10**400)][rng.integers(5)]
    units = [rng.integers(-(spread := rng.choice([5, 60, 900])), spread, size) for size in (n, k)]
    formulas = {
        "data": lambda _, A, B, C: B,
        "sum": lambda _, A, B, C: B + C,
        "cancellation": lambda _, A, B, C: (B + C) - B - C,
        "product": lambda _, A, B, C: A @ B,
        "long product": lambda _, A, B, C: (A @ A @ B - C).mT @ (A @ C),
        "scalar": lambda _, A, B, C: B * factor,
        "solve": lambda within, A, B, C: within.solve(A, B),
        "inverse": lambda within, A, B, C: within.inv(A @ A.mT + within.eye(n)),
        "block": lambda within, A, B, C: within.block([[A, B], [C.mT, within.eye(k)]])[1:, [0, n]],
        "units": lambda within, A, B, C: _rescaled(within, B, *units),
        "inner": lambda within, A, B, C: within.diagonal([within.inner(B, C), within.trace(A)]),
    }
    done = []
    for name, formula in formulas.items():
        try:
            result = formula(balls, *(M for M, _ in operands))
        except PrecisionError:
            continue
        exact = formula(EXACT, *(M for _, M in operands))
        assert on_limbs(result) and result.shape == exact.shape, name
        entries = result.tolist()
        for i, j in np.ndindex(result.shape):
            assert holds(entries[i][j], exact[i, j]) and holds(result[i, j], exact[i, j]), (name, balls, i, j)
        done.append(name)
    return done + _rough_trial(operands)


@np.errstate(all="ignore")
def _rough_trial(operands):
    (A, exact_A), (B, exact_B), (C, _) = ((Rough.of_limbs(M.raw), exact) for M, exact in operands)
    result = (A @ B - C).mT + C.mT
    if not np.isfinite(result.norm):
        return []
    error = EXACT.matrix(result.values) - (exact_A @ exact_B).mT
    assert EXACT.inner(error, error) <= Fraction(result.error) ** 2, "rough"
    return ["rough"]


def trials(seeds, most=6):
    with limbs_from(1):
        return Counter(name for seed in seeds for name in trial(np.random.default_rng(seed), most))


if __name__ == "__main__":
    print(dict(trials(range(int(sys.argv[1])), int(sys.argv[2]))))
