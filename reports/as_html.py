"""A document as HTML. Only the drawings of `plots` and the style sheet go in unescaped."""

from dataclasses import replace
from typing import Literal

import jinja2

from lqcert.formats.exhibits import Plot
from lqcert.reports.document import Document, Grid, visible

_SHEET_CHARACTERS = 105
_MORE = ", further columns"


def _draw(plot: Plot) -> object:
    from lqcert.reports import plots  # only a page with a plot pays for matplotlib

    return plots.draw(plot)


def _panels(grid: Grid) -> list[Grid]:
    """A matrix that is too wide for a sheet, as several with some of its columns each."""
    widths = [max(map(len, column)) + 1 for column in zip(*grid.rows, strict=True)] if grid.matrix else []
    if sum(widths) <= _SHEET_CHARACTERS or len(widths) - grid.named < 2:
        return [grid]
    first = int(grid.named)
    half = (first + len(widths) + 1) // 2
    left = replace(grid, rows=[row[:half] for row in grid.rows], columns=grid.columns[:half], caption="")
    columns, *rows = ([*row[:first], *row[half:]] for row in (grid.columns, *grid.rows))
    title = f"{grid.title.removesuffix(_MORE)}{_MORE}"
    return [*_panels(left), *_panels(replace(grid, rows=rows, columns=columns, title=title))]


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("lqcert.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {"draw": _draw, "panels": _panels, "kind": lambda block: type(block).__name__}


def render(document: Document, template: Literal["page", "fragment"]) -> str:
    return visible(_TEMPLATES.get_template(f"{template}.jinja").render(document=document)) + "\n"
