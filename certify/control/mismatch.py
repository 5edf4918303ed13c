"""A state feedback on a plant that differs from the one it was designed for."""

from collections.abc import Mapping

from lqcert.certify.control.shared import ControllerWork
from lqcert.reference.arithmetic import Arithmetic, Matrix
from lqcert.reference.boxes.response import Response
from lqcert.reference.control import LQRModel
from lqcert.reference.problems.parts import joint_weight


def response(work: ControllerWork, arithmetic: Arithmetic, plant: Mapping[str, Matrix]) -> Response:
    problem, K = work.system, arithmetic.matrix(work.policy.K)
    outputs = arithmetic.block([[arithmetic.eye(problem.n)], [K]])
    weight = arithmetic.matrix(joint_weight(problem.Q, problem.N, problem.R))
    return Response(plant["A"] + plant["B"] @ K, LQRModel(problem, arithmetic).Sigma0, outputs, weight)
