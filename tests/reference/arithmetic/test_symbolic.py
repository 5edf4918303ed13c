from fractions import Fraction
from random import Random

import pytest
import sympy

from lqcert.formats.errors import InputError
from lqcert.reference.arithmetic.dual import Duals
from lqcert.reference.arithmetic.rational_functions import work_limit
from lqcert.reference.arithmetic.symbolic import Symbolic
from lqcert.reference.errors import EffortError, SingularError
from lqcert.reference.estimation import (
    FilterEvaluation,
    GainEvaluation,
    PlantMatrices,
    PlantModel,
    Realization,
)

x, y = sympy.symbols("x y")
FIELD = Symbolic([x, y])


def random_expression(random, depth):
    if not depth:
        return random.choice([x, y, x - y, sympy.Rational(random.randint(1, 5), random.randint(1, 4))])
    left, right = random_expression(random, depth - 1), random_expression(random, depth - 1)
    return random.choice([left + right, left - right, left * right, left / (right**2 + 1)])


def test_scalars_agree_with_sympy():
    random, point = Random(0), {x: sympy.Rational(3, 7), y: sympy.Rational(-5, 2)}
    for _ in range(30):
        expression = random_expression(random, 3)
        f = FIELD.number(expression)
        assert FIELD.expression(f).subs(point) == expression.subs(point)
        assert FIELD.substitute(f, {x: y + 1}) == FIELD.number(expression.subs(x, y + 1))
        assert FIELD.value_at(f, {x: Fraction(3, 7), y: Fraction(-5, 2)}) == expression.subs(point)
        assert f - f == 0 and f + 1 != f


def test_matrices_agree_with_sympy():
    M = sympy.Matrix([[0, x, 1], [y, 2, x * y], [1 / x, 0, 3]])
    assert FIELD.is_zero(FIELD.inv(FIELD.matrix(M)) - FIELD.matrix(M.inv()))
    coefficients = M.charpoly().all_coeffs()[::-1]
    assert FIELD.characteristic_polynomial(FIELD.matrix(M)) == list(map(FIELD.number, coefficients))


def test_what_has_no_answer_is_refused():
    with pytest.raises(SingularError):
        FIELD.inv(FIELD.matrix([[x, x * y], [1, y]]))
    for expression in (sympy.sqrt(x), sympy.pi, sympy.Symbol("z")):
        with pytest.raises(InputError, match="not a rational function"):
            FIELD.number(expression)
    assert FIELD.value_at(FIELD.number(1 / (x - y)), {x: 1, y: 1}) is None
    with pytest.raises(EffortError), work_limit(10**5):
        FIELD.number((x + y + 1) ** 20)
    assert FIELD.number((x + y + 1) ** 20)


@pytest.mark.parametrize("discrete", [False, True])
def test_dual_rates_are_derivatives(discrete):
    A, W = FIELD.matrix([[x, 1], [y, x**2]]), FIELD.matrix([[x, 1], [1, 2]])

    def formula(arithmetic, A, W):
        X = arithmetic.dynamics(A, discrete).adjoint.lyapunov(W)
        return arithmetic.inner(arithmetic.block([[X, -A]])[:, 1:3], arithmetic.solve(W, A.mT)) * 3

    def derivative(value):
        return FIELD.expression(value).diff(x)

    duals = Duals(FIELD)
    moving = formula(duals, *(duals.moving(M, derivative(M)) for M in (A, W)))
    assert moving.rate == FIELD.number(derivative(formula(FIELD, A, W)))


a, c, q, r, g, f, b, k = SCALARS = sympy.symbols("a c q r g f b k")


def scalar_model(discrete):
    field = Symbolic(SCALARS)
    return field, PlantModel(PlantMatrices([[a]], [[c]], [[q]], [[r]], [[g]], discrete), field)


@pytest.mark.parametrize("discrete", [False, True])
def test_filter_formulas_agree_with_sympy_alone(discrete):
    unknowns = s11, s12, s22 = sympy.symbols("s11 s12 s22")
    Sigma, loop = sympy.Matrix([[s11, s12], [s12, s22]]), sympy.Matrix([[a, 0], [b * c, f]])
    change = loop * Sigma * loop.T - Sigma if discrete else loop * Sigma + Sigma * loop.T
    ((s11, s12, s22),) = sympy.linsolve(list(change + sympy.diag(q, b * b * r)), unknowns)
    loss, regularizer = g * g * s11 - 2 * g * k * s12 + k * k * s22, s22 / s12**2
    field, model = scalar_model(discrete)
    at = FilterEvaluation(model, Realization([[f]], [[b]], [[k]]))
    for value, gradient, expected in (
        (at.loss, at.gradient(), loss),
        (at.regularizer, at.regularizer_gradient(), regularizer),
    ):
        assert value == field.number(expected)
        assert [M[0, 0] for M in gradient] == [field.number(expected.diff(entry)) for entry in (f, b, k)]


@pytest.mark.parametrize(
    ("form", "variance"),
    [
        ("predictor", (q + k * k * r) / (1 - (a - k * c) ** 2)),
        ("filter", ((1 - k * c) ** 2 * q + k * k * r) / (1 - (a - k * c * a) ** 2)),
    ],
)
def test_discrete_gain_formulas_agree_with_sympy_alone(form, variance):
    field, model = scalar_model(discrete=True)
    at = GainEvaluation(model, [[k]], form)
    assert at.loss == field.number(g * g * variance)
    assert at.gradient()[0, 0] == field.number(g * g * variance.diff(k))
