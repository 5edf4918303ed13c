from .catalogue import STUDIES as STUDIES, reproduce as reproduce
from .nonlinear import Optimizer as Optimizer, Task as Task
