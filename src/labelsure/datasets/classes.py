"""A dataset's classes: their spellings, and which have too little evidence."""

import unicodedata
from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from labelsure.datasets import cells
from labelsure.datasets.dataset import Dataset, Summary
from labelsure.errors import InvalidInput, listed

FEW_ITEMS = 2


def spelling(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().removesuffix(".")


def merge_spellings(dataset: Dataset) -> None:
    """Merge each rare spelling into the common class that differs only by case or a full stop."""
    counts = _counts(dataset.votes["label"]) + _counts(dataset.items["trusted_label"])
    declared = set(dataset.manifest.declared_classes)
    commonest: dict[str, str] = {}
    merged = {}
    for name, count in sorted(counts.items(), key=lambda entry: (-entry[1], entry[0])):
        common = commonest.setdefault(spelling(name), name)
        rare = count <= counts[common] / 10 or count <= min(FEW_ITEMS, counts[common] / 2)
        if rare and name not in declared:
            merged[name] = common
            dataset.manifest.file_warnings.append(
                f"{count} labels spelt {name!r} were merged into the class {common!r}."
            )
    if merged:
        dataset.votes = _renamed(dataset.votes, "label", merged)
        dataset.items = _renamed(dataset.items, "trusted_label", merged)


def survey(dataset: Dataset) -> tuple[list[str], list[str]]:
    """The classes in order, and warnings about those with little evidence."""
    trusted = _counts(dataset.items["trusted_label"])
    voted = dataset.votes.group_by(["item", "label"]).aggregate([])
    items = _counts(voted["label"]) | trusted
    names = sorted({*items, *dataset.manifest.declared_classes})
    groups = {
        "are declared but have no items": [name for name in names if not items[name]],
        "have only one or two items, which is too little evidence to check their labels": [
            name for name in names if 0 < items[name] <= FEW_ITEMS
        ],
        "have no trusted item": [name for name in names if trusted and not trusted[name]],
    }
    return names, [f"These classes {fact}: {listed(of)}." for fact, of in groups.items() if of]


def training_bytes(summary: Summary) -> int:
    """Roughly the memory of the tables, items by classes, that training holds at once."""
    classes = len(summary.classes)
    return 4 * 32 * (summary.items + classes) * classes


def require_few(summary: Summary, max_classes: int) -> None:
    if len(summary.classes) > max_classes:
        raise InvalidInput(
            f"The labels have {len(summary.classes):,} classes, over the limit of {max_classes:,} "
            f"(LABELSURE_MAX_CLASSES). Scoring them would take about "
            f"{training_bytes(summary) / 2**30:.1f} GB of memory. If {summary.columns.label!r} is "
            "not the label column, name the right one in the mapping's `label`."
        )


def _counts(column: pa.ChunkedArray) -> Counter[str]:
    counts = pc.value_counts(column.drop_null()).to_pylist()
    return Counter({entry["values"]: entry["counts"] for entry in counts})


def _renamed(table: pa.Table, column: str, names: dict[str, str]) -> pa.Table:
    renamed = cells.parse(table[column], lambda name: names.get(name, name))
    values = pa.array(renamed, table[column].type)
    return table.set_column(table.column_names.index(column), column, values)
