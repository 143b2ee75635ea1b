import psutil
import pytest

from benchmarks.harness import running_service
from tests.samples import csv_bytes, imported, table_rows, upload, wait_for


def start_job(client, epochs):
    rows = [row | {"confidence": 0.8} for row in table_rows()]
    body = {"dataset_id": upload(client, csv_bytes(rows)), "method": "ilfc", "epochs": epochs}
    return client.call("POST", "jobs", json=body).json()["id"], body


def when_training(client, job_id, attempt=1):
    def ask():
        job = client.call("GET", f"jobs/{job_id}").json()
        return job["attempt"] == attempt and job["eta_seconds"] and job

    return wait_for(ask)


def test_a_long_job_reports_blocks_no_import_and_can_be_cancelled(client):
    job_id, _ = start_job(client, epochs=1000)
    job = when_training(client, job_id)
    assert job["stage"].startswith("training") and 0 < job["progress"] < 1
    dataset_id = upload(client, csv_bytes(table_rows()))
    assert imported(client, dataset_id)["status"] == "ready"
    assert client.call("GET", f"jobs/{job_id}", params={"wait": 0.1}).json()["status"] == "running"
    assert client.http.delete(f"/v1/jobs/{job_id}").status_code == 409

    assert client.call("POST", f"jobs/{job_id}/cancel").json()["status"] == "cancelled"
    assert client.train(dataset_id)
    job = client.call("GET", f"jobs/{job_id}").json()
    assert (job["status"], job["model_id"]) == ("cancelled", None)


def test_a_job_survives_its_runner_and_the_whole_service_being_killed(tmp_path):
    with running_service(tmp_path, lease_seconds=3) as (client, process):
        job_id, body = start_job(client, epochs=120)
        when_training(client, job_id)
        family = psutil.Process(process.pid).children(recursive=True)
        (runner,) = (p for p in family if p.cmdline()[-2:] == ["labelsure.worker.runner", "train"])
        runner.kill()
        when_training(client, job_id, attempt=2)
        family = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        wait_for(lambda: not any(map(is_alive, family)))

    with running_service(tmp_path, lease_seconds=3) as (client, _):
        job = client.call("GET", f"jobs/{job_id}", params={"wait": 120}).json()
        assert (job["status"], job["attempt"], job["progress"]) == ("succeeded", 3, 1)
        assert client.call("GET", "models").json()["total"] == 1
        recovered, unbroken = client.scores(job["model_id"]), client.scores(client.train(**body))
        confidences = [[item["confidence"] for item in run] for run in (recovered, unbroken)]
        assert confidences[0] == pytest.approx(confidences[1], abs=1e-6)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
