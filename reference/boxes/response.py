"""What a subject says of its closed loop, so that it can be judged on a box of plants."""

from typing import NamedTuple

from lqcert.reference.arithmetic import Arithmetic, Matrix, Scalar


class Response(NamedTuple):
    """The loop s′ = F s + noise, with the loss tr(weight · Z Σ Zᵀ) + direct, for Σ = Lyap(F, noise).

    `outputs` is Z. The `weight` must not depend on the parameters.
    """

    F: Matrix
    noise: Matrix
    outputs: Matrix
    weight: Matrix
    direct: Scalar = 0

    def loss(self, arithmetic: Arithmetic, discrete: bool) -> Scalar:
        Sigma = arithmetic.dynamics(self.F, discrete).lyapunov(self.noise)
        return arithmetic.inner(self.weight, self.outputs @ Sigma @ self.outputs.mT) + self.direct
