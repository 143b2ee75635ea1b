"""Input far past each limit is refused within a cap on memory and one on time."""

import bz2
import gzip
import io
import json
import re
import socket
import tarfile
import time
import zipfile
from pathlib import Path

import pytest

from tests import deployments
from tests.datasets.test_limits import FILES, parquet_bytes, repeated
from tests.samples import KEY, csv_bytes, imported, table_rows, upload, zip_bytes

pytestmark = pytest.mark.integration

CAP_MEGABYTES = 400
CAP_SECONDS = 20


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    settings = {"max_files": 10_000, "max_queued_jobs": 2}
    with deployments.embedded(tmp_path_factory.mktemp("limits"), **settings) as running:
        client = running.client()
        model_id = client.train(upload(client, csv_bytes(table_rows())))
        client.score(model_id, [{"features": [1, 2, "north"]}])
        yield running.processes["api"], client, model_id


@pytest.fixture
def client(service):
    """Checks how far the peak memory of the API and of the importer rose during the test."""
    api, client, _ = service
    importer = api.descendants("labelsure.worker.process.runner", "short")
    folders = [Path(f"/proc/{process.pid}") for process in (api.running, *importer)]

    def peak():
        found = (re.search(r"VmHWM:\s*(\d+)", (own / "status").read_text()) for own in folders)
        return sum(int(match[1]) for match in found) / 1024

    for folder in folders:
        (folder / "clear_refs").write_text("5")
    before, start = peak(), time.monotonic()
    yield client
    assert len(importer) == 1
    assert peak() - before < CAP_MEGABYTES
    assert time.monotonic() - start < CAP_SECONDS


def zip_of_a_terabyte():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("table.csv", "text,label")
        archive.getinfo("table.csv").file_size = 2**40
    return file.getvalue()


def tar_of_two_million_files():
    headers = b"".join(tarfile.TarInfo(f"a/{at}.png").tobuf() for at in range(2000))
    return gzip.compress(headers) * 1000


TOO_MUCH = [
    ("MAX_UNPACKED_BYTES", zip_of_a_terabyte),
    ("MAX_UNPACK_RATIO", lambda: bz2.compress(b"a,b\n" * 2**20) * 2000),
    ("MAX_UNPACK_RATIO", lambda: parquet_bytes({"text": repeated("long " * 20_000, 100_000)})),
    ("MAX_FILES", tar_of_two_million_files),
    ("MAX_PIXELS", lambda: zip_bytes(FILES | {"a/huge.pgm": b"P5 90000 90000 255\n"})),
    ("MAX_CLASSES", lambda: "text,label\n" + "".join(f"a,c{at}\n" for at in range(200_000))),
    ("MAX_COLUMNS", lambda: ",".join(f"x{at}" for at in range(10**6)) + "\n" + "1," * 10**6),
    ("MAX_TEXT_LENGTH", lambda: f"text,label\nrain,a\nsnow,b\n{'so ' * 10**7},a\n"),
]


@pytest.mark.parametrize(("setting", "make"), TOO_MUCH, ids=[name for name, _ in TOO_MUCH])
def test_a_file_or_its_row(client, setting, make):
    dataset = imported(client, upload(client, make()))
    why = dataset["error"] or client.call("GET", f"datasets/{dataset['id']}/rejects").text
    assert setting in why


def announce_upload(service, size):
    """The start of the answer, which must come though the body never does."""
    with socket.create_connection(("127.0.0.1", service[0].port), CAP_SECONDS) as caller:
        caller.sendall(
            f"POST /v1/datasets HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {KEY}\r\n"
            f"Content-Length: {size}\r\n\r\n".encode()
        )
        return caller.recv(1000).decode().lower()


def test_upload_size(service, client):
    assert announce_upload(service, 2**40).startswith("http/1.1 413")


def test_instances(service, client):
    body = json.dumps({"instances": [{}] * 2_000_000})
    headers = {"Content-Type": "application/json"}
    reply = client.http.post(f"/v1/models/{service[2]}/score", content=body, headers=headers)
    assert (reply.status_code, "MAX_INSTANCES" in reply.text) == (413, True)


def test_queued_work(service, client):
    dataset_id = client.report(service[2])["dataset_id"]
    job = {"dataset_id": dataset_id, "method": "cross-entropy", "epochs": 1000, "folds": 20}
    for _ in range(4):
        client.http.post("/v1/jobs", json=job)
        time.sleep(0.5)
    answer = announce_upload(service, 2**30)
    assert answer.startswith("http/1.1 429") and "retry-after" in answer
