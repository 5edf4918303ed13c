"""The Kalman filter as a recursion: its two steps, a whole run, the smoother and the likelihood."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import takewhile
from typing import Final

import numpy as np

from lqcert.properties import judges
from lqcert.properties.cases import Supply, example
from lqcert.properties.conventions import Formula
from lqcert.properties.definitions import Scaling, as_result
from lqcert.properties.functions import Function, Property
from lqcert.properties.implementations import Scope
from lqcert.properties.recursive import judges as run_judges, ordinary, slips
from lqcert.properties.signatures import Group, Inputs, Quantity
from lqcert.properties.strategies.choices import Choose
from lqcert.properties.strategies.dynamics import Shape
from lqcert.properties.strategies.recursive import filter_run, long_run
from lqcert.reference.arithmetic import Arithmetic, Balls, Matrix
from lqcert.reference.recursive import filtering
from lqcert.reference.recursive.estimates import Estimate

_SQUARE: Final = ("state", "state")
_COLUMN: Final = ("state", "one")
_A, _B, _C = (
    Quantity("A", _SQUARE),
    Quantity("B", ("state", "input")),
    Quantity("C", ("measurement", "state")),
)
_W1, _W2 = Quantity("W1", _SQUARE, ("definite",)), Quantity("W2", ("measurement",) * 2, ("definite",))
_X, _P = Quantity("x", _COLUMN), Quantity("P", _SQUARE, ("definite",))
# Where rounding swamps it, the covariance of ordinary code is not semidefinite. `digits` reports that.
_ESTIMATE = (Quantity("x", _COLUMN), Quantity("P", _SQUARE))
_MODEL = Group(
    "model",
    (
        *(each._replace(constraints=(*each.constraints, "may_vary")) for each in (_A, _B, _C, _W1, _W2)),
        _X._replace(name="x0"),
        _P._replace(name="P0"),
    ),
)
_RUN = (_MODEL, Quantity("y", ("time", "measurement"), ("may_be_missing",)), Quantity("u", ("time", "input")))
_ESTIMATES = (
    Quantity("means", ("time", "state")),
    Quantity("covariances", ("time", *_SQUARE)),
)
_LARGEST = 9
# A run's steps may differ greatly in size, and the smallest must be right too.
_GUARD_BITS = 96
_FEATURES = {
    "inputs": "The result is the verified one with inputs.",
    "missing": "The result is the verified one when some steps have no measurement.",
    "time_varying": "The result is the verified one when the matrices change from step to step.",
    "partly_missing": "The result is the verified one when some sensors are missing at a step.",
}


def _formula(reference: Formula, as_written: Formula) -> Formula:
    """The reference, unless a slip has replaced a term of the ordinary code."""

    def formula(arithmetic: Arithmetic, inputs: Inputs) -> list[Matrix]:
        if isinstance(arithmetic, Balls):
            arithmetic = Balls(arithmetic.bits + _GUARD_BITS)
        return list((as_written if ordinary.REPLACED in inputs else reference)(arithmetic, inputs))

    return formula


def _step(arithmetic: Arithmetic, inputs: Inputs) -> list[Matrix]:
    data = {key: arithmetic.matrix(M) for key, M in inputs.items()}
    state = Estimate(arithmetic, data.pop("x"), data.pop("P"))
    state = filtering.update(state, **data)[0] if "y" in data else filtering.predict(state, **data)
    return [state.mean, state.covariance]


def _ordinary_step(arithmetic: Arithmetic, inputs: Inputs) -> list[Matrix]:
    step = ordinary.one_step(arithmetic, inputs)
    return [step.new_x, step.new_P] if "y" in inputs else [step.next_x, step.next_P]


def _stacked(run: Callable[[Arithmetic, Inputs], list[tuple[Matrix, Matrix]]]) -> Formula:
    def formula(arithmetic: Arithmetic, inputs: Inputs) -> list[Matrix]:
        steps = run(arithmetic, inputs)
        return [arithmetic.block([[x.mT] for x, _ in steps]), arithmetic.block([[P] for _, P in steps])]

    return formula


def _first_step(run: Inputs) -> Inputs:
    return run | {"x": run["x0"], "P": run["P0"], "y": run["y"][:1].T, "u": run["u"][:1].T}


def _step_case(
    choose: Choose, shape: Shape, scope: Scope, feature: str = "", *, singular: bool = False
) -> Inputs:
    keys = choose((("P0",), ("W1", "P0"))) if singular else ()
    return _first_step(filter_run(choose, shape, [feature] if feature else (), (1,), keys))


def _run_case(
    choose: Choose, shape: Shape, scope: Scope, feature: str = "", *, singular: bool = False
) -> Inputs:
    """A feature is sometimes joined by those before it, so a fault in a later one fails only that check."""
    earlier = set(takewhile(lambda name: name != feature, _FEATURES)).intersection(scope.features)
    features = {feature, *(earlier if choose((False, False, True)) else ())} if feature else ()
    return filter_run(choose, shape, features, singular=[choose(("P0", "W1"))] if singular else ())


def _properties(build: Callable[..., Inputs], *features: str) -> Iterator[Property]:
    for name in features:
        supply = Supply(partial(build, feature=name), _LARGEST)
        yield Property(name, _FEATURES[name], judges.value, 1 / 3, supply, harder=True, feature=name)
    yield Property(
        "singular",
        "Where a covariance is singular, the result is the verified one, or an error.",
        run_judges.singular,
        1 / 8,
        Supply(partial(build, singular=True), _LARGEST),
        harder=True,
    )


def _sharp_sensors() -> Iterator[Inputs]:
    for width in (1e3, 1e6, 1e9):
        for C, P0 in (([[1, 0]], [[1.3, 0], [0, 0.7]]), ([[0.7, 0]], [[1.1, 0.3], [0.3, 1.9]])):
            run = example(A=[[1, 1], [0, 1]], B=[[0], [0]], C=C, W1=np.eye(2), W2=0.9 / width, x0=[[0], [0]])
            yield run | example(P0=np.multiply(P0, width), y=[[1], [2]], u=[[0], [0]])


def _tiled(example: Inputs, scope: Scope) -> Inputs:
    """Copies of a model of two states and one sensor side by side, cut off at the declared sizes."""
    n, m, k = scope.n_states or 2, scope.n_measurements or 1, scope.n_inputs or 1
    blocks = {"A": (n, n), "W1": (n, n), "P0": (n, n), "C": (m, n), "W2": (m, m), "B": (n, k)}
    run = {
        key: np.kron(np.eye(max(n, m, k)), example[key])[:rows, :columns]
        for key, (rows, columns) in blocks.items()
    }
    run |= {"x0": np.zeros((n, 1)), "y": example["y"].repeat(m, axis=1), "u": example["u"].repeat(k, axis=1)}
    return _first_step(run) if "x" in example else run


def _digits(*examples: Inputs) -> Property:
    statement = "A wide prior and a sharp sensor cost the covariance no more digits than they must."
    return Property("digits", statement, run_judges.digits, examples=examples, sized=_tiled)


_LONG_RUNS = Supply(lambda choose, shape, scope: long_run(choose, shape), 4)
_LONG_RUN = Property(
    "long_run",
    "Nothing drifts in a long run: values stay right, and covariances symmetric and semidefinite.",
    judges.value,
    1 / 96,
    _LONG_RUNS,
    harder=True,
)
_STEADY_STATE = Property(
    "steady_state",
    "The covariance settles at the certified solution of the Riccati equation.",
    run_judges.steady_state,
    1 / 96,
    _LONG_RUNS,
    harder=True,
)
_OF_RUNS = (*_properties(_run_case, *_FEATURES), _LONG_RUN)
_STATES = {"B": 1, "C": -1, "W1": 2, "x0": 1, "P0": 2}
_SENSORS = Scaling({"C": 1, "W2": 2, "y": 1}, (0, 0))
_UNITS = (Scaling(_STATES, (1, 2)), _SENSORS, Scaling({"x0": 1, "y": 1, "u": 1}, (1, 0), 32))

FUNCTIONS = (
    Function(
        "kalman_predict",
        (_A, _B, _W1, _X, _P, Quantity("u", ("input", "one"))),
        _ESTIMATE,
        ("predict",),
        meaning="The mean and covariance one step later, as (A x + B u, A P Aᵀ + W1)",
        formula=_formula(_step, _ordinary_step),
        textbook=_ordinary_step,
        discrete=True,
        comparison=run_judges.PARTS,
        scalings=(Scaling({"B": 1, "W1": 2, "x": 1, "P": 2}, (1, 2)),),
        slips=slips.OF_PREDICTION,
        supply=Supply(_step_case, _LARGEST),
        properties=tuple(_properties(_step_case, "inputs")),
    ),
    Function(
        "kalman_update",
        (_C, _W2, _X, _P, Quantity("y", ("measurement", "one"))),
        _ESTIMATE,
        ("update",),
        meaning="The mean and covariance given the measurement y, as (x, P)",
        formula=_formula(_step, _ordinary_step),
        textbook=_ordinary_step,
        discrete=True,
        comparison=run_judges.PARTS,
        scalings=(
            Scaling({"C": -1, "x": 1, "P": 2}, (1, 2)),
            _SENSORS,
            Scaling({"x": 1, "y": 1}, (1, 0), 32),
        ),
        slips=slips.OF_UPDATE,
        supply=Supply(_step_case, _LARGEST),
        properties=(*_properties(_step_case), _digits(*map(_first_step, _sharp_sensors()))),
    ),
    Function(
        "kalman_filter",
        _RUN,
        _ESTIMATES,
        meaning="The means, T×n, and covariances, T×n×n, given the measurements up to each step",
        formula=_formula(_stacked(filtering.filtered), _stacked(ordinary.filtered)),
        textbook=_stacked(ordinary.filtered),
        discrete=True,
        comparison=run_judges.STEPS,
        scalings=_UNITS,
        conventions=(slips.PREDICT_FIRST,),
        slips=(*slips.OF_FILTER, *slips.OF_RUNS),
        supply=Supply(_run_case, _LARGEST),
        in_domain=ordinary.with_factors,
        properties=(*_OF_RUNS, _STEADY_STATE, _digits(*_sharp_sensors())),
    ),
    Function(
        "kalman_smoother",
        _RUN,
        _ESTIMATES,
        ("rts_smoother",),
        meaning="The means, T×n, and covariances, T×n×n, given all the measurements",
        formula=_formula(_stacked(filtering.smoothed), _stacked(ordinary.smoothed)),
        textbook=_stacked(ordinary.smoothed),
        discrete=True,
        comparison=run_judges.STEPS_BACKWARD,
        scalings=_UNITS,
        conventions=(slips.PREDICT_FIRST,),
        slips=(*slips.OF_SMOOTHER, *slips.OF_RUNS),
        supply=Supply(_run_case, _LARGEST),
        in_domain=ordinary.with_factors,
        properties=_OF_RUNS,
    ),
    Function(
        "log_likelihood",
        _RUN,
        (Quantity("value"),),
        meaning="The logarithm of the density of all the measurements",
        formula=_formula(
            lambda arithmetic, inputs: as_result(arithmetic, filtering.likelihood(arithmetic, inputs)),
            lambda arithmetic, inputs: [ordinary.likelihood(arithmetic, inputs)],
        ),
        textbook=lambda arithmetic, inputs: [ordinary.likelihood(arithmetic, inputs)],
        discrete=True,
        scalings=(Scaling(_STATES, (0,)),),
        conventions=(slips.NO_CONSTANT, slips.PREDICT_FIRST),
        slips=(*slips.OF_LIKELIHOOD, *slips.OF_RUNS),
        supply=Supply(_run_case, _LARGEST),
        in_domain=ordinary.with_factors,
        properties=_OF_RUNS,
    ),
)
