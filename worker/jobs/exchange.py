"""The jobs that push a model's suggestions to Label Studio, and pull verdicts from it."""

from functools import partial

import pyarrow as pa

from labelsure.datasets.dataset import load_ids
from labelsure.label_studio import exchange, predictions
from labelsure.label_studio.link import Link
from labelsure.label_studio.server import connect
from labelsure.review.decisions import read_decisions
from labelsure.store import jobs, reviews
from labelsure.store.tables import DatasetRow, JobRow, ModelRow
from labelsure.store.versions import version_folder
from labelsure.worker.process.progress import JobProgress


def run(lease: jobs.Lease) -> None:
    store = lease.store
    job = store.database.get(JobRow, lease.job_id)
    row = store.database.get(DatasetRow, job.dataset_id)
    pushing = job.config["action"] == "push"
    progress = partial(JobProgress(lease), "pushing" if pushing else "pulling")
    progress(0)
    with connect(store.settings) as server:
        link = Link.open(server, row)
        if pushing:
            model_id = store.database.get(ModelRow, job.config["model_id"]).id
            # A push changes no annotation. The model's corrections are what it suggests.
            decisions = pa.concat_tables(read_decisions(store, row, model_id, "all"))
            scores = store.blobs.fetch(store.blobs.model(row.id, model_id) / "scores.parquet")
            suggestions = predictions.with_alternatives(predictions.suggestions(decisions), scores)
            result = exchange.push(server, link, model_id, suggestions, progress)
        else:
            item_ids = load_ids(version_folder(store, row))
            classes = set(row.summary["classes"])
            verdicts, unusable = exchange.pull(server, link, item_ids, classes, progress)
    with lease.writing() as (session, job):
        if not pushing:
            recorded = len(reviews.record(session, row.id, verdicts))
            result = {"recorded": recorded, "known": len(verdicts) - recorded, "unusable": unusable}
        job.result = result
        jobs.finish(session, job, "succeeded")
