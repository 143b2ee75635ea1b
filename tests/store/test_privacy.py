import json
import sqlite3
from contextlib import closing

from alembic import command
from alembic.config import Config

from labelsure.settings import Settings
from labelsure.store import Store
from tests.deployments import InProcess
from tests.samples import csv_bytes, table_rows


def test_the_databases_are_private_in_a_folder_that_is_not(tmp_path):
    tmp_path.chmod(0o755)
    (tmp_path / "labelsure.db").touch(mode=0o644)
    InProcess(data_dir=tmp_path).upload(csv_bytes(table_rows(30)))
    private = [*tmp_path.glob("*.db*"), tmp_path / "blobs/datasets"]
    assert {"labelsure.db", "labelsure.db-wal", "broker.db"} <= {path.name for path in private}
    assert [path for path in private if path.stat().st_mode & 0o077] == []


def test_a_deleted_dataset_leaves_no_name_in_the_database(service):
    rows = [row | {"label": f"private-{row['label']}"} for row in table_rows(30)]
    named = {"data": {"name": "private-name"}, "headers": {"Idempotency-Key": "first"}}
    started = service.upload(csv_bytes(rows), **named)
    service.work(started["import_id"])
    service.upload(csv_bytes(rows), started["id"], headers={"Idempotency-Key": "second"})
    service.api.delete(f"/v1/datasets/{started['id']}").raise_for_status()
    for file in service.store.settings.data_dir.glob("labelsure.db*"):
        assert b"private-" not in file.read_bytes()


def test_an_upgrade_ties_old_receipts_to_their_datasets(tmp_path):
    config = Config()
    config.set_main_option("script_location", "labelsure.migrations:.")
    with Store(Settings(data_dir=tmp_path)).database.writing() as session:
        config.attributes["connection"] = session.connection()
        command.upgrade(config, "0004")
    replies = {
        "dataset": {"id": "kept"},
        "deleted": {"id": "gone"},
        "job": {"id": "j", "dataset_id": "kept"},
        "reviews": {"recorded": 1},
    }
    with closing(sqlite3.connect(tmp_path / "labelsure.db", isolation_level=None)) as database:
        database.execute(
            "INSERT INTO datasets (id, created_at, name, status, trusted_sample, summary) "
            "VALUES ('kept', 0, '', 'failed', 'unknown', '{}')"
        )
        rows = [(own, json.dumps(reply)) for own, reply in replies.items()]
        database.executemany("INSERT INTO receipts VALUES (?, 0, '', ?)", rows)
        InProcess(data_dir=tmp_path)
        kept = dict(database.execute("SELECT id, dataset_id FROM receipts"))
    assert kept == {"dataset": "kept", "job": "kept", "reviews": None}
