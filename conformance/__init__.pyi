from .assertions import (
    assert_case as assert_case,
    assert_certified as assert_certified,
    assert_optimal as assert_optimal,
)
from .checking import check as check
from .isolated import Isolated as Isolated
from .starters import write_starter as write_starter
from .testing import conformance_tests as conformance_tests
from .vectors import check_answers as check_answers, export_vectors as export_vectors
from .worker import Worker as Worker
