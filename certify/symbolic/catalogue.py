"""The identities between the reference's formulas, and the sizes at which each is tractable."""

import math
from collections.abc import Callable, Iterator
from functools import partial

from lqcert.certify.identities import Identity, Instance
from lqcert.certify.symbolic import formulas
from lqcert.certify.symbolic.generic import ALL, Generic, SymbolSizes

_POINTS = (SymbolSizes(3, 1), SymbolSizes(4, 2))
_WHOLE = SymbolSizes(2, 1, ALL)
_FILTER = SymbolSizes(2, 1, "A_K B_K C_K")


def _identity(
    name: str,
    statement: str,
    holds: Callable[[Generic], bool],
    *,
    continuous: SymbolSizes | None = None,
    discrete: SymbolSizes | None = None,
) -> Identity:
    """Each time domain comes with its largest case in symbols, and also gets n = 1 and the exact points."""

    def instances() -> Iterator[Instance]:
        for time, largest in (("continuous", continuous), ("discrete", discrete)):
            for shape in (SymbolSizes(1, 1, ALL), largest, *_POINTS) if largest else ():
                yield Instance(
                    f"{time} time, {shape.label}", shape.kind, holds(Generic(shape, time == "discrete"))
                )

    return Identity(name, statement, instances)


def _gain_identities(form: str, named: str, whole: SymbolSizes | None) -> tuple[Identity, ...]:
    def for_gain(formula: Callable[..., bool], case: Generic, *, solved: bool = False) -> bool:
        return formula(case.model(solved=solved), case["L"], form)

    return (
        _identity(
            f"{form}_gain_error",
            f"The {named}'s error is that of the observer that it defines.",
            partial(for_gain, formulas.gain_is_observer),
            continuous=whole,
            discrete=SymbolSizes(2, 1, "L W1 W2 G"),
        ),
        _identity(
            f"{form}_gain_gradient",
            f"The {named}'s gradient formula gives the derivative of its loss.",
            partial(for_gain, formulas.gain_gradient),
            continuous=whole,
            discrete=_WHOLE,
        ),
        _identity(
            f"{form}_gain_optimal",
            f"Kalman's {named} completes the square.",
            partial(for_gain, formulas.kalman_gain, solved=True),
            continuous=whole and SymbolSizes(3, 1, ALL),
            discrete=SymbolSizes(3, 1, ALL),
        ),
    )


IDENTITIES = (
    _identity(
        "covariance",
        "Σ solves the closed loop's Lyapunov equation, and gives the loss.",
        lambda case: formulas.covariance(case.filter()),
        continuous=_WHOLE,
        discrete=_FILTER,
    ),
    _identity(
        "loss_gradient",
        "The gradient formula gives the derivative of the loss.",
        lambda case: formulas.loss_gradient(case.filter()),
        continuous=_WHOLE,
        discrete=_FILTER,
    ),
    _identity(
        "regularizer_gradient",
        "The gradient formula gives the derivative of the regulariser.",
        lambda case: formulas.regularizer_gradient(case.filter()),
        continuous=_FILTER,
        discrete=_FILTER,
    ),
    _identity(
        "similarity",
        "A change of basis leaves the loss and the regulariser as they are.",
        lambda case: formulas.similarity(case.filter(), case["S"]),
        continuous=_WHOLE,
        discrete=SymbolSizes(2, 1, "A_K B_K C_K S"),
    ),
    _identity(
        "gap",
        "The gap formula gives the loss less the optimal loss.",
        lambda case: formulas.gap(case.filter(solved=True)),
        continuous=_FILTER,
        discrete=_FILTER,
    ),
    _identity(
        "kalman_stationary",
        "The Kalman filter has Σ12 = Σ22 = Z*, and is stationary for L_λ.",
        lambda case: formulas.kalman_is_stationary(case.model(solved=True)),
        continuous=SymbolSizes(2, 1, "P G"),
        discrete=SymbolSizes(2, 1, "P G"),
    ),
    _identity(
        "lifting_inverse",
        "Ψ(Φ(K, Σ)) is K.",
        lambda case: formulas.lifting_inverse(case.filter(), case["Sigma"]),
        continuous=SymbolSizes(2, 2, ALL),
    ),
    _identity(
        "kalman_image",
        "Φ maps the Kalman filter to z*.",
        lambda case: formulas.kalman_image(case.model(solved=True)),
        continuous=_WHOLE,
    ),
    _identity(
        "path_velocity",
        "The formula for K′(0) gives the derivative of the path.",
        lambda case: formulas.path_velocity(case.filter(solved=True)),
        continuous=SymbolSizes(2, 1, "B_K C_K W2"),
    ),
    *_gain_identities("predictor", "predictor gain", _WHOLE),
    *_gain_identities("filter", "filter gain", None),
    _identity(
        "lqr_gradient",
        "The gradient formula gives the derivative of the cost, for H = 3.",
        lambda case: formulas.lqr_gradient(case.control_model(3), case["K"]),
        discrete=_WHOLE,
    ),
    _identity(
        "lqr_gradient_infinite",
        "The gradient formula gives the derivative of the cost, for H = ∞.",
        lambda case: formulas.lqr_gradient(case.control_model(math.inf), case["K"]),
        discrete=_WHOLE,
    ),
)
