"""A continuous loop whose controller runs on samples."""

from fractions import Fraction

from lqcert.reference.arithmetic import Balls, Matrix
from lqcert.reference.arithmetic.functions import exponential
from lqcert.reference.loop import Loop


def sampled(loop: Loop, period: Fraction, balls: Balls) -> Loop:
    """The discrete loop in which the plant's input is held over each period, and so is the controller's."""
    exact, (n, m, p) = loop.arithmetic, loop.sizes

    def held(A: Matrix, B: Matrix) -> tuple[Matrix, Matrix]:
        states, inputs = B.shape
        M = exact.block([[A, B], [exact.zeros(inputs, states), exact.zeros(inputs, inputs)]]) * period
        rows = exponential(balls, M)[:states, :]
        return rows[:, :states], rows[:, states:]

    A, B = held(loop.A[:n, :n], loop.B[:n, :m])
    if not loop.order:
        return Loop(balls, A, B, balls.matrix(loop.C), balls.matrix(loop.Theta), discrete=True)
    controller = loop.parts(loop.Theta)
    A_K, B_K = held(controller.A_K, controller.B_K)
    return Loop.dynamic(balls, A, B, loop.C[:p, :n], controller._replace(A_K=A_K, B_K=B_K), discrete=True)
