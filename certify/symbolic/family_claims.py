"""What holds for every member of a family. One member that fails refutes a claim."""

from collections.abc import Callable
from contextlib import suppress
from itertools import combinations
from typing import Any

import sympy

from lqcert.certify.findings import Finding, NotApplicable, proved, refuted, undecided
from lqcert.certify.symbolic import formulas
from lqcert.certify.symbolic.family import Family
from lqcert.reference.arithmetic import EXACT, Matrix, Scalar
from lqcert.reference.arithmetic.symbolic import Symbolic
from lqcert.reference.errors import EffortError, NoSolutionError, PrecisionError, SingularError
from lqcert.reference.estimation import FilterEvaluation, PlantModel
from lqcert.reference.estimation.derivatives import Hessian, coordinates
from lqcert.reference.problems import Plant

STATEMENTS = {
    "well_posed": "Every entry is finite, W1 ⪰ 0 and W2 ≻ 0.",
    "plant_stable": "The plant is stable.",
    "filter_stable": "The filter is stable.",
    "controllable": "The filter is controllable.",
    "filter_observable": "The filter is observable.",
    "informative": "The filter's state reflects all of the plant's.",
    "stationary": "The gradient of the loss is exactly zero.",
    "saddle": "It is stationary, and a direction curves downward.",
    "optimal": "The loss is exactly the least possible.",
    "suboptimal": "The loss is strictly above the least possible.",
    "loss_gradient": "The gradient formula gives the derivative of the loss.",
    "similarity": "A change of basis leaves the loss as it is.",
    "lifting_inverse": "Ψ(Φ(K, Σ)) is K.",
}
ON_REQUEST = ("loss_gradient", "similarity", "lifting_inverse")
_NO_OPTIMUM = undecided("No rational expression for P* was found.", "Certify single members of the family.")


def _holds(finding: Finding) -> bool:
    return finding.verdict == "proved"


def _once(compute: Callable[[Any], Any]) -> Any:
    """A cached property that also remembers having run out of effort, since many claims share each one."""

    def get(self: "FamilyClaims") -> Any:
        if compute not in self.results:
            try:
                self.results[compute] = compute(self)
            except EffortError as error:
                self.results[compute] = error
        if isinstance(self.results[compute], EffortError):
            raise self.results[compute]
        return self.results[compute]

    return property(get)


class FamilyClaims:
    """Each name in `STATEMENTS` is a property, which gives a finding or raises `NotApplicable`."""

    def __init__(self, family: Family) -> None:
        self.family, self.domain, self.field = family, family.domain, family.domain.field
        self.results: dict[Any, Any] = {}
        self._evaluation = family.evaluation(self.field)
        self.model, self.K = self._evaluation.model, self._evaluation.K

    def _require(self, *names: str) -> None:
        for name in names:
            if not _holds(getattr(self, name)):
                raise NotApplicable(f"It needs {name}, which is not proved for every member.")

    @_once
    def steady(self) -> FilterEvaluation:
        self._require("well_posed", "plant_stable", "filter_stable")
        self._evaluation.covariance  # noqa: B018
        return self._evaluation

    @_once
    def well_posed(self) -> Finding:
        # The divisors as written, since lowest terms would hide the hole in (g² − 1) / (g − 1).
        finite = self.domain.all_of(map(self.domain.nonzero, map(self.field.number, self.family.divisors)))
        noises = ((self.model.W2, True), (self.model.W1, False))
        if not _holds(finite):
            return finite
        return self.domain.all_of(self.domain.definite(W, strictly=strictly) for W, strictly in noises)

    @_once
    def plant_stable(self) -> Finding:
        self._require("well_posed")
        return self.domain.stable(self.model.A, self.model.discrete)

    @_once
    def filter_stable(self) -> Finding:
        self._require("well_posed")
        return self.domain.stable(self.K.A_K, self.model.discrete)

    def _invertible(self, M: Matrix) -> Finding:
        return self.domain.nonzero(self.field.characteristic_polynomial(M)[0])

    def _reaches_all(self, A: Matrix, B: Matrix) -> Finding:
        self._require("well_posed")
        krylov = B
        for _ in range(A.shape[0] - 1):
            krylov = self.field.block([[B, A @ krylov]])
        return self._invertible(krylov if B.shape[1] == 1 else krylov @ krylov.mT)

    @_once
    def controllable(self) -> Finding:
        return self._reaches_all(self.K.A_K, self.K.B_K)

    @_once
    def filter_observable(self) -> Finding:
        return self._reaches_all(self.K.A_K.mT, self.K.C_K.mT)

    @_once
    def informative(self) -> Finding:
        if self.K.A_K.shape != self.model.A.shape:
            raise NotApplicable("Informativity is defined only for a filter of the plant's order.")
        return self._invertible(self.steady.Sigma12)

    @_once
    def _gradient(self) -> list[Scalar]:
        return coordinates(self.steady.gradient())

    @_once
    def stationary(self) -> Finding:
        return self.domain.zero(self._gradient)

    @_once
    def hessian(self) -> Matrix:
        return Hessian(self.model.plant, self.steady.K, 0, self.field).matrix()

    @_once
    def saddle(self) -> Finding:
        if not _holds(self.stationary):
            return self.stationary
        if self.gap is not None and not self.gap:
            return refuted("Every member is a global minimum.")
        H = self.hessian
        minors = [H[i, i] for i in range(H.shape[0])]
        minors += [H[i, i] * H[j, j] - H[i, j] * H[j, i] for i, j in combinations(range(H.shape[0]), 2)]
        for minor in filter(None, minors):
            if _holds(finding := self.domain.positive(-minor)):
                return proved(
                    f"{finding.reason} A principal minor of the Hessian is {self.field.brief(minor)}."
                )
        return undecided(
            "No principal minor of the Hessian of size 1 or 2 was proved negative throughout.",
            "Narrow the parameters' ranges, or certify single members.",
        )

    def _rational_solution(self) -> Matrix:
        matrices = {key: self.family.matrices[key] for key in ("A", "C", "W1", "W2")}
        if any(M.free_symbols for M in matrices.values()):
            raise NoSolutionError("the plant has parameters")
        return self.field.matrix(PlantModel(Plant(**matrices, dt=self.family.dt), EXACT).P)

    @_once
    def optimal_loss(self) -> Scalar | None:
        """tr(G P* Gᵀ), if P* is rational: as a fixed plant's may be, or as Σ11 − Z of a Kalman filter is."""
        model, domain, evaluation = self.model, self.domain, self.steady
        guesses = [self._rational_solution]
        if _holds(self.stationary):
            guesses.append(lambda: model.Sigma11 - evaluation.Z)
        for guess in guesses:
            with suppress(NoSolutionError, PrecisionError):
                P = guess()
                if self.field.is_zero(model.riccati.residual(P)):
                    F = model.riccati.closed_loop(P)
                    finite = domain.all_of(map(domain.finite, coordinates([P, F])))
                    if _holds(finite) and _holds(domain.stable(F, model.discrete)):
                        return self.field.trace(model.outputs(P))
        return None

    @_once
    def gap(self) -> Scalar | None:
        return None if self.optimal_loss is None else self.steady.loss - self.optimal_loss

    @_once
    def optimal(self) -> Finding:
        if self.gap is not None:
            return self.domain.zero([self.gap])
        if not _holds(self.stationary):
            return self.stationary
        return refuted("Every member is a saddle.") if _holds(self.saddle) else _NO_OPTIMUM

    @_once
    def suboptimal(self) -> Finding:
        if self.gap is not None:
            return self.domain.positive(self.gap)
        if _holds(self.saddle) or any(_holds(self.domain.nonzero(entry)) for entry in self._gradient):
            return proved(f"For all {self.domain.described}, a small change of the filter lowers the loss.")
        return _NO_OPTIMUM

    def _identity(self, formula: Callable[[FilterEvaluation], bool]) -> Finding:
        try:
            holds = formula(self.steady)
        except SingularError:
            raise NotApplicable(
                "It needs the inverse of a matrix that is singular for every member."
            ) from None
        verdict = proved if holds else refuted
        return verdict(f"The two sides are {'the same' if holds else 'different'} rational functions.")

    @property
    def loss_gradient(self) -> Finding:
        return self._identity(formulas.loss_gradient)

    @property
    def similarity(self) -> Finding:
        order = self.K.A_K.shape[0]
        S = sympy.Matrix(order, order, lambda *_: sympy.Dummy())
        field = Symbolic([*self.field.symbols, *S])
        return self._identity(lambda _: formulas.similarity(self.family.evaluation(field), field.matrix(S)))

    @property
    def lifting_inverse(self) -> Finding:
        if self.model.discrete:
            raise NotApplicable("The statement is about continuous time.")
        self._require("informative")
        return self._identity(formulas.lifting_inverse)
