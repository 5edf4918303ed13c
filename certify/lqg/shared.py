"""The models that the claims about an LQG loop share."""

from collections.abc import Mapping

from lqcert.certify.feedback.solution import culprit
from lqcert.certify.findings import NotApplicable
from lqcert.certify.loop.claims import loop, loop_around
from lqcert.certify.work import Work, per_precision, per_system_and_precision
from lqcert.reference.arithmetic import Arithmetic, Matrix
from lqcert.reference.boxes.response import Response
from lqcert.reference.errors import NoSolutionError
from lqcert.reference.loop import OutputFeedback
from lqcert.reference.lqg import LQGEvaluation, LQGMatrices, LQGModel, LQGProblem

ProblemWork = Work[LQGProblem, OutputFeedback | None]
ControllerWork = Work[LQGProblem, OutputFeedback]
UNSTABLE = "The closed loop is not stable, so the cost is infinite."


@per_system_and_precision
def model(work: ProblemWork) -> LQGModel:
    return LQGModel(work.system, work.balls)


@per_system_and_precision
def obstacle(work: ProblemWork) -> str | None:
    """Why one of the two Riccati equations has no stabilising solution."""
    for name, part in (("regulator", model(work).regulator), ("Kalman filter", model(work).observer)):
        try:
            part.solution  # noqa: B018
        except NoSolutionError as error:
            return f"For the {name}, {error}.{culprit(part.data)}"
    return None


def solved_model(work: ProblemWork) -> LQGModel:
    if obstacle(work):
        raise NotApplicable("There is no optimal controller to compare with.")
    return model(work)


def has_feedthrough(work: ProblemWork) -> bool:
    return work.policy is not None and work.policy.has_feedthrough


@per_precision
def evaluation(work: ControllerWork) -> LQGEvaluation:
    return LQGEvaluation(model(work), loop(work))


def stable_evaluation(work: ControllerWork) -> LQGEvaluation:
    if not evaluation(work).stable:
        raise NotApplicable(UNSTABLE)
    return evaluation(work)


def response(work: ControllerWork, arithmetic: Arithmetic, plant: Mapping[str, Matrix]) -> Response:
    varied = LQGModel(LQGMatrices(**plant, discrete=work.system.discrete), arithmetic)
    at = LQGEvaluation(varied, loop_around(work, arithmetic, plant))
    return Response(at.loop.F, at.noise, at.outlet, varied.weight, at.direct_cost)
