"""Recognises a file's format from its content, and hands it to that format's reader."""

import posixpath
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from labelsure.datasets.readers import archive, delimited, folders, parquet, records
from labelsure.datasets.readers.archive import Archive
from labelsure.datasets.readers.text import encoding_of
from labelsure.datasets.roles import listed
from labelsure.datasets.sheet import ColumnMapping, Sheet
from labelsure.errors import InvalidInput
from labelsure.settings import Settings

FORMATS = "CSV, JSON, JSONL, Parquet, or a zip or tar of images"
TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet")
_JSON_START = re.compile(r'\s*+((```|//|#).*+\s*+)*+(\{\s*["}]|\[\s*[\]{])')


@contextmanager
def open_sheet(file: Path, mapping: ColumnMapping, settings: Settings) -> Iterator[Sheet]:
    with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
        if archive.is_archive(file):
            with archive.open_archive(file, Path(scratch), settings.max_unpacked_bytes) as files:
                yield _with_rows(_read_archive(files, Path(scratch)))
        else:
            yield _with_rows(_read_table(file))


def _read_archive(files: Archive, scratch: Path) -> Sheet:
    tables = [name for name in files.names if name.lower().endswith(TABLE_SUFFIXES)]
    usual = [name for name in tables if Path(name).stem.lower() in ("labels", "metadata")]
    tables = usual or tables
    if len(tables) > 1:
        raise InvalidInput(
            f"The archive holds several tables ({listed(tables)}). "
            "Keep one, or call the one with the labels labels.csv."
        )
    if not tables:
        return folders.read(files)
    sheet = _read_table(files.extract(tables[0], scratch))
    if files.images and sheet.pictures is None:
        files.attach(sheet, posixpath.dirname(tables[0]))
    return sheet


def _read_table(file: Path) -> Sheet:
    with file.open("rb") as opened:
        if opened.read(4) == b"PAR1":
            return parquet.read(file)
    data = file.read_bytes()
    encoding = encoding_of(data)
    if encoding is None:
        raise InvalidInput(f"The file is not in a supported format. Upload {FORMATS}.")
    text = data.decode(encoding, errors="replace").removeprefix("\ufeff")
    if not text or text.isspace():
        raise InvalidInput("The file is empty.")
    return records.read(text) if _JSON_START.match(text) else delimited.read(text)


def _with_rows(sheet: Sheet) -> Sheet:
    if not len(sheet.table):
        first = sheet.rejects[0] if sheet.rejects else None
        cause = f" Row {first.row} was left out because {first.reason}." if first else ""
        raise InvalidInput(f"The file has no usable rows.{cause}")
    return sheet
