"""Stores an uploaded file and queues its import: both, or neither."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from sqlalchemy.orm import Session

from labelsure.store import Store, deletions, jobs
from labelsure.store.blobs import place
from labelsure.store.faults import is_disk_full, is_outage
from labelsure.store.tables import JobRow

# An upload that no job claims, because the API died meanwhile, is removed after this long.
_UNCLAIMED_SECONDS = 24 * 3600


@contextmanager
def storing(store: Store, job: JobRow, file: BinaryIO) -> Iterator[Session]:
    """Yields the transaction to queue the job in. The file is kept only if that commits."""
    drafts, upload = jobs.drafts(job, attempt=0), place(job.dataset_id, "uploads", job.id)
    with store.database.writing() as session:
        for unclaimed in (drafts, upload):
            deletions.schedule(session, unclaimed, after=_UNCLAIMED_SECONDS)
    blobs = store.drafting_in(drafts).blobs
    with blobs.creating(blobs.root / upload) as draft, draft.open("wb") as copy:
        shutil.copyfileobj(file, copy, 2**20)
    blobs.remove(blobs.root / drafts)
    try:
        with store.database.writing() as session:
            yield session
            for claimed in (drafts, upload):
                deletions.cancel(session, claimed)
    except Exception as error:
        # A commit whose answer was lost may have taken effect, and then the file is needed.
        if is_disk_full(error) or not is_outage(error):
            blobs.remove(blobs.root / upload)
        raise
