"""Rerun the published experiments on policy search, or run one on a system of your own.

`STUDIES` describes each experiment that `reproduce` can run.
The names are listed in `__init__.pyi`, and each is loaded when it is first used.
"""

from importlib.util import find_spec

import lazy_loader

__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)
if not (find_spec("jax") and find_spec("optax")):
    # `help` and `import *` load every listed name, and these two need the extra.
    __all__ = [name for name in __all__ if name not in ("Optimizer", "Task")]
__dir__ = __all__.copy
