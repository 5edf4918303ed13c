"""A document as HTML. Only the drawings of `plots` and the style sheet go in unescaped."""

from functools import cache
from typing import Literal

import jinja2

from lqcert.formats.exhibits import Plot
from lqcert.reports.document import Document, visible


def _draw(plot: Plot) -> object:
    from lqcert.reports import plots  # only a page with a plot pays for matplotlib

    return plots.draw(plot)


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("lqcert.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"draw": _draw, "kind": lambda block: type(block).__name__}
    return environment


def render(document: Document, template: Literal["page", "fragment"]) -> str:
    return visible(_templates().get_template(f"{template}.jinja").render(document=document)) + "\n"
