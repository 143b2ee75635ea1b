"""Starts a real service, and sends it tables."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx
import pyarrow as pa
import pyarrow.parquet as pq

from labelsure.client import Client

KEY = "local-run"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running_service(
    data_dir: Path, **settings: object
) -> Iterator[tuple[Client, "subprocess.Popen[bytes]"]]:
    port = free_port()
    own = {f"LABELSURE_{name.upper()}": str(value) for name, value in settings.items()}
    command = [
        sys.executable,
        "-m",
        "labelsure",
        "serve",
        f"--port={port}",
        f"--data-dir={data_dir}",
    ]
    process = subprocess.Popen(command, env=os.environ | {"LABELSURE_API_KEY": KEY} | own)
    client = Client(f"http://127.0.0.1:{port}", KEY)
    try:
        while process.poll() is None:
            with suppress(httpx.TransportError):
                client.http.get("/health")
                break
            time.sleep(0.1)
        yield client, process
    finally:
        client.http.close()
        process.terminate()
        process.wait()


def upload_table(client: Client, table: Any, **fields: str) -> str:
    """`table` is a DataFrame, or a dictionary of columns."""
    with tempfile.TemporaryDirectory() as folder:
        pq.write_table(pa.table(table), path := Path(folder) / "data.parquet")
        return client.upload(path, **fields)


def read_scores(client: Client, model_id: str) -> pa.Table:
    response = client.call("GET", f"models/{model_id}/scores", params={"format": "parquet"})
    return pq.ParquetFile(pa.BufferReader(response.content)).read()
