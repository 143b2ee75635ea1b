"""CSV and its relatives, with any usual separator."""

import csv
import io
import re
from collections.abc import Iterator
from typing import Any

import clevercsv

from labelsure.datasets.headers import ORIGINAL_LABEL
from labelsure.datasets.limits import Limits
from labelsure.datasets.raw_table import RawTable
from labelsure.datasets.readers import grid

_SAMPLE_LINES = 50
_SAMPLE_CHARACTERS = 50_000


def read(text: str, limits: Limits) -> RawTable:
    lines = io.StringIO(text, newline="").readlines()
    # Room for the longest text, and yet an open quotation mark does not search the whole file.
    longest = limits.settings.max_text_length
    csv.field_size_limit(min(max(2**24, 2 * longest), 2**31 - 1))
    options = _dialect(lines)
    raw = grid.to_raw_table(_rows(lines, options, longest), limits)
    raw.decimal_comma = options["delimiter"] == ";"
    return raw


def _dialect(lines: list[str]) -> dict[str, Any]:
    if own_export := re.search(f'([,;\t|])"?{ORIGINAL_LABEL}', lines[0]):
        return {"delimiter": own_export[1]}
    top = "".join(line.rstrip("\r\n") + "\n" for line in lines[:_SAMPLE_LINES])
    sample = top[:_SAMPLE_CHARACTERS].replace("\0", "")
    sample = sample[: sample.rfind("\n") + 1] or sample
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=list(",;\t|"))
    delimiter = (dialect and dialect.delimiter) or ","
    escaped = dialect and dialect.escapechar == "\\" and '\\"' in sample and '\\""' not in sample
    header = top.partition("\n")[0]
    spaced = header.count(f"{delimiter} ") == header.count(delimiter) > 0 and delimiter != "\t"
    return {
        "delimiter": delimiter,
        "escapechar": "\\" if escaped else None,
        "skipinitialspace": spaced
        or (f'{delimiter} "' in sample and f'{delimiter}"' not in sample),
    }


def _rows(lines: list[str], options: dict[str, Any], longest: int) -> Iterator[list[str] | str]:
    """Parse strictly, so that a stray quotation mark cannot swallow the rows after it."""
    start = 0
    while start < len(lines):
        reader = csv.reader(
            map(lines.__getitem__, range(start, len(lines))), strict=True, **options
        )
        parsed = 0
        try:
            for row in reader:
                parsed = reader.line_num
                yield row
            return
        except csv.Error:
            line = lines[start + parsed].rstrip("\r\n")
            start += parsed + 1
        if len(line) > csv.field_size_limit():
            yield f"it has a cell of more than {longest:,} characters (LABELSURE_MAX_TEXT_LENGTH)"
        else:
            unpaired = line.count('"') % 2
            yield next(csv.reader([line], quotechar=None if unpaired else '"', **options))
