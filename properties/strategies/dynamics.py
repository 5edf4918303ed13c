"""State matrices, by family."""

import math
from typing import NamedTuple

import numpy as np

from lqcert.properties.strategies.choices import QUARTERS, TENTHS, Choose, matrix, unimodular, units
from lqcert.reference.arithmetic import Floats

FAMILIES = (
    "benign",
    "stiff",
    "lightly_damped",
    "non_normal",
    "jordan",
    "badly_scaled",
    "nearly_unobservable",
)


class Shape(NamedTuple):
    """What a system is to be like. A family's difficulty is about 2^`bits`."""

    family: str
    n: int
    discrete: bool = False
    bits: int = 12
    # The numbers of measurements and of inputs, where they are not free.
    m: int | None = None
    k: int | None = None

    @property
    def benign(self) -> "Shape":
        return self._replace(family="benign")


def growth(A: Floats, discrete: bool) -> float:
    """The spectral radius, or abscissa, in float64."""
    eigenvalues = np.linalg.eigvals(A)
    return float((np.abs(eigenvalues) if discrete else eigenvalues.real).max())


def stable_matrix(choose: Choose, shape: Shape) -> Floats:
    """Stable by its triangular form, or by a margin far above the error of its eigenvalues."""
    if shape.family == "badly_scaled":
        scales = units(choose, shape.n, shape.bits // 2)
        return _benign(choose, shape) * scales[:, None] / scales
    if shape.family == "nearly_unobservable":
        return with_last_state(choose, shape, 2.0 ** -(shape.bits // 2))
    if shape.family == "benign":
        return _benign(choose, shape)
    S, inverse = unimodular(choose, shape.n)
    return S @ _TRIANGULAR[shape.family](choose, shape) @ inverse


def with_last_state(choose: Choose, shape: Shape, coupling: float) -> Floats:
    """A stable matrix whose last state acts on the others in proportion to `coupling`."""
    n = shape.n
    A = np.diag(_poles(choose, shape))
    if n > 1:
        A[:-1, :-1] = _benign(choose, shape._replace(n=n - 1))
        A[:-1, -1:] = coupling * matrix(choose, n - 1, 1)
    return A


def destabilised(choose: Choose, A: Floats, discrete: bool) -> Floats:
    """A, shifted or scaled until its slowest mode grows."""
    rate, excess = growth(A, discrete), choose((1.0, 0.5, 0.25, 0.1))
    if not discrete:
        return A + (math.ceil(-rate * 8) / 8 + excess) * np.eye(len(A))
    return A * round((1.05 + excess / 2) / rate, 2) if rate > 0.3 else A + (1.4 + excess) * np.eye(len(A))


def off_symmetry(choose: Choose, A: Floats) -> Floats:
    """A symmetric A is often moved by less than `allclose` sees. Its eigenvalues move no further."""
    if len(A) > 1 and np.array_equal(A, A.T) and choose((False, True, True)):
        return A + 1e-9 * np.triu(matrix(choose, len(A), len(A), TENTHS[1:]), 1)
    return A


def integrators(choose: Choose, shape: Shape) -> Floats:
    """A chain of integrators, sampled if time is discrete."""
    chain = np.eye(shape.n, k=1)
    return np.eye(shape.n) + choose((1.0, 0.5, 0.1)) * chain if shape.discrete else chain


def _benign(choose: Choose, shape: Shape) -> Floats:
    M = matrix(choose, shape.n, shape.n)
    form = choose(("full",) * 8 + ("upper", "lower", "symmetric", "diagonal"))
    if form != "full":
        forms = {"upper": np.triu(M), "lower": np.tril(M), "diagonal": np.diag(M.diagonal())}
        M = forms.get(form, np.triu(M) + np.triu(M, 1).T)
    # Rounding first keeps the last bits of LAPACK's eigenvalues out of the result.
    rate = math.ceil(round(growth(M, shape.discrete) * 10, 3)) / 10
    if shape.discrete:
        return np.round(M * choose((0.5, 0.8, 0.25)) / max(rate, 1), 3)
    return np.round(M - (rate + choose((1.0, 2.0, 0.5))) * np.eye(shape.n), 1)


def _poles(choose: Choose, shape: Shape) -> Floats:
    options = (0.5, 0.0, -0.5, 0.25, 0.75, -0.25) if shape.discrete else (-1.0, -2.0, -0.5, -3.0, -1.5, -4.0)
    return np.array([choose(options) for _ in range(shape.n)])


def _stiff(choose: Choose, shape: Shape) -> Floats:
    exponents = np.array([shape.bits, *(choose(range(shape.bits)) for _ in range(shape.n - 2)), 0][: shape.n])
    poles = 1 - 2.0**-exponents if shape.discrete else -(2.0**exponents)
    couplings = np.triu(matrix(choose, shape.n, shape.n, QUARTERS), 1)
    return np.diag(poles) + couplings * (1 - poles[:, None] if shape.discrete else 1)


def _lightly_damped(choose: Choose, shape: Shape) -> Floats:
    damping = 2.0 ** -choose(range(shape.bits // 2, shape.bits))
    A = np.eye(shape.n) * (choose((1, -1)) * (1 - damping) if shape.discrete else -damping)
    for i in range(0, shape.n - 1, 2):
        frequency = choose((1.0, 2.0, 0.5, 3.0, 1.5)) + i / 8
        real, imaginary = -damping, frequency
        if shape.discrete:
            direction = np.array([math.cos(frequency), math.sin(frequency)])
            real, imaginary = np.round((1 - damping) * direction, 6)
        A[i : i + 2, i : i + 2] = [[real, imaginary], [-imaginary, real]]
    return A


def _non_normal(choose: Choose, shape: Shape) -> Floats:
    """Two groups of states, of which one drives the other hard."""
    half, A = shape.n // 2, np.diag(_poles(choose, shape))
    if half:
        drive = matrix(choose, half, shape.n - half, QUARTERS[1:])
        A[:half, half:] = drive * 2.0 ** (shape.bits // 3)
    return A


def _jordan(choose: Choose, shape: Shape) -> Floats:
    """One eigenvalue, in blocks of up to four."""
    links = [0.5 if shape.discrete else 1.0] * 3 + [0.0]
    pole = _poles(choose, shape._replace(n=1))[0]
    return pole * np.eye(shape.n) + np.diag(np.resize(links, shape.n - 1), 1)


_TRIANGULAR = dict(zip(FAMILIES[1:5], (_stiff, _lightly_damped, _non_normal, _jordan), strict=True))
