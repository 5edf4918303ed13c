"""What the calls of this package return and raise. A lazy package can export only from its own modules."""

from lqcert.formats.batch import Batch
from lqcert.formats.certificate import Certificate, Verification
from lqcert.formats.errors import InputError

__all__ = ["Batch", "Certificate", "InputError", "Verification"]
