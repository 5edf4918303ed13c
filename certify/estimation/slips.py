"""An observer gain as a feedback design, and the slips that only observers have."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from lqcert.certify.estimation.optimality import optimal
from lqcert.certify.estimation.shared import PolicyWork
from lqcert.certify.feedback.slips import Design, Slip, Words, fitting_slips, sampled
from lqcert.reference.arithmetic import FLOAT64, Floats
from lqcert.reference.estimation import PlantMatrices, PlantModel
from lqcert.reference.feedback import FeedbackProblem
from lqcert.reference.problems import Filter, Gain, Plant, Problem

_SAME_MATRIX = 1e-4
_WORDS = Words(
    gain="L",
    Q="W1",
    R="W2",
    weights="noise",
    roots="standard deviations",
    squares="variances",
    cross="W12",
    sign="",
    dual="a Riccati solver made for control needs Aᵀ and Cᵀ",
)


@dataclass(frozen=True, kw_only=True)
class _Observer(Design):
    """(Aᵀ, Cᵀ, B_wᵀ, Q_w, W2, G, −Lᵀ). The `form` counts only in discrete time."""

    form: str

    def problem(self) -> Problem:
        plant = Plant(self.A.T, self.B.T, *self.weights(), self.starts, self.dt, self.N)
        return Problem(plant, Gain(-self.K.T, self.form if self.dt else "predictor"))

    def feedback(self) -> FeedbackProblem:
        if not (self.dt and self.form == "filter"):
            return super().feedback()
        return PlantModel(PlantMatrices(self.A.T, self.B.T, *self.weights(), self.starts, True)).feedback(
            "filter"
        )

    def unsampled(self, step: Floats, integral: Floats) -> Iterator[Design]:
        plain = replace(self, dt=0.0, A=step / self.dt)
        held = np.linalg.lstsq(integral.T, self.outputs.T / self.dt)[0].T
        for design in (
            plain,
            replace(plain, Q=self.Q / self.dt, R=self.R * self.dt),
            replace(plain, outputs=held),
        ):
            yield from (design, replace(design, K=self.K / self.dt))

    def slips(self) -> Iterator[Slip]:
        yield from super().slips()
        yield from self._slips_in_the_form()
        yield from self._slips_in_the_noise()

    def _slips_in_the_form(self) -> Iterator[Slip]:
        if not self.dt:
            yield sampled(replace(self, form="filter"))
        elif self.form == "predictor":
            advice = (
                "This is the filter gain, of the measurement update: name it L_filter, or multiply it by A."
            )
            yield Slip("filter_for_predictor", advice, replace(self, form="filter"))
        else:
            advice = "This is the predictor gain, A times the filter gain: name it L_predictor."
            yield Slip("predictor_for_filter", advice, replace(self, form="predictor"))

    def _slips_in_the_noise(self) -> Iterator[Slip]:
        Q, dt, identity = self.Q, self.dt, np.eye(len(self.A))
        if self.starts.shape == Q.shape == identity.shape:
            advice = "G picks what is estimated. The noise input that lqe calls G is B_w here."
            yield Slip("noise_input", advice, replace(self, outputs=self.starts.T))
        if Q.shape == identity.shape or len(Q) == 1:
            advice = "The design left out B_w, and put the noise on every state."
            yield Slip(
                "noise_input", advice, replace(self, outputs=identity, Q=Q if len(Q) > 1 else Q * identity)
            )
        advice = "A factor of dt is missing: a noise intensity and a covariance per step were mixed up."
        for q, r in ((dt, 1), (1 / dt, 1), (dt, 1 / dt), (1 / dt, dt)) if dt else ():
            yield Slip("intensity_for_covariance", advice, replace(self, Q=Q * q, R=self.R * r))


def slips(work: PolicyWork) -> dict[str, str]:
    plant, policy = work.system, work.policy
    B_w, Q = plant.noise_input or (np.eye(plant.n), plant.W1)
    A, C, B_w, Q, R, G = map(FLOAT64.matrix, (plant.A, plant.C, B_w, Q, plant.W2, plant.G))
    if isinstance(policy, Filter) and not _is_observer(policy, A, C, G):
        return {}
    L, form = (policy.L, policy.form) if isinstance(policy, Gain) else (policy.B_K, "predictor")
    K, words = -FLOAT64.matrix(L).T, _WORDS._replace(Q="Q") if plant.noise_input else _WORDS
    N = None if plant.W12 is None else FLOAT64.matrix(plant.W12)
    design = _Observer(
        A=A.T, B=C.T, outputs=B_w.T, Q=Q, R=R, starts=G, dt=float(plant.dt), K=K, N=N, words=words, form=form
    )
    return fitting_slips(work, design, optimal)


def _is_observer(K: Filter, A: Floats, C: Floats, G: Floats) -> bool:
    """Whether K is (A − L C, L, G), so that its only freedom is the gain."""
    if len(A) != K.order:
        return False
    A_K, B_K, C_K = map(FLOAT64.matrix, (K.A_K, K.B_K, K.C_K))
    # Entry by entry, since a norm would let the units of one state hide another.
    same_dynamics = abs(A_K - A + B_K @ C) <= _SAME_MATRIX * (abs(A) + abs(B_K) @ abs(C))
    return bool(same_dynamics.all() and np.allclose(C_K, G, rtol=_SAME_MATRIX, atol=0))
