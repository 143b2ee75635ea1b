"""The scoring endpoint, called with one text at a time."""

import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.tables import write_table
from benchmarks.throughput import seconds
from labelsure.client import Client
from labelsure.models.encoders import source
from labelsure.models.encoders.text import TextEncoder
from labelsure.settings import Settings

Row = dict[str, Any]
TRAINING_ITEMS = 2000
CALLS = 300
CALLERS = 16


def race(client: Client, data: Path, scratch: Path) -> Iterator[Row]:
    from sentence_transformers import SentenceTransformer

    items = pd.read_parquet(data / "ag_news/train.parquet").drop(columns="truth")
    model_id = client.train(client.upload(items[:TRAINING_ITEMS]))
    instances = items[-CALLS:].to_dict("records")
    settings = Settings()
    own = TextEncoder(source.find("text", settings.text_encoder), settings.cache_dir)
    stock = SentenceTransformer(settings.text_encoder)

    def call(instance: Row) -> float:
        return seconds(client.score, model_id, [instance])

    def encode(texts: Iterable[str]) -> float:
        return seconds(lambda: list(own.encode(texts)))

    call(instances[0])
    # In turns, so that all meet the machine in the same state. A list of one gets every core.
    turns = ((encode(iter([one["text"]])), encode([one["text"]]), call(one)) for one in instances)
    names = ("our encoder on one core", "our encoder on all cores", "one caller")
    yield from map(_row, names, zip(*turns, strict=True))

    start = time.perf_counter()
    with ThreadPoolExecutor(CALLERS) as callers:
        crowded = list(callers.map(call, instances))
    yield _row(f"{CALLERS} callers", crowded) | {"a second": CALLS / (time.perf_counter() - start)}
    yield _row("stock, a text a call", [seconds(stock.encode, one["text"]) for one in instances])

    write_table(file := scratch / "table.parquet", 50_000, 128, 10)
    job = {"dataset_id": client.upload(file), "method": "cross-entropy", "epochs": 1000}
    path = f"jobs/{client.call('POST', 'jobs', json=job).json()['id']}"
    while not client.call("GET", path, params={"wait": 1}).json()["history"]:
        pass
    with _health(client) as checks:
        yield _row("one caller while a job trains", list(map(call, instances)))
    yield _row("health meanwhile", checks)
    with _health(client) as checks, ThreadPoolExecutor(CALLERS) as callers:
        list(callers.map(call, instances))
    yield _row(f"health with the job and {CALLERS} callers", checks)
    assert client.call("POST", f"{path}/cancel").json()["status"] == "cancelled"


@contextmanager
def _health(client: Client) -> Iterator[list[float]]:
    done, times = threading.Event(), []

    def check() -> None:
        while not done.wait(0.05):
            times.append(seconds(client.http.get, "/health"))

    with ThreadPoolExecutor(1) as pool:
        checking = pool.submit(check)
        try:
            yield times
        finally:
            done.set()
        checking.result()


def _row(name: str, times: Any) -> Row:
    p50, p99, most = 1000 * np.percentile(times, [50, 99, 100])
    rate = len(times) / sum(times)
    return {"case": name, "p50 ms": p50, "p99 ms": p99, "most ms": most, "a second": rate}
