"""How far a filter or gain is from the Kalman filter, output by output, on the transposed problem."""

from functools import cached_property
from typing import TypeVar

from lqcert.certify.estimation.plant import noise_semidefinite
from lqcert.certify.estimation.shared import (
    UNSTABLE,
    FilterWork,
    GainWork,
    PlantWork,
    PolicyWork,
    filter_evaluation,
    model_in,
    solved_model,
)
from lqcert.certify.feedback.costs import Costs
from lqcert.certify.feedback.gains import GainCosts
from lqcert.certify.feedback.stability import stability_finding
from lqcert.certify.findings import Finding, NotApplicable, undecided
from lqcert.certify.values import Value
from lqcert.formats.numbers import Data
from lqcert.reference.arithmetic import EXACT, Arithmetic, Matrix
from lqcert.reference.estimation.model import transposed
from lqcert.reference.feedback import FeedbackMatrices, FeedbackProblem
from lqcert.reference.linalg.definite import is_positive_definite
from lqcert.reference.linalg.ranks import dies_out
from lqcert.reference.problems import Filter, Gain, Plant
from lqcert.reference.problems.parts import joint_weight

Estimator = TypeVar("Estimator", bound=Filter | Gain)


def _held_to(work: PlantWork, arithmetic: Arithmetic) -> FeedbackProblem:
    """A filter gain uses the current measurement, so it is held to the lower, updated covariance."""
    form = work.policy.form if isinstance(work.policy, Gain) else "predictor"
    return model_in(work, arithmetic).feedback(form)


class _Losses(Costs[Plant, Estimator]):
    part, quantity, unstable = "output", "loss", UNSTABLE

    @staticmethod
    def data(system: Plant) -> FeedbackMatrices:
        return transposed(system)

    def problem(self, arithmetic: Arithmetic) -> FeedbackProblem:
        return _held_to(self.work, arithmetic)

    def solved(self) -> FeedbackProblem:
        return solved_model(self.work).feedback()


class GainLosses(_Losses[Gain], GainCosts[Plant, Gain]):
    @staticmethod
    def gain(policy: Gain) -> Data:
        return -policy.L.T

    def _least_is_zero(self, i: int) -> bool:
        """After the update, an output that noise-free sensors measure is known exactly."""
        plant = model_in(self.work, EXACT)
        if self.work.policy.form == "filter" and not is_positive_definite(plant.W2):
            sensors, output = [plant.C, plant.W2], [plant.G[i : i + 1, :], EXACT.zeros(1, self.work.system.m)]
            if EXACT.rank(EXACT.block([sensors, output])) == EXACT.rank(EXACT.block([sensors])):
                return True
        return super()._least_is_zero(i)

    def gradient_terms(self) -> list[Matrix]:
        self.require_stable()
        if self.work.settings.lam:
            raise NotApplicable("The regulariser is defined for a dynamic filter, not for a gain.")
        return super().gradient_terms()


class FilterLosses(_Losses[Filter]):
    @property
    def stable(self) -> bool:
        return bool(filter_evaluation(self.work).stable)

    def cost_matrix(self) -> Matrix:
        return filter_evaluation(self.work).error_covariance

    @cached_property
    def _error_system(self) -> tuple[Matrix, Matrix, Matrix]:
        """Exactly: the dynamics of the error, a matrix that spans its noise, and the outputs' errors."""
        plant = model_in(self.work, EXACT)
        A_K, B_K, C_K = plant.realization(self.work.policy)
        n, (order, m) = self.work.system.n, B_K.shape
        noises = EXACT.matrix(joint_weight(self.work.system.W1, self.work.system.W12, self.work.system.W2))
        return (
            EXACT.block([[plant.A, EXACT.zeros(n, order)], [B_K @ plant.C, A_K]]),
            EXACT.block([[EXACT.eye(n), EXACT.zeros(n, m)], [EXACT.zeros(order, n), B_K]]) @ noises,
            EXACT.block([[plant.G, -C_K]]),
        )

    def costs_nothing(self, i: int) -> bool:
        (F, noise, errors), work = self._error_system, self.work
        return dies_out(F, noise, errors[i : i + 1, :], work.system.discrete, work.settings.elimination_order)


def losses(work: PolicyWork) -> GainLosses | FilterLosses:
    if isinstance(work.policy, Gain):
        return GainLosses.of(work.with_policy(work.policy))
    return FilterLosses.of(work.with_policy(work.policy))


def filter_stable(work: FilterWork) -> Finding:
    dynamics = work.balls.dynamics(work.balls.matrix(work.policy.A_K), work.system.discrete)
    return stability_finding(dynamics.stable, "A_K", work.system.discrete)


def gain_stable(work: GainWork) -> Finding:
    matrix = "(I − L C) A" if work.policy.form == "filter" else "A − L C"
    return stability_finding(GainLosses.of(work).stable, matrix, work.system.discrete)


def optimal(work: PolicyWork) -> Finding:
    finding = losses(work).optimal()
    if finding.verdict == "proved" and noise_semidefinite(work).verdict == "refuted":
        reason = "The noise has no true covariance, so the losses are not variances."
        return undecided(reason, "Correct it; see the claim noise_semidefinite.", values=finding.values)
    return finding


def optimal_loss(work: PlantWork) -> Value:
    plant = solved_model(work)
    return Value(work.balls.trace(plant.outputs(_held_to(work, work.balls).solution)))


def loss(work: PolicyWork) -> Value:
    return losses(work).loss()


def gap(work: PolicyWork) -> Value:
    return losses(work).gap()
