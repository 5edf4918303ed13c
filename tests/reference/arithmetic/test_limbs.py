import math
import os
import subprocess
import sys
from contextlib import nullcontext
from fractions import Fraction

import limb_trials
import numpy as np
import pytest
from audits import AUDITS, audit
from instances import encloses

from lqcert.formats.errors import InputError
from lqcert.reference import (
    EXACT,
    Balls,
    PrecisionError,
    discrete_lyapunov,
    discrete_riccati,
    lyapunov,
    riccati,
)
from lqcert.reference.arithmetic import balls as balls_module, limb_balls, limbs, memory, rough
from lqcert.reference.arithmetic.arb_matrices import on_limbs
from lqcert.reference.arithmetic.dense import row_inners
from lqcert.reference.arithmetic.limb_balls import LimbMatrix
from lqcert.reference.arithmetic.limb_choice import limbs_from
from lqcert.reference.arithmetic.limbs import Limbs
from lqcert.reference.linalg.definite import definite_floor


def test_each_operation_holds_the_exact_result_on_hostile_data_at_any_precision():
    done = limb_trials.trials(range(50), most=4)
    assert len(done) == 12 and min(done.values()) > 10


@pytest.mark.parametrize(
    ("owner", "name", "fault"),
    [
        (Limbs, "cut", lambda self, level, cut=Limbs.cut: (cut(self, level)[0], None)),
        (Limbs, "times", lambda *given, times=Limbs.times: (times(*given)[0], None)),
        (Limbs, "of_floats", lambda *given, of=Limbs.of_floats: (of(*given)[0], None)),
        (LimbMatrix, "_product_radius", lambda self, other: None),
        (limb_balls, "bounding_each", lambda *_: None),
        (rough.Rough, "__matmul__", lambda self, other: rough.Rough(self.values @ other.values)),
        (balls_module, "series_tail", lambda *_: None),
    ],
)
def test_the_trials_notice_each_missing_bound(monkeypatch, owner, name, fault):
    monkeypatch.setattr(owner, name, fault)
    with pytest.raises(AssertionError):
        limb_trials.trials(range(300), most=3)


def test_the_longest_sums_of_the_largest_digits_are_exact():
    inner = 3 * limbs.MOST_TERMS + 1
    digits = np.full((3, 4, inner), 2.0**20 - 1, np.float32)
    left, right = Limbs(digits, 0), Limbs(digits.mT, 0)
    square = left.integers()[0, 0] ** 2
    result, error = left.times(right, -math.inf)
    assert error is None and (result.integers() == inner * square).all()
    assert left.inner(left)[0] == 4 * inner * square


@pytest.mark.slow
@pytest.mark.parametrize("kernel", ["Prescott", "Nehalem", "Sandybridge", "Haswell"])
def test_other_kernels_of_blas_give_true_balls(kernel):
    environment = os.environ | {"OPENBLAS_CORETYPE": kernel, "OPENBLAS_NUM_THREADS": "2"}
    subprocess.run([sys.executable, limb_trials.__file__, "30", "12"], env=environment, check=True)


@pytest.mark.slow
def test_no_enclosure_or_verdict_is_false_with_limbs_for_every_matrix():
    with limbs_from(1):
        counts, violations = audit(range(len(AUDITS)), seed=0)
    assert counts and not violations


@pytest.mark.parametrize("error", [None, 1, 1e-2, 1e-4])
def test_a_forged_inverse_never_gives_a_wrong_enclosure(monkeypatch, error):
    rng, balls = np.random.default_rng(0), Balls(100)
    A = rng.normal(size=(3, 3)) + 3 * np.eye(3)
    guess = np.zeros((3, 3)) if error is None else np.linalg.inv(A) + error * rng.normal(size=(3, 3))
    monkeypatch.setattr(balls_module, "approx_inverse", lambda *_: guess)
    with limbs_from(1), nullcontext() if error in (1e-2, 1e-4) else pytest.raises(PrecisionError):
        assert encloses(balls.inv(balls.matrix(A)), np.array(EXACT.inv(EXACT.matrix(A)).tolist()))


def test_size_and_precision_choose_the_form_and_the_forms_mix():
    balls, large = Balls(100), np.ones((30, 30))
    assert on_limbs(balls.matrix(large)) and not on_limbs(balls.matrix(large[:5]))
    assert not on_limbs(Balls(2000).matrix(balls.matrix(large)))
    assert 10 in (balls.matrix([[Fraction(1, 3)] * 30]) @ balls.matrix(large))[0, 0]
    with pytest.raises(PrecisionError):
        balls.inv(balls.matrix(large))


@pytest.mark.parametrize("spread", [0, 3, 12, 30])
@pytest.mark.parametrize("solver", [lyapunov, discrete_lyapunov, riccati, discrete_riccati])
def test_the_solvers_agree_with_flint_whatever_the_units(solver, spread):
    rng, n, m = np.random.default_rng(spread), 24, 3
    units = 10 ** rng.uniform(-spread, spread, (n, 1))
    A = (rng.normal(size=(n, n)) / 12 - 0.4 * np.eye(n)) * units / units.T
    C, W = rng.normal(size=(m, n)) / units.T, np.diagflat(units**2)
    data = {riccati: (A, C, W, np.eye(m)), discrete_riccati: (A.T, C.T, W, np.eye(m))}.get(solver, (A, W))
    balls = Balls.for_digits(30)
    ours = solver(*data, balls)
    with limbs_from(math.inf):
        flints = solver(*data, balls)
    assert on_limbs(ours) == (spread < 30) and not on_limbs(flints)
    # 100 bits of the largest entry are promised, and units that are 10⁶ apart may cost the others 40.
    for mine, theirs in zip(ours.raw.entries(), flints.raw.entries(), strict=True):
        assert mine.overlaps(theirs) and mine.rel_accuracy_bits() > 55


@pytest.mark.parametrize("discrete", [False, True])
def test_the_rough_checks_prove_nothing_false_near_the_boundary(discrete):
    rng, n, balls = np.random.default_rng(0), 24, Balls(100)
    basis = np.linalg.qr(rng.normal(size=(n, n))).Q
    for least in (1e-3, 1e-12, -1e-12, -1e-3):
        M = basis * np.append(rng.uniform(0.2, 1, n - 1), least) @ basis.T
        M = balls.symmetric_point(M)
        A = balls.eye(n) - M if discrete else -M
        assert (definite_floor(balls, M) is not None) == (least > 0)
        assert balls.dynamics(A, discrete).evidently_stable == (least > 0)
        # Every matrix in the balls counts, and these reach across the boundary.
        wide = balls.widen(A, balls.number(abs(least) * n))
        assert balls.dynamics(wide, discrete).evidently_stable is not True


def test_work_past_the_memory_is_refused_at_once(monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 2**29)
    with pytest.raises(InputError, match=r"order 600 with .* GB of memory, and there are 0\.5"):
        lyapunov(-np.eye(600), np.eye(600))


def test_the_inner_products_of_rows_are_those_of_each_row():
    M = np.random.default_rng(0).integers(-9, 9, (70, 30)).astype(float)
    for arithmetic in (EXACT, Balls(100)):
        found = row_inners(arithmetic.matrix(M), arithmetic.matrix(M[::-1]))
        assert list(map(float, found)) == (M * M[::-1]).sum(axis=1).tolist()
