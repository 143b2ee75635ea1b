"""The protocol: finding and fixing wrong labels, in each situation that users are in."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from benchmarks import noise, peers, sets
from benchmarks.metrics import Verdicts, measure
from benchmarks.sets import NoisySet
from labelsure.client import Client

Row = dict[str, Any]
SITUATIONS = ("audit", "none", "confirmed", "flagged", "gold")


@dataclass(frozen=True)
class Bench:
    client: Client
    data: Path
    cache: Path
    seeds: range
    with_peers: bool = True

    def run(self, noisy: NoisySet, table: pd.DataFrame, seed: int, **fields: str) -> pd.DataFrame:
        """labelsure's scores, in the order of the set's items."""
        model_id = self.client.train(self.client.upload(table, **fields), seed=seed)
        scores = self.client.scores_table(model_id).drop_columns("distribution").to_pandas()
        scores = scores.set_index("id").loc[noisy.table["id"]]
        scores.attrs = self.client.report(model_id)
        if not {"text", "hypothesis"} & set(table):
            self.client.delete(scores.attrs["dataset_id"])
        return scores


def verdicts_of(noisy: NoisySet, scores: pd.DataFrame) -> Verdicts:
    corrected = noisy.classes.get_indexer(scores["corrected_label"])
    return Verdicts(scores["confidence"].to_numpy(float), scores["flagged"].to_numpy(), corrected)


def _verified(bench: Bench, noisy: NoisySet, situation: str, seed: int) -> NDArray[np.bool_]:
    if situation == "none":
        return np.zeros(len(noisy.truth), bool)
    if situation == "confirmed":
        return sets.draw(noisy.labels == noisy.truth, seed)
    if situation == "flagged":
        predicted = peers.predictions(noisy, noisy.labels, bench.cache)
        return sets.draw(peers.logistic(predicted, noisy.labels).flagged, seed)
    return sets.draw(np.ones(len(noisy.truth), bool), seed)


def single_labels(bench: Bench, noisy: NoisySet, situation: str) -> Iterator[Row]:
    for seed in bench.seeds:
        verified = _verified(bench, noisy, situation, seed)
        table = noisy.table.assign(trusted_label=np.where(verified, noisy.names(noisy.truth), None))
        if situation == "gold":
            table.loc[verified, "label"] = None
        sample = "random" if situation == "audit" else "unknown"
        scores = bench.run(noisy, table, seed, trusted_sample=sample)

        tools = {"labelsure": verdicts_of(noisy, scores)}
        if bench.with_peers:
            fixed = np.where(verified, noisy.truth, noisy.labels)
            predicted = peers.predictions(noisy, fixed, bench.cache)
            tools["cleanlab"] = peers.cleanlab(predicted, fixed)
            tools["logistic"] = peers.logistic(predicted, fixed)
            if situation == "audit":
                right = (noisy.labels == noisy.truth)[verified]
                tools["cleanlab + Platt"] = peers.platt(predicted, noisy.labels, verified, right)
        for tool, verdicts in tools.items():
            calibrated = tool == "labelsure" and scores.attrs["calibrated"]
            figures = measure(verdicts, noisy.labels, noisy.truth, ~verified)
            yield {"set": noisy.name, "tool": tool, **figures, "calibrated": float(calibrated)}


def all_votes(bench: Bench, noisy: NoisySet) -> Iterator[Row]:
    votes = sets.load_votes(bench.data, noisy.name)
    table = votes.merge(noisy.table.drop(columns=["label", "annotator"]), on="id")
    majority = peers.vote_shares(noisy, votes).argmax(1)
    predicted = peers.predictions(noisy, majority, bench.cache)
    answers = [
        *(
            ("labelsure", verdicts_of(noisy, bench.run(noisy, table, s)).corrected)
            for s in bench.seeds
        ),
        ("majority", majority),
        ("Dawid-Skene", peers.dawid_skene(noisy, votes)),
        ("CROWDLAB", peers.crowdlab(noisy, votes, predicted)),
    ]
    for tool, answer in answers:
        yield {"set": noisy.name, "tool": tool, "left": (answer != noisy.truth).mean()}


def supplied_confidences(
    bench: Bench, noisy: NoisySet, confidence: NDArray[np.float64]
) -> Iterator[Row]:
    """With no trusted labels: real, useless and misleading confidences, beside dropping rows."""
    everything = np.ones(len(confidence), bool)
    for seed in bench.seeds:
        supplied = {
            "none": np.nan,
            "real": confidence,
            "constant": 0.9,
            "random": np.random.default_rng(seed).random(len(confidence)),
            "inverted": 1 - confidence,
        }
        for kind, values in supplied.items():
            scores = bench.run(noisy, noisy.table.assign(annotator_confidence=values), seed)
            figures = measure(verdicts_of(noisy, scores), noisy.labels, noisy.truth, everything)
            yield {"set": noisy.name, "tool": f"labelsure, {kind}", **figures}
    features, kept = peers.features_of(noisy, bench.cache), confidence > 0.5
    model = peers.LogisticRegression(C=10, max_iter=1000).fit(features[kept], noisy.labels[kept])
    dropping = Verdicts(confidence, ~kept, np.where(kept, noisy.labels, model.predict(features)))
    figures = measure(dropping, noisy.labels, noisy.truth, everything)
    yield {"set": noisy.name, "tool": "relabel rows of 0.5 or less", **figures}


def _relabelled(noisy: NoisySet, name: str, shares: peers.Matrix) -> tuple[NoisySet, peers.Matrix]:
    labels = shares.argmax(1)
    table = noisy.table.drop(columns="annotator", errors="ignore").assign(label=noisy.names(labels))
    return NoisySet(name, table, noisy.classes, noisy.truth, labels), shares.max(1)


def confidence_sets(bench: Bench) -> Iterator[tuple[NoisySet, peers.Matrix]]:
    """The crowd sets' plurality labels with their vote shares, and a weak classifier's labels."""
    for name in sets.CROWD_SETS:
        noisy = sets.load(bench.data, name)
        yield _relabelled(noisy, name, peers.vote_shares(noisy, sets.load_votes(bench.data, name)))
    whole = sets.load(bench.data, "cifar10n-worst")
    features, first = whole.table.filter(like="feature").to_numpy(), np.arange(10_000)
    weak = noise.weak_classifier(features, whole.truth, 0.3)[first]
    yield _relabelled(whole.take(first), "cifar10-weak", weak)
