"""Tables and plots as plain data. They illustrate a result; what is proved stands in its claims."""

from typing import Literal, NotRequired, TypedDict


class Table(TypedDict):
    type: Literal["table"]
    title: str
    caption: NotRequired[str]
    columns: list[str]
    rows: list[list[str]]


class Series(TypedDict):
    """One curve. `None` leaves a point out; `lower` and `upper` shade a band, or give error bars."""

    label: str
    style: Literal["line", "dashed", "points", "bars"]
    x: list[float]
    y: list[float | None]
    lower: NotRequired[list[float | None]]
    upper: NotRequired[list[float | None]]


class Plot(TypedDict):
    type: Literal["plot"]
    title: str
    caption: NotRequired[str]
    x_label: str
    y_label: str
    x_log: NotRequired[bool]
    y_log: NotRequired[bool]
    x_ticks: NotRequired[list[str]]  # names of the positions 0, 1, 2, …
    series: list[Series]


Exhibit = Table | Plot
