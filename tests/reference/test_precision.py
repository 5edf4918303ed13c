import pytest

from lqcert.reference.errors import EffortError, NoSolutionError, PrecisionError
from lqcert.reference.precision import with_rising_precision


def following(*outcomes, enough=lambda result: result > 0):
    def compute(bits):
        if isinstance(outcomes[bits], Exception):
            raise outcomes[bits]
        return outcomes[bits]

    return with_rising_precision(compute, range(len(outcomes)), enough)


def test_the_first_result_that_is_enough_or_else_the_last():
    assert following(PrecisionError(), -1, 2, 3) == 2
    assert following(-1, -2, PrecisionError()) == -2
    assert following(-1, EffortError(), 3) == -1


def test_without_a_result_the_last_failure_is_raised():
    with pytest.raises(PrecisionError, match="too wide, even at 1 bits"):
        following(PrecisionError("singular"), PrecisionError("too wide"))
    with pytest.raises(EffortError):
        following(EffortError(), 1)
    with pytest.raises(NoSolutionError):
        following(NoSolutionError(), 1)
