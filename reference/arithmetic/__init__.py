"""The arithmetics that every formula runs in.

`Symbolic` and `Noisy` are imported from their own modules, `symbolic` and `noise`.
"""

from lqcert.reference.arithmetic.approx_schur import Floats
from lqcert.reference.arithmetic.ball import Ball
from lqcert.reference.arithmetic.balls import Balls
from lqcert.reference.arithmetic.base import Arithmetic, Dynamics, Matrix, Scalar
from lqcert.reference.arithmetic.dense import as_array
from lqcert.reference.arithmetic.exact import EXACT, MODULAR
from lqcert.reference.arithmetic.float64 import FLOAT64
from lqcert.reference.arithmetic.multiprecision import Multiprecision

__all__ = [
    "EXACT",
    "FLOAT64",
    "MODULAR",
    "Arithmetic",
    "Ball",
    "Balls",
    "Dynamics",
    "Floats",
    "Matrix",
    "Multiprecision",
    "Scalar",
    "as_array",
]
