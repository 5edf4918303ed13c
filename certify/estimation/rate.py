"""The O(1/T) bound along a recorded run: gap_T ≤ 1 / (1/gap₀ + c Σ ηₜ αₜ²).

It follows from weak-PL where each step lowers L_λ by c ηₜ ‖∇ₜ‖². Both that decrease and the bound itself
are checked at every step, on the stored iterates as exact numbers. The run is the claim's witness.
"""

from fractions import Fraction
from functools import cached_property

from lqcert.certify.estimation import optimality
from lqcert.certify.estimation.hypotheses import lifting_model
from lqcert.certify.estimation.informativity import is_informative
from lqcert.certify.estimation.shared import FilterWork, PlantWork
from lqcert.certify.feedback.comparison import at_most
from lqcert.certify.feedback.runs import Point, Runs
from lqcert.certify.findings import NotApplicable
from lqcert.certify.work import per_system_and_precision
from lqcert.formats.errors import InputError
from lqcert.formats.runs import FILTER_RUN
from lqcert.reference.arithmetic import Ball, Matrix
from lqcert.reference.errors import PrecisionError, SingularError
from lqcert.reference.estimation import FilterEvaluation, Realization, similar
from lqcert.reference.estimation.lifting import Lifted, LiftedPath, joint_norm, lifted_optimum
from lqcert.reference.problems import Filter, Plant
from lqcert.reference.problems.shapes import fit


@per_system_and_precision
def _optimum(work: PlantWork) -> Lifted:
    return lifted_optimum(_model(work))


@per_system_and_precision
def _least(work: PlantWork, lam: Fraction) -> Ball:
    return _model(work).optimal_objective(lam)


_model = per_system_and_precision(lifting_model)


class _Iterate(Point):
    def __init__(self, work: FilterWork, recondition: bool) -> None:
        self.work, self.K, self.recondition = work, work.policy, recondition
        self.at = FilterEvaluation(_model(work), self.K)

    @cached_property
    def informative(self) -> bool:
        try:
            return isinstance(self.at.regularizer, Ball)
        except PrecisionError:
            if is_informative(self.work):
                raise
            return False

    def gap(self, lam: Fraction) -> Ball | str:
        if not self.at.stable:
            return "stable"
        return "informative" if lam and not self.informative else self.at.objective(lam) - self.least(lam)

    def require_start(self, number: int) -> None:
        if not self.informative:
            raise NotApplicable(f"Iterate {number} is not informative.")

    def least(self, lam: Fraction) -> Ball:
        return _least(self.work, lam)

    def is_within_tolerance(self, lam: Fraction) -> bool:
        """In the loss as well as in L_λ, where a large λ tr Z⁻¹ could hide any loss."""
        share = 1 + self.work.settings.tolerance
        return all(
            at_most(self.at.objective(weight), self.least(weight) * share, "a gap")
            for weight in (lam, Fraction(0))
        )

    @cached_property
    def _basis(self) -> Matrix:
        """Any two bases with Σ22 = I differ by an orthogonal map, which changes no norm."""
        balls = self.work.balls
        try:
            return balls.whitener(self.at.Sigma22) if self.recondition else balls.eye(self.K.order)
        except SingularError:
            raise PrecisionError("an iterate's Σ22 cannot be told from a singular matrix") from None

    def _norm(self, matrices: Realization, basis: Matrix) -> Ball:
        return joint_norm(self.work.balls, similar(self.work.balls, matrices, basis))

    def gradient_norm(self, lam: Fraction) -> Ball:
        return self._norm(self.at.gradient(lam), self.work.balls.inv(self._basis).mT)

    @property
    def alpha(self) -> Ball:
        return 1 / self._norm(LiftedPath(self.at, _optimum(self.work)).velocity, self._basis)

    def lowered(self, bound: Ball, weight: Fraction) -> Ball:
        alpha = self.alpha
        return 1 / (1 / bound + alpha * alpha * weight)


def _filter(plant: Plant, matrices: dict[str, object]) -> Filter:
    K = Filter(**fit(matrices, plant.matrices()))
    if K.order != plant.n:
        raise InputError(f"must have the plant's order, {plant.n}", key="A_K")
    return K


RUNS = Runs[Plant, Filter](
    keys=FILTER_RUN,
    noun="filter",
    objective="L_λ",
    bound="O(1/T)",
    policy=_filter,
    point=_Iterate,
    optimal=optimality.optimal,
    gap=optimality.gap,
)
