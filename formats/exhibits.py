"""Tables and plots as plain data. They illustrate a result; what is proved stands in its claims."""

from typing import Literal, NotRequired, TypedDict


class Table(TypedDict):
    type: Literal["table"]
    title: str
    caption: NotRequired[str]
    columns: list[str]
    rows: list[list[str]]
    theory: NotRequired[bool]  # it folds away with the claims of that role


class Series(TypedDict):
    """One curve. `None` leaves a point out; `lower` and `upper` shade a band, or give error bars."""

    label: str
    style: Literal["line", "dashed", "points", "bars"]
    x: list[float]
    y: list[float | None]
    lower: NotRequired[list[float | None]]
    upper: NotRequired[list[float | None]]
    group: NotRequired[int]  # series of one group share a colour


class Region(TypedDict):
    """A part of the plane with one verdict. Later regions paint over earlier ones."""

    label: str
    verdict: Literal["proved", "refuted", "undecided"]
    rectangles: list[list[float]]  # each is [left, right, bottom, top]


class Plot(TypedDict):
    type: Literal["plot"]
    title: str
    caption: NotRequired[str]
    x_label: str
    y_label: str
    x_log: NotRequired[bool]
    y_log: NotRequired[bool]
    x_ticks: NotRequired[list[str]]  # names of the positions 0, 1, 2, …
    x_guides: NotRequired[list[float]]  # where to draw lines of reference
    y_guides: NotRequired[list[float]]
    stable: NotRequired[Literal["left", "disc"]]  # the part of the complex plane that is stable
    regions: NotRequired[list[Region]]
    series: list[Series]
    theory: NotRequired[bool]


Exhibit = Table | Plot
