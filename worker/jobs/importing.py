"""The import job: an upload becomes the dataset's next version."""

import shutil
from functools import partial
from pathlib import Path
from typing import Any

from labelsure.datasets.dataset import Summary, load_ids
from labelsure.datasets.raw_table import ColumnMapping
from labelsure.importing.importer import import_file, import_table
from labelsure.label_studio.importing import open_project
from labelsure.store import deletions, jobs
from labelsure.store.blobs import place
from labelsure.store.database import require
from labelsure.store.tables import DatasetRow, JobRow, new_id
from labelsure.worker.process.progress import JobProgress


def run(lease: jobs.Lease) -> None:
    store, progress = lease.store, JobProgress(lease)
    job = store.database.get(JobRow, lease.job_id)
    before = store.database.get(DatasetRow, job.dataset_id)
    version = new_id()
    previous = store.blobs.version(before.id, before.version) if before.version else None
    progress("reading", 0)
    with lease.creating(store.blobs.version(before.id, version)) as folder:
        earlier = store.blobs.fetch(previous) if previous else None
        if job.config.get("label_studio"):
            known_ids = load_ids(earlier) if earlier else set()
            project = open_project(
                before, known_ids, store.settings, lambda done: progress("reading", done / 10)
            )
            # A project may have changed since the last import, so each has its own digest.
            add = partial(import_table, project, job.id, ColumnMapping())
        else:
            mapping = ColumnMapping(**job.config["mapping"])
            add = partial(import_file, _link_into_drafts(lease, job), mapping)
        summary = add(
            previous=earlier,
            target=folder,
            settings=store.settings,
            progress=lambda done: progress("checking images", done),
        ).manifest.summary
    with lease.writing() as (session, job):
        dataset = require(session, DatasetRow, job.dataset_id)
        had_trusted, sample = before.summary.get("trusted", 0), job.config["trusted_sample"]
        if summary.trusted != had_trusted and sample != dataset.trusted_sample:
            # A random audit with hand-picked items added is random no longer.
            dataset.trusted_sample = "selected" if had_trusted else sample
        if dataset.version:
            # Requests that have just read the row still need time to open its files.
            replaced = place(dataset.id, "versions", dataset.version)
            deletions.schedule_when_idle(session, replaced, after=store.settings.lease_seconds)
        deletions.cancel(session, place(dataset.id, "versions", version))
        job.result = _added(Summary(**dataset.summary), summary)
        dataset.version, dataset.summary = version, summary.model_dump()
        jobs.finish(session, job, "succeeded")


def _link_into_drafts(lease: jobs.Lease, job: JobRow) -> Path:
    """Readers unpack beside their file. In the drafts, that goes even if the job is killed."""
    blobs = lease.store.blobs
    link = blobs.root / jobs.drafts(job, lease.attempt) / "upload"
    upload = blobs.fetch(blobs.upload(job.dataset_id, job.id))
    try:
        link.hardlink_to(upload)
    except OSError:
        # Some network file systems have no hard links.
        shutil.copyfile(upload, link)
    return link


def _added(before: Summary, after: Summary) -> dict[str, Any]:
    return {
        "items": after.items - before.items,
        "votes": after.votes - before.votes,
        "rejected": after.rejected - before.rejected,
        "warnings": [warning for warning in after.warnings if warning not in before.warnings],
    }
