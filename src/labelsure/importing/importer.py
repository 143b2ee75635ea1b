"""An import from end to end: read, validate, merge and save."""

import hashlib
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from labelsure.datasets.dataset import PER_UPLOAD, Dataset
from labelsure.datasets.raw_table import ColumnMapping, RawTable
from labelsure.datasets.readers import open_table
from labelsure.importing.merge import merge, require_change, require_usable
from labelsure.importing.numbering import renumber
from labelsure.importing.opinions import add_opinions, opinion_columns
from labelsure.importing.originals import save_originals
from labelsure.importing.validate import validate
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
    with file.open("rb") as upload:
        digest = hashlib.file_digest(upload, "sha256")
    digest.update(mapping.model_dump_json(exclude_defaults=True).encode())
    return import_table(
        open_table(file, mapping, settings),
        digest.hexdigest(),
        mapping,
        previous=previous,
        target=target,
        settings=settings,
        progress=progress,
    )


def import_table(
    reading: AbstractContextManager[RawTable],
    digest: str,
    mapping: ColumnMapping,
    *,
    previous: Path | None,
    target: Path,
    settings: Settings,
    progress: Callable[[float], None],
) -> Dataset:
    """A raw table whose `digest` the dataset has met before is not read."""
    dataset = before = Dataset.load(previous) if previous else Dataset.empty()
    target.mkdir()
    for kept in previous.glob(PER_UPLOAD) if previous else []:
        os.link(kept, target / kept.name)
    if digest not in before.manifest.upload_hashes:
        number = len(before.manifest.upload_hashes)
        with reading as raw:
            upload = validate(
                raw,
                mapping,
                before.manifest,
                image_shard=target / f"images-{number:06}.parquet",
                settings=settings,
                progress=progress,
            )
        renumber(upload, before)
        dataset, new_rows, accepted = merge(before, upload)
        dataset.manifest.upload_hashes.append(digest)
        dataset.manifest.embedded_images |= raw.embedded_images
        dataset.manifest.object_tag = dataset.manifest.object_tag or raw.object_tag
        if not (len(before.items) and opinion_columns(upload.roles) and len(accepted)):
            require_change(dataset, before)
        require_usable(dataset.manifest.summary, settings.max_classes)
        add_opinions(dataset, before, upload, raw, accepted)
        if len(new_rows):
            path = target / f"originals-{number:06}.parquet"
            save_originals(path, raw.table, new_rows, upload, dataset)
    dataset.save(target)
    return dataset
