"""Why the reference gives no answer."""


class NoSolutionError(ArithmeticError):
    """It is proved that what was asked for does not exist, or is not unique. The message names the cause."""


class SingularError(NoSolutionError):
    """A matrix that had to be inverted is singular."""


class PrecisionError(ArithmeticError):
    """Nothing could be proved at this precision. It says nothing about what is true."""


class EffortError(PrecisionError):
    """A proof would take more work than the effort limit allows. More precision would not help."""
