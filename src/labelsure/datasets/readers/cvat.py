"""The XML of "CVAT for images 1.1", in which an image's tag is its label."""

import io
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from labelsure.datasets.limits import Limits
from labelsure.datasets.raw_table import ColumnMapping, RawTable
from labelsure.datasets.readers import records
from labelsure.errors import InvalidInput

FILE = "annotations.xml"


def read(text: str, limits: Limits) -> RawTable:
    declared: list[str] = []

    def images() -> Iterator[dict[str, Any]]:
        for _, element in iterparse(io.StringIO(text.lstrip())):
            # A label of another type may be meant for shapes alone.
            if element.tag == "label" and element.findtext("type") == "tag":
                declared.append(element.findtext("name") or "")
            elif element.tag == "image":
                yield _row(element)
                element.clear()

    try:
        raw = records.to_raw_table(enumerate(images(), start=1), limits)
    except DefusedXmlException:
        raise InvalidInput("The XML declares entities, which are refused.") from None
    except ParseError as error:
        raise InvalidInput(f"The file is not valid XML: {error}.") from None
    if not len(raw.table) or raw.table["label"].null_count == len(raw.table):
        raise InvalidInput(
            'The XML has no tagged images. Export it from CVAT as "CVAT for images 1.1". '
            "Only tags are labels; shapes and tracks are not."
        )
    raw.mapping = ColumnMapping(image="image", label="label", annotator="source")
    raw.class_names = {"label": declared}
    return raw


def _row(image: Element) -> dict[str, Any]:
    tags = image.findall("tag")
    labels = list(dict.fromkeys(tag.get("label") for tag in tags))
    subset = image.get("subset")
    return {
        # A project keeps each subset's images in a folder of its own. A task does not.
        "image": f"{subset}/{image.get('name')}" if image.get("task_id") else image.get("name"),
        "label": labels if len(labels) > 1 else next(iter(labels), None),
        "source": tags[0].get("source") if tags else None,
        "split": None if subset == "default" else subset,
    }
