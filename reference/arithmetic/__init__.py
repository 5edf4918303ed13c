"""The arithmetics that every formula runs in.

`Symbolic` and `Noisy` are imported from their own modules, `symbolic` and `noise`.
"""

from lqcert.reference.arithmetic.approx_schur import Floats as Floats
from lqcert.reference.arithmetic.ball import Ball as Ball
from lqcert.reference.arithmetic.balls import Balls as Balls
from lqcert.reference.arithmetic.base import (
    Arithmetic as Arithmetic,
    Dynamics as Dynamics,
    Matrix as Matrix,
    Scalar as Scalar,
)
from lqcert.reference.arithmetic.dense import as_array as as_array
from lqcert.reference.arithmetic.exact import EXACT as EXACT, MODULAR as MODULAR
from lqcert.reference.arithmetic.float64 import FLOAT64 as FLOAT64
from lqcert.reference.arithmetic.multiprecision import Multiprecision as Multiprecision
