"""Speed and memory on made-up tables of features, from small to a million rows."""

import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.metrics import average_precision_score
from sklearn.preprocessing import normalize

from benchmarks import noise
from benchmarks.sets import NoisySet
from benchmarks.throughput import seconds
from labelsure.client import Client

Row = dict[str, Any]
_CHUNK = 50_000


def write_table(path: Path, items: int, width: int, classes: int) -> np.ndarray:
    """Overlapping classes with 20% symmetric noise. Returns which labels are wrong."""
    random = np.random.default_rng(items)
    truth = random.integers(0, classes, items)
    labels = noise.symmetric(truth, 0.2, random)
    centres = random.standard_normal((classes, width), np.float32) * 3 / np.float32(width**0.5)
    schema = pa.schema({"label": pa.int64(), "embedding": pa.list_(pa.float32(), width)})
    with pq.ParquetWriter(path, schema, use_dictionary=False, compression="none") as writer:
        for start in range(0, items, _CHUNK):
            points = centres[truth[start : start + _CHUNK]]
            points += random.standard_normal(points.shape, np.float32)
            vectors = pa.FixedSizeListArray.from_arrays(points.ravel(), width)
            writer.write_table(pa.table([labels[start : start + _CHUNK], vectors], schema))
    return labels != truth


@contextmanager
def memory() -> Iterator[list[float]]:
    """Samples the gigabytes that this process's children hold together, shared pages once."""
    done, samples = threading.Event(), []

    def watch() -> None:
        while True:
            with suppress(psutil.Error):
                children = psutil.Process().children(recursive=True)
                samples.append(sum(child.memory_full_info().pss for child in children) / 1e9)
            if done.wait(0.5):
                return

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield samples
    finally:
        done.set()
        watcher.join()


def to_scores(client: Client, file: Path, wrong: np.ndarray) -> tuple[Row, str]:
    """From the upload to the whole file of scores. Also returns the model's id."""
    with memory() as gigabytes, tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        model_id = client.train(client.upload(file))
        client.save_scores(model_id, saved := Path(folder) / "scores.parquet")
        row = {"seconds": time.perf_counter() - start}
        scores = pq.read_table(saved, columns=["id", "confidence"])
    wrong = wrong[scores["id"].cast("int64").to_numpy()]
    precision = average_precision_score(wrong, -scores["confidence"].to_numpy())
    return row | {"GB": max(gigabytes), "AP": precision}, model_id


def reading(client: Client, model_id: str, items: int) -> Row:
    """The slowest of several pages and queues, and the export's time and added memory."""

    def slowest(path: str, *choices: Row) -> float:
        calls = (
            seconds(client.call, "GET", f"models/{model_id}/{path}", params=c) for c in choices
        )
        return 1000 * max(calls)

    row = {
        "page ms": slowest("scores", *({"offset": items * at // 10} for at in range(10))),
        "queue ms": slowest("queue", {}, {"strategy": "suspect"}, {"label": "1"}),
    }
    with memory() as gigabytes, tempfile.TemporaryDirectory() as folder:
        target = Path(folder) / "cleaned.parquet"
        row["export seconds"] = seconds(client.export, model_id, target, corrections="all")
    return row | {"export added GB": max(gigabytes) - gigabytes[0]}


def growth(client: Client, scratch: Path, shapes: list[tuple[int, int, int]]) -> Iterator[Row]:
    """Each shape is items, features and classes. One small table warms the service up."""
    file = scratch / "table.parquet"
    to_scores(client, file, write_table(file, 500, 8, 3))
    for shape in shapes:
        wrong = write_table(file, *shape)
        runs = [to_scores(client, file, wrong) for _ in range(5 if shape[0] <= 2000 else 1)]
        row = {name: median(run[name] for run, _ in runs) for name in runs[0][0]}
        yield {"shape": "x".join(map(str, shape))} | row | reading(client, runs[0][1], shape[0])
        client.delete(client.report(runs[0][1])["dataset_id"])


def beside_datalab(client: Client, scratch: Path, noisy: NoisySet) -> Iterator[Row]:
    """Datalab is given the features alone, and so predicts the labels from neighbours."""
    from cleanlab import Datalab

    file, wrong = scratch / "table.parquet", noisy.labels != noisy.truth
    to_scores(client, file, write_table(file, 500, 8, 3))
    noisy.table.drop(columns="id").to_parquet(file)
    yield {"tool": "labelsure"} | to_scores(client, file, wrong)[0]

    start = time.perf_counter()
    table = pq.read_table(file).to_pandas()
    lab = Datalab({"label": table.pop("label").tolist()}, label_name="label", verbosity=0)
    checks = {"label": {}, "outlier": {}, "near_duplicate": {}}
    lab.find_issues(features=normalize(table.to_numpy()), issue_types=checks)
    row = {"tool": "Datalab", "seconds": time.perf_counter() - start}
    yield row | {"AP": average_precision_score(wrong, -lab.get_issues("label")["label_score"])}
