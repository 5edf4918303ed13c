"""The identities between the reference's formulas, and the sizes at which each is tractable."""

import math
from collections.abc import Callable, Iterator

from lqcert.certify.identities import Identity, Instance
from lqcert.certify.symbolic import formulas
from lqcert.certify.symbolic.formulas import equal, is_gradient
from lqcert.certify.symbolic.generic import ALL, Generic, SymbolSizes
from lqcert.reference.arithmetic.dual import Dual, Duals
from lqcert.reference.control import ControllerEvaluation, LQRModel
from lqcert.reference.estimation import FilterEvaluation, GainEvaluation, PlantModel
from lqcert.reference.estimation.derivatives import coordinates
from lqcert.reference.estimation.lifting import Lifted, LiftedPath, lift, lifted_optimum, recover

IDENTITIES: list[Identity] = []
_POINTS = (SymbolSizes(3, 1), SymbolSizes(4, 2))
_WHOLE = SymbolSizes(2, 1, ALL)
_FILTER = SymbolSizes(2, 1, "A_K B_K C_K")


def _identity(
    statement: str, continuous: SymbolSizes | None, discrete: SymbolSizes | None, name: str = "{}"
) -> Callable[[Callable[[Generic], bool]], None]:
    """Each time domain comes with its largest case in symbols, and also gets n = 1 and the exact points."""

    def instances(holds: Callable[[Generic], bool]) -> Iterator[Instance]:
        for time, largest in (("continuous", continuous), ("discrete", discrete)):
            for shape in (SymbolSizes(1, 1, ALL), largest, *_POINTS) if largest else ():
                case = Generic(shape, time == "discrete")
                yield Instance(f"{time} time, {shape.label}", shape.kind, holds(case))

    def register(holds: Callable[[Generic], bool]) -> None:
        IDENTITIES.append(Identity(name.format(holds.__name__), statement, lambda: instances(holds)))

    return register


@_identity("Σ solves the closed loop's Lyapunov equation, and gives the loss.", _WHOLE, _FILTER)
def covariance(case: Generic) -> bool:
    at = case.filter()
    field, model, (_, B_K, C_K), Sigma = at.arithmetic, at.model, at.K, at.Sigma
    corner = field.zeros(*at.Sigma12.shape)
    noise = field.block([[model.W1, corner], [corner.mT, B_K @ model.W2 @ B_K.mT]])
    drift = at.A_cl @ Sigma
    change = drift @ at.A_cl.mT - Sigma if model.discrete else drift + drift.mT
    E = field.block([[model.G, -C_K]])
    return equal([change], [-noise]) and at.loss == field.trace(E @ Sigma @ E.mT)


@_identity("The gradient formula gives the derivative of the loss.", _WHOLE, _FILTER)
def loss_gradient(case: Generic) -> bool:
    return formulas.loss_gradient(case.filter())


@_identity("The gradient formula gives the derivative of the regulariser.", _FILTER, _FILTER)
def regularizer_gradient(case: Generic) -> bool:
    at = case.filter()
    return formulas.filter_gradient(at, at.regularizer_gradient(), "regularizer")


@_identity(
    "A change of basis leaves the loss and the regulariser as they are.",
    _WHOLE,
    SymbolSizes(2, 1, "A_K B_K C_K S"),
)
def similarity(case: Generic) -> bool:
    return formulas.similarity(case.filter(), case["S"])


@_identity("The gap formula gives the loss less the optimal loss.", _FILTER, _FILTER)
def gap(case: Generic) -> bool:
    at = case.filter(solved=True)
    return at.gap == at.loss - at.model.optimal_loss


@_identity(
    "The Kalman filter has Σ12 = Σ22 = Z*, and is stationary for L_λ.",
    SymbolSizes(2, 1, "P G"),
    SymbolSizes(2, 1, "P G"),
)
def kalman_stationary(case: Generic) -> bool:
    model = case.model(solved=True)
    at = FilterEvaluation(model, model.kalman_filter)
    # The gradient is affine in λ, so two values settle all.
    return equal(at.covariance, [model.Z] * 2) and not any(coordinates([*at.gradient(0), *at.gradient(1)]))


@_identity("Ψ(Φ(K, Σ)) is K.", SymbolSizes(2, 2, ALL), None)
def lifting_inverse(case: Generic) -> bool:
    return formulas.lifting_inverse(case.filter(), case["Sigma"])


@_identity("Φ maps the Kalman filter to z*.", _WHOLE, None)
def kalman_image(case: Generic) -> bool:
    model = case.model(solved=True)
    return equal(lift(model, model.kalman_filter, model.Sigma11, model.Z, model.Z), lifted_optimum(model))


@_identity("The formula for K′(0) gives the derivative of the path.", SymbolSizes(2, 1, "B_K C_K W2"), None)
def path_velocity(case: Generic) -> bool:
    at = case.filter(solved=True)
    path, duals = LiftedPath(at), Duals(at.arithmetic)
    z = Lifted(*map(duals.moving, path.z, path.direction))
    moving = recover(PlantModel(at.model.plant, duals), z, duals.matrix(path.V))
    return equal((duals.matrix(M).rate for M in moving), path.velocity)


def _gain_identities(form: str, whole: SymbolSizes | None) -> None:
    name, gains, third_order = form + "_gain_{}", SymbolSizes(2, 1, "L W1 W2 G"), SymbolSizes(3, 1, ALL)

    @_identity(f"The {form} gain's error is that of the observer that it defines.", whole, gains, name)
    def error(case: Generic) -> bool:
        """A gain's error is that of the dynamic filter (A − L C, L, G). A filter gain L predicts with A L."""
        model, L = case.model(), case["L"]
        X = GainEvaluation(model, L, form).X
        if form == "filter":
            X, L = model.A @ X @ model.A.mT + model.W1, model.A @ L
        return equal([model.outputs(X)], [FilterEvaluation(model, model.observer(L)).error_covariance])

    @_identity(f"The {form} gain's gradient formula gives the derivative of its loss.", whole, _WHOLE, name)
    def gradient(case: Generic) -> bool:
        def loss(duals: Duals, gain: list[Dual]) -> Dual:
            return GainEvaluation(PlantModel(model.plant, duals), gain[0], form).loss

        model, L = case.model(), case["L"]
        return is_gradient(case.field, [L], [GainEvaluation(model, L, form).gradient()], loss)

    @_identity(f"Kalman's {form} gain completes the square.", whole and third_order, third_order, name)
    def optimal(case: Generic) -> bool:
        """From the error covariance P*, a gain L adds (L − L*) T (L − L*)ᵀ to the least.

        T ≻ 0 is the covariance of the innovation, so L* is the one best gain.
        """
        model, L, P = case.model(solved=True), case["L"], case["P"]
        if form == "filter":
            best, kept = model.riccati.update_gain(P), case.field.eye(P.shape[0]) - L @ model.C
            added = kept @ P @ kept.mT - model.updated_P
        else:
            best, F = model.kalman_gain, model.A - L @ model.C
            added = (F @ P @ F.mT - P if model.discrete else F @ P + P @ F.mT) + model.W1
        square = (L - best) @ model.riccati.innovation(P) @ (L - best).mT
        return equal([added + L @ model.W2 @ L.mT], [square])


def _lqr_identity(horizon: float, shown: str, name: str) -> None:
    @_identity(f"The gradient formula gives the derivative of the cost, for H = {shown}.", None, _WHOLE, name)
    def gradient(case: Generic) -> bool:
        def cost(duals: Duals, controller: list[Dual]) -> Dual:
            return ControllerEvaluation(LQRModel(model.problem, duals), controller[0]).cost

        model, K = case.control_model(horizon), case["K"]
        return is_gradient(case.field, [K], [ControllerEvaluation(model, K).gradient], cost)


_gain_identities("predictor", _WHOLE)
_gain_identities("filter", None)
_lqr_identity(3, "3", "lqr_{}")
_lqr_identity(math.inf, "∞", "lqr_{}_infinite")
