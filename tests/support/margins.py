"""Random loops, and exact tests of a margin that share no code with the margins' own polynomials.

A margin is tested by perturbing the state matrices in rational arithmetic, and asking Routh and Hurwitz.
"""

import math
from fractions import Fraction

import numpy as np
import sympy
from scipy.linalg import solve_continuous_are, solve_discrete_are

from lqcert.reference.arithmetic import EXACT, spectrum

NAMES = ("disk_margin", "gain_margin_lower", "gain_margin_upper", "phase_margin", "delay_margin")
NEAR = 1e-7


def _gain(A, B, dt, rng):
    Q, R = np.diag(10 ** rng.uniform(-2, 2, len(A))), np.eye(B.shape[1])
    if not dt:
        return -B.T @ solve_continuous_are(A, B, Q, R)
    P = solve_discrete_are(A, B, Q, R)
    return -np.linalg.solve(R + B.T @ P @ B, B.T @ P @ A)


def random_loop(rng, most_states=6):
    """A stable loop as a problem: a detuned regulator, or one with an observer, in either time domain."""
    while True:
        n, dt = rng.integers(1, most_states + 1), rng.choice([0, 0.125])
        m, p = rng.integers(1, min(n, 3) + 1, 2)
        A, B, C = rng.normal(size=(n, n)) / n**0.5, rng.normal(size=(n, m)), rng.normal(size=(p, n))
        if n > 2 and rng.random() < 0.3:  # a lightly damped mode
            pole = complex(-(10 ** rng.uniform(-5, -1)), rng.uniform(0.3, 3))
            pole = np.exp(pole) if dt else pole
            A[:2], B[:2] = 0, B[:2] * 10 ** rng.uniform(-3, 0)
            A[:2, :2] = [[pole.real, pole.imag], [-pole.imag, pole.real]]
        problem = {"A": A, "B": B, "dt": float(dt), "K": _gain(A, B, dt, rng) * rng.uniform(0.7, 1.3)}
        if rng.random() < 0.5:
            L, K = -_gain(A.T, C.T, dt, rng).T, problem.pop("K")
            D_K = rng.normal(size=(m, p)) * rng.choice([0, 0.05])
            problem |= {"C": C, "A_K": A + B @ K - L @ C, "B_K": L, "C_K": K, "D_K": D_K}
        if is_stable(closed_loop(problem)[0], dt):
            return problem


def rational(M):
    return np.vectorize(Fraction, otypes=[object])(np.atleast_2d(M).astype(object))


def closed_loop(problem):
    """F, and the B and K with which a factor k at every input gives F + (k − 1) B K."""
    M = {key: rational(value) for key, value in problem.items() if key != "dt"}
    if "K" in M:
        return M["A"] + M["B"] @ M["K"], M["B"], M["K"]
    F = np.block([[M["A"] + M["B"] @ M["D_K"] @ M["C"], M["B"] @ M["C_K"]], [M["B_K"] @ M["C"], M["A_K"]]])
    B = np.vstack([M["B"], np.zeros((len(M["A_K"]), M["B"].shape[1]), object)])
    return F, B, np.hstack([M["D_K"] @ M["C"], M["C_K"]])


def is_stable(F, dt):
    return spectrum.is_stable(EXACT.matrix(F), bool(dt))


def decays_at(F, dt, rate):
    shifted = F * Fraction(math.exp(rate * dt)) if dt else F + np.eye(len(F), dtype=object) * Fraction(rate)
    return is_stable(shifted, dt)


def peak_is_below(F, B, K, dt, level):
    """Whether ‖K (s I − F)⁻¹ B + ½ I‖∞ < level, by the eigenvalues of the Hamiltonian matrix."""
    F, B, K = map(EXACT.matrix, (F, B, K))
    one, level = EXACT.eye(B.shape[1]), Fraction(level)
    D = one * Fraction(1, 2)
    if dt:
        J = EXACT.inv(F + EXACT.eye(F.shape[0]))
        F, B, K, D = EXACT.eye(F.shape[0]) - J * 2, J @ B * 2, K @ J, D - K @ J @ B
    R = one * level**2 - D.mT @ D
    if not spectrum.is_stable(-R, False):
        return False
    R = EXACT.inv(R)
    E = F + B @ R @ D.mT @ K
    H = EXACT.block([[E, B @ R @ B.mT], [-K.mT @ (one + D @ R @ D.mT) @ K, -E.mT]])
    return not spectrum.has_marginal_eigenvalue(H, False)


class Input:
    """One input of a loop, with the others closed."""

    def __init__(self, problem, i):
        F, B, K = closed_loop(problem)
        self.F, self.b, self.c, self.dt = F, B[:, [i]], K[[i]], problem["dt"]

    def bears(self, name, amount):
        """Whether the loop is stable with exactly this factor or phase, or with the whole of this disk."""
        F, E = self.F, self.b @ self.c
        if name == "disk_margin":
            return peak_is_below(F, self.b, self.c, self.dt, 1 / amount)
        if name != "phase_margin":
            return is_stable(F + E * (Fraction(amount) - 1), self.dt)
        t = Fraction(math.tan(math.radians(amount) / 2))
        real, imaginary = F + E * ((1 - t * t) / (1 + t * t) - 1), E * (2 * t / (1 + t * t))
        return is_stable(np.block([[real, -imaginary], [imaginary, real]]), self.dt)

    def bears_delay(self, samples):
        n, m = len(self.F), samples
        F = np.zeros((n + m, n + m), object)
        F[:n, :n], F[:n, -1:], F[n, :n] = self.F - self.b @ self.c, self.b, self.c
        F[n + 1 :, n:-1] = np.eye(m - 1, dtype=object)
        return is_stable(F, self.dt)

    def delay_margin(self):
        """From SymPy's exact isolation of the frequencies at which |L| = 1."""
        w = sympy.Symbol("w")
        up, down = (1 + sympy.I * w, 1 - sympy.I * w) if self.dt else (sympy.I * w, 1)
        up, down = (sympy.Poly(f, w, domain="QQ_I") for f in (up, down))
        p, d = (sympy.Matrix(F).charpoly() for F in (self.F, self.F - self.b @ self.c))
        delays = [self.dt] if self.dt and abs(d(-1) - p(-1)) >= abs(d(-1)) else []
        p, d = (sympy.Poly(f.all_coeffs(), w, domain="QQ_I").transform(up, down) for f in (p, d))

        def size(f):
            return sum(sympy.Poly([*map(part, f.all_coeffs())], w) ** 2 for part in (sympy.re, sympy.im))

        for (low, high), _ in (size(d) - size(d - p)).intervals(inf=0, eps=Fraction(1, 10**30)):
            if x := (low + high) / 2:
                lag = np.angle(complex(sympy.N(d(x) - p(x), 30) / sympy.N(d(x), 30))) % (2 * math.pi)
                delays.append(lag / (2 * math.atan(x) / self.dt if self.dt else float(x)))
        return min(delays, default=math.inf)

    def confirms(self, name, margin, rival=None):
        """Whether stability ends at `margin`, and does not end at a `rival` that is more cautious."""
        if name == "delay_margin":
            if self.dt and margin < math.inf:
                samples = margin / self.dt
                whole = range(1, min(math.ceil(samples * (1 - NEAR)), 6))
                if not all(map(self.bears_delay, whole)) or (samples == 1 and self.bears_delay(1)):
                    return False
            return math.isclose(self.delay_margin(), margin, rel_tol=NEAR)
        start = 1 if name.startswith("gain") else 0
        far = {"gain_margin_upper": 1e30, "phase_margin": 179.9}.get(name)
        endless = margin in (0, math.inf) or (name == "phase_margin" and margin == 180)
        reach = (far if margin == math.inf else margin) - start
        inside = [reach * share for share in (0.3, 0.6, 0.9, 1 - NEAR)]
        if rival is not None and abs(rival - start) * (1 + NEAR) < abs(reach):
            inside += [(rival - start) * share for share in (1 - NEAR, 1, 1 + NEAR)]
        if not all(self.bears(name, start + step) for step in inside if step):
            return False
        # A window of instability can be very narrow.
        return endless or not all(
            self.bears(name, start + reach * (1 + step)) for step in (NEAR, 1e-10, 1e-13)
        )


def margins_of(certificate, name):
    """The lower bound of each input's margin, as a float."""
    several = "values" in certificate.claims["margins"]
    return np.atleast_1d(certificate.bounds(name, "margins" if several else None)[0]).tolist()
