"""The peers, as their documentation runs them."""

import hashlib
from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab.filter import find_label_issues
from cleanlab.multiannotator import get_label_quality_multiannotator
from cleanlab.rank import get_label_quality_scores
from crowdkit.aggregation import DawidSkene
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import normalize, scale

from benchmarks.metrics import Verdicts
from benchmarks.noise import Classes
from benchmarks.sets import NoisySet

TEXT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
Matrix = NDArray[np.floating]


def features_of(noisy: NoisySet, cache: Path) -> Matrix:
    if "text" not in noisy.table:
        content = noisy.table.drop(columns=["id", "label", "annotator"], errors="ignore")
        columns = pd.get_dummies(content, dtype=float).to_numpy()
        return normalize(columns if noisy.name.startswith("cifar") else scale(columns))
    if not (path := cache / f"{noisy.name}.npy").exists():
        from sentence_transformers import SentenceTransformer

        np.save(path, SentenceTransformer(TEXT_ENCODER).encode(noisy.table["text"].tolist()))
    return normalize(np.load(path))


def out_of_fold(features: Matrix, labels: Classes, strength: float) -> Matrix:
    model = LogisticRegression(C=strength, max_iter=1000)
    return cross_val_predict(model, features, labels, cv=5, method="predict_proba")


def probabilities(features: Matrix, labels: Classes, cache: Path) -> Matrix:
    """Five-fold logistic regression, with C of 1 or 10 by held-out log loss."""
    name = hashlib.sha256(features.tobytes() + labels.tobytes()).hexdigest()[:16]
    if not (path := cache / f"{name}.npy").exists():
        candidates = (out_of_fold(features, labels, strength) for strength in (1, 10))
        np.save(path, min(candidates, key=lambda candidate: log_loss(labels, candidate)))
    return np.load(path)


def cleanlab(predicted: Matrix, labels: Classes) -> Verdicts:
    flagged = find_label_issues(labels, predicted, n_jobs=1)
    methods = ("self_confidence", "normalized_margin")
    scores = tuple(get_label_quality_scores(labels, predicted, method=name) for name in methods)
    return Verdicts(scores[0], flagged, np.where(flagged, predicted.argmax(1), labels), scores)


def logistic(predicted: Matrix, labels: Classes) -> Verdicts:
    """Flags wherever the prediction differs from the label."""
    prediction = predicted.argmax(1)
    return Verdicts(predicted[np.arange(len(labels)), labels], prediction != labels, prediction)


def platt(
    predicted: Matrix, labels: Classes, audited: NDArray[np.bool_], right: NDArray[np.bool_]
) -> Verdicts:
    """cleanlab's score, Platt-scaled on the audit. `right` is for the audited items alone."""
    score = np.clip(get_label_quality_scores(labels, predicted), 1e-6, 1 - 1e-6)
    odds = np.log(score / (1 - score))[:, None]
    confidence = LogisticRegression(C=100).fit(odds[audited], right).predict_proba(odds)[:, 1]
    flagged = confidence < 0.5
    return Verdicts(confidence, flagged, np.where(flagged, predicted.argmax(1), labels))


def vote_shares(noisy: NoisySet, votes: pd.DataFrame) -> Matrix:
    table = pd.crosstab(votes["id"], votes["label"], normalize="index")
    return table.loc[noisy.table["id"], noisy.classes].to_numpy()


def dawid_skene(noisy: NoisySet, votes: pd.DataFrame) -> Classes:
    consensus = DawidSkene().fit_predict(
        votes.rename(columns={"id": "task", "annotator": "worker"})
    )
    return noisy.classes.get_indexer(consensus[noisy.table["id"]])


def crowdlab(noisy: NoisySet, votes: pd.DataFrame, predicted: Matrix) -> Classes:
    coded = votes.assign(label=noisy.classes.get_indexer(votes["label"]))
    wide = coded.pivot_table("label", "id", "annotator", "last").loc[noisy.table["id"]]
    quality = get_label_quality_multiannotator(wide.to_numpy(), predicted, verbose=False)
    return quality["label_quality"]["consensus_label"].to_numpy()
