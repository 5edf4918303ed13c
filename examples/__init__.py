"""Ready problem files, which are installed with the package."""

from pathlib import Path

from lqcert.formats.errors import InputError
from lqcert.formats.output import PathLike, write_text

DESCRIPTIONS = {
    "dc_motor.toml": "a DC motor whose speed is estimated from its current",
    "dc_motor_filter.json": "the motor's Kalman filter, as SciPy computes it",
    "mass_spring_chain.toml": "three masses on springs, with one position measured",
    "heat_rod.toml": "heat conduction along a rod, with two thermometers",
    "tracker.toml": "a discrete-time double integrator, with its position measured",
    "tracker_gain.json": "the tracker's predictor gain, as SciPy computes it",
    "doyle.toml": "Doyle's optimal LQG loop, which has almost no gain margin",
    "cart_pole.toml": "an LQG problem: a pole to balance on a cart",
    "cart_pole_controller.json": "the cart-pole's gains K and L, as SciPy computes them",
    "cart_pole_uncertain.toml": "the same cart-pole, with four parameters known only to within 20%",
    "quadrotor.toml": "a sampled LQG problem with 12 states: a quadrotor in hover",
    "quadrotor_controller.json": "the quadrotor's gains K and L_filter, as SciPy computes them",
    "example_3_1.json": "a plant and the zero filter, which is stationary and not optimal",
    "example_3_2.json": "a plant and a controllable filter that is stationary and not optimal",
    "observable_saddle.json": "a plant and an observable filter that is stationary and not optimal",
    "misprint_bound_4_1.json": "a counterexample to the paper's bound (4.1), as printed",
    "misprint_lemma_3_2_definite.json": "a plant whose Z* is singular, against Lemma 3.2 as printed",
    "misprint_lemma_3_2_equality.json": "a suboptimal filter with Z_K = Z*, against Lemma 3.2 as printed",
    "misprint_theorem_1.json": "a counterexample to Theorem 1(ii), as printed",
    "shift_system.toml": "an LQR problem on which policy gradient extrapolates",
    "identity_system.toml": "an LQR problem on which policy gradient cannot extrapolate",
}


def names() -> list[str]:
    return list(DESCRIPTIONS)


def path(name: str) -> Path:
    """Where an example is installed. The ending of `name` may be left out."""
    for example in DESCRIPTIONS:
        if name in (example, Path(example).stem):
            return Path(__file__).with_name(example)
    raise InputError(f"there is no example {name!r}; choose one of {', '.join(DESCRIPTIONS)}")


def copy(folder: PathLike) -> list[str]:
    """Copy the examples into `folder`, leaving alone any file that is there. Returns the names copied."""
    folder = Path(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        present = {file.name.lower() for file in folder.iterdir()}
    except OSError as error:
        raise InputError(
            f"cannot be the folder ({error.strerror}); name another", source=str(folder)
        ) from None
    missing = [name for name in DESCRIPTIONS if name not in present]
    for name in missing:
        write_text(folder / name, path(name).read_text(encoding="utf-8"))
    return missing
