"""Neither units, nor digits, nor effort decide a verdict."""

import numpy as np
import pytest
import scipy.linalg
from instances import covariance, observer, random_plant, scipy_gain, stable_matrix
from units import ABOUT_COORDINATES, in_other_units

from lqcert.certify import certify

# The relative error put into one entry of the best policy, and the exit status that it earns.
QUALITIES = {"optimal": (0, 0), "nearly_optimal": (1e-7, 0), "just_short": (1e-2, 1), "bad": (0.9, 1)}
ESTIMATORS = ("continuous_gain", "predictor_gain", "filter_gain", "continuous_filter", "discrete_filter")
CROSSED = ("continuous_regulator", "discrete_regulator", "continuous_correlated", "discrete_correlated")
KINDS = (*ESTIMATORS, "infinite_horizon", "long_horizon", "deadbeat", *CROSSED)


def spoiled(M, error):
    M = M.copy()
    M[0, 0] *= 1 - error
    return M


def beside_one_more_state(plant):
    """Two loops that do not touch: a total that mixes units would let either hide the other."""
    lone = {"A": 0.5 if plant.discrete else -1, "C": 1, "W1": 1, "W2": 1, "G": 1}
    matrices = {key: scipy.linalg.block_diag(lone[key], M) for key, M in plant.matrices().items()}
    return type(plant)(**matrices, dt=plant.dt)


def estimator(rng, kind, error, coupled):
    discrete = not kind.startswith("continuous")
    plant = random_plant(rng, 2, 2, 2, discrete=discrete)
    if not coupled:
        plant = beside_one_more_state(plant)
    L = scipy_gain(plant)
    if kind == "filter_gain":
        policy = {"L_filter": spoiled(np.linalg.solve(plant.A, L), error)}
    elif kind.endswith("gain"):
        policy = {"L_predictor": spoiled(L, error)}
    else:
        policy = observer(plant, spoiled(L, error)).matrices()
    return plant.matrices() | policy | {"dt": int(discrete)}


def controller(rng, kind, error, coupled):
    A, B = stable_matrix(rng, 2, discrete=True) * 1.5, rng.normal(size=(2, 2))
    Q, R = covariance(rng, 2), covariance(rng, 2) * (kind != "deadbeat")
    if not coupled:
        A, B, Q, R = (scipy.linalg.block_diag(0.9 * M.any(), M) for M in (A, B, Q, R))
    X = Q if kind == "deadbeat" else scipy.linalg.solve_discrete_are(A, B, Q, R)
    K = spoiled(-np.linalg.solve(R + B.T @ X @ B, B.T @ X @ A), error)
    horizon = {"infinite_horizon": "inf", "long_horizon": 60, "deadbeat": 3}[kind]
    states = np.triu(rng.integers(1, 4, A.shape)) if coupled else np.eye(len(A))
    return {"A": A, "B": B, "Q": Q, "R": R, "K": K, "initial_states": states, "horizon": horizon, "dt": 1}


def crossed(rng, kind, error, coupled):
    """With a cross term and the user's own P, as a regulator or as its transpose."""
    discrete, joint = kind.startswith("discrete"), covariance(rng, 4)
    matrices = (
        stable_matrix(rng, 2, discrete=discrete),
        rng.normal(size=(2, 2)),
        joint[:2, :2],
        joint[2:, 2:],
        joint[:2, 2:],
    )
    A, B, Q, R, N = (
        M if coupled else scipy.linalg.block_diag(lone, M)
        for lone, M in zip((-0.5, 1, 1, 1, 0.25), matrices, strict=True)
    )
    X = (scipy.linalg.solve_discrete_are if discrete else scipy.linalg.solve_continuous_are)(A, B, Q, R, s=N)
    K = np.linalg.solve(R + B.T @ X @ B, B.T @ X @ A + N.T) if discrete else np.linalg.solve(R, B.T @ X + N.T)
    K, shared = spoiled(K, error), {"P": X, "dt": int(discrete)}
    if kind.endswith("regulator"):
        return shared | {
            "A": A,
            "B": B,
            "Q": Q,
            "R": R,
            "N": N,
            "Sigma0": covariance(rng, len(A)),
            "K": K,
            "feedback": "u=-Kx",
        }
    return shared | {"A": A.T, "C": B.T, "W1": Q, "W2": R, "W12": N, "G": np.eye(len(A)), "L_predictor": K.T}


def verdicts(entries, **settings):
    certificate = certify(entries, **settings)
    found = {name: certificate.verdict(name) for name in (*certificate.claims, *certificate.data["omitted"])}
    return {name: found[name] for name in found.keys() - ABOUT_COORDINATES} | {
        "status": certificate.exit_status
    }


@pytest.mark.parametrize("quality", QUALITIES)
@pytest.mark.parametrize("kind", KINDS)
def test_units_digits_and_effort_change_no_verdict_about_a_policy(kind, quality):
    seed, (error, status) = [KINDS.index(kind), list(QUALITIES).index(quality)], QUALITIES[quality]
    rng, draw = (
        np.random.default_rng(seed),
        estimator if kind in ESTIMATORS else crossed if kind in CROSSED else controller,
    )
    entries = draw(rng, kind, error, coupled=sum(seed) % 2)
    expected = verdicts(entries)
    assert expected["status"] == status
    assert verdicts(in_other_units(entries, rng)) == expected
    assert verdicts(entries, digits=1) == expected
    assert verdicts(in_other_units(entries, rng, spread=20), digits=3, effort=4) == expected


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize("family", ["benign", "integer", "jordan", "lightly_damped"])
def test_units_change_no_verdict_about_a_plant(family, discrete):
    rng = np.random.default_rng(0)
    for n in (1, 2, 3):
        entries = random_plant(rng, n, 2, 2, family, discrete).matrices() | {"dt": int(discrete)}
        assert verdicts(in_other_units(entries, rng)) == verdicts(entries)
