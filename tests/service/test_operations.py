import json
import socket

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.samples import csv_bytes, imported, table_rows, upload, wait_for

ROW = {"features": {"size": 1, "weight": 0, "shop": "north"}}


@pytest.fixture(scope="module")
def model_id(client):
    return client.train(upload(client, csv_bytes(table_rows())))


def test_a_key_is_stored_hashed_keeps_to_its_scope_and_can_be_revoked(deployment, model_id):
    secret = deployment.command("keys", "create", "the platform", "--scope", "score").strip()
    caller = deployment.client(secret)
    assert caller.score(model_id, [ROW])[0]["prediction"] == "a"
    for method, path in [
        ("GET", "/v1/datasets"),
        ("GET", f"/v1/models/{model_id}/scores"),
        ("GET", f"/v1/models/{model_id}/download"),
        ("DELETE", f"/v1/models/{model_id}"),
        ("POST", "/v1/jobs"),
        ("GET", "/metrics"),
    ]:
        assert caller.http.request(method, path).status_code == 403
    (line,) = deployment.command("keys", "list").splitlines()
    assert line.split()[2:] == ["score", "active", "the", "platform"]
    stored = (path.read_bytes() for path in deployment.folder.glob("labelsure.db*"))
    assert not any(secret.encode() in data for data in stored)

    deployment.command("keys", "revoke", line.split()[0])
    reply = caller.http.post(f"/v1/models/{model_id}/score", json={"instances": [ROW]})
    assert reply.status_code == 401


def test_a_wrong_key_is_refused_before_the_body_is_sent(deployment):
    with socket.create_connection(("127.0.0.1", deployment.named("api")[0].port), 30) as caller:
        caller.sendall(
            b"POST /v1/datasets HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer wrong\r\n"
            b"Content-Type: multipart/form-data; boundary=b\r\nContent-Length: 1000000000\r\n\r\n"
        )
        assert caller.recv(12) == b"HTTP/1.1 401"


def test_a_repeated_post_is_answered_again_and_does_nothing(client):
    def twice(path, **request):
        headers = {"Idempotency-Key": f"once {path}"}
        first, second = (client.http.post(f"/v1/{path}", headers=headers, **request) for _ in "ab")
        assert first.is_success and first.status_code == second.status_code
        assert (second.json(), second.headers["idempotent-replayed"]) == (first.json(), "true")
        return first.json()

    before = client.call("GET", "datasets").json()["total"]
    dataset_id = twice("datasets", files={"file": csv_bytes(table_rows())})["id"]
    assert client.call("GET", "datasets").json()["total"] == before + 1
    twice(f"datasets/{dataset_id}/items", files={"file": csv_bytes(table_rows(160))})
    assert imported(client, dataset_id)["items"] == 160
    twice(f"datasets/{dataset_id}/reviews", json={"reviews": [{"id": "right-0", "label": "a"}]})
    assert client.call("GET", f"datasets/{dataset_id}/reviews").json()["total"] == 1
    twice("jobs", json={"dataset_id": dataset_id})
    assert client.call("GET", "jobs", params={"dataset_id": dataset_id}).json()["total"] == 1

    other = {"files": {"file": b"other"}, "headers": {"Idempotency-Key": "once datasets"}}
    reply = client.http.post("/v1/datasets", **other)
    assert (reply.status_code, "different request" in reply.json()["detail"]) == (422, True)


def test_metrics_count_requests_jobs_and_workers(client, model_id):
    assert client.http.get("/ready").json() == {"status": "ready"}
    samples = {
        (sample.name, *sorted(sample.labels.values())): sample.value
        for family in text_string_to_metric_families(client.http.get("/metrics").text)
        for sample in family.samples
    }
    assert samples["labelsure_jobs", "succeeded", "train"] >= 1
    assert samples["labelsure_workers", "short"] >= 1
    assert any(key[0] == "labelsure_request_seconds_count" for key in samples)
    assert not any(model_id in part for key in samples for part in key)


def test_logs_name_requests_and_jobs_and_hold_no_content(deployment, client, model_id):
    instance = {"id": "private-id", "label": "private-label", **ROW}
    reply = client.http.post(
        f"/v1/models/{model_id}/score",
        json={"instances": [instance]},
        headers={"X-Request-ID": "r-1"},
    )
    assert (reply.status_code, reply.headers["x-request-id"]) == (422, "r-1")

    def logged(**wanted):
        text = "".join(process.log.read_text() for process in deployment.processes.values())
        assert "private-" not in text
        lines = (json.loads(line) for line in text.splitlines() if line.startswith('{"time"'))
        return any(wanted.items() <= line.items() for line in lines)

    wait_for(lambda: logged(request_id="r-1", route="/v1/models/{model_id}/score", status=422))
    wait_for(lambda: logged(job_id=client.report(model_id)["job_id"], status="succeeded"))


@pytest.mark.parametrize("field", ["encoder", "backbones", "weights"])
def test_a_request_cannot_name_what_to_load(client, field):
    body = {"dataset_id": "x", "method": "glc", field: "someone/else"}
    assert client.http.post("/v1/jobs", json=body).status_code == 422
