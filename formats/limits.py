"""Limits on input. Each is well above real use, and input past one is refused before any work."""

from lqcert.formats.errors import InputError

MAX_FILE_BYTES = 256 * 2**20  # of any file but a MAT-file, and of what it unpacks to
MAX_FILE_VALUES = 12_000_000  # numbers in a text file, where each costs far more memory than disk
MAX_DEPTH = 64  # lists and tables inside one another
MAX_NAMES = 10_000  # variables in a binary file
MAX_MAT_SECONDS = 300  # to read a MAT-file, as a damaged one can send a reader round in circles
MAX_ROWS = 100_000  # of one matrix, such as its initial states
MAX_ORDER = 2_000  # states, measurements, inputs or outputs
MAX_ENTRIES = MAX_ORDER**2  # of one matrix
MAX_MATRIX_DIGITS = 300_000_000  # of all the exact entries of one matrix together
MAX_DIGITS = 2_000  # that may be asked of a result
MAX_NUMBER_DIGITS = 20_000  # of the numerator, and of the denominator, of one exact number
MAX_EXPONENT = 20_000  # of ten, in an exact decimal
MAX_HORIZON = 1_000_000


def check_limit(amount: int, limit: int, what: str, *, key: str | None = None) -> None:
    """Refuse an `amount` of `what`, a plural noun, that is above `limit`."""
    if amount > limit:
        raise InputError(
            f"has more {what} than the limit of {limit:,}; leave out what is not needed", key=key
        )
