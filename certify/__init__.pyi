from .api import certify as certify
from .batch import certify_each as certify_each
from .control.random_system import expected_gain as expected_gain, sampled_gain as sampled_gain
from .results import (
    Batch as Batch,
    Certificate as Certificate,
    InputError as InputError,
    Verification as Verification,
)
from .symbolic import prove as prove, prove_family as prove_family, statements as statements
from .verification import verify as verify
