"""Testing an implementation against verified answers: from Python, from pytest, or in any language.

pytest loads this package in every run, so it imports nothing until one of its names is used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lqcert.conformance.assertions import assert_case, assert_certified, assert_optimal
    from lqcert.conformance.isolated import Isolated
    from lqcert.conformance.starters import write_starter
    from lqcert.conformance.suite import check
    from lqcert.conformance.testing import conformance_tests
    from lqcert.conformance.vectors import check_answers, export_vectors
    from lqcert.conformance.worker import Worker

__all__ = [
    "Isolated",
    "Worker",
    "assert_case",
    "assert_certified",
    "assert_optimal",
    "check",
    "check_answers",
    "conformance_tests",
    "export_vectors",
    "write_starter",
]
_MODULES = {
    "Isolated": "isolated",
    "Worker": "worker",
    "assert_case": "assertions",
    "assert_certified": "assertions",
    "assert_optimal": "assertions",
    "check": "suite",
    "check_answers": "vectors",
    "conformance_tests": "testing",
    "export_vectors": "vectors",
    "write_starter": "starters",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
