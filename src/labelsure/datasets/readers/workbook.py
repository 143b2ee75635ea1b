"""Excel and OpenDocument workbooks."""

import re
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from labelsure.datasets import cells
from labelsure.datasets.headers import is_label_header
from labelsure.datasets.limits import Limits
from labelsure.datasets.raw_table import RawTable
from labelsure.datasets.readers import grid, unpacking
from labelsure.errors import InvalidInput, listed

_OLD_EXCEL = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c (?:[^<>]*? )?r="([A-Z]{1,7})(\d{1,10})"[^<>]*(?<!/)>')


def is_workbook(file: Path) -> bool:
    with file.open("rb") as opened:
        start = opened.read(8)
    with suppress(InvalidInput), unpacking.reporting_damage():
        if start.startswith(b"PK"):
            with zipfile.ZipFile(file) as members:
                names = set(members.namelist())
            return "xl/workbook.xml" in names or {"mimetype", "content.xml"} <= names
    return start == _OLD_EXCEL


def read(file: Path, wanted: str | None, limits: Limits) -> RawTable:
    with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
        if unpacking.is_packed(file):
            file = _checked_copy(file, Path(scratch), limits)
        try:
            with file.open("rb") as opened, CalamineWorkbook.from_filelike(opened) as book:
                return _chosen_sheet(book, wanted, limits)
        except PasswordError:
            raise InvalidInput("The workbook has a password. Save it without one.") from None
        except BaseException as error:
            # A fault in calamine's Rust code arrives as a class that cannot be imported.
            if isinstance(error, CalamineError) or type(error).__name__ == "PanicException":
                raise InvalidInput(f"The workbook is damaged or cut short: {error}") from None
            raise


def _checked_copy(file: Path, scratch: Path, limits: Limits) -> Path:
    """Calamine trusts a zip's sizes, and makes room for every cell up to a sheet's farthest."""
    target = scratch / "workbook"
    with (
        unpacking.open_as_zip(file, scratch, limits) as members,
        unpacking.reporting_damage(),
        zipfile.ZipFile(target, "w") as copy,
    ):
        for name in set(members.namelist()):
            rows, columns, tail = 0, 0, b""
            with members.open(name) as source, copy.open(name, "w", force_zip64=True) as part:
                while block := source.read(unpacking.BLOCK):
                    part.write(block)
                    if b"<!ENTITY" in (block := tail + block):
                        raise InvalidInput("The workbook declares XML entities, which are refused.")
                    if found := _FILLED_CELL.findall(block):
                        letters, numbers = map(set, zip(*found, strict=True))
                        rows = max(rows, *map(int, numbers))
                        columns = max(columns, *map(_column_number, letters))
                        limits.require_table(rows, columns)
                    tail = block[-200:]
    return target


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _chosen_sheet(book: CalamineWorkbook, wanted: str | None, limits: Limits) -> RawTable:
    if wanted is not None:
        if wanted not in book.sheet_names:
            raise InvalidInput(
                f"The mapping's `sheet` is {wanted!r}, but the workbook's sheets are "
                f"{listed(book.sheet_names)}."
            )
        return grid.to_raw_table(_rows(_load(book, wanted)), limits)
    shown = (
        _load(book, sheet.name)
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    )
    filled = [sheet for sheet in shown if sheet.height > 1]
    if not filled:
        raise InvalidInput("The workbook has no visible sheet with rows below a header.")
    tables = [sheet for sheet in filled if sheet.width > 1] or filled
    tables = [sheet for sheet in tables if _names_labels(sheet)] or tables
    if len(tables) > 1:
        raise InvalidInput(
            f"The workbook has several sheets ({listed([sheet.name for sheet in tables])}). "
            f'Choose one in the mapping: {{"sheet": "{tables[0].name}"}}.'
        )
    chosen = grid.to_raw_table(_rows(tables[0]), limits)
    if others := [sheet.name for sheet in filled if sheet is not tables[0]]:
        chosen.warnings.append(
            f"The sheet {tables[0].name!r} was read, and not {listed(others)}. "
            "To read another, name it in the mapping's `sheet`."
        )
    return chosen


def _load(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _names_labels(sheet: CalamineSheet) -> bool:
    top = sheet.to_python(nrows=grid.HEADER_SEARCH_ROWS)
    return any(isinstance(cell, str) and is_label_header(cell) for row in top for cell in row)


def _rows(sheet: CalamineSheet) -> Iterator[list[str]]:
    """A cell that is merged down several rows counts in each of them."""
    if sheet.start is None:
        return
    merged: dict[int, list[tuple[int, int]]] = {}
    with suppress(CalamineError):
        for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
            if left == right and 0 <= left - sheet.start[1] < sheet.width:
                merged.setdefault(top, []).append((left - sheet.start[1], bottom))
    carried: list[tuple[int, int, str]] = []
    for number, values in enumerate(sheet.iter_rows()):
        row = [cell if isinstance(cell, str) else cells.to_text(cell) or "" for cell in values]
        carried = [entry for entry in carried if entry[1] >= number]
        for column, _, value in carried:
            row[column] = value
        carried += [(column, bottom, row[column]) for column, bottom in merged.get(number, ())]
        yield row
