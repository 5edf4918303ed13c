"""What all systems and policies share, and the pairing of one with the other."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from inspect import get_annotations
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from lqcert.formats.errors import InputError
from lqcert.formats.numbers import Data, to_json
from lqcert.reference.problems.keys import KEYS
from lqcert.reference.problems.kinds import Kind, kinds
from lqcert.reference.problems.shapes import check_sizes

if TYPE_CHECKING:
    from lqcert.reference.problems.box import Box


class Part:
    """A system or a policy. Two are equal when their numbers are."""

    MATRICES: ClassVar[tuple[str, ...]]  # the fields that are keys of matrices

    def __init_subclass__(cls) -> None:
        cls.MATRICES = tuple(name for name in get_annotations(cls) if name in KEYS and KEYS[name].axes)

    def matrices(self) -> dict[str, Data]:
        return {key: getattr(self, key) for key in self.MATRICES}

    def entries(self) -> dict[str, Any]:
        """The problem-file keys and their values."""
        return self.matrices()

    def to_json(self) -> dict[str, Any]:
        """The problem-file keys, with numbers that read back exactly."""
        return {
            key: to_json(value) if isinstance(value, np.ndarray) else value
            for key, value in self.entries().items()
        }

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> tuple[Any, ...]:
        return tuple(
            (key, np.shape(value), *np.ravel(value).tolist()) for key, value in self.entries().items()
        )

    def _hold(self, **values: Any) -> None:
        vars(self).update(values)


class System(Part):
    A: Data
    dt: Fraction | None  # 0 in continuous time, and None if it is not stated
    notes: tuple[str, ...]

    @property
    def n(self) -> int:
        """The number of states."""
        return len(self.A)

    @property
    def discrete(self) -> bool:
        return self.dt != 0


class Policy(Part):
    def check_suits(self, system: System) -> None:
        """Refuse a system that this policy cannot serve, although their sizes agree."""


@dataclass(frozen=True)
class Problem:
    """A `system`, and perhaps a `policy` that fits it. `as_problem` builds one from files and objects.

    `notes` says what reading them turned up, `files` maps each file to its SHA-256, and `reading` is the
    user's choice of entries, such as {"use": {"A": "Ad"}, "ignore": ["gamma"]}. `extras` has its labels,
    specs and `controller_dt`. With uncertain parameters, in `box`, the system is the nominal one.

    >>> from lqcert.reference import Gain, Plant, Problem
    >>> problem = Problem(Plant(A=-1, C=1, W1=3, W2=1), Gain(L=1))
    >>> problem.kind.name, list(problem.to_json())
    ('estimation', ['A', 'C', 'W1', 'W2', 'G', 'L_predictor'])
    """

    system: System
    policy: Policy | None = None
    notes: tuple[str, ...] = field(default=(), compare=False)
    files: Mapping[str, str] = field(default_factory=dict, compare=False)
    reading: dict[str, Any] = field(default_factory=dict, compare=False)
    extras: dict[str, Any] = field(default_factory=dict, hash=False)
    box: "Box | None" = field(default=None, hash=False)

    def __post_init__(self) -> None:
        system, policy, kind = self.system, self.policy, self.kind
        vars(self).update(notes=tuple(dict.fromkeys((*self.notes, *system.notes))), files=dict(self.files))
        if policy is None:
            return
        if not isinstance(policy, kind.policies):
            raise InputError(
                f"a {type(policy).__name__} does not fit a {type(system).__name__}, "
                f"which takes a {' or a '.join(fitting.__name__ for fitting in kind.policies)}"
            )
        check_sizes(system.matrices() | policy.matrices(), kind.keys)
        policy.check_suits(system)

    @property
    def kind(self) -> Kind:
        for kind in kinds():
            if isinstance(self.system, kind.system):
                return kind
        known = " or ".join(kind.system.__name__ for kind in kinds())
        raise InputError(f"the system is a {type(self.system).__name__}; give a {known}")

    def to_json(self) -> dict[str, Any]:
        """The problem-file keys, from which `as_problem` builds an equal problem."""
        return self.system.to_json() | (self.policy.to_json() if self.policy else {}) | self.beside()

    def beside(self) -> dict[str, Any]:
        """The keys that the system and the policy do not hold. The box's matrices replace the system's."""
        return self.extras | (self.box.to_json() if self.box else {})
