"""An import from end to end: read, validate, merge and save."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

from labelsure.datasets.dataset import Dataset, image_shards
from labelsure.datasets.merge import merge, require_usable
from labelsure.datasets.readers import open_sheet
from labelsure.datasets.sheet import ColumnMapping
from labelsure.datasets.validate import validate
from labelsure.settings import Settings


def import_file(
    file: Path,
    mapping: ColumnMapping,
    *,
    previous: Path | None,
    target: Path,
    settings: Settings,
    progress: Callable[[float], None],
) -> Dataset:
    """Write to the folder `target` the dataset in `previous`, if any, with `file` added."""
    dataset = before = Dataset.load(previous) if previous else Dataset.empty()
    target.mkdir()
    for shard in image_shards(previous) if previous else []:
        os.link(shard, target / shard.name)
    with file.open("rb") as upload:
        digest = hashlib.file_digest(upload, "sha256")
    digest.update(mapping.model_dump_json(exclude_defaults=True).encode())
    if digest.hexdigest() not in before.manifest.upload_hashes:
        with open_sheet(file, settings.max_unpacked_bytes) as sheet:
            rows = validate(
                sheet,
                mapping,
                before.manifest,
                image_shard=target / f"images-{len(before.manifest.upload_hashes):05}.parquet",
                max_pixels=settings.max_pixels,
                progress=progress,
            )
        dataset = merge(before, rows)
        dataset.manifest.upload_hashes.append(digest.hexdigest())
        require_usable(dataset, before, settings.max_classes)
    dataset.save(target)
    return dataset
