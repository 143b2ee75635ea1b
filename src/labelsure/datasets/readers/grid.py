"""Makes a raw table of a grid of cells, as a CSV file or a worksheet holds them."""

import itertools
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labelsure.datasets import cells
from labelsure.datasets.headers import EXPORTED_LABEL, holds_own_scores, is_known_header
from labelsure.datasets.limits import Limits
from labelsure.datasets.raw_table import RawTable, Reject
from labelsure.errors import InvalidInput

HEADER_SEARCH_ROWS = 30
_CELLS_PER_BATCH = 500_000


def to_raw_table(grid: Iterable[list[str] | str], limits: Limits) -> RawTable:
    """Each entry of `grid` is a row's cells, or the reason why that row could not be split."""
    filled = (
        (number, row)
        for number, row in enumerate(grid, start=1)
        if any(cell.strip() for cell in row)
    )
    top = list(itertools.islice(filled, HEADER_SEARCH_ROWS))
    top_cells = [row if isinstance(row, list) else [] for _, row in top]
    if not any(top_cells):
        raise InvalidInput("The file has no rows.")
    limits.require_table(0, max(map(len, top_cells)))
    at = _header_index(top_cells)
    header = top_cells[at]
    names = _column_names(header, top_cells[at + 1 :])
    named = max(index for index, name in enumerate(header) if name.strip()) + 1

    rows, positions, rejects, batches = [], [], [], []
    batch: list[str] = []
    for position, (number, row) in enumerate(itertools.chain(top[at + 1 :], filled)):
        if isinstance(row, str):
            rejects.append(Reject(row=number, reason=row))
        elif row == header:
            rejects.append(Reject(row=number, reason="it repeats the header"))
        elif not named <= len(row) <= len(names):
            reason = f"it has {len(row)} cells where the header has {named}"
            advice = "; put quotes round a value that holds the separator" * (len(row) > named)
            rejects.append(Reject(row=number, reason=reason + advice))
        else:
            rows.append(number)
            positions.append(position)
            batch += row
            batch += [""] * (len(names) - len(row))
            if len(batch) >= _CELLS_PER_BATCH:
                limits.require_table(len(rows), len(names))
                batches.append(_columns(batch, names))
                batch = []
    table = pa.concat_tables([*batches, _columns(batch, names)])
    if EXPORTED_LABEL in names or holds_own_scores(table):
        table = _without_apostrophes(table)
    return RawTable(table, np.array(rows, np.int64), np.array(positions, np.int64), rejects)


def _without_apostrophes(table: pa.Table) -> pa.Table:
    """Our own CSV files put one before each cell that a spreadsheet would run as a formula."""

    def plain(column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
        if not pc.any(pc.starts_with(column, "'")).as_py():
            return column
        return pa.array(cells.parse(column, cells.from_spreadsheet_text), column.type)

    names = list(map(cells.from_spreadsheet_text, table.column_names))
    require_distinct([name or "" for name in names])
    return pa.table(list(map(plain, table.columns)), names)


def _header_index(top: list[list[str]]) -> int:
    """Titles and notes above the header are narrower than the table."""
    filled = [[cell for cell in row if cell.strip()] for row in top]
    widths = [len(row) for row in filled if row]
    usual_width = max(widths, key=lambda width: (widths.count(width), width))
    # One column may be nameless: pandas writes its index so.
    least = max(usual_width - 1, min(usual_width, 2))
    first_wide = next(index for index, row in enumerate(filled) if len(row) >= least)
    # Notes in two cells, or a row of group names, are told from the header by its known words.
    known = [sum(map(is_known_header, row)) if len(row) > 1 else 0 for row in filled]
    nearby = known[: first_wide + 6]
    if max(nearby) >= 2:
        return nearby.index(max(nearby))
    says_label = [index for index in range(len(nearby)) if "label" in map(str.lower, top[index])]
    return says_label[0] if says_label and not known[first_wide] else first_wide


def _column_names(header: list[str], below: list[list[str]]) -> list[str]:
    if all(cells.to_number(name) is not None for name in header):
        raise InvalidInput("The first row holds only numbers. Add a header that names the columns.")
    if below and all(len(row) == len(header) + 1 and not row[-1].strip() for row in below):
        header = [*header, ""]
    names = [" ".join(name.split()) or f"Unnamed: {at}" for at, name in enumerate(header)]
    require_distinct(names)
    return names


def require_distinct(names: list[str]) -> None:
    if len(set(names)) < len(names):
        twice = Counter(names).most_common(1)[0][0]
        raise InvalidInput(
            f"The header has two columns called {twice!r}. Rename one, or add a header row if "
            "the file has none."
        )


def _columns(row_major: list[str], names: list[str]) -> pa.Table:
    values = pa.array(row_major, pa.large_string())
    empty = np.asarray(pc.equal(values, ""))
    width = len(names)
    places = (
        pa.array(np.arange(at, len(values), width), mask=empty[at::width]) for at in range(width)
    )
    return pa.table([values.take(place) for place in places], names)
