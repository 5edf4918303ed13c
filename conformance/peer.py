"""What the textbook method, on SciPy's solvers, makes of a case that other code has failed.

The search reaches inputs on which established solvers lose digits too. That is worth knowing, but code that
does as well as they do is not failed for it.
"""

from functools import cache

from lqcert.conformance.adapters import scipy
from lqcert.conformance.implementation import PythonImplementation, signatures
from lqcert.properties.answers import Case
from lqcert.properties.judges import Judgement, judged, searched

# An error up to this many times SciPy's is of a kind with it.
_ALIKE = 30
# Where the noise model cannot say what is attainable, SciPy must come this close to show that it is.
_ATTAINED = 1e-4


@cache
def _peer(dtype: str) -> PythonImplementation:
    return PythonImplementation(
        vars(scipy) | {"LQCERT": scipy.LQCERT | {"dtype": dtype}}, "scipy", None, signatures()
    )


def shares(case: Case, failure: Judgement, dtype: str) -> bool:
    """Whether SciPy fails the case too, or comes close to it."""
    peer, standard = _peer(dtype), case.unprepared or case
    if case.function.name not in peer.functions or failure.breakdown:
        return False
    own = judged(searched, peer, standard)
    if own.status == "inconclusive":
        # A value that must be positive can be tested for that, whatever its digits.
        positive = all("definite" in result.constraints for result in case.function.results)
        return not positive and not (own.error is not None and own.error <= _ATTAINED)
    if failure.ratio is None or own.ratio is None:
        return own.status == "failed"
    return failure.ratio <= _ALIKE * own.ratio or (own.status == "failed" and (own.error or 0) > _ATTAINED)
