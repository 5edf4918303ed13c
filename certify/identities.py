"""An identity between formulas, and the instances on which it is decided."""

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

# "symbols": every entry is a symbol. "family": some entries are. "point": exact rational numbers.
Kind = Literal["symbols", "family", "point"]


class Instance(NamedTuple):
    label: str
    kind: Kind
    holds: bool


class Identity(NamedTuple):
    name: str
    statement: str
    instances: Callable[[], Iterable[Instance]]
