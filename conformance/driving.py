"""A whole run of a filter, for code that has only its two steps."""

from collections.abc import Callable, Collection

import numpy as np

from lqcert.properties.implementations import MalformedError, RefusalError
from lqcert.properties.signatures import Inputs, Values


def driven_by(functions: Collection[str]) -> tuple[str, ...]:
    """The functions that lqcert supplies from these."""
    possible = "kalman_predict" in functions and "kalman_update" in functions
    return ("kalman_filter",) if possible and "kalman_filter" not in functions else ()


def driven_filter(call: Callable[[str, Inputs], Values], run: Inputs) -> Values:
    """Each step gets what the one before returned, as in the user's own loop."""
    state, n = {"x": run["x0"], "P": run["P0"]}, len(run["x0"])
    means: list[np.ndarray] = []
    covariances = []

    def at(time: int, *keys: str) -> list[np.ndarray]:
        return [run[key][time] if run[key].ndim == 3 else run[key] for key in keys]

    def after(function: str, inputs: Inputs) -> Inputs:
        try:
            returned = call(function, inputs)
            if [M.size for M in returned] != [n, n * n]:
                raise MalformedError(f"it did not return an x of {n} and a P of {n}×{n}")
        except (RefusalError, MalformedError) as error:
            raise type(error)(f"at step {len(means)}, in {function}, {error}") from error
        return {"x": returned[0].real.reshape(n, 1), "P": returned[1].real.reshape(n, n)}

    for t, y in enumerate(run["y"]):
        if t:
            A, B, W1 = at(t - 1, "A", "B", "W1")
            state = after(
                "kalman_predict", {"A": A, "B": B, "W1": W1, **state, "u": run["u"][t - 1, :, None]}
            )
        if (seen := ~np.isnan(y)).any():
            C, W2 = at(t, "C", "W2")
            state = after(
                "kalman_update", {"C": C[seen], "W2": W2[seen][:, seen], **state, "y": y[seen, None]}
            )
        means.append(state["x"].T)
        covariances.append(state["P"])
    return np.concatenate(means), np.array(covariances)
