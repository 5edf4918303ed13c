"""The text that a reader finds in each medium of a report."""

import io
from html.parser import HTMLParser
from xml.etree import ElementTree

from markdown_it import MarkdownIt

from lqcert import reports


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        if tag != "span":  # a value has one for each word
            self.tags.append(tag)

    def handle_data(self, data):
        if self.lasttag != "style":
            self.text += data


class Terminal(io.StringIO):
    def isatty(self):
        return True


def terminal(record, screen=io.StringIO):
    file = screen()
    reports.show(record, file)
    return file.getvalue()


def html_page(record):
    return Page(reports.html(record))


def markdown_page(record):
    return Page(MarkdownIt().enable(["table", "strikethrough"]).render(reports.markdown(record)))


def junit_text(record):
    root = ElementTree.fromstring(reports.junit(record).encode())
    return " ".join([*root.itertext(), *(value for node in root.iter() for value in node.attrib.values())])


PAGES = {
    "html": lambda record: html_page(record).text,
    "notebook": lambda record: Page(record._repr_html_()).text,
    "markdown": lambda record: markdown_page(record).text,
    "junit": junit_text,
}
READERS = PAGES | {"terminal": terminal}
