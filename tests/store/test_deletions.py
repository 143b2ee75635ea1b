"""Clean-up removes what a row scheduled, and nothing else."""

import gzip
import time

import pytest

from labelsure.importing import importer
from labelsure.store import deletions, jobs, pairing
from labelsure.worker.process import runner
from tests.deployments import InProcess
from tests.samples import csv_bytes, table_rows

ROWS = table_rows(60)


def test_files_that_no_row_mentions_outlast_a_job(service):
    dataset_id = service.imported(csv_bytes(ROWS))
    blobs = service.store.blobs
    strays = [blobs.version(dataset_id, "newer"), blobs.model(dataset_id, "newer")]
    for stray in strays:
        with blobs.creating(stray) as draft:
            draft.write_text("the only copy")
    service.trained(dataset_id)
    assert all(stray.exists() for stray in strays)


def test_what_a_killed_attempt_wrote_is_removed(service, monkeypatch):
    dataset_id = service.imported(csv_bytes(ROWS))
    before, job_id = service.files(), service.start_job(dataset_id)
    lease = jobs.claim(service.store, job_id)

    class Killed(BaseException):
        pass

    def die(*_):
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        # It dies with its model stored and not yet published.
        patch.setattr(jobs, "finish", die)
        runner.attempt(lease)
    with lease.writing() as (_, job):
        drafts = service.store.blobs.root / jobs.drafts(job, lease.attempt)
    (drafts / ".features.partial").write_text("half")
    left = service.files() - before
    deletions.remove_due(service.store)
    assert len(left) > 1 and left <= service.files()
    pairing.require(service.store)

    lease.fail("It was killed.")
    deletions.remove_due(service.store)
    assert service.files() == before


def test_an_import_unpacks_only_where_a_row_schedules(service, monkeypatch):
    started, seen = service.upload(gzip.compress(csv_bytes(ROWS))), []
    validate = importer.validate

    def look_around(*arguments, **options):
        seen.append(pairing.take_inventory(service.store).unknown)
        return validate(*arguments, **options)

    monkeypatch.setattr(importer, "validate", look_around)
    service.work(started["import_id"])
    assert seen == [set()]
    assert {path.parents[1].name for path in service.files()} == {"versions"}


def test_what_an_attempt_writes_after_its_dataset_was_deleted_is_removed(service):
    dataset_id = service.imported(csv_bytes(ROWS))

    def write_late(lease):
        service.api.delete(f"/v1/datasets/{dataset_id}").raise_for_status()
        with lease.store.blobs.creating(lease.store.blobs.features(dataset_id, "late")) as draft:
            draft.write_text("features")

    service.work(service.start_job(dataset_id), write_late)
    assert service.files() == set()


def test_a_replaced_version_goes_once_no_job_reads_it(tmp_path):
    service = InProcess(data_dir=tmp_path, lease_seconds=0.001)
    dataset_id = service.imported(csv_bytes(ROWS[:30]))
    (first,) = service.store.blobs.places()
    reader = jobs.claim(service.store, service.start_job(dataset_id))
    service.imported(csv_bytes(ROWS[30:]), dataset_id)
    time.sleep(0.002)
    deletions.remove_due(service.store)
    both = service.store.blobs.places()
    assert len(both) == 2
    reader.fail("It ended.")
    deletions.remove_due(service.store)
    assert service.store.blobs.places() == both - {first}
