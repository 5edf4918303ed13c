"""Reading what an implementation says of itself."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

from lqcert.conformance.driving import driven_by
from lqcert.formats.errors import InputError, blaming
from lqcert.formats.known_failures import checked_known_failures
from lqcert.formats.numbers import shown
from lqcert.properties.implementations import FEATURES, Declaration, Scope

_KEYS = (*Scope._fields, "accuracy", "conventions", "known_failures")
_LARGEST_FIXED_SIZE = 32


def unknown(name: Any, what: str, known: Collection[str], **where: str | None) -> InputError:
    guess = get_close_matches(str(name), known, 1)
    remedy = f"did you mean {guess[0]}?" if guess else f"choose from {', '.join(known)}"
    return InputError(f"{shown(name)} is no {what}; {remedy}", **where)


def declaration_from(entries: Any, source: str, functions: Collection[str] = ()) -> Declaration:
    def require(holds: bool, key: str, message: str) -> None:
        if not holds:
            raise InputError(message, key=key, source=source)

    def listed(key: str, example: str) -> Collection[Any]:
        names = entries.get(key, ())
        names = names.replace(",", " ").split() if isinstance(names, str) else names
        require(isinstance(names, list | tuple | set), key, f'must be a list, such as ["{example}"]')
        return names

    require(isinstance(entries, Mapping), "LQCERT", 'must be a dict, such as {"dtype": "float32"}')
    for key in entries:
        if key not in _KEYS:
            raise unknown(key, "key of a declaration", _KEYS, source=source)
    scope = Scope(**{key: entries[key] for key in Scope._fields if key in entries})
    # A name, or the type of NumPy or JAX, which has that name.
    scope = scope._replace(dtype=str(getattr(scope.dtype, "__name__", scope.dtype)))
    require(scope.dtype in ("float64", "float32"), "dtype", 'must be "float64" or "float32"')
    order = scope.max_order
    require(order is None or (type(order) is int and order > 0), "max_order", "must be a positive integer")
    for key in ("n_states", "n_measurements", "n_inputs"):
        size = getattr(scope, key)
        fits = size is None or (type(size) is int and 0 < size <= _LARGEST_FIXED_SIZE)
        require(fits, key, f"must be a whole number from 1 to {_LARGEST_FIXED_SIZE}, or be left out")
    require(not (order and scope.n_states), "max_order", "and n_states both limit the states; keep one")
    for key in ("only_identity_G", "only_finite_horizon", "only_infinite_horizon"):
        require(isinstance(getattr(scope, key), bool), key, "must be true or false")
    both = scope.only_finite_horizon and scope.only_infinite_horizon
    require(not both, "only_infinite_horizon", "leaves no horizon, as only_finite_horizon is declared too")
    driven = driven_by(functions)
    with blaming("accuracy", source=source):
        accuracy = _accuracies(entries.get("accuracy", {}), (*functions, *driven))
    features, conventions = listed("features", "missing"), listed("conventions", "u=-Kx")
    for name in features:
        if str(name) not in FEATURES:
            raise unknown(name, "feature", FEATURES, key="features", source=source)
    scope = scope._replace(features=tuple(name for name in FEATURES if name in features))
    if "partly_missing" in features and scope.n_measurements:
        why = "needs a kalman_filter of your own, and two or more sensors, as n_measurements is fixed"
        require(scope.n_measurements > 1 and not driven, "features", f"partly_missing {why}")
    known_failures = checked_known_failures(entries.get("known_failures", {}), source)
    with blaming("conventions", source=source):
        by_function = _by_function(conventions) if conventions else {}
    own = {function: names for function, names in by_function.items() if function not in driven}
    return Declaration(scope, accuracy, own, known_failures, driven)


def _accuracies(declared: Any, functions: Collection[str]) -> dict[str, float]:
    """A bare number is that of `irpg`, so that it loosens nothing else; without `irpg` it is for all."""
    if isinstance(declared, str) and ":" in declared:
        declared = dict(entry.partition(":")[::2] for entry in declared.split(","))
    if not isinstance(declared, Mapping):
        return dict.fromkeys(["irpg"] if "irpg" in functions else functions, _accuracy(declared))
    for name in declared:
        if name not in functions:
            raise unknown(name, "function that is defined", functions)
    return {name: _accuracy(value) for name, value in declared.items()}


def _accuracy(value: Any) -> float:
    with suppress(TypeError, ValueError, OverflowError):
        if 0 < float(value) < 1:
            return float(value)
    raise InputError('must be a number between 0 and 1, or one for each function, as in {"riccati": 1e-5}')


def _by_function(declared: Iterable[Any]) -> dict[str, tuple[str, ...]]:
    # This loads the whole reference, which the process of an isolated target otherwise does without.
    from lqcert.properties.conventions import OF_RESULTS
    from lqcert.properties.registry import FUNCTIONS

    known = {name: each for function in FUNCTIONS.values() for name, each in function.all_conventions.items()}
    pairs = set()
    for entry in declared:
        chosen, _, name = (part.strip() for part in str(entry).rpartition(":"))
        if name not in known:
            raise unknown(name, "convention", known)
        functions = [function.name for function in FUNCTIONS.values() if name in function.all_conventions]
        if not chosen and known[name] in OF_RESULTS:
            raise InputError(f'{name} needs its function, as in "{functions[0]}:{name}"')
        if chosen and chosen not in functions:
            raise unknown(chosen, f"function that {name} applies to", functions)
        pairs |= {(function, name) for function in ([chosen] if chosen else functions)}
    return {
        function: tuple(name for name in FUNCTIONS[function].all_conventions if (function, name) in pairs)
        for function, _ in pairs
    }
