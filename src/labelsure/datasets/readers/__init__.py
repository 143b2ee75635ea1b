"""Recognises a file's format from its content, and hands it to that format's reader."""

import itertools
import posixpath
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from labelsure.datasets.limits import Limits
from labelsure.datasets.raw_table import ColumnMapping, RawTable
from labelsure.datasets.readers import (
    cvat,
    delimited,
    folders,
    imagenet,
    label_studio,
    label_studio_flat,
    parquet,
    records,
    sagemaker,
    splits,
    unpacking,
    workbook,
)
from labelsure.datasets.readers.archive import Archive
from labelsure.datasets.readers.text import decode
from labelsure.errors import InvalidInput, listed
from labelsure.settings import Settings

FORMATS = "CSV, JSON, JSONL, Parquet, an Excel workbook, or a zip or tar of images"
TABLE_SUFFIXES = (
    *(".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".manifest", ".parquet"),
    *(".xlsx", ".xlsm", ".xls", ".ods"),
)
_NOT_TABLES = {"dataset_info.json", "dataset_infos.json", "dataset-metadata.json", "state.json"}
_JSON_START = re.compile(r'\s*+((```|//|#).*+\s*+)*+(\{\s*["}]|\[\s*[\]{])')
_XML_START = re.compile(r"\s*<(\?xml|!DOCTYPE|annotations>)")
# A manifest may start with lines that nobody labelled.
_RECORDS_TO_RECOGNISE = 1000


@contextmanager
def open_table(file: Path, mapping: ColumnMapping, settings: Settings) -> Iterator[RawTable]:
    limits = Limits(settings, file.stat().st_size)
    with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
        if unpacking.is_packed(file) and not workbook.is_workbook(file):
            with unpacking.open_as_zip(file, Path(scratch), limits) as members:
                yield _with_rows(_read_archive(Archive(members), Path(scratch), mapping, limits))
        else:
            yield _with_rows(_read_table(file, mapping, limits))


def _read_archive(
    files: Archive, scratch: Path, mapping: ColumnMapping, limits: Limits
) -> RawTable:
    def read(name: str) -> RawTable:
        return _read_table(files.extract(name, scratch), mapping, limits)

    tables = [
        name
        for name in files.names
        if (name.lower().endswith(TABLE_SUFFIXES) or posixpath.basename(name) == cvat.FILE)
        and posixpath.basename(name) not in _NOT_TABLES
    ]
    usual = [name for name in tables if Path(name).stem.lower() in ("labels", "metadata")]
    tables = usual or tables
    if not tables and imagenet.CLASSES not in files.names:
        return folders.read(files)
    if not tables:
        raw = imagenet.read(files, limits)
    elif len(tables) == 1:
        raw = read(tables[0])
    elif splits.are_parts(tables):
        raw = splits.join({name: read(name) for name in tables}, files, limits)
    else:
        raise InvalidInput(
            f"The archive holds several tables ({listed(tables)}). "
            "Keep one, or call the one with the labels labels.csv."
        )
    if files.images and raw.image_files is None:
        files.attach(raw, posixpath.dirname(tables[0]) if len(tables) == 1 else "")
    return raw


def _read_table(file: Path, mapping: ColumnMapping, limits: Limits) -> RawTable:
    with file.open("rb") as opened:
        start = opened.read(4)
    if start == b"PAR1":
        raw = parquet.read(file, limits)
    elif workbook.is_workbook(file):
        raw = workbook.read(file, mapping.sheet, limits)
    else:
        raw = _read_text(decode(file.read_bytes()), mapping, limits)
    return label_studio_flat.read(raw, mapping) if label_studio_flat.matches(raw) else raw


def _read_text(text: str | None, mapping: ColumnMapping, limits: Limits) -> RawTable:
    if text is None:
        raise InvalidInput(f"The file is not in a supported format. Upload {FORMATS}.")
    if not text or text.isspace():
        raise InvalidInput("The file is empty.")
    if _XML_START.match(text):
        return cvat.read(text, limits)
    if not _JSON_START.match(text):
        return delimited.read(text, limits)
    rest = records.parse(text)
    top = list(itertools.islice(rest, _RECORDS_TO_RECOGNISE))
    objects = [record for _, record in top if isinstance(record, dict)]
    for platform in (label_studio, sagemaker):
        if any(map(platform.matches, objects)):
            raw: RawTable = platform.read(itertools.chain(top, rest), mapping, limits)
            return raw
    return records.to_raw_table(itertools.chain(top, rest), limits)


def _with_rows(raw: RawTable) -> RawTable:
    if not len(raw.table):
        first = raw.rejects[0] if raw.rejects else None
        cause = f" Row {first.row} was left out because {first.reason}." if first else ""
        raise InvalidInput(f"The file has no usable rows.{cause}")
    return raw
