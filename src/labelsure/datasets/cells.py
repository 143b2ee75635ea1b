"""What a cell means as a name, a number or a vector."""

import json
import math
import re
import unicodedata
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Parsed = TypeVar("Parsed")

MISSING_WORDS = {"", "-", "--", "?", ".", "na", "n/a", "nan", "null", "none", "missing", "<na>"}
_WHOLE_WITH_POINT = re.compile(r"(-?(?:0|[1-9]\d*))\.0+")
# Text that already starts with apostrophes gets one more, so that removing one always undoes it.
_FORMULA = re.compile(r"(?![-+][\d.,]+([eE][-+]?\d+)?\Z)'*(\s*[-+=@]|[\t\r])")
_GROUPED = re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_COMMA_DECIMAL = re.compile(r"(\d*|[1-9]\d{0,2}(\.\d{3})+),\d+([eE][-+]?\d+)?")
_DOT_GROUPED = re.compile(r"[1-9]\d{0,2}(\.\d{3})+")
_AMOUNT = re.compile(
    r"(?P<sign>[-+(]?)[$€£¥]? ?(?P<digits>[\d.,][\d.,' ]*(?:[eE][-+]?\d+)?)"
    r"(?P<unit>[%$€£¥]|(?<= )[^\d\s()-]{1,5})?(?P<after>[-)]?)"
)


def to_text(value: Any) -> str | None:
    """The cell as the user would type it, or None if it is empty."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, bool | list | dict):
        value = json.dumps(value, ensure_ascii=False, default=str)
    # JSON can spell half of a surrogate pair, which no encoding can store.
    text = str(value).encode(errors="replace").decode()
    return text if text.strip() else None


def to_name(value: Any) -> str | None:
    """A class, category or annotator. `1.0` is `1`, `007` stays, and outer spaces never count."""
    text = to_text(value)
    if text is None:
        return None
    name = unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()
    whole = _WHOLE_WITH_POINT.fullmatch(name)
    return whole[1] if whole else name


def as_spreadsheet_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def from_spreadsheet_text(text: str | None) -> str | None:
    return text[1:] if text and text[0] == "'" and _FORMULA.match(text, 1) else text


def to_number(value: Any, *, decimal_comma: bool = False) -> float | None:
    """The cell's number: NaN if it is missing, None if it is something else. A date is in days."""
    if value is None:
        return math.nan
    if isinstance(value, float | bool):
        return float(value)
    text = unicodedata.normalize("NFKC", str(value)).strip().replace("\N{MINUS SIGN}", "-")
    word = text.lower()
    if word in MISSING_WORDS or word.lstrip("+-") in ("inf", "infinity") or _is_error_cell(text):
        return math.nan
    if word in ("true", "false"):
        return float(word == "true")
    try:
        if amount := _AMOUNT.fullmatch(text):
            return _amount(amount, decimal_comma)
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / 86400


def _is_error_cell(text: str) -> bool:
    return text == "#N/A" or (text.startswith("#") and text.endswith(("!", "?")))


def _amount(amount: re.Match[str], decimal_comma: bool) -> float:
    digits = amount["digits"].replace(" ", "").replace("'", "")
    if _GROUPED.fullmatch(digits) and not decimal_comma:
        digits = digits.replace(",", "")
    elif _COMMA_DECIMAL.fullmatch(digits) or (decimal_comma and _DOT_GROUPED.fullmatch(digits)):
        digits = digits.replace(".", "").replace(",", ".")
    negative = amount["sign"] in ("-", "(") or amount["after"] == "-"
    return float(digits) * (-1 if negative else 1) / (100 if amount["unit"] == "%" else 1)


def uses_decimal_comma(texts: list[str], *, when_unclear: bool) -> bool:
    """Whether a column's commas are decimal marks. `1,5` settles it, and `1,500` does not."""
    amounts = (_AMOUNT.fullmatch(text.strip()) for text in texts if "," in text)
    digits = [amount["digits"].replace(" ", "") for amount in amounts if amount]
    fractions = [bool(_COMMA_DECIMAL.fullmatch(text)) for text in digits]
    thousands = [bool(_GROUPED.fullmatch(text)) for text in digits]
    if sum(fractions) == sum(thousands):
        return when_unclear and bool(digits)
    return sum(fractions) > sum(thousands)


def to_vector(value: Any) -> NDArray[np.float64] | None:
    """A list of numbers, or its text as JSON or NumPy prints it. None if it is anything else."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        value = value.strip().strip("[]").replace(",", " ").replace("null", "nan").split()
    if not isinstance(value, list | np.ndarray):
        return None
    try:
        vector = np.array(value, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        return None
    return vector if vector.ndim == 1 and len(vector) else None


def is_text(column_type: pa.DataType) -> bool:
    return bool(pa.types.is_string(column_type) or pa.types.is_large_string(column_type))


def distinct(column: pa.ChunkedArray) -> tuple[list[Any], NDArray[np.int32]]:
    """A column's distinct values, and which of them each row holds."""
    if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
        return column.to_pylist(), np.arange(len(column), dtype=np.int32)
    encoded = pc.dictionary_encode(column.combine_chunks(), null_encoding="encode")
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()


def parse(column: pa.ChunkedArray, meaning: Callable[[Any], Parsed]) -> NDArray[np.object_]:
    """Apply `meaning` to every row, calling it once per distinct value."""
    values, rows = distinct(column)
    return np.fromiter(map(meaning, values), dtype=object, count=len(values))[rows]


def codes(values: NDArray[np.object_]) -> NDArray[np.int64]:
    """Numbers the distinct values in the order in which they first appear."""
    seen: dict[Any, int] = {}
    return np.array([seen.setdefault(value, len(seen)) for value in values], np.int64)


def column_codes(column: pa.ChunkedArray) -> NDArray[np.int64]:
    """Like `codes`, with -1 for an empty cell."""
    encoded = pc.dictionary_encode(column.combine_chunks())
    return np.asarray(encoded.indices.fill_null(-1), dtype=np.int64)


def plain_numbers(column: pa.ChunkedArray) -> NDArray[np.float64] | None:
    """The whole column at once, if no cell needs interpreting."""
    if pa.types.is_temporal(column.type):
        return None
    try:
        return np.asarray(pc.cast(column, pa.float64(), safe=False), dtype=np.float64)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


def column_of(values: list[Any]) -> pa.Array:
    """Python values as a column. Where their types are mixed, they become text."""
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeError):
        return pa.array([to_text(value) for value in values], pa.large_string())
