"""Suggested labels in the form of Label Studio's predictions."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from labelsure.datasets import writers
from labelsure.datasets.dataset import Manifest
from labelsure.datasets.headers import OWN_PREFIX
from labelsure.datasets.tasks import VERSION_PREFIX
from labelsure.models.options import FLAG_THRESHOLD

Json = dict[str, Any]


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


def suggestions(decisions: pa.Table) -> dict[str, Suggestion]:
    """By item id. An item that neither the model nor a person has judged has no suggestion."""
    found = {}
    names = ["id", "label", "decided_by", "confidence", "top_probability", "discarded"]
    for item_id, label, decided_by, score, top_probability, discarded in zip(
        *decisions.select(names).to_pydict().values(), strict=True
    ):
        # What a person has settled sorts last.
        if decided_by in ("review", "trusted_label"):
            score = 1.0
        elif decided_by == "model" and score is None:
            score = top_probability
        if label is not None and score is not None and not discarded:
            found[item_id] = Suggestion(label, score)
    return found


def alternative(scores: Json) -> str | None:
    """For a flagged label that the model has too little proof to correct: the class that the
    content points to. A reviewer has no use for the suspect label as a suggestion."""
    flagged = scores["confidence"] is not None and scores["confidence"] < FLAG_THRESHOLD
    uncorrected = flagged and scores["corrected_label"] == scores["label"]
    return scores["prediction"] if uncorrected else None


def with_alternatives(found: dict[str, Suggestion], score_file: Path) -> dict[str, Suggestion]:
    columns = ["id", "label", "confidence", "corrected_label", "prediction"]
    flagged = pq.read_table(
        score_file, columns=columns, filters=[("confidence", "<", FLAG_THRESHOLD)]
    )
    changed = {}
    for scores in flagged.to_pylist():
        own, label = found.get(scores["id"]), alternative(scores)
        # An item that a person has settled since has a score of 1.
        if own and label and own.score < FLAG_THRESHOLD:
            changed[scores["id"]] = own._replace(label=label)
    return found | changed


def write_tasks(
    parts: Iterable[tuple[pa.Table, pa.Table]],
    manifest: Manifest,
    names: tuple[str, str],
    model_id: str,
) -> Iterator[bytes]:
    """The cleaned rows and their decisions, as a file that Label Studio imports."""
    separator = b"\n"
    yield b"["
    for table, decided in parts:
        tasks, suggested = [], suggestions(decided)
        rows = writers.records(table.drop_columns([manifest.label_column, f"{OWN_PREFIX}label"]))
        for item_id, data in zip(decided["id"].to_pylist(), rows, strict=True):
            suggestion = suggested.get(item_id)
            made = [prediction(suggestion, *names, model_id)] if suggestion else []
            tasks += [separator, writers.as_json({"data": data, "predictions": made})]
            separator = b",\n"
        yield b"".join(tasks)
    yield b"\n]\n"
