"""The two papers' experiments."""

from lqcert.studies.catalogue import STUDIES, reproduce

__all__ = ["STUDIES", "reproduce"]
