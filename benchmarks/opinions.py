"""Second opinions, with no trusted labels: beside cleanlab on them, and beside having none."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from benchmarks import noise, peers, sets
from benchmarks.finding import Bench, Row, verdicts_of
from benchmarks.metrics import Verdicts, measure
from benchmarks.sets import NoisySet

JUDGED = 300


def race(bench: Bench, name: str, items: int) -> Iterator[Row]:
    """The user's model learns the true labels of a second part of the set, which is not scored."""
    for seed in bench.seeds:
        whole, random = sets.load(bench.data, name, seed), np.random.default_rng(seed)
        both = whole.take(random.permutation(len(whole.truth))[: 2 * items])
        own, held_out = np.array_split(np.arange(len(both.truth)), 2)
        noisy, features = both.take(own), peers.features_of(both, bench.cache)
        one_hot = np.eye(len(noisy.classes))
        model = LogisticRegression(C=10, max_iter=1000).fit(
            features[held_out], both.truth[held_out]
        )
        forest = RandomForestClassifier(random_state=seed).fit(features[own], noisy.labels)
        trained = model.predict_proba(features[own]) @ one_hot[model.classes_]
        opinions = {
            "own model": trained,
            f"own model, {JUDGED} items": trained * (own < JUDGED)[:, None],
            "judge, 90% right": one_hot[noise.symmetric(noisy.truth, 0.1, random)],
            "memorised": forest.predict_proba(features[own]) @ one_hot[forest.classes_],
            "random": random.dirichlet(np.ones(len(one_hot)), len(own)),
        }
        without = _ours(bench, noisy, noisy.table, seed)
        for kind, said in opinions.items():
            cells = [
                dict(zip(noisy.classes.astype(str), p.tolist(), strict=True)) if p.any() else None
                for p in said
            ]
            ours = _ours(bench, noisy, noisy.table.assign(pred_probs=cells), seed)
            theirs = (
                _measured(noisy, peers.cleanlab(said, noisy.labels)) if said.any(1).all() else {}
            )
            row = {"set": name, "opinion": kind, "used": ours["used"]}
            for figure in ("AP", "F1"):
                row |= {
                    figure: ours[figure],
                    f"{figure} without": without[figure],
                    f"cleanlab {figure}": theirs.get(figure, np.nan),
                }
            print(row, flush=True)
            yield row


def _ours(bench: Bench, noisy: NoisySet, table: pd.DataFrame, seed: int) -> Row:
    scores = bench.run(noisy, table, seed)
    used = any(opinion["used"] for opinion in scores.attrs["opinions"].values())
    return _measured(noisy, verdicts_of(noisy, scores)) | {"used": float(used)}


def _measured(noisy: NoisySet, verdicts: Verdicts) -> Row:
    return measure(verdicts, noisy.labels, noisy.truth, np.ones(len(noisy.truth), bool))
