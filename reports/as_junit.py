"""A document as JUnit XML: a suite for each section, and a test case for each item."""

from collections.abc import Sequence
from xml.etree import ElementTree

from lqcert.reports.as_terminal import Lines
from lqcert.reports.document import Block, Document, Item, visible

# A result that is not good, and yet leaves the exit status at 0, must not fail a CI job.
_ELEMENTS = {"bad": "failure", "open": "error", "noted": "skipped", "neutral": "skipped"}
_COUNTS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def _text(blocks: Sequence[Block]) -> str:
    return "\n".join(Lines(unfolded=True).blocks(blocks))


def _add_case(suite: ElementTree.Element, item: Item, seconds: float) -> None:
    case = ElementTree.SubElement(
        suite, "testcase", classname=suite.attrib["name"], name=item.name, time=f"{seconds:.3f}"
    )
    details = _text([*item.alert, *item.evidence])
    message = f"{item.status}: {item.statement}"
    if item.tone in _ELEMENTS:
        ElementTree.SubElement(case, _ELEMENTS[item.tone], message=message).text = details
    else:
        ElementTree.SubElement(case, "system-out").text = f"{message}\n{details}"


def render(document: Document) -> str:
    root = ElementTree.Element("testsuites", name=document.title)
    name = f"lqcert.{document.kind}"
    suites: list[tuple[str, list[Item]]] = []
    context = [f"{document.headline}\n{document.subtitle}"]
    for section in document.sections_for("pages"):
        if items := [block for block in section.blocks if isinstance(block, Item)]:
            suites.append((f"{name}.{section.title}", items))
        elif text := _text(section.blocks):
            context.append(f"{section.title}\n{text}")
    # Where no item carries the verdict, as when nothing could be tested, the verdict is a case itself.
    if all(item.tone != document.tone for _, items in suites for item in items):
        suites.insert(0, (name, [Item("verdict", document.title, document.tone, document.headline)]))
    total = 0.0
    for title, items in suites:
        times = [document.seconds.get(item.name, 0.0) for item in items]
        total += sum(times)
        suite = ElementTree.SubElement(root, "testsuite", name=title, time=f"{sum(times):.3f}")
        for item, seconds in zip(items, times, strict=True):
            _add_case(suite, item, seconds)
    root.set("time", f"{document.elapsed or total:.3f}")
    ElementTree.SubElement(root[0], "system-out").text = "\n\n".join(context)
    for element in (root, *root):
        element.attrib |= {key: str(len(list(element.iter(tag)))) for key, tag in _COUNTS.items()}
    del root.attrib["skipped"]  # Jenkins' schema allows it on a suite only
    for element in root.iter():
        element.attrib = {key: visible(value) for key, value in element.attrib.items()}
        element.text = element.text and visible(element.text)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
