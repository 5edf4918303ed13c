"""Which of the paper's assumptions a stable plant fails. Ranks are modulo a prime, so not proved."""

from contextlib import suppress

from lqcert.reference.arithmetic import MODULAR
from lqcert.reference.errors import SingularError
from lqcert.reference.estimation import PlantModel
from lqcert.reference.linalg.definite import is_positive_definite
from lqcert.reference.linalg.ranks import krylov_rows
from lqcert.reference.problems import Plant


def learnable_order(plant: Plant) -> int:
    """The rank of Z*, which is the least order of an optimal filter for the whole state."""
    with suppress(SingularError):
        image = PlantModel(plant, MODULAR)
        return krylov_rows(MODULAR, image.A, image.state_measurement_covariance).shape[0]
    return plant.n


def failed_assumptions(plant: Plant, order: int) -> list[str]:
    """One note, or none. `order` is the `learnable_order`."""
    observable = plant.n
    with suppress(SingularError):
        observable = krylov_rows(MODULAR, MODULAR.matrix(plant.A.T), MODULAR.matrix(plant.C.T)).shape[0]
    faults = {
        f"only {observable} of its {plant.n} states are observable (Assumption 2.2)": observable < plant.n,
        "W1 is not positive definite (Assumption 2.3)": not is_positive_definite(plant.W1),
        f"its Kalman filter needs only {order} of {plant.n} states (Assumption 2.4)": order < plant.n,
    }
    failed = ", and ".join(fault for fault, fails in faults.items() if fails)
    return [f"The guarantee of IR-PG does not cover this plant: {failed}."] if failed else []
