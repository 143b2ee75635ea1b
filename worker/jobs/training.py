"""The training job: encode, fit, score, report and publish."""

from pathlib import Path

from labelsure.datasets.classes import training_bytes
from labelsure.datasets.dataset import Dataset, Summary
from labelsure.errors import InvalidInput
from labelsure.models import fitting
from labelsure.models.card import Card
from labelsure.models.encoders import source
from labelsure.models.encoders.preprocessing import Preprocessing
from labelsure.models.options import NetworkOptions, parse_options
from labelsure.models.progress import part
from labelsure.models.report.build import build_report
from labelsure.review.candidates import write_candidates
from labelsure.review.labels import current_labels
from labelsure.scoring.score_files import write_scores
from labelsure.settings import Settings
from labelsure.store import jobs
from labelsure.store.tables import DatasetRow, JobRow, ModelRow, new_id
from labelsure.store.versions import version_folder
from labelsure.worker.jobs.checkpoints import StoredCheckpoints
from labelsure.worker.jobs.examples import prepare_examples
from labelsure.worker.process.progress import JobProgress


def run(lease: jobs.Lease) -> None:
    store, progress = lease.store, JobProgress(lease)
    job = store.database.get(JobRow, lease.job_id)
    row = store.database.get(DatasetRow, job.dataset_id)
    if row.version is None:
        raise InvalidInput(f"The dataset's import failed. {row.error}")
    _require_memory(Summary(**row.summary), store.settings.max_training_bytes)
    progress("loading", 0)
    dataset = Dataset.load(version_folder(store, row), content=False)
    summary = dataset.manifest.summary
    card = Card(
        options=parse_options(job.config),
        classes=summary.classes,
        class_order=dataset.manifest.class_order,
        annotators=sorted(dataset.votes["annotator"].drop_null().unique().to_pylist()),
        preprocessing=Preprocessing(kind=summary.kind),
    )
    card.options.require_kind(summary.kind)
    items, labels = current_labels(store, row, dataset, card)
    fitting.check(card, labels)

    rows = items["stored_row"].to_numpy()
    card.preprocessing, examples, done = prepare_examples(
        lease, row, rows, dataset.opinions, card.options, progress
    )
    checkpoints = StoredCheckpoints(lease, progress, card, labels)
    trained = fitting.train(
        card,
        examples,
        labels,
        part(progress, done, 0.99),
        checkpoints=checkpoints,
        backbones=_backbones(card, store.settings),
        memory_limit=store.settings.max_training_bytes,
    )
    checkpoints.publish_history()
    progress("writing the report", 0.99)
    model, scores = trained.model, trained.scores
    report = build_report(trained, labels, items["id"].to_pylist())
    report.warnings += summary.warnings
    if card.options.reads_pixels and (summary.columns.text or summary.columns.features):
        report.warnings.append("This network reads only the images, and not the other columns.")

    model_id = new_id()
    with lease.creating(store.blobs.model(row.id, model_id)) as folder:
        folder.mkdir()
        model.save(folder)
        write_scores(folder, items, model.card, scores)
        write_candidates(folder, items, model.card, trained.features.matrix, labels, scores)
    with lease.writing() as (session, job):
        session.add(
            ModelRow(id=model_id, dataset_id=row.id, job_id=job.id, report=report.model_dump())
        )
        job.model_id = model_id
        jobs.finish(session, job, "succeeded")


def _require_memory(summary: Summary, limit: int) -> None:
    if (needed := training_bytes(summary)) > limit:
        raise InvalidInput(
            f"{summary.items:,} items in {len(summary.classes):,} classes need about "
            f"{needed / 2**30:.1f} GB of memory, over the limit of {limit / 2**30:.1f} GB "
            "(LABELSURE_MAX_TRAINING_BYTES)."
        )


def _backbones(card: Card, settings: Settings) -> dict[str, Path]:
    networks = card.options.networks if isinstance(card.options, NetworkOptions) else set()
    return {
        name: source.find("backbone", settings.backbones[name]).folder / "model.safetensors"
        for name in networks & settings.backbones.keys()
    }
