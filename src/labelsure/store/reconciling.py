"""Makes the rows agree with the storage, after the two were restored from different times.

It changes only rows. No stored file is removed.
"""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from labelsure.datasets.dataset import Manifest, load_manifest
from labelsure.store import Store, deletions, jobs, pairing
from labelsure.store.blobs import dataset_of, place
from labelsure.store.database import require
from labelsure.store.tables import DatasetRow, JobRow, ModelRow

_FILES_LOST = "The dataset's files are not in the storage. Upload them again."
_UPLOAD_LOST = "The uploaded file is no longer in the storage."


@dataclass(frozen=True)
class _Version:
    id: str
    manifest: Manifest


def reconcile(store: Store, *, apply: bool) -> list[str]:
    """Returns a sentence for each change. Without `apply`, none is made."""
    inventory = pairing.take_inventory(store)
    affected = sorted(set(map(dataset_of, inventory.missing | inventory.unknown)))
    newest = {own: _newest_version(store, own, inventory.stored) for own in affected}
    used = {place(own, "versions", version.id) for own, version in newest.items() if version}
    unused = inventory.unknown - used
    with store.database.writing() as session:
        changes = [_use_version(session, *pair) for pair in newest.items()]
        changes += [_forget(session, one) for one in sorted(inventory.missing)]
        changes += [f"{one} stays in the storage, unused." for one in sorted(unused)]
        if not apply:
            session.rollback()
    if apply:
        pairing.accept(store, unused)
    return [change for change in changes if change]


def _newest_version(store: Store, dataset_id: str, stored: set[str]) -> _Version | None:
    """Each version holds all the uploads of the one before it."""
    start = place(dataset_id, "versions", "")
    folders = [store.blobs.root / one for one in sorted(stored) if one.startswith(start)]
    versions = [
        _Version(folder.name, load_manifest(store.blobs.fetch(folder, skip="*.parquet")))
        for folder in folders
    ]
    return max(versions, key=lambda one: len(one.manifest.upload_hashes), default=None)


def _use_version(session: Session, dataset_id: str, version: _Version | None) -> str | None:
    row = session.get(DatasetRow, dataset_id)
    if version is None:
        if row is None or row.version is None:
            return None
        row.version, row.status, row.error = None, "failed", _FILES_LOST
        return f"The dataset {dataset_id} has no files, and is marked failed. Its reviews stay."
    if row is None:
        row = DatasetRow(id=dataset_id, name=f"Recovered {dataset_id}", trusted_sample="unknown")
        session.add(row)
    elif row.version == version.id:
        return None
    elif row.version:
        deletions.schedule(session, place(dataset_id, "versions", row.version))
    summary = version.manifest.summary
    if summary.trusted != (row.summary or {}).get("trusted", 0):
        # How the other trusted items were chosen was in the rows that are lost.
        row.trusted_sample = "unknown"
    row.version, row.summary = version.id, summary.model_dump()
    row.status, row.error = "ready", None
    deletions.cancel(session, place(dataset_id, "versions", version.id))
    return f"The dataset {dataset_id} takes its newest stored version, of {summary.items:,} items."


def _forget(session: Session, missing: str) -> str | None:
    _, kind, own = missing.split("/")
    if kind == "models":
        session.delete(require(session, ModelRow, own))
        return f"The model {own} has no files, and is forgotten."
    if kind == "uploads":
        jobs.finish(session, require(session, JobRow, own), "failed", _UPLOAD_LOST)
        return f"The import {own} has no file, and is marked failed."
    return None
