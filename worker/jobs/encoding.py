"""Spreads a large dataset's encoding over the workers, as jobs that fill the feature cache."""

import math
from dataclasses import replace

import numpy as np
from sqlalchemy import exists, select

from labelsure.models.progress import part
from labelsure.scoring.examples import prepare
from labelsure.scoring.feature_cache import FeatureCache
from labelsure.scoring.training_items import load_content
from labelsure.store import jobs, workers
from labelsure.store.tables import DatasetRow, JobRow
from labelsure.worker.process.progress import JobProgress

# More shards than workers, so that a fast worker takes more of them.
SHARDS_PER_WORKER = 4


def fan_out(lease: jobs.Lease, missing: int, share: float) -> bool:
    """Queue the shards and step back, if that would be faster. The last shard sends the job again.

    It is done once. Whatever a failed shard left, the job then encodes itself.
    """
    wanted = math.ceil(missing / lease.store.settings.shard_items)
    if wanted < 2:
        return False
    with lease.writing() as (session, job):
        able = sum(workers.TRAIN_QUEUE in worker.queues for worker in workers.alive(session))
        if able < 2 or session.scalar(select(exists().where(JobRow.parent_id == job.id))):
            return False
        shards = min(wanted, SHARDS_PER_WORKER * able)
        session.add_all(
            JobRow(
                dataset_id=job.dataset_id,
                parent_id=job.id,
                kind="encode",
                queue=workers.TRAIN_QUEUE,
                config={"shard": shard, "shards": shards, "share": share / shards},
            )
            for shard in range(shards)
        )
        jobs.requeue(job, "encoding")
    return True


def run(lease: jobs.Lease) -> None:
    store = lease.store
    job = store.database.get(JobRow, lease.job_id)
    row = store.database.get(DatasetRow, job.dataset_id)
    contents, batches = load_content(store, row, np.arange(row.summary["items"]), as_pixels=False)
    each = [one.inputs for one in prepare(contents, batches, store.settings) if one.inputs]
    progress = JobProgress(lease)
    for done, inputs in enumerate(each):
        # Items are in the order of the upload, as their images are, so a shard reads one stretch.
        keys = np.array_split(inputs.keys, job.config["shards"])[job.config["shard"]]
        cache = FeatureCache(store, row.id, replace(inputs, keys=keys))
        cache.fill(part(progress, done / len(each), (done + 1) / len(each)))
    with lease.writing() as (session, job):
        jobs.finish(session, job, "succeeded")
