"""What the names in a certificate stand for, and so where a report puts them."""

from collections.abc import Mapping
from typing import Literal, NotRequired, TypedDict

# "fact": its refutation is no defect. "theory": it serves the study of policy search, and folds away.
Role = Literal["design", "spec", "margin", "fact", "theory", "policy"]


class Label(TypedDict):
    role: Role
    quality: NotRequired[str]  # what a claim calls the design, such as "stable"
    meaning: NotRequired[str]
    axes: NotRequired[list[str]]  # what the rows and the columns of a matrix stand for


class Legend(TypedDict):
    """A name without a label has the role "design"."""

    claims: dict[str, Label]
    values: dict[str, Label]  # and matrices
    given: dict[str, Label]  # the matrices among the inputs


NO_LEGEND = Legend(claims={}, values={}, given={})


def role_of(labels: Mapping[str, Label], name: str) -> Role:
    return labels[name]["role"] if name in labels else "design"
