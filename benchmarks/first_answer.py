"""What a new user gets: no trusted labels, and then a quick check of 30 items."""

from collections.abc import Iterator

import numpy as np

from benchmarks import peers, sets
from benchmarks.finding import Bench, Row, verdicts_of
from benchmarks.metrics import measure
from benchmarks.sets import NoisySet

QUICK_CHECK = 30


def _cut(noisy: NoisySet, items: int, seed: int) -> NoisySet:
    rows = np.random.default_rng(seed).permutation(len(noisy.truth))[: items or None]
    return noisy.take(np.sort(rows))


def race(bench: Bench, name: str, items: int) -> Iterator[Row]:
    """A set with annotators runs with them and without."""
    for seed in bench.seeds:
        noisy = _cut(sets.load(bench.data, name, seed), items, seed)
        clean, everything = noisy.clean(), np.ones(len(noisy.truth), bool)
        peer, peer_on_clean = (
            peers.cleanlab(peers.predictions(one, one.labels, bench.cache), one.labels)
            for one in (noisy, clean)
        )
        theirs = measure(peer, noisy.labels, noisy.truth, everything)
        dropped = {name: []}
        if name in sets.CROWD_SETS:
            dropped[f"{name}, no annotators"] = ["annotator"]
        for title, columns in dropped.items():
            scores, on_clean = (
                bench.run(one, one.table.drop(columns=columns), seed) for one in (noisy, clean)
            )
            ours = measure(verdicts_of(noisy, scores), noisy.labels, noisy.truth, everything)
            row = {
                "set": title,
                "wrong": ours["wrong"],
                "left": ours["left"],
                "AP": ours["AP"],
                "cleanlab AP": theirs["AP"],
                "F1": ours["F1"],
                "cleanlab F1": theirs["F1"],
                "false flags": on_clean["flagged"].mean(),
                "cleanlab false flags": peer_on_clean.flagged.mean(),
                "false corrections": (on_clean["corrected_label"] != on_clean["label"]).mean(),
                "rates missed": _missed(scores.attrs, noisy) + _missed(on_clean.attrs, clean),
            }
            print(row, flush=True)
            yield row


def _missed(report: Row, noisy: NoisySet) -> int:
    """How many of the report's rates and ranges do not hold the truth."""
    wrong, table = noisy.labels != noisy.truth, noisy.table
    stated = [(report["noise_rate"], wrong.mean())]
    for name, seen in report["per_class"].items():
        if seen["noise_rate"]:
            stated.append((seen["noise_rate"], wrong[table["label"] == name].mean()))
    for seen in report["annotators"]:
        own = table["annotator"].astype(str) == seen["annotator"]
        stated.append((seen["accuracy"], 1 - wrong[own].mean()))
    return sum(not rate["low"] <= truth <= rate["high"] for rate, truth in stated)


def quick_checks(bench: Bench, whole: NoisySet, items: int) -> Iterator[Row]:
    client = bench.client
    for seed in bench.seeds:
        noisy = _cut(whole, items, seed)
        # A review cannot name a class that no item has, so such items are left out.
        while not (known := np.isin(noisy.truth, noisy.labels)).all():
            noisy = noisy.take(np.flatnonzero(known))
        truth = dict(zip(noisy.table["id"].astype(str), noisy.names(noisy.truth), strict=True))
        dataset_id = client.upload(noisy.table)
        offered = client.queue(client.train(dataset_id), QUICK_CHECK)["items"]
        client.review(dataset_id, [{"id": one["id"], "label": truth[one["id"]]} for one in offered])
        rate = client.report(client.train(dataset_id))["noise_rate"]
        client.delete(dataset_id)
        yield {
            "set": whole.name,
            "covered": float(rate["low"] <= (noisy.labels != noisy.truth).mean() <= rate["high"]),
            "width": rate["high"] - rate["low"],
        }
