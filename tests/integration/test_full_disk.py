"""A real full disk: a small tmpfs, in a mount namespace that only the service is in."""

import gzip
import subprocess
from pathlib import Path

import numpy as np
import pytest

from labelsure.cli.embedded import free_port
from labelsure.errors import LabelsureError
from tests.deployments import Deployment, Process
from tests.samples import KEY, csv_bytes, imported, table_rows, upload, wait_for

pytestmark = pytest.mark.integration

SERVE = 'mount -t tmpfs -o size=16m tmpfs "$0" && exec labelsure serve --port="$1" --data-dir="$0"'


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """A client, and the service's data folder as the service sees it."""
    if subprocess.run(["unshare", "--map-root-user", "--mount", "true"]).returncode:
        pytest.skip("needs user namespaces")
    folder, disk, port = (
        tmp_path_factory.mktemp("full"),
        tmp_path_factory.mktemp("disk"),
        free_port(),
    )
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", SERVE, disk, str(port)]
    api = Process(command, folder, {"LABELSURE_API_KEY": KEY}, port).start()
    try:
        api.wait_until_listening()
        yield (
            Deployment({"api": api}, {}, folder).client(),
            Path(f"/proc/{api.running.pid}/root{disk}"),
        )
    finally:
        api.kill()


def leave_free(disk, kilobytes):
    with pytest.raises(OSError, match="No space"):
        (disk / "ballast").write_bytes(bytes(2**25))
    with (disk / "ballast").open("r+b") as ballast:
        ballast.truncate((disk / "ballast").stat().st_size - 1024 * kilobytes)


def stored(disk):
    return {path for path in (disk / "blobs").rglob("*") if path.is_file()}


@pytest.mark.parametrize("free", [0, 600, 4000])
def test_an_upload_that_does_not_fit_is_refused_and_leaves_nothing(service, free):
    client, disk = service
    before = stored(disk), client.call("GET", "datasets").json()["total"]
    leave_free(disk, free)
    reply = client.http.post("/v1/datasets", files={"file": bytes(3_000_000)})
    (disk / "ballast").unlink()
    assert (reply.status_code, "disk is full" in reply.json()["detail"]) == (507, True)
    assert (stored(disk), client.call("GET", "datasets").json()["total"]) == before


def test_an_import_that_does_not_fit_fails_and_leaves_nothing(service):
    client, disk = service
    numbers = np.random.default_rng(0).integers(0, 10**6, (4000, 100))
    rows = [
        {"label": at % 2, **{f"x{k}": v for k, v in enumerate(row)}}
        for at, row in enumerate(numbers)
    ]
    before, data = stored(disk), csv_bytes(rows)
    packed = gzip.compress(data)
    leave_free(disk, 2 * len(packed) // 1024 + 300)
    dataset = imported(client, upload(client, packed))
    (disk / "ballast").unlink()
    assert (dataset["status"], dataset["error"]) == ("failed", "The worker's disk is full.")
    wait_for(lambda: stored(disk) == before)


def test_training_that_does_not_fit_fails_and_works_once_there_is_room(service):
    client, disk = service
    dataset_id = imported(client, upload(client, csv_bytes(table_rows())))["id"]
    wait_for(lambda: not any(path.parent.name == "uploads" for path in stored(disk)))
    before, job = stored(disk), {"method": "cross-entropy", "epochs": 1}
    leave_free(disk, 1000)
    with pytest.raises(LabelsureError, match="disk is full"):
        client.train(dataset_id, **job)
    wait_for(lambda: stored(disk) == before)
    (disk / "ballast").unlink()
    assert client.call("GET", "models").json()["total"] == 0
    assert len(client.scores(client.train(dataset_id, **job))) == 150
