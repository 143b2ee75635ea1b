"""SageMaker Ground Truth's output manifest: JSON Lines, with each job's label and its metadata."""

from collections.abc import Iterable
from typing import Any

from labelsure.datasets import cells
from labelsure.datasets.headers import EXPORTED_LABEL
from labelsure.datasets.limits import Limits
from labelsure.datasets.raw_table import ColumnMapping, RawTable
from labelsure.datasets.readers import records
from labelsure.datasets.readers.label_studio import choose_control
from labelsure.datasets.sniffing import names_images
from labelsure.errors import InvalidInput

_METADATA = "-metadata"


def _jobs(record: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {
        key.removesuffix(_METADATA): value
        for key, value in record.items()
        if key.endswith(_METADATA) and isinstance(value, dict)
    }


def matches(record: dict[str, Any]) -> bool:
    is_line = "source-ref" in record or ("source" in record and bool(_jobs(record)))
    return is_line and EXPORTED_LABEL not in record


def read(lines: Iterable[tuple[int, Any]], mapping: ColumnMapping, limits: Limits) -> RawTable:
    lines = list(lines)
    jobs = {
        name: None
        for _, record in lines
        if isinstance(record, dict)
        for name, metadata in _jobs(record).items()
        if "class-name" in metadata or "confidence-map" in metadata
    }
    if not (jobs or mapping.label):
        raise InvalidInput(
            "The manifest has no labels from a classification job. Upload the job's "
            "output.manifest; boxes and other kinds of label are not supported."
        )
    job = choose_control(list(jobs), set(), mapping.label) if jobs else mapping.label or ""
    rows = (
        (number, _row(record, job) if isinstance(record, dict) and jobs else record)
        for number, record in lines
    )
    raw = records.to_raw_table(rows, limits)
    raw.mapping.label, raw.mapping.ignore = job, [other for other in jobs if other != job]
    if "source-ref" not in raw.table.column_names:
        raw.mapping.text = "source"
    elif names_images(raw.table["source-ref"]):
        raw.mapping.image = "source-ref"
    else:
        raise InvalidInput(
            "The manifest's `source-ref` names files that are not images. Texts must be in the "
            "manifest itself, as `source`."
        )
    return raw


def _row(record: dict[str, Any], job: str) -> dict[str, Any]:
    metadata = _jobs(record).get(job, {})
    label, confidence = metadata.get("class-name"), metadata.get("confidence")
    names, confidences = metadata.get("class-map"), metadata.get("confidence-map")
    if isinstance(names, dict) and isinstance(confidences, dict) and names:
        label = list(names.values()) if len(names) > 1 else next(iter(names.values()))
        confidence = confidences.get(next(iter(names)))
    # People's confidences and the automatic labeller's are on different scales.
    annotator = "automatic" if metadata.get("human-annotated") == "no" else "workers"
    own = {key: value for key, value in record.items() if not key.endswith(_METADATA)}
    return own | {
        job: label,
        "annotator": annotator if label is not None else None,
        # A job with one worker an item writes 0, which means unknown.
        "annotator_confidence": None if cells.to_number(confidence) == 0 else confidence,
    }
