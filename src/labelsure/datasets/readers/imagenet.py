"""CVAT's "ImageNet 1.0" export as lists: synsets.txt, and a file of class numbers a subset."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from labelsure.datasets.limits import Limits
from labelsure.datasets.raw_table import ColumnMapping, RawTable
from labelsure.datasets.readers import records
from labelsure.datasets.readers.archive import Archive
from labelsure.datasets.readers.text import decode

CLASSES = "synsets.txt"
# A name with spaces is in quotes, and its extension comes after them.
_LINE = re.compile(r'("[^"]*"\S*|\S+)((?:\s+\d{1,9})*)')


def read(files: Archive, limits: Limits) -> RawTable:
    def lines(name: str) -> list[str]:
        return [line.strip() for line in (decode(files.read(name)) or "").splitlines()]

    classes = lines(CLASSES)
    lists = [name for name in files.names if name.endswith(".txt") and "/" not in name]

    def rows() -> Iterator[tuple[int, Any]]:
        for name in lists:
            if (subset := PurePosixPath(name).stem).lower() not in ("synsets", "readme", "license"):
                for number, line in enumerate(lines(name), start=1):
                    if line:
                        yield number, _row(line, subset, classes)

    raw = records.to_raw_table(rows(), limits)
    raw.mapping = ColumnMapping(image="image", label="label")
    raw.class_names = {"label": classes}
    return raw


def _row(line: str, subset: str, classes: list[str]) -> dict[str, Any] | records.Unusable:
    if not (parts := _LINE.fullmatch(line)):
        return records.Unusable(f"in {subset}.txt it is not a file name followed by class numbers")
    numbers = list(map(int, parts[2].split()))
    if max(numbers, default=0) >= len(classes):
        return records.Unusable(f"in {subset}.txt it has a class number that {CLASSES} lacks")
    labels = [classes[number] for number in numbers]
    return {
        "image": parts[1].replace('"', ""),
        "label": labels if len(labels) > 1 else next(iter(labels), None),
        "split": None if subset == "default" else subset,
    }
