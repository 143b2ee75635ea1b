"""Suggested labels in the form of Label Studio's predictions."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from labelsure.bridge import cleaned
from labelsure.datasets import writers
from labelsure.datasets.dataset import Manifest
from labelsure.datasets.roles import OWN_PREFIX
from labelsure.store import Store
from labelsure.store.tables import DatasetRow

Json = dict[str, Any]

VERSION_PREFIX = "labelsure-"


class Suggestion(NamedTuple):
    label: str
    # Low means that a person should look: the confidence in the task's present label or, if it
    # has none, in the suggested one.
    score: float


def model_version(model_id: str) -> str:
    return VERSION_PREFIX + model_id


def prediction(suggestion: Suggestion, from_name: str, to_name: str, model_id: str) -> Json:
    names = {"from_name": from_name, "to_name": to_name, "type": "choices"}
    return {
        "result": [names | {"value": {"choices": [suggestion.label]}}],
        "score": round(suggestion.score, 6),
        "model_version": model_version(model_id),
    }


def suggestions(
    store: Store, row: DatasetRow, model_id: str, decisions: pa.Table
) -> dict[str, Suggestion]:
    """By item id. An item that neither the model nor a person has judged has no suggestion."""
    likeliest: dict[str, float] = {}
    scores = pq.ParquetFile(cleaned.scores_file(store, row, model_id))
    for batch in scores.iter_batches(4096, columns=["id", "label", "distribution"]):
        if len(batch := batch.filter(batch["label"].is_null())):
            top = np.max([np.asarray(share) for share in batch["distribution"].flatten()], axis=0)
            likeliest.update(zip(batch["id"].to_pylist(), top.tolist(), strict=True))
    found = {}
    columns = decisions.select(["id", "label", "decided_by", "confidence", "discarded"])
    for item_id, label, decided_by, score, discarded in zip(
        *columns.to_pydict().values(), strict=True
    ):
        # What a person has settled sorts last.
        if decided_by in ("review", "trusted_label"):
            score = 1.0
        elif decided_by == "model" and score is None:
            score = likeliest.get(item_id)
        if label is not None and score is not None and not discarded:
            found[item_id] = Suggestion(label, score)
    return found


def write_tasks(
    tables: Iterable[pa.Table],
    manifest: Manifest,
    suggested: dict[str, Suggestion],
    ids: Iterator[str],
    names: tuple[str, str],
    model_id: str,
) -> Iterator[bytes]:
    """The cleaned rows, whose items have these `ids`, as a file that Label Studio imports."""
    separator = b"\n"
    yield b"["
    for table in tables:
        tasks = []
        for data in writers.records(
            table.drop_columns([manifest.label_column, f"{OWN_PREFIX}label"])
        ):
            suggestion = suggested.get(next(ids))
            made = [prediction(suggestion, *names, model_id)] if suggestion else []
            tasks += [separator, writers.as_json({"data": data, "predictions": made})]
            separator = b",\n"
        yield b"".join(tasks)
    yield b"\n]\n"
