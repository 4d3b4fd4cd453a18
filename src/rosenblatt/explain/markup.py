"""Build HTML and SVG as trees, in which users' text can only ever be text."""

from collections.abc import Iterable, Sequence
from typing import Any
from xml.etree.ElementTree import Element, tostring


def tag(name: str, /, *children: Element | str, **attributes: Any) -> Element:
    """An element. In an attribute's name, `_` stands for `-`, and is dropped from the end."""
    element = Element(name)
    for key, value in attributes.items():
        element.set(key.rstrip("_").replace("_", "-"), str(value))
    for child in children:
        if not isinstance(child, str):
            element.append(child)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + child
        else:
            element.text = (element.text or "") + child
    return element


def table(
    header: Sequence[Element | str], rows: Iterable[Sequence[Element | str]], **more: Any
) -> Element:
    head = tag("thead", tag("tr", *(tag("th", name, scope="col") for name in header)))
    body = tag("tbody", *(tag("tr", *(tag("td", cell) for cell in row)) for row in rows))
    return tag("table", head, body, **more)


def html(element: Element) -> str:
    return tostring(element, encoding="unicode", method="html")


def section(name: str, title: str, note: str, *contents: Element, **attributes: str) -> Element:
    return tag("section", tag("h2", title), tag("p", note), *contents, id=name, **attributes)
