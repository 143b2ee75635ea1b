import base64
import io
import time
import zipfile

import pytest

from labelsure.offline import LocalModel
from labelsure.settings import Settings
from labelsure.store import Store, workers
from labelsure.store.tables import JobRow, WorkerRow
from tests.samples import (
    csv_bytes,
    image_files,
    imported,
    picture,
    table_rows,
    upload,
    zip_bytes,
)

DEEP = {
    "method": "cross-entropy",
    "network": "resnet-32",
    "image_size": 28,
    "batch_size": 16,
    "folds": 1,
}


@pytest.fixture(scope="module")
def dataset_id(client):
    return upload(client, zip_bytes(image_files()))


def test_a_deep_model_is_trained_watched_downloaded_and_used_offline(
    client, dataset_id, data_dir, tmp_path
):
    model_id = client.train(dataset_id, **DEEP, epochs=4, learning_rate=0.02)
    report, scores = client.report(model_id), client.scores(model_id)
    assert (report["encoder"], report["out_of_fold"]) == ("resnet-32", False)
    assert all("wrong" in item["id"] for item in scores[:9])
    history = client.call("GET", f"jobs/{report['job_id']}").json()["history"]
    assert [line["epoch"] for line in history] == [1, 2, 3, 4]
    assert history[-1]["loss"] < history[0]["loss"] and history[-1]["accuracy"] > 0.8

    download = client.call("GET", f"models/{model_id}/download").content
    assert zipfile.ZipFile(io.BytesIO(download)).namelist() == ["model.json", "model.safetensors"]
    (tmp_path / "model.zip").write_bytes(download)
    red = picture("red", 1000)
    (offline,) = LocalModel(tmp_path / "model.zip").score([{"image": red, "label": "blue"}])
    (served,) = client.score(model_id, [{"image": base64.b64encode(red).decode(), "label": "blue"}])
    assert (offline["corrected_label"], offline["flagged"]) == ("red", True)
    assert offline["distribution"] == pytest.approx(served["distribution"], abs=1e-4)


def test_a_deep_job_waits_for_a_living_gpu_worker_and_then_runs_without_it(
    client, dataset_id, data_dir
):
    database = Store(Settings(data_dir=data_dir)).database
    gpu = WorkerRow(id="gpu", host="far", device="cuda: some card", queues=["train", "gpu"])
    with database.writing() as session:
        workers.announce(session, gpu, 60)
    devices = {one["device"] for one in client.call("GET", "workers").json()}
    assert {"cuda: some card", "cpu"} <= devices
    job = client.call("POST", "jobs", json={"dataset_id": dataset_id, "epochs": 1, **DEEP}).json()
    time.sleep(0.5)
    waiting = database.get(JobRow, job["id"])
    assert (waiting.queue, waiting.status) == ("gpu", "queued")
    with database.writing() as session:
        workers.announce(session, gpu, 0)
    assert client.call("GET", f"jobs/{job['id']}?wait=90").json()["status"] == "succeeded"


def test_a_network_that_reads_pixels_is_refused_a_table(client):
    dataset = imported(client, upload(client, csv_bytes(table_rows())))
    response = client.http.post("/v1/jobs", json={"dataset_id": dataset["id"], **DEEP})
    assert response.status_code == 422
    assert "kind is table" in response.json()["detail"]
