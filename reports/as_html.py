"""A document as HTML. Only the drawings of `plots` and the style sheet go in unescaped."""

from typing import Literal

import jinja2

from lqcert.formats.exhibits import Plot
from lqcert.reports.document import Document, visible


def _draw(plot: Plot) -> object:
    from lqcert.reports import plots  # only a page with a plot pays for matplotlib

    return plots.draw(plot)


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("lqcert.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {"draw": _draw, "kind": lambda block: type(block).__name__}


def render(document: Document, template: Literal["page", "fragment"]) -> str:
    return visible(_TEMPLATES.get_template(f"{template}.jinja").render(document=document)) + "\n"
