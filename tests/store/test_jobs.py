import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from labelsure import files, migrations
from labelsure.settings import Settings
from labelsure.store import Store, jobs
from labelsure.store.reviews import ReviewRow
from labelsure.store.tables import DatasetRow, JobRow


@pytest.fixture
def store(tmp_path):
    store = Store(Settings(data_dir=tmp_path, max_attempts=2))
    migrations.upgrade(store.database)
    with store.database.writing() as session:
        session.add(DatasetRow(id="d", name="", trusted_sample="unknown"))
    return store


def add(store, kind="train"):
    with store.database.writing() as session:
        session.add(job := JobRow(dataset_id="d", kind=kind, queue="q", config={}))
    return job.id


def expire(lease):
    with lease.writing() as (_, job):
        job.lease_ends_at = time.time() - 1


def test_migrations_build_the_tables(store):
    with store.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), ReviewRow.metadata) == []


def test_only_one_of_many_claims_wins(store):
    job_id = add(store)
    with ThreadPoolExecutor(8) as pool:
        leases = list(pool.map(lambda _: jobs.claim(store, job_id), range(8)))
    assert sum(lease is not None for lease in leases) == 1


def test_an_expired_attempt_is_fenced_off(store):
    first = jobs.claim(store, add(store))
    assert jobs.overdue(store) == []
    expire(first)
    assert [job.id for job in jobs.overdue(store)] == [first.job_id]
    assert jobs.claim(store, first.job_id).attempt == 2
    with pytest.raises(jobs.LeaseLost):
        first.fail("too late")
    assert store.database.get(JobRow, first.job_id).status == "running"


def test_attempts_are_capped_and_a_lost_import_fails_its_dataset(store):
    job_id = add(store, "import")
    for _ in range(2):
        expire(jobs.claim(store, job_id))
        jobs.overdue(store)
    dataset = store.database.get(DatasetRow, "d")
    assert dataset.status == "failed"
    assert "2 attempts" in dataset.error


def test_training_waits_for_an_earlier_import(store):
    importing, training = add(store, "import"), add(store)
    assert jobs.claim(store, training) is None
    jobs.claim(store, importing).fail("bad file")
    assert jobs.claim(store, training)


def test_a_failed_write_leaves_nothing(tmp_path):
    with pytest.raises(OSError), files.creating(tmp_path / "target") as draft:
        draft.write_text("half")
        raise OSError
    assert list(tmp_path.iterdir()) == []
