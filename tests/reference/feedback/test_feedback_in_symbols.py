"""The feedback problem with a cross term, against a loop that sympy solves and differentiates by itself."""

import pytest
import sympy

from lqcert.reference import EXACT
from lqcert.reference.feedback import FeedbackEvaluation, FeedbackMatrices, FeedbackProblem


@pytest.mark.parametrize("discrete", [False, True])
def test_cost_and_gradient_agree_with_sympy(discrete):
    A, B = sympy.Matrix([[-2, 1], [1, -3]]) / 5, sympy.Matrix([1, 2])
    Q, R, N = sympy.Matrix([[3, 1], [1, 2]]), sympy.Matrix([2]), sympy.Matrix([1, -1])
    K, p = sympy.Matrix([sympy.symbols("k:2")]), sympy.symbols("p:3")
    F, P = A + B * K, sympy.Matrix([[p[0], p[1]], [p[1], p[2]]])
    residual = (F.T * P * F - P if discrete else F.T * P + P * F) + Q + N * K + (N * K).T + K.T * R * K
    equations, sources = sympy.linear_eq_to_matrix([residual[0], residual[1], residual[3]], p)
    first, _, last = equations.LUsolve(sources)
    cost, point = first + last, dict(zip(K, map(sympy.Rational, ("-1/7", "1/11")), strict=True))

    A, B, Q, R, N, gain = (
        [[str(x) for x in row] for row in M.subs(point).tolist()] for M in (A, B, Q, R, N, K)
    )
    problem = FeedbackProblem(FeedbackMatrices(A, B, Q, R, [[1, 0], [0, 1]], discrete, N), EXACT)
    at = FeedbackEvaluation(problem, gain)
    assert at.cost == cost.subs(point)
    assert at.gradient.tolist() == [[cost.diff(k).subs(point) for k in K]]
