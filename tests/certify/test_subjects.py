"""A new subject is its own two modules and one line of the registry. The toy is a continuous regulator."""

import sys
from dataclasses import dataclass
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.linalg import solve_continuous_are, solve_discrete_are

from lqcert.certify import InputError, certify, certify_each, prove_family, verify
from lqcert.certify.feedback.gains import GainCosts
from lqcert.certify.feedback.rounding import rounding_claims
from lqcert.certify.feedback.slips import Design, fitting_slips
from lqcert.certify.rules import ClaimRule, Subject, ValueRule
from lqcert.certify.subjects import subjects_for
from lqcert.formats.numbers import Data
from lqcert.reference.feedback import FeedbackMatrices
from lqcert.reference.problems import Controller, Problem, System, kinds
from lqcert.reference.problems.keys import key_table
from lqcert.reference.problems.shapes import fit

A, B, Q, R = np.array([[1, 1], [0, 0.5]]), np.array([[0.0], [1]]), np.diag([1.0, 2]), np.array([[3.0]])
LQR = {"A": A, "B": B, "Q": Q, "R": R}
PLANT = {"A": -1, "C": 1, "W1": 3, "W2": 1}


@dataclass(frozen=True, eq=False)
class Toy(System):
    A: Data
    B: Data
    Q: Data
    R: Data
    dt, notes = Fraction(0), ()


class ToyKind(kinds.Kind):
    name, system, policies, keys = "toy", Toy, (Controller,), key_table(*"ABQRK")

    def needs(self, given):
        return list("ABQRK")

    def build(self, merged):
        return Toy(**fit(merged.required(*"ABQR"))), Controller(**merged.required("K"))


class ToyCosts(GainCosts):
    data = staticmethod(lambda toy: FeedbackMatrices(toy.A, toy.B, toy.Q, toy.R, np.eye(toy.n), False))
    gain = staticmethod(lambda controller: controller.K)


class ToyDesign(Design):
    def problem(self):
        return Problem(Toy(self.A, self.B, *self.weights()), Controller(self.K))


def optimal(work):
    return ToyCosts.of(work).optimal()


def slips(work):
    identity = np.eye(work.system.n)
    design = ToyDesign(**work.system.matrices(), outputs=identity, starts=identity, dt=0, K=work.policy.K)
    return fitting_slips(work, design, optimal)


TOY = Subject(
    name="toy",
    policy=Controller,
    title=lambda toy, _: f"A toy of order {toy.n}",
    required=lambda _: ("optimal",),
    claims=(
        ClaimRule("optimal", "No gain costs less.", optimal),
        ClaimRule("stationary", "The gradient is small.", lambda work: ToyCosts.of(work).stationary()),
        *rounding_claims(optimal, default=True),
    ),
    values=(ValueRule("loss", "optimal", lambda work: ToyCosts.of(work).loss()),),
    slips=slips,
)


def test_a_subject_registered_by_one_line_is_certified_verified_and_batched(monkeypatch):
    monkeypatch.setitem(sys.modules, "lqcert.reference.toy.kind", SimpleNamespace(KIND=ToyKind()))
    monkeypatch.setitem(sys.modules, "lqcert.certify.toy.subject", SimpleNamespace(SUBJECTS=(TOY,)))
    monkeypatch.setattr(kinds, "SUBJECTS", (*kinds.SUBJECTS, "toy"))

    X = solve_continuous_are(A, B, Q, R)
    K = -np.linalg.solve(R, B.T @ X)
    good, wrong = certify(LQR, K=K, decimals=0), certify(LQR, K=-K)
    assert good and good.data["subject"] == "toy" and verify(good, LQR, K=K) and verify(wrong)
    assert float(good.values["loss"]["lower"]) == pytest.approx(np.trace(X))
    assert [claim["verdict"] for claim in good.claims.values()] == ["proved"] * 3 + ["refuted"]
    assert not wrong and wrong.claims["optimal"]["slips"] == ["sign"]
    assert certify(LQR, K=1.1 * K).verdict("stationary") == "refuted"
    assert certify_each([{"K": K}], shared=[LQR]) and not certify_each([{"K": -K}], shared=[LQR])


@pytest.mark.parametrize("kind", list(kinds.kinds()), ids=lambda kind: kind.name)
def test_each_policy_has_one_subject_whose_values_have_their_claims(kind):
    subjects = subjects_for(kind.name)
    assert sorted((each.policy for each in subjects), key=str) == sorted(
        [*[type(None)] * (kind.name != "loop"), *kind.policies], key=str
    )
    for subject in subjects:
        assert {value.claim for value in subject.values} <= {claim.name for claim in subject.claims}


def dlqr(Q, R):
    X = solve_discrete_are(A, B, Q, R)
    return np.linalg.solve(R + B.T @ X @ B, B.T @ X @ A)


@pytest.mark.parametrize(
    ("K", "names"), [(dlqr(Q, R), ["sign"]), (-dlqr(Q**0.5, R), ["square_roots"]), (-0.9 * dlqr(Q, R), None)]
)
def test_a_controller_has_its_slips_named(K, names):
    certificate = certify(LQR, K=K, dt=1)
    assert not certificate and certificate.claims["optimal"].get("slips") == names and verify(certificate)


@pytest.mark.parametrize("horizon", ["inf", 2])
def test_a_rounded_controller_is_judged_as_if_it_were_given(horizon):
    problem, K = LQR | {"dt": 1, "horizon": horizon}, -dlqr(Q, R) * (1 if horizon == "inf" else 4)
    certificate, given = certify(problem, K=K, decimals=0), certify(problem, K=K.round())
    assert certificate.verdict("optimal_rounded") == given.verdict("optimal") == "refuted"
    assert certificate.values["gap_rounded"]["upper"] == given.values["gap"]["upper"] and verify(certificate)


@pytest.mark.parametrize("call", [certify, lambda plant, **options: certify_each([plant], **options)])
def test_a_mistyped_option_is_named(call):
    with pytest.raises(InputError, match=r"'tol' is no option.*did you mean tolerance"):
        call(PLANT, tol=1e-6)


def test_other_calls_name_a_mistyped_option_too():
    with pytest.raises(InputError, match="did you mean ignore"):
        verify(certify(PLANT), PLANT, ignored="B")
    with pytest.raises(InputError, match="did you mean effort"):
        prove_family(PLANT, efort=2)
