"""Results as terminal text, HTML, Markdown, JUnit and JSON.

`views` turns a record into one `Document`, which each format only lays out. A format's libraries are
imported when it is asked for.
"""

from collections.abc import Callable
from pathlib import Path
from typing import TextIO

from lqcert.formats.errors import InputError
from lqcert.formats.output import PathLike, write_text
from lqcert.formats.records import AnyRecord, Record

__all__ = ["html", "junit", "markdown", "notebook_html", "save", "show"]


def show(record: AnyRecord, file: TextIO | None = None) -> None:
    """Print the summary, in colour on a terminal."""
    from lqcert.reports import as_terminal, views

    as_terminal.show(views.view(record), file)


def html(record: AnyRecord) -> str:
    """One self-contained page, with no scripts."""
    from lqcert.reports import as_html, views

    return as_html.render(views.view(record), "page")


def notebook_html(record: AnyRecord) -> str:
    """The report as a fragment, whose styles apply to it alone."""
    from lqcert.reports import as_html, views

    return as_html.render(views.view(record), "fragment")


def markdown(record: AnyRecord) -> str:
    """GitHub-flavoured Markdown, small enough for a job summary."""
    from lqcert.reports import as_markdown, views

    return as_markdown.render(views.view(record))


def junit(record: AnyRecord) -> str:
    """JUnit XML, which holds a failure or an error exactly when the exit status is not 0."""
    from lqcert.reports import as_junit, views

    return as_junit.render(views.view(record))


Record.notebook_view = notebook_html

_BY_SUFFIX: dict[str, Callable[[AnyRecord], str]] = {
    ".html": html,
    ".md": markdown,
    ".json": Record.to_json,
    ".xml": junit,
}


def save(record: AnyRecord, path: PathLike) -> None:
    """Write the format that the suffix names: .html, .md, .json or .xml."""
    render = _BY_SUFFIX.get(Path(path).suffix.lower())
    if render is None:
        raise InputError("a report's name must end in .html, .md, .json or .xml", source=str(path))
    write_text(path, render(record))
