import httpx
import pytest

from labelsure.service.http.auth import ensure_key, key_file
from labelsure.settings import Settings
from tests.samples import KEY, csv_bytes, table_rows, upload


@pytest.mark.parametrize("header", [None, "Bearer wrong", "Basic !!!", "Bearer ", KEY])
@pytest.mark.parametrize("path", ["/v1/datasets", "/openapi.json", "/nowhere"])
def test_every_call_needs_the_key(client, path, header):
    headers = {"Authorization": header.strip()} if header else {}
    reply = httpx.get(client.http.base_url.join(path), headers=headers)
    assert (reply.status_code, reply.headers["content-type"]) == (401, "application/problem+json")


def test_health_is_open_and_basic_takes_the_key_as_password(client):
    url = client.http.base_url
    assert httpx.get(url.join("/health")).json() == {"status": "ok"}
    assert httpx.get(url.join("/v1/jobs"), auth=("anyone", KEY)).status_code == 200


def test_the_first_start_makes_a_private_key_and_keeps_it(tmp_path):
    settings = Settings(data_dir=tmp_path, api_key=None)
    assert ensure_key(settings) == ensure_key(settings)
    assert key_file(settings).stat().st_mode & 0o777 == 0o600


JSON = {"Content-Type": "application/json"}


@pytest.mark.parametrize(
    ("method", "path", "request_parts", "status", "cause"),
    [
        ("GET", "/nowhere", {}, 404, "Not Found"),
        ("PUT", "/v1/jobs", {}, 405, "Not Allowed"),
        ("GET", "/v1/models/x", {}, 404, "no model"),
        ("GET", "/v1/jobs/x?wait=nan", {}, 422, "wait"),
        ("POST", "/v1/datasets", {}, 422, "file"),
        (
            "POST",
            "/v1/datasets",
            {"files": {"file": b"x"}, "data": {"mapping": "{"}},
            422,
            "mapping",
        ),
        ("POST", "/v1/jobs", {"json": {"dataset_id": "x"}}, 404, "no dataset"),
        (
            "POST",
            "/v1/jobs",
            {"json": {"dataset_id": "x", "method": "magic"}},
            422,
            "one of auto, ",
        ),
        ("POST", "/v1/jobs", {"json": {"dataset_id": "x", "epoch": 3}}, 422, "epoch"),
        (
            "POST",
            "/v1/jobs",
            {"content": '{"dataset_id": "x", "seed": NaN}', "headers": JSON},
            422,
            "seed",
        ),
        (
            "POST",
            "/v1/jobs",
            {"content": '{"dataset_id": "\\ud800"}', "headers": JSON},
            422,
            "dataset_id",
        ),
        ("POST", "/v1/jobs", {"content": bytes(2_000_001)}, 413, "MAX_REQUEST_BYTES"),
        ("POST", "/v1/jobs", {"content": [bytes(2_000_001)]}, 413, "MAX_REQUEST_BYTES"),
        (
            "POST",
            "/v1/models/x/score",
            {"content": '{"instances": [{"id": "\\ud800"}]}', "headers": JSON},
            422,
            "id",
        ),
        ("POST", "/v1/models/x/score", {"json": {"instances": [{}] * 301}}, 413, "MAX_INSTANCES"),
    ],
)
def test_errors_are_problem_json(client, method, path, request_parts, status, cause):
    reply = client.http.request(method, path, **request_parts)
    assert reply.headers["content-type"] == "application/problem+json"
    assert reply.status_code == reply.json()["status"] == status
    assert cause in reply.json()["detail"]


def test_openapi_has_examples_and_describes_errors_as_they_are(client):
    document = client.http.get("/openapi.json").json()
    assert document["components"]["schemas"]["ScoreRequest"]["examples"]
    responses = document["paths"]["/v1/jobs"]["post"]["responses"]
    assert set(responses) == {"202", "4XX"}


def test_listing_and_deleting(client):
    dataset_id = upload(client, csv_bytes(table_rows(30)), name="shops")
    model_id = client.train(dataset_id)
    newest = {
        kind: client.call("GET", kind, params={"limit": 1}).json()["items"][0]
        for kind in ("models", "jobs", "datasets")
    }
    assert newest["datasets"]["name"] == "shops"
    assert newest["jobs"]["model_id"] == newest["models"]["id"] == model_id
    for kind, entry in newest.items():
        assert client.http.delete(f"/v1/{kind}/{entry['id']}").status_code == 204
        assert client.http.get(f"/v1/{kind}/{entry['id']}").status_code == 404
