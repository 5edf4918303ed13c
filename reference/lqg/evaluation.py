"""The formulas for one controller of an LQG problem."""

from functools import cached_property

from lqcert.reference.arithmetic import Dynamics, Matrix, Scalar
from lqcert.reference.errors import NoSolutionError
from lqcert.reference.loop import Compensator, Loop, OutputFeedback
from lqcert.reference.lqg.model import LQGModel


class LQGEvaluation:
    """The cost and the gradient of a `controller`, in the arithmetic of the `model`.

    A controller that does not stabilise has an infinite cost, and asking for its matrices raises
    `NoSolutionError`. In continuous time D_K must be zero, and its block of the gradient has no meaning.

    >>> from lqcert.reference import EXACT, LQGEvaluation, LQGModel, LQGProblem, ObserverController
    >>> model = LQGModel(LQGProblem(A=-1, B=1, C=1, Q=3, R=1, W1=3, W2=1, dt=0), EXACT)
    >>> at = LQGEvaluation(model, ObserverController(K=-1, L=1))
    >>> print(at.cost, at.gradient.A_K[0, 0])
    4 0
    """

    def __init__(self, model: LQGModel, controller: OutputFeedback | Compensator | Loop) -> None:
        self.model, self.arithmetic = model, model.arithmetic
        if isinstance(controller, OutputFeedback):
            controller = controller.compensator(model.arithmetic, model.A, model.B, model.C)
        self.loop = controller if isinstance(controller, Loop) else model.loop(controller)
        n, m, p = self.loop.sizes
        self.D_K, self._plant_states = (
            self.loop.Theta[:m, :p],
            self.arithmetic.eye(n + self.loop.order)[:n, :],
        )

    @property
    def stable(self) -> bool:
        return bool(self.loop.dynamics.stable)

    @property
    def _dynamics(self) -> Dynamics:
        if not self.stable:
            raise NoSolutionError("the closed loop is not stable, so it has no steady state")
        return self.loop.dynamics

    @cached_property
    def _inlet(self) -> Matrix:
        """Γ, through which (w, v) enters the loop."""
        sensors = self.loop.B @ self.loop.Theta[:, : self.loop.sizes[2]]
        return self.arithmetic.block([[self._plant_states.mT, sensors]])

    @cached_property
    def outlet(self) -> Matrix:
        """Z, which gives (x, u − D_K v) from the state of the loop."""
        return self.arithmetic.block([[self._plant_states], [self.loop.control]])

    @cached_property
    def _weight(self) -> Matrix:
        return self.outlet.mT @ self.model.weight @ self.outlet

    @property
    def noise(self) -> Matrix:
        """That which drives both states."""
        return self._inlet @ self.model.noise @ self._inlet.mT

    @cached_property
    def Sigma(self) -> Matrix:
        """The covariance of the plant's state and the controller's."""
        return self._dynamics.lyapunov(self.noise)

    @cached_property
    def Y(self) -> Matrix:
        """The cost-to-go of those states."""
        return self._dynamics.adjoint.lyapunov(self._weight)

    @cached_property
    def _passed_noise(self) -> Matrix:
        return self.model.R @ self.D_K @ self.model.W2

    @property
    def direct_cost(self) -> Scalar:
        """tr(D_Kᵀ R D_K W2), that of the measurement noise which goes straight to the control."""
        return self.arithmetic.inner(self.D_K, self._passed_noise)

    @cached_property
    def cost(self) -> Scalar:
        """J = tr(Zᵀ 𝐐 Z Σ) + the direct cost, where 𝐐 is the weight of (x, u)."""
        inner = self.arithmetic.inner
        return self.arithmetic.or_infinity(
            self.stable, lambda: inner(self._weight, self.Sigma) + self.direct_cost
        )

    @cached_property
    def gradient_terms(self) -> list[Matrix]:
        """Half the gradient in Θ, as terms for the plant's next state, the controller's, and the control."""
        loop, model, arithmetic = self.loop, self.model, self.arithmetic
        (n, m, p), q, block, zeros = loop.sizes, loop.order, arithmetic.block, arithmetic.zeros
        seen = self.Sigma @ loop.C.mT
        moved = block([[self._inlet @ model.noise[:, n:], zeros(n + q, q)]])
        moved = moved + (loop.F @ seen if loop.discrete else seen)
        charged = model.weight[n:, :] @ self.outlet @ seen + block([[self._passed_noise, zeros(m, q)]])
        reach = loop.B.mT @ self.Y
        return [
            reach[:, :n] @ moved[:n, :],
            reach[:, n:] @ moved[n:, :],
            block([[charged], [zeros(q, p + q)]]),
        ]

    @cached_property
    def gradient(self) -> Compensator:
        plant, controller, control = self.gradient_terms
        return self.loop.parts((plant + controller + control) * 2)

    def deviation(self, feedthrough: bool) -> Matrix:
        """The covariance Δ of u − u*, where u* is the optimal control for the same past. J − J* = tr(Λ Δ).

        The part of u − K* x that the past does not explain is the Kalman filter's error, so it is taken out.
        """
        model, K = self.model, self.model.regulator.optimal_gain
        missed, unknown = self.loop.control - K @ self._plant_states, self.D_K @ model.C - K
        excess = self.D_K - model.optimal_feedthrough(feedthrough)
        past = missed @ self.Sigma @ missed.mT - unknown @ model.observer.solution @ unknown.mT
        return past + excess @ model.innovation @ excess.mT
