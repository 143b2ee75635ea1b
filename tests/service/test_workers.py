import psutil
import pytest

from labelsure.store.tables import JobRow
from tests import deployments
from tests.samples import csv_bytes, imported, table_rows, upload, wait_for


def start_job(client, epochs):
    rows = [row | {"confidence": 0.8} for row in table_rows()]
    body = {
        "dataset_id": upload(client, csv_bytes(rows)),
        "method": "ilfc",
        "epochs": epochs,
        "folds": 2,
        "batch_size": 16,
    }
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


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """A service that the tests may kill."""
    settings = {"lease_seconds": 3, "max_attempts": 2, "max_queued_jobs": 2}
    with deployments.embedded(tmp_path_factory.mktemp("own"), **settings) as deployment:
        yield deployment


def kill_the_runner(service):
    (runner,) = service.descendants("labelsure.worker.process.runner", "train")
    runner.kill()


def test_a_job_resumes_after_a_killed_runner_a_sigterm_and_a_killed_service(own):
    client, service, store = own.client(), own.processes["api"], own.store()
    job_id, body = start_job(client, epochs=200)

    def checkpointed(attempt):
        before = len(when_training(client, job_id, attempt)["history"])
        wait_for(lambda: len(store.database.get(JobRow, job_id).history) > before)

    checkpointed(1)
    kill_the_runner(service)
    checkpointed(2)
    service.running.terminate()
    assert service.running.wait() == 0
    job = store.database.get(JobRow, job_id)
    assert (job.status, job.failures) == ("queued", 0)
    saved = store.blobs.listing(store.blobs.checkpoints(job.dataset_id, job_id))
    assert len(saved) == len({path.name.split("_")[0] for path in saved}) > 0

    service.start().wait_until_listening()
    when_training(client, job_id, attempt=3)
    family = service.descendants()
    service.running.kill()
    wait_for(lambda: not any(map(is_alive, family)))
    service.start().wait_until_listening()
    job = client.call("GET", f"jobs/{job_id}", params={"wait": 200}).json()
    assert (job["status"], job["attempt"], job["progress"]) == ("succeeded", 4, 1)
    assert client.call("GET", "models").json()["total"] == 1
    assert client.scores(job["model_id"]) == client.scores(client.train(**body))
    assert len(job["history"]) == 2 * 2 * 200
    wait_for(lambda: not any(path.exists() for path in saved))


def test_a_full_queue_says_when_to_come_back(own):
    client = own.client()
    running, body = start_job(client, epochs=1000)
    when_training(client, running)
    replies = [client.http.post("/v1/jobs", json=body) for _ in range(3)]
    assert [reply.status_code for reply in replies] == [202, 202, 429]
    assert int(replies[2].headers["retry-after"]) > 0
    assert "MAX_QUEUED_JOBS" in replies[2].json()["detail"]
    assert client.http.post("/v1/datasets", files={"file": b"x"}).status_code == 429
    client.call("DELETE", f"datasets/{body['dataset_id']}")


def test_a_job_that_keeps_killing_its_runner_fails_with_the_reason(own):
    client = own.client()
    job_id, _ = start_job(client, epochs=1000)
    for attempt in (1, 2):
        wait_for(lambda: client.call("GET", f"jobs/{job_id}").json()["attempt"] == attempt)  # noqa: B023
        kill_the_runner(own.processes["api"])
    job = client.call("GET", f"jobs/{job_id}", params={"wait": 60}).json()
    assert job["status"] == "failed"
    assert "2 attempts: its process died with code -9" in job["error"]


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
