"""The review loop: rounds of reviews answered from the ground truth, beside cleanlab's ranking."""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks import peers
from benchmarks.finding import Bench, Row
from benchmarks.sets import NoisySet

ITEMS = 2000
ROUNDS = 4
BUDGET = 75


def cut(bench: Bench, whole: NoisySet) -> Iterator[tuple[int, NoisySet, peers.Matrix]]:
    """Each seed, with its own sample of the set and the peers' features for that."""
    features = peers.features_of(whole, bench.cache)
    for seed in bench.seeds:
        rows = np.sort(np.random.default_rng(seed).permutation(len(features))[:ITEMS])
        yield seed, whole.take(rows), features[rows]


def ours(bench: Bench, noisy: NoisySet, seed: int) -> Row:
    client, ids = bench.client, noisy.table["id"].astype(str)
    truth = dict(zip(ids, noisy.names(noisy.truth), strict=True))
    dataset_id = client.upload(noisy.table)

    def new_queue() -> tuple[str, Row]:
        model_id = client.train(dataset_id, seed=seed)
        return model_id, client.queue(model_id, BUDGET)

    queues, seconds = [new_queue()], []
    for _ in range(ROUNDS):
        reviews = [
            {"id": item["id"], "label": truth[item["id"]]} for item in queues[-1][1]["items"]
        ]
        start = time.perf_counter()
        client.review(dataset_id, reviews)
        queues.append(new_queue())
        seconds.append(time.perf_counter() - start)

    scores = client.scores_table(queues[-1][0]).select(["id", "corrected_label"]).to_pylist()
    calibrated = [queue for model_id, queue in queues if client.report(model_id)["calibrated"]]
    offered = [item for queue in calibrated for item in queue["items"]]
    if "text" not in noisy.table:
        client.delete(dataset_id)
    return {
        "left": np.mean([score["corrected_label"] != truth[score["id"]] for score in scores]),
        "expected": sum(queue["expected_errors"] for queue in calibrated),
        "found": sum(item["label"] != truth[item["id"]] for item in offered),
        "round seconds": np.median(seconds),
    }


def cleanlab_left(bench: Bench, noisy: NoisySet, features: peers.Matrix, ranking: int) -> float:
    """The share left wrong after reviews down one of cleanlab's rankings, and its corrections."""
    labels, reviewed = noisy.labels.copy(), np.zeros(len(features), bool)
    probabilities = partial(peers.probabilities, features, cache=bench.cache)
    for _ in range(ROUNDS):
        score = peers.cleanlab(probabilities(labels), labels).rankings[ranking]
        chosen = np.where(reviewed, np.inf, score).argsort(kind="stable")[:BUDGET]
        labels[chosen], reviewed[chosen] = noisy.truth[chosen], True
    corrected = peers.cleanlab(probabilities(labels), labels).corrected
    return float(((corrected != noisy.truth) & ~reviewed).mean())


def race(bench: Bench, whole: NoisySet, *, timing_only: bool) -> Iterator[Row]:
    """The refit is timed at one C, which is half of what cleanlab's loop does here."""
    for seed, noisy, features in cut(bench, whole):
        row = {"set": noisy.name, "wrong": (noisy.labels != noisy.truth).mean()}
        row |= ours(bench, noisy, seed)
        start = time.perf_counter()
        peers.cleanlab(peers.out_of_fold(features, noisy.labels, 10), noisy.labels)
        row["refit seconds"] = time.perf_counter() - start
        if not timing_only:
            for ranking, name in enumerate(("cleanlab by score", "by margin")):
                row[name] = cleanlab_left(bench, noisy, features, ranking)
        yield row
