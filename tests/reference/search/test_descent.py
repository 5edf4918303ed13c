from dataclasses import replace

import mpmath
import numpy as np
import pytest

from lqcert.reference.descent.engine import Interrupted, descend
from lqcert.reference.descent.history import Stop
from lqcert.reference.descent.landscape import Landscape, Visit
from lqcert.reference.descent.steps import Search

STARTS = np.array([[-1.2, 1.0], [2.0, -1.0], [0.5, 0.5]])


class Valley(Landscape):
    """1 + (1 − x)² + k (y − x²)², with a k for each member."""

    def __init__(self, *stiffness, stacked=False):
        self.stiffness, self.stacked = np.array(stiffness), stacked

    def values(self, points, members):
        x, y = points.T
        return 1 + (1 - x) ** 2 + self.stiffness[members] * (y - x * x) ** 2

    def visit(self, points, members):
        x, y = points.T
        by_y = 2 * self.stiffness[members] * (y - x * x)
        return Visit(points, self.values(points, members), np.stack([2 * (x - 1) - 2 * x * by_y, by_y], 1))


@pytest.mark.parametrize("rule", ["backtracking", "growing", "quasi-newton"])
def test_a_batch_takes_the_steps_of_its_members_alone(rule):
    search = Search(rule, gradient_tolerance=1e-5)
    batch = descend(Valley(1, 2, 3, stacked=True), STARTS, search)
    assert batch.stops == [Stop.CONVERGED] * 3
    assert batch.points == pytest.approx(1, abs=1e-4)
    for member, start in enumerate(STARTS):
        alone = descend(Valley(member + 1), start[None], search)
        assert alone.steps[0] == batch.steps[member]
        assert alone.points[0] == pytest.approx(batch.points[member], rel=1e-9)


@pytest.mark.parametrize("rule", ["backtracking", "growing", "quasi-newton"])
def test_each_recorded_step_gave_the_promised_decrease(rule):
    search = Search(rule, decrease=0.3, max_steps=30)
    history = descend(Valley(100), STARTS[:1], search).history
    value, step, norm = (history[name][:, 0] for name in ("value", "step", "gradient_norm"))
    assert (step[:-1] > 0).all()
    assert (value[:-1] - value[1:] >= 0.3 * (step * norm**2)[:-1]).all()


def test_a_wrong_gradient_stalls_and_does_not_converge():
    class Uphill(Valley):
        def visit(self, points, members):
            at = super().visit(points, members)
            return at._replace(gradients=-at.gradients)

    assert descend(Uphill(1), STARTS[:1], Search(decrement_tolerance=1e-12)).stops == [Stop.STALLED]


def test_a_diverging_member_spoils_no_other_and_keeps_its_best_point():
    search = Search("fixed", step=0.02, gradient_tolerance=1e-3)
    run = descend(Valley(1, 1000, stacked=True), STARTS[:2], search)
    assert run.stops == [Stop.CONVERGED, Stop.DIVERGED]
    assert (run.best[1] == STARTS[1]).all()


def test_a_long_history_is_thinned_and_ends_at_the_last_iterate():
    run = descend(Valley(1), STARTS[:1], Search("fixed", step=1e-4, max_steps=1000), dense=10)
    assert run.stops == [Stop.STEP_LIMIT]
    assert run.recorded[:11].tolist() == list(range(11))
    assert run.recorded[-1] == 1000 and len(run.recorded) < 60
    assert (run.history["point"][-1] == run.points).all()


def test_an_interrupt_carries_the_run_so_far():
    def progress(number, loss):
        if number == 5:
            raise KeyboardInterrupt

    with pytest.raises(Interrupted) as caught:
        descend(Valley(100), STARTS[:1], Search(), progress=progress)
    assert caught.value.descent.stops == [Stop.INTERRUPTED]
    assert (caught.value.descent.best == descend(Valley(100), STARTS[:1], Search(max_steps=4)).points).all()


def test_precision_reaches_beyond_the_range_of_float64():
    context = mpmath.MPContext()
    context.dps = 900
    start = np.array([[context.mpf(-1), context.mpf(1)]])
    search = replace(Search(), decrement_tolerance=context.mpf("1e-800"))
    run = descend(Valley(100), start, search)
    assert run.stops == [Stop.CONVERGED]
    assert abs(run.points[0, 0] - 1) < context.mpf("1e-390")
