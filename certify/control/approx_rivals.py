"""Suggests good static controllers, to compare a given one with. Nothing here is proved."""

import numpy as np

from lqcert.reference.arithmetic import FLOAT64, Floats
from lqcert.reference.control import ControllerEvaluation, LQRMatrices, LQRModel
from lqcert.reference.control.line_search import CostLandscape, line_search_descent, quasi_newton
from lqcert.reference.control.training import approx_stabilising_gain
from lqcert.reference.descent.engine import descend
from lqcert.reference.descent.landscape import Members, Rows, Visit
from lqcert.reference.descent.steps import Search

_MULTIPLICATIONS = 10**10
_MOST_STEPS = 300
_POWERS = (1, 8, 64, 512, 2**12, 2**15, 2**18, 2**21)
# A relative change of cost that float64 can be trusted with.
_CLEAR = 1e-13


def _search(model: LQRModel, effort: int) -> Search:
    sweep = model.n**2 * min(model.horizon * len(model.spanning_states), 50 * model.n) + 1
    return quasi_newton(max_steps=effort * min(_MULTIPLICATIONS // int(10 * sweep) + 1, _MOST_STEPS))


@np.errstate(all="ignore")
def approx_best_controller(model: LQRModel, given: Floats, effort: int) -> Floats:
    """The better end of two short descents: from the given controller, and from a stabilising one."""
    ends = [
        line_search_descent(model, start, _search(model, effort)).stages[0].best.reshape(given.shape)
        for start in (given, approx_stabilising_gain(model))
    ]
    return min(ends, key=lambda K: np.nan_to_num(ControllerEvaluation(model, K).cost, nan=np.inf))


class _WorstRatio(CostLandscape):
    """A weighted power mean of the states' costs over given ones. A high power is nearly the largest."""

    def __init__(self, model: LQRModel, costs: Floats, weights: Floats, power: int) -> None:
        super().__init__(model, unit_free=True)
        self.costs, self.weights, self.power = costs, weights, power

    def mean(self, points: Rows) -> tuple[float, Floats, Floats]:
        """The mean, each state's share in it, and the ratios."""
        at = ControllerEvaluation(self.model, self.layout.matrices(points)[0])
        ratios = np.abs(at.state_costs) / self.costs
        if not 0 < ratios.max() < np.inf:
            return (0 if ratios.max() == 0 else np.inf), self.weights, ratios
        terms = self.weights * (ratios / ratios.max()) ** self.power
        return ratios.max() * terms.sum() ** (1 / self.power), terms / terms.sum(), ratios

    def values(self, points: Rows, members: Members) -> Rows:
        return self.layout.column(self.mean(points)[0])

    def visit(self, points: Rows, members: Members) -> Visit:
        """The gradient is that of the mean cost from suitably lengthened initial states."""
        mean, shares, ratios = self.mean(points)
        lengths = np.sqrt(np.nan_to_num(len(ratios) * mean * shares / (ratios * self.costs), posinf=0))
        weighted = _with_states(self.model, self.model.initial_states * lengths[:, None])
        return CostLandscape(weighted).visit(points, members)._replace(values=self.layout.column(mean))


def _with_states(model: LQRModel, states: Floats) -> LQRModel:
    return LQRModel(LQRMatrices(model.A, model.B, model.Q, model.R, model.horizon, states))


def visited_states(model: LQRModel, K: Floats, starts: Floats) -> Floats:
    """Marks the coordinates that, by the pattern of zeros, may be nonzero on the way from these states."""
    A, B = FLOAT64.matrix(model.A), FLOAT64.matrix(model.B)
    pattern, visited = (A != 0) | ((B != 0) @ (K != 0)), (starts != 0).any(axis=0)
    for _ in range(int(min(model.horizon, model.n))):
        visited = visited | (pattern @ visited)
    return visited


@np.errstate(all="ignore")
def approx_dominating_controller(
    model: LQRModel, given: Floats, best: Floats, tolerance: float, effort: int
) -> Floats:
    """A controller that costs less than the given one from some initial state, and more from none.

    `best` is the first guess, and the answer if none is found. The method of multipliers then lowers the
    largest ratio of costs. Where a state's cost will not fall, the given gains are kept on its way.
    """
    costs, states = ControllerEvaluation(model, given).state_costs, FLOAT64.matrix(model.initial_states)
    if not (np.isfinite(costs).all() and (charged := costs > 0).any()):
        return best

    def dominating(K: Floats) -> Floats | None:
        kept = np.zeros(len(states), dtype=bool)
        while True:
            found = ControllerEvaluation(model, K).state_costs
            worse = ~kept & ~(found < costs * (1 - _CLEAR))
            if not worse.any():
                return K if (~kept & (found * (1 + tolerance) < costs)).any() else None
            kept |= worse
            K = np.where(visited_states(model, given, states[kept]), given, K)

    if (rival := dominating(best)) is not None or len(states) == 1:
        return best if rival is None else rival
    within, weights = _with_states(model, states[charged]), np.full(charged.sum(), 1 / charged.sum())
    ends = [best.reshape(1, -1), given.reshape(1, -1)]
    for power in _POWERS:
        landscape = _WorstRatio(within, costs[charged], weights, power)
        start = min(ends, key=lambda points: landscape.mean(points)[0])
        ends[0] = descend(landscape, start.copy(), _search(model, effort)).best.reshape(1, -1)
        if (rival := dominating(ends[0].reshape(given.shape))) is not None:
            return rival
        mean, shares, _ = landscape.mean(ends[0])
        if mean > 1 - _CLEAR:
            break
        weights = (shares + _CLEAR) / (shares + _CLEAR).sum()
    return best
