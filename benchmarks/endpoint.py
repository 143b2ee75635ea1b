"""The scoring endpoint, called with one text at a time."""

import itertools
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.tables import seconds, write_table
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

    def encode(instance: Row) -> float:
        return seconds(lambda: list(own.encode([instance["text"]])))

    call(instances[0])
    # In turns, so that both meet the machine in the same state.
    alone, idle = zip(*((encode(one), call(one)) for one in instances), strict=True)
    yield _row("our encoder alone", alone)
    yield _row("one caller", idle)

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
    done = threading.Event()

    def health() -> list[float]:
        turns = itertools.takewhile(lambda _: not done.wait(0.05), itertools.count())
        return [seconds(client.http.get, "/health") for _ in turns]

    with ThreadPoolExecutor(CALLERS + 1) as pool:
        checks = pool.submit(health)
        busy = list(map(call, instances))
        list(pool.map(call, instances))
        done.set()
    assert client.call("POST", f"{path}/cancel").json()["status"] == "cancelled"
    yield _row("one caller while a job trains", busy)
    yield _row(f"health meanwhile, and with {CALLERS} callers", checks.result())


def _row(name: str, times: Any) -> Row:
    p50, p99, most = 1000 * np.percentile(times, [50, 99, 100])
    rate = len(times) / sum(times)
    return {"case": name, "p50 ms": p50, "p99 ms": p99, "most ms": most, "a second": rate}
