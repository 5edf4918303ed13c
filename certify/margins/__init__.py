"""The decay rate and the stability margins, which a subject adds to its own claims with one call."""

from lqcert.certify.margins.rules import with_decay, with_margins

__all__ = ["with_decay", "with_margins"]
