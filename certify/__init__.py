"""Claims, their proofs and certificates."""

from lqcert.certify.api import certify
from lqcert.certify.batch import certify_each
from lqcert.certify.verification import verify
from lqcert.formats.certificate import Certificate
from lqcert.formats.errors import InputError

__all__ = ["Certificate", "InputError", "certify", "certify_each", "verify"]
