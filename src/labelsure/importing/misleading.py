"""Columns that would mislead a model. Each check returns its reason, or None."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from labelsure.datasets import cells, sniffing
from labelsure.datasets.headers import plain_name
from labelsure.datasets.table_features import FeatureColumn

ABOUT_VOTES = "it differs among the rows of one item, so it describes the votes"

_LABEL_WORDS = re.compile(
    r"(^|_)(labels?|truth|true|gold|annotat[a-z]+|rater|worker|pred|predicted|target|class)"
    r"(\d*$|\d*_)"
)
_ANSWER_WORDS = {"yes", "no", "y", "n", "true", "false", "t", "f", "low", "medium", "high"}
_LABELLING_WORDS = re.compile(
    r"(^|_)(annotat[a-z]+|labell?(s|ed|er|ing)?|rater|worker|assignment|agreement|confidence"
    r"|pred(s|icted|ictions?)?|probs?|probabilit[a-z]+|logits?"
    r"|explanation|rationale|reasoning|justification)\d*(_|$)"
)
_ID_WORDS = re.compile(r"(^|_)(ids?|idx|uuid|guid|hash)\d*$")
# A column is a set of labels when this share of its values says so.
_MOST = 0.8
_SAMPLE = 20_000
_FEWEST_ROWS = 20
_ROWS_A_VALUE = 4


def gives_label_away(
    table: pa.Table, name: str, *, labels: NDArray[np.object_], classes: set[str], is_only: bool
) -> str | None:
    column = table[name]
    if pa.types.is_nested(column.type):
        return None
    if len(column[:1000].unique()) <= 3 * len(classes) + 1 and _holds_labels(name, column, classes):
        return "it looks like another set of labels"
    if not is_only and any(
        _decides(counts) and _decides(counts.T) for counts in _cross_tables(column, labels)
    ):
        return "it is the label under other names"
    return None


def follows_label(table: pa.Table, name: str, labels: NDArray[np.object_]) -> str | None:
    """For a column beside a text or an image: a subclass, or a group of classes.

    People's labels do not agree with real content in every row. A column that does was filled in
    from them, and would vouch for the wrong ones too. In a plain table it may be the rule that
    made the labels, so it stays.
    """
    if pa.types.is_nested(table[name].type):
        return None
    if any(_decides(counts) or _decides(counts.T) for counts in _cross_tables(table[name], labels)):
        return "it follows the label without exception, so it would hide the wrong ones"
    return None


def is_metadata(table: pa.Table, name: str) -> str | None:
    """For a column that stands beside a text or an image."""
    column, plain = table[name], plain_name(name)
    if _LABELLING_WORDS.search(plain):
        return "its name says that it describes the labelling, not the item"
    if _ID_WORDS.search(plain) or name.endswith(("Id", "ID")):
        return "it is an id"
    if name.startswith("_"):
        return "it is bookkeeping"
    if sniffing.is_vectors(column):
        return None
    if sniffing.is_nested(column) or "binary" in str(column.type):
        return "it holds nested values or bytes"
    if sniffing.names_places(column):
        return "it names files or web addresses"
    return "it has the same value in every row" if len(column.unique()) == 1 else None


def only_identifies(feature: FeatureColumn, column: pa.ChunkedArray) -> str | None:
    if feature.type == "vector":
        return None
    if feature.type == "number" and _is_counter(column):
        return "it only numbers the rows"
    is_name = feature.type == "category" or _ID_WORDS.search(plain_name(feature.name))
    if is_name and len(cells.distinct(column)[0]) > max(20, 0.9 * len(column)):
        return "nearly every row has a value of its own"
    return None


def varying_by_vote(
    table: pa.Table, ids: NDArray[np.int64], names: list[str], main: list[str]
) -> set[str]:
    """The columns that often differ among one id's rows, where one of the `main` columns does not.

    One that seldom differs is content, and those rows are conflicts.
    """
    if ids.max() + 1 == len(ids):
        return set()

    def compare(name: str) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Which rows repeat a value for their id, and which of those give another."""
        values = cells.parse(table[name], cells.to_text)
        filled = np.flatnonzero(values.astype(bool))
        _, first, own = np.unique(ids[filled], return_index=True, return_inverse=True)
        repeats, differs = np.zeros((2, len(ids)), bool)
        repeats[np.delete(filled, first)] = True
        differs[filled] = values[filled] != values[filled[first][own]]
        return repeats, differs

    same_item = ~min((compare(name)[1] for name in main), key=np.count_nonzero)
    compared = {name: compare(name) for name in names if not pa.types.is_nested(table[name].type)}
    return {
        name
        for name, (repeats, differs) in compared.items()
        if (differs & same_item).sum() > 0.1 * (repeats & same_item).sum()
    }


def _cross_tables(
    column: pa.ChunkedArray, labels: NDArray[np.object_]
) -> Iterator[NDArray[np.int64]]:
    """Counts [values, classes] of every cell, of the filled ones, and of filled against empty."""
    rows = np.flatnonzero(labels.astype(bool))
    rows = rows[:: len(rows) // _SAMPLE + 1]
    column, classes = column.take(rows), cells.codes(labels[rows])
    values, filled = cells.distinct(column)[1], np.asarray(column.is_valid(), bool)
    readings = [(values, classes)]
    if not filled.all():
        readings += [(values[filled], classes[filled]), (filled.astype(np.int32), classes)]
    for value, label in readings:
        # Where values hardly recur, they go with one class by chance.
        if len(value) >= max(_FEWEST_ROWS, _ROWS_A_VALUE * len(np.unique(value))):
            counts = np.zeros((value.max() + 1, label.max() + 1), np.int64)
            np.add.at(counts, (value, label), 1)
            yield counts


def _decides(counts: NDArray[np.int64]) -> bool:
    """Whether a row of the table tells its column, with next to no exception."""
    exceptions = counts.sum() - counts.max(1).sum()
    # Against the cases outside the largest column, which any guess would get right.
    others = counts.sum() - counts.sum(0).max()
    return bool(others >= 5 and exceptions <= 0.01 * others)


def _holds_labels(name: str, column: pa.ChunkedArray, classes: set[str]) -> bool:
    known = {label.casefold() for label in classes}
    names = cells.parse(column, lambda value: (cells.to_name(value) or "").casefold())
    given = names[names != ""].tolist()
    in_classes = sum(value in known for value in given) >= _MOST * max(len(given), 1)
    # Any feature may hold 0 and 1, or yes and no. Then only the column's name can tell.
    generic = all(label in _ANSWER_WORDS or cells.to_number(label) is not None for label in known)
    plain = plain_name(name)
    if plain.startswith(("label_", "true_label", "ground_truth")) or plain == "truth":
        return in_classes or len(set(given)) == len(known)
    return in_classes and (not generic or bool(_LABEL_WORDS.search(plain)))


def _is_counter(column: pa.ChunkedArray) -> bool:
    top = cells.plain_numbers(column[:20])
    if top is None or len(top) < 20 or (top != np.floor(top)).any():
        return False
    numbers = cells.plain_numbers(column)
    if numbers is None or np.ptp(numbers) != len(numbers) - 1:
        return False
    return bool((np.diff(np.sort(numbers)) == 1).all())
