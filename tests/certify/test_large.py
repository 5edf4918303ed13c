"""Certificates of an order at which the balls are made of limbs."""

import json
import pickle

import numpy as np
import pytest
from scipy.linalg import solve_continuous_are

from lqcert.certify import certify, verify
from lqcert.formats.errors import InputError
from lqcert.formats.progress import WATCHER
from lqcert.reference.arithmetic import memory
from lqcert.reference.arithmetic.limbs import Limbs


@pytest.fixture(scope="module")
def design():
    rng, n = np.random.default_rng(0), 24
    A, C = rng.normal(size=(n, n)) / 6 - 1.5 * np.eye(n), rng.normal(size=(4, n))
    L = solve_continuous_are(A.T, C.T, np.eye(n), np.eye(4)) @ C.T
    return {"A": A, "C": C, "W1": np.eye(n), "W2": np.eye(4), "L": L}


def test_flint_alone_verifies_what_limbs_proved(design, monkeypatch):
    certificate = certify(design)
    stored = json.loads(pickle.loads(pickle.dumps(certificate)).to_json())
    assert certificate and np.shape(stored["matrices"]["P"]["lower"]) == (24, 24)
    monkeypatch.setattr(Limbs, "__init__", None)
    assert verify(stored)


def test_a_gain_that_is_slightly_off_is_refuted_and_each_claim_shows_progress(design):
    shown = []
    token = WATCHER.set(shown.append)
    certificate = certify(design, L=design["L"] * 1.001)
    WATCHER.reset(token)
    assert certificate.verdict("optimal") == "refuted"
    assert {f"Proving {name}" for name in certificate.claims} <= set(shown)
    np.testing.assert_allclose(certificate.matrix("kalman_gain"), design["L"], atol=1e-12)


def test_a_problem_past_the_memory_is_refused(monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 2**29)
    with pytest.raises(InputError, match="GB of memory"):
        certify(A=-np.eye(300), C=np.ones((1, 300)), W1=np.eye(300), W2=1)
