"""Every key of a problem file, declared once. A kind of problem chooses among them."""

import inspect
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from lqcert.formats.options import check_names

LONG_AXES = ("initial state",)  # these may be far longer than the order of a system


@dataclass(frozen=True)
class Key:
    name: str
    axes: tuple[str, ...]  # what its rows and its columns stand for; empty if it is no matrix
    meaning: str
    spellings: tuple[str, ...] = ()  # other names that are read as this key
    usual_names: tuple[str, ...] = ()  # what other programs call it; only suggested, the likeliest first
    default: str | None = None  # in words
    example: str = "FILE.csv"  # of a value for --set
    of_policy: bool = False
    unless_zero: str | None = None  # the remedy for a matrix that is supported only if it is zero


def _weight(name: str, axis: str, meaning: str, *usual_names: str) -> Key:
    return Key(name, (axis, axis), meaning, usual_names=usual_names, example="I")


def _policy(name: str, axes: tuple[str, str], meaning: str, *usual_names: str) -> Key:
    return Key(name, axes, meaning, usual_names=usual_names, of_policy=True)


_DECLARED = (
    Key("A", ("state", "state"), "the state matrix", usual_names=("Ad", "F", "Phi")),
    Key("B", ("state", "input"), "the input matrix", usual_names=("Bd",)),
    Key("C", ("measurement", "state"), "the measurement matrix", usual_names=("Cd", "H")),
    Key("G", ("output", "state"), "the outputs to estimate", default="I"),
    _weight("W1", "state", "the process noise covariance", "Qn", "Qd", "Q", "W"),
    _weight("W2", "measurement", "the measurement noise covariance", "Rn", "Rd", "R", "V"),
    Key("B_w", ("state", "noise input"), "the matrix through which the process noise enters"),
    _weight("Q_w", "noise input", "the covariance of the noise that enters through B_w", "Qn", "Q"),
    Key("W12", ("state", "measurement"), "the covariance of the process noise with the measurement noise"),
    _weight("Q", "state", "the state weight", "Qd"),
    _weight("R", "input", "the input weight", "Rd"),
    Key("N", ("state", "input"), "the cross weight, in 2 xᵀ N u"),
    Key("P", ("state", "state"), "your solution of the Riccati equation"),
    _weight("Sigma0", "state", "the covariance of the initial state"),
    Key("horizon", (), "the number of steps", default="infinite"),
    Key("initial_states", ("initial state", "state"), "the initial states", default="I"),
    Key("dt", (), "the sampling time", ("Ts",), ("sample_time", "sampling_time", "time_step"), example="1"),
    _policy("A_K", ("filter state", "filter state"), "the filter's state matrix", "Af", "Ae", "A_hat"),
    _policy("B_K", ("filter state", "measurement"), "the filter's input matrix", "Bf", "Be", "B_hat"),
    _policy("C_K", ("output", "filter state"), "the filter's output matrix", "Cf", "Ce", "C_hat"),
    _policy("L", ("state", "measurement"), "the observer gain"),
    _policy("L_predictor", ("state", "measurement"), "the observer gain in A − L C"),
    _policy("L_filter", ("state", "measurement"), "the gain of the measurement update"),
    _policy("K", ("input", "state"), "the state-feedback gain"),
    Key("feedback", (), 'the sign of K, "u=Kx" or "u=-Kx"', example="u=-Kx", of_policy=True),
    Key("controller_dt", (), "the period of the zero-order hold through which K acts", example="0.01"),
    Key("uncertain", (), "the range of each uncertain parameter"),
    Key("specs", (), "the requirements on values, such as phase_margin>=30"),
    Key("title", (), "the name of the design"),
    Key("revision", (), "the revision of the design"),
    Key("state_names", (), "the names of the states"),
    Key("input_names", (), "the names of the inputs"),
    Key("output_names", (), "the names of the outputs"),
    Key("D", (), "direct feedthrough", unless_zero="subtract D u from the measurements and set D to 0"),
    Key(
        "D_K",
        (),
        "direct feedthrough",
        unless_zero="give a filter without it, or a measurement-update gain as L_filter",
    ),
)
KEYS = {key.name: key for key in _DECLARED}
# Every kind of problem reads these.
COMMON_KEYS = (
    "title",
    "revision",
    "state_names",
    "input_names",
    "output_names",
    "specs",
    "controller_dt",
    "uncertain",
)


def key_table(*keys: str | Key) -> dict[str, Key]:
    """The keys of one kind. A `Key`, made with `dataclasses.replace`, is one that differs in that kind."""
    return {key.name: key for key in (KEYS[key] if isinstance(key, str) else key for key in keys)}


def plain(name: str) -> str:
    return re.sub(r"[\s_\-{}]", "", name).lower().replace("₁", "1").replace("₂", "2")


# Single letters keep their case: g, k and l are more often gravity, a stiffness and a length.
_SPELLINGS = {plain(s): key.name for key in _DECLARED for s in (key.name, *key.spellings) if len(s) > 1}
PLAIN_KEYS = frozenset((*map(plain, KEYS), *_SPELLINGS))


def canonical(name: str) -> str | None:
    """The key that `name` spells, as `Ak`, `A_k` and `AK` spell A_K."""
    name = name.strip()
    return name if name in KEYS else _SPELLINGS.get(plain(name))


def check_keywords(keywords: Iterable[str], function: Callable[..., object]) -> None:
    """Refuse a keyword that is neither an option of `function` nor a key, such as `tol` for `tolerance`."""
    if unknown := [name for name in keywords if name not in ("filter", "controller") and not canonical(name)]:
        options = [
            p.name for p in inspect.signature(function).parameters.values() if p.kind is p.KEYWORD_ONLY
        ]
        check_names(unknown, [*options, *KEYS], "option or key")
