"""Why the reference gives no answer."""


class NoSolutionError(ArithmeticError):
    """It is proved that what was asked for does not exist, or is not unique. The message names the cause.

    >>> from lqcert.reference import riccati
    >>> riccati([[1]], [[0]], [[1]], [[1]])
    Traceback (most recent call last):
    lqcert.reference.errors.NoSolutionError: no stabilising solution exists: (A, C) is not detectable...
    """


class SingularError(NoSolutionError):
    """A matrix that had to be inverted is singular."""


class PrecisionError(ArithmeticError):
    """Nothing could be proved at this precision. It says nothing about what is true.

    >>> from lqcert.reference import Balls
    >>> balls = Balls(8)
    >>> balls.inv(balls.matrix([[1, 1], [1, "1.000001"]]))
    Traceback (most recent call last):
    lqcert.reference.errors.PrecisionError: a matrix cannot be told from a singular one
    """


class EffortError(PrecisionError):
    """A proof would take more work than the effort limit allows. More precision would not help."""
