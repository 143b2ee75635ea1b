"""A project's labelling config: which question is asked, and of which field of a task."""

import re
from dataclasses import dataclass
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from labelsure.datasets import cells
from labelsure.datasets.dataset import Kind
from labelsure.errors import InvalidInput

_KINDS: dict[str, Kind] = {"text": "text", "hypertext": "text", "image": "image", "table": "table"}


@dataclass(frozen=True)
class Control:
    """A Choices tag."""

    name: str
    to_name: str
    kind: Kind
    # The key in a task's data that holds the content.
    field: str
    # Each class, and how the config spells it.
    labels: dict[str, str]
    multiple: bool


def controls(config: str) -> list[Control]:
    """The Choices tags that classify a whole text, image or table."""
    try:
        tags: list[Element] = list(fromstring(config.strip()).iter())
    except (ParseError, DefusedXmlException, ValueError):
        raise InvalidInput("The labelling config is not plain, valid XML.") from None
    objects = {tag.get("name"): tag for tag in tags if tag.tag.lower() in _KINDS}
    found = []
    for tag in tags:
        shown = objects.get(tag.get("toName", ""))
        if tag.tag.lower() != "choices" or shown is None or tag.get("perRegion") == "true":
            continue
        field = re.search(r"\$([\w.-]+)", shown.get("value", ""))
        # A text may be given by its address, which is never followed.
        if field and not (shown.get("valueType") == "url" and shown.tag.lower() != "image"):
            spelt = [
                choice.get("alias") or choice.get("value") or "" for choice in tag.iter("Choice")
            ]
            found.append(
                Control(
                    name=tag.get("name", ""),
                    to_name=shown.get("name", ""),
                    kind=_KINDS[shown.tag.lower()],
                    field=field[1],
                    labels={name: label for label in spelt if (name := cells.to_name(label))},
                    multiple=tag.get("choice") == "multiple",
                )
            )
    return found
