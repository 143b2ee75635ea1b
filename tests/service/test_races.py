"""Requests that meet a deletion, an append, a stuck writer or each other."""

import asyncio
import io
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from labelsure.service.http import download
from labelsure.store import deletions
from labelsure.store.blobs import Blobs
from tests.deployments import InProcess
from tests.samples import KEY, csv_bytes, table_rows

ROWS = table_rows(60)


@pytest.fixture
def service(tmp_path):
    return InProcess(data_dir=tmp_path, lease_seconds=1e-9, max_queued_jobs=3)


@pytest.fixture
def dataset_id(service):
    return service.imported(csv_bytes(ROWS[:30]))


@pytest.fixture
def before_files_are_read(monkeypatch):
    """Runs a function once, after the next request has read its rows."""

    def arrange(interrupt):
        def fetch(blobs, *arguments, **options):
            monkeypatch.undo()
            interrupt()
            return blobs.fetch(*arguments, **options)

        monkeypatch.setattr(Blobs, "fetch", fetch)

    return arrange


@pytest.mark.parametrize("route", ["scores", "download", "queue", "export", "changes", "score"])
def test_a_model_that_is_deleted_meanwhile_is_not_found(
    service, dataset_id, before_files_are_read, route
):
    path = f"/v1/models/{service.trained(dataset_id)}"
    before_files_are_read(lambda: service.api.delete(path))
    body = {"instances": [{"features": [0, 0, "north"]}]} if route == "score" else None
    reply = service.api.request("POST" if body else "GET", f"{path}/{route}", json=body)
    assert (reply.status_code, "no model" in reply.json()["detail"]) == (404, True)


def test_a_download_that_has_begun_ends_whole(service, dataset_id):
    model_id = service.trained(dataset_id)
    chunks = download.zipped(service.store.blobs.model(dataset_id, model_id))
    service.api.delete(f"/v1/models/{model_id}")
    archive = zipfile.ZipFile(io.BytesIO(b"".join(chunks)))
    assert (len(archive.namelist()), archive.testzip()) == (2, None)


@pytest.mark.parametrize("route", ["export", "changes"])
def test_a_read_that_an_append_overtakes_says_to_ask_again(
    service, dataset_id, before_files_are_read, route
):
    path = f"/v1/models/{service.trained(dataset_id)}/{route}"

    def append():
        service.imported(csv_bytes(ROWS[30:]), dataset_id)
        deletions.remove_due(service.store)

    before_files_are_read(append)
    assert [service.api.get(path).status_code for _ in range(2)] == [409, 200]


def test_simultaneous_jobs_do_not_pass_the_limit(service, dataset_id):
    def start(_):
        return service.api.post("/v1/jobs", json={"dataset_id": dataset_id}).status_code

    with ThreadPoolExecutor(12) as pool:
        assert Counter(pool.map(start, range(30))) == {202: 3, 429: 27}


def test_reads_are_answered_while_many_writes_wait_for_a_stuck_writer(service, dataset_id):
    async def scenario():
        transport, headers = httpx.ASGITransport(service.api.app), service.api.headers
        async with httpx.AsyncClient(transport=transport, headers=dict(headers)) as api:
            with service.store.database.writing() as stuck:
                stuck.connection()
                writes = [asyncio.create_task(api.delete("http://a/v1/jobs/x")) for _ in range(60)]
                for path in ("v1/datasets", "ready") * 10:
                    assert (await api.get(f"http://a/{path}")).status_code == 200
                assert not any(write.done() for write in writes)
            assert {reply.status_code for reply in await asyncio.gather(*writes)} == {404}

    asyncio.run(scenario())


def test_a_long_poll_ends_when_its_caller_has_gone(service, dataset_id):
    scope = {
        "type": "http",
        "method": "GET",
        "path": f"/v1/jobs/{service.start_job(dataset_id)}",
        "query_string": b"wait=300",
        "headers": [(b"authorization", f"Bearer {KEY}".encode())],
    }
    sent = []

    async def receive():
        return {"type": "http.disconnect"}

    async def send(message):
        sent.append(message)

    asyncio.run(asyncio.wait_for(service.api.app(scope, receive, send), 60))
    assert sent[0]["status"] == 200
