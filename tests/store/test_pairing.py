"""A database and a storage that do not belong together."""

import os
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from labelsure.store import deletions
from labelsure.store.blobs import Blobs
from labelsure.store.pairing import Mismatch
from labelsure.store.reconciling import reconcile
from tests.deployments import InProcess
from tests.samples import csv_bytes, table_rows

ROWS = table_rows(60)


def back_up(service):
    """Returns a function that puts the database back as it is now."""
    path = service.store.settings.data_dir / "labelsure.db"
    with closing(sqlite3.connect(path)) as live:
        image = "\n".join(live.iterdump())

    def restore():
        with closing(sqlite3.connect(":memory:")) as old, closing(sqlite3.connect(path)) as live:
            old.executescript(image)
            old.backup(live)

    return restore


def command(*arguments, **variables):
    line = [sys.executable, "-m", "labelsure", *map(str, arguments)]
    return subprocess.run(
        line, env=os.environ | variables, capture_output=True, text=True, timeout=120
    )


CHANGES = {
    "append": lambda service, own: service.imported(csv_bytes(ROWS[30:]), own),
    "dataset": lambda service, _: service.imported(csv_bytes(ROWS)),
    "model": lambda service, own: service.trained(own),
    "deletion": lambda service, own: service.api.delete(f"/v1/datasets/{own}"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_an_older_database_is_refused_until_it_is_reconciled(service, change):
    dataset_id = service.imported(csv_bytes(ROWS[:30]))
    restore = back_up(service)
    CHANGES[change](service, dataset_id)
    assert service.api.get("/ready").status_code == 200
    stored = service.files()
    restore()

    assert reconcile(service.store, apply=False)
    reply = service.api.get("/ready")
    assert (reply.status_code, "labelsure reconcile" in reply.json()["detail"]) == (503, True)
    with pytest.raises(Mismatch):
        InProcess(data_dir=service.store.settings.data_dir)

    reconcile(service.store, apply=True)
    assert service.api.get("/ready").status_code == 200
    assert service.files() == stored
    deletions.remove_due(service.store)
    datasets = service.api.get("/v1/datasets").json()["items"]
    assert [(one["status"], one["items"]) for one in datasets] == {
        "append": [("ready", 60)],
        "dataset": [("ready", 60), ("ready", 30)],
        "model": [("ready", 30)],
        "deletion": [("failed", 30)],
    }[change]
    assert change == "deletion" or service.trained(datasets[0]["id"])


def test_a_backup_from_during_an_import_does_not_cost_its_result(service, monkeypatch):
    started, restores, creating = service.upload(csv_bytes(ROWS)), [], Blobs.creating
    monkeypatch.setattr(
        Blobs, "creating", lambda *given: restores.append(back_up(service)) or creating(*given)
    )
    service.work(started["import_id"])
    monkeypatch.undo()
    restores[0]()
    assert service.api.get("/ready").status_code == 503
    reconcile(service.store, apply=True)
    deletions.remove_due(service.store)
    assert service.trained(started["id"])


def test_a_mistyped_storage_folder_is_refused_and_not_created(service, tmp_path):
    data_dir, typo = service.store.settings.data_dir, tmp_path / "typo"
    done = command("serve", "--port=0", "--data-dir", data_dir, LABELSURE_STORAGE_URL=str(typo))
    assert (done.returncode, "do not belong together" in done.stderr) == (1, True)
    assert not typo.exists()
    shutil.move(data_dir / "blobs", typo)
    assert service.api.get("/ready").status_code == 503
    assert InProcess(data_dir=data_dir, storage_url=str(typo)).api.get("/ready").is_success


def test_a_lost_database_is_rebuilt_from_the_storage_only_when_asked(service, tmp_path):
    dataset_id = service.imported(csv_bytes(ROWS))
    storage = str(service.store.settings.local_storage)
    with pytest.raises(Mismatch, match="another database"):
        InProcess(data_dir=tmp_path / "new", storage_url=storage)
    arguments = "reconcile", "--apply", "--data-dir", tmp_path / "new"
    assert "60 items" in command(*arguments, LABELSURE_STORAGE_URL=storage).stdout
    assert InProcess(data_dir=tmp_path / "new", storage_url=storage).trained(dataset_id)


@pytest.fixture
def released(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("format-1.zip")) as archive:
        archive.extractall(tmp_path)
    return tmp_path


def test_a_released_folder_opens_with_what_a_killed_job_left(released):
    model = next(released.glob("blobs/datasets/*/models/*"))
    shutil.copytree(model, stray := model.with_name("unpublished"))
    InProcess(data_dir=released)
    model.with_name(".DS_Store").touch()
    assert InProcess(data_dir=released).api.get("/ready").is_success
    assert stray.exists()


def test_a_released_database_is_not_paired_with_the_wrong_storage(released):
    with pytest.raises(Mismatch, match="the storage lacks"):
        InProcess(data_dir=released, storage_url=str(released / "typo"))
    with pytest.raises(Mismatch, match="no row knows of"):
        InProcess(data_dir=released / "typo", storage_url=str(released / "blobs"))
    assert InProcess(data_dir=released).api.get("/ready").is_success
