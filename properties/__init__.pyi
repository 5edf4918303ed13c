from .strategies.drawn import (
    controllers as controllers,
    detectable_plants as detectable_plants,
    filter_runs as filter_runs,
    filters as filters,
    lqr_problems as lqr_problems,
    plants as plants,
    similarity_transforms as similarity_transforms,
    stable_matrices as stable_matrices,
)
from .strategies.dynamics import FAMILIES as FAMILIES
