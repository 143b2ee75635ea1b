"""Decides which of a first file's columns are content, where the mapping does not say."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from labelsure.datasets import cells, sniffing
from labelsure.datasets.headers import USUAL_NAMES, plain_name
from labelsure.datasets.raw_table import ColumnMapping, RawTable
from labelsure.datasets.table_features import FeatureColumn
from labelsure.importing import misleading
from labelsure.importing.feature_types import feature_type
from labelsure.importing.roles import spare_columns

_SAMPLE = 20_000
# A table's encoder tells this many categories apart.
_FEW_VALUES = 100
_SENTENCE_WORDS = 8


def choose_content(
    raw: RawTable,
    roles: ColumnMapping,
    labels: NDArray[np.object_],
    classes: set[str],
    *,
    mapped: bool,
) -> list[FeatureColumn]:
    """Complete the roles' content and their `unused`, and return the typed features."""
    if mapped:
        return [feature_type(raw, name) for name in dict.fromkeys(roles.features or ())]
    table, unused = raw.table, roles.unused

    def sift(names: list[str], reason_for: Callable[[str], str | None]) -> list[str]:
        unused.update({name: reason for name in names if (reason := reason_for(name))})
        return [name for name in names if name not in unused]

    def sift_leaks(names: list[str], reason_for: Callable[[str], str | None]) -> list[str]:
        kept = sift(names, reason_for)
        raw.warnings += [
            f"The column {name!r} is not used as a feature, because {unused[name]}. "
            "To use it, list it in the mapping's `features`."
            for name in names
            if name in unused
        ]
        return kept

    spare = spare_columns(table, roles)
    if raw.image_files and not roles.image:
        roles.image = next((name for name in spare if sniffing.names_images(table[name])), None)
        spare = [name for name in spare if name != roles.image]
    leak_in = partial(misleading.gives_label_away, table, labels=labels, classes=classes)
    spare = sift_leaks(
        spare, lambda name: leak_in(name, is_only=len(spare) == 1 and not roles.names_content)
    )

    top = table[:_SAMPLE]
    ids = cells.codes(cells.parse(top[roles.id], cells.to_text)) if roles.id else None
    items = top if ids is None else _first_rows(top, ids)
    texts = [name for name in spare if _is_text(name, items[name])]
    if roles.text or texts:
        # A few prompts, each with many answers, are texts too.
        texts += [name for name in spare if name not in texts and _has_sentences(items[name])]
    texts = sift(texts, lambda name: misleading.is_metadata(table, name))
    texts.sort(key=lambda name: sniffing.richness(items[name]), reverse=True)
    if roles.names_content or texts:
        # These columns stand beside other content, so a doubtful one costs little to leave out.
        spare = sift(
            [name for name in spare if name not in unused], partial(misleading.is_metadata, table)
        )
        main_text = None if roles.names_content else texts[0]
        spare = sift_leaks(
            spare,
            lambda name: (
                None if name == main_text else misleading.follows_label(table, name, labels)
            ),
        )
        if ids is not None:
            main = [*filter(None, [roles.image]), *roles.texts]
            varying = misleading.varying_by_vote(top, ids, spare, main or texts)
            spare = sift(spare, lambda name: misleading.ABOUT_VOTES if name in varying else None)
    roles.set_texts(roles.texts + [name for name in texts if name not in unused])

    typed = {name: feature_type(raw, name) for name in spare if name not in {*texts, *unused}}
    roles.features = (
        sift(list(typed), lambda name: misleading.only_identifies(typed[name], table[name])) or None
    )
    return [typed[name] for name in roles.features or ()]


def _first_rows(table: pa.Table, ids: NDArray[np.int64]) -> pa.Table:
    first = np.unique(ids, return_index=True)[1]
    return table if len(first) == len(table) else table.take(first)


def _is_text(name: str, column: pa.ChunkedArray) -> bool:
    if not _has_words(filled := column.drop_null()):
        return False
    if plain_name(name) in ("text", *USUAL_NAMES["text"]):
        return True
    # Categories are few, and each recurs: five times on average, or twice in a tiny file.
    most_categories = min(_FEW_VALUES, max(len(filled) / 5, min(8, len(filled) / 2)))
    is_varied = len(filled.unique()) > most_categories
    return is_varied and (sniffing.is_prose(filled) or sniffing.is_titles(filled))


def _has_sentences(column: pa.ChunkedArray) -> bool:
    return (
        _has_words(filled := column.drop_null()) and sniffing.mean_words(filled) >= _SENTENCE_WORDS
    )


def _has_words(filled: pa.ChunkedArray) -> bool:
    if not cells.is_text(filled.type) or cells.plain_numbers(filled[:100]) is not None:
        return False
    return not (sniffing.is_nested(filled) or sniffing.is_vectors(filled))
