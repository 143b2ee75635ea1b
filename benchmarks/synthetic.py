"""Benchmarks that make their own data."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.stats import binomtest
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score

from benchmarks import noise
from labelsure.client import Client

Row = dict[str, Any]


def _run(
    client: Client, columns: dict[str, Any], sample: str = "unknown", **job: Any
) -> tuple[dict[str, np.ndarray], Row]:
    """The scores' columns in row order, and the report."""
    dataset_id = client.upload(columns, trusted_sample=sample)
    model_id = client.train(dataset_id, **job)
    scores, report = client.scores_table(model_id), client.report(model_id)
    client.delete(dataset_id)
    order = np.argsort(np.asarray(scores["id"]).astype(int))
    plain = [name for name in scores.column_names if "distribution" not in name]
    return {name: np.asarray(scores[name])[order] for name in plain}, report


def ilfc_on_circles(client: Client, seed: int, method: str = "ilfc") -> Row:
    """16,000 points at 45% noise, and accuracy on 4,000 unlabelled ones."""
    points, truth, labels, confidence = noise.circles(20_000, 0.45, np.random.default_rng(seed))
    test = np.arange(20_000) >= 16_000
    columns = {
        "point": list(points),
        "label": pa.array(labels, mask=test),
        "annotator_confidence": pa.array(confidence, mask=test),
    }
    scores, _ = _run(client, columns, method=method, seed=seed)
    return {"accuracy": (scores["prediction"].astype(int) == truth)[test].mean()}


def pdlc_on_digits(client: Client, seed: int, method: str = "pdlc") -> Row:
    """10% gold items, and 80% cyclic noise on the rest. Gold items are left out of the figures."""
    pixels, truth = load_digits(return_X_y=True)
    random = np.random.default_rng(seed)
    labels, gold = (
        noise.cyclic(truth, 0.8, random),
        random.permutation(len(truth)) < len(truth) / 10,
    )
    columns = {
        "pixels": list(pixels),
        "label": pa.array(labels, mask=gold),
        "trusted_label": pa.array(truth, mask=~gold),
    }
    scores, _ = _run(client, columns, method=method, seed=seed)
    confidence = scores.get("ldce_confidence", scores["confidence"])
    return {
        "accuracy": (scores["corrected_label"].astype(int) == truth)[~gold].mean(),
        "AUROC": roc_auc_score((labels == truth)[~gold], confidence[~gold]),
    }


def rare_class(client: Client, seed: int) -> Row:
    """98:2 overlapping classes with no wrong label, and a random audit."""
    random = np.random.default_rng(seed)
    rare, audited = random.random(4000) < 0.02, random.permutation(4000) < 200
    points = random.normal(size=(4000, 8)) + 0.6 * rare[:, None]
    columns = {"point": list(points), "label": rare, "trusted_label": pa.array(rare, mask=~audited)}
    scores, _ = _run(client, columns, "random", seed=seed)
    return {"rare class flagged": scores["flagged"][rare & ~audited].mean()}


def audits(client: Client, count: int) -> Iterator[Row]:
    """Many audits of 100 in 1,000 items, from easy to hard, with noise that depends on the item."""
    for seed in range(count):
        random = np.random.default_rng(seed)
        truth, audited = random.integers(0, 4, 1000), random.permutation(1000) < 100
        points = random.normal(size=(1000, 6)) + random.uniform(1, 5) * np.eye(6)[truth]
        rate = random.uniform(0.02, 0.4) * 2 / (1 + np.exp(-3 * points[:, 5]))
        labels = (noise.cyclic if seed % 2 else noise.symmetric)(truth, rate, random)
        columns = {
            "point": list(points),
            "label": labels,
            "trusted_label": pa.array(truth, mask=~audited),
        }
        _, report = _run(client, columns, "random")
        interval, wrong = report["noise_rate"], labels != truth
        yield {
            "covered": float(interval["low"] <= wrong.mean() <= interval["high"]),
            "width over Wilson's": (interval["high"] - interval["low"])
            / _wilson_width(wrong[audited]),
            "calibrated": float(report["calibrated"]),
        }


def _wilson_width(wrong: np.ndarray) -> float:
    interval = binomtest(int(wrong.sum()), len(wrong)).proportion_ci(method="wilson")
    return interval.high - interval.low
