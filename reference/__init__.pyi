from .arithmetic import (
    EXACT as EXACT,
    FLOAT64 as FLOAT64,
    Ball as Ball,
    Balls as Balls,
    Multiprecision as Multiprecision,
)
from .control import (
    ControllerEvaluation as ControllerEvaluation,
    LQRModel as LQRModel,
    identity_system as identity_system,
    policy_gradient as policy_gradient,
    random_systems as random_systems,
    shift_system as shift_system,
    stack_problems as stack_problems,
)
from .control.exploration import explored_basis as explored_basis
from .control.ranking import rank_initial_states as rank_initial_states
from .control.training import train as train
from .equations.solvers import (
    discrete_lyapunov as discrete_lyapunov,
    discrete_riccati as discrete_riccati,
    lyapunov as lyapunov,
    riccati as riccati,
)
from .errors import NoSolutionError as NoSolutionError, PrecisionError as PrecisionError
from .estimation import (
    FilterEvaluation as FilterEvaluation,
    GainEvaluation as GainEvaluation,
    PlantModel as PlantModel,
    Realization as Realization,
    similar as similar,
)
from .loading import as_problem as as_problem
from .loop import DynamicController as DynamicController, ObserverController as ObserverController
from .lqg import LQGEvaluation as LQGEvaluation, LQGModel as LQGModel, LQGProblem as LQGProblem
from .problems import (
    Controller as Controller,
    Filter as Filter,
    Gain as Gain,
    LQRProblem as LQRProblem,
    Plant as Plant,
    Problem as Problem,
)
from .recursive.arguments import StateSpaceModel as StateSpaceModel
from .recursive.functions import (
    discretize as discretize,
    discretize_noise as discretize_noise,
    kalman_filter as kalman_filter,
    kalman_predict as kalman_predict,
    kalman_smoother as kalman_smoother,
    kalman_update as kalman_update,
    log_likelihood as log_likelihood,
)
from .search import Solution as Solution, Unfinished as Unfinished, solve as solve
from .search.irpg import METHODS as METHODS, irpg as irpg, irpg_step as irpg_step
