"""The peers, as their documentation runs them."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab.filter import find_label_issues
from cleanlab.multiannotator import get_label_quality_multiannotator
from cleanlab.rank import get_label_quality_scores
from crowdkit.aggregation import DawidSkene
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import normalize, scale

from benchmarks.metrics import Verdicts
from benchmarks.noise import Classes
from benchmarks.sets import NoisySet
from labelsure.datasets.keys import clean_text
from labelsure.models.encoders import source
from labelsure.models.encoders.text import TextEncoder
from labelsure.settings import Settings

TEXT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
Matrix = NDArray[np.floating]


def features_of(noisy: NoisySet, cache: Path) -> Matrix:
    """Texts get labelsure's own encoder or all-MiniLM-L6-v2, whichever predicts the labels best."""
    if "text" not in noisy.table:
        content = noisy.table.drop(columns=["id", "label", "annotator"], errors="ignore")
        columns = pd.get_dummies(content, dtype=float).to_numpy()
        return normalize(columns if noisy.name.startswith("cifar") else scale(columns))
    texts, labels = noisy.table["text"].tolist(), noisy.labels
    both = (embeddings(texts, encoder, cache) for encoder in (our_encoder, stock_encoder))
    return min(both, key=lambda own: log_loss(labels, probabilities(own, labels, cache)))


def our_encoder(texts: list[str]) -> Matrix:
    settings = Settings()
    encoder = TextEncoder(source.find("text", settings.text_encoder), settings.cache_dir)
    return np.stack(list(encoder.encode(map(clean_text, texts))))


def stock_encoder(texts: list[str]) -> Matrix:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(TEXT_ENCODER).encode(texts)


def embeddings(texts: list[str], encoder: Callable[[list[str]], Matrix], cache: Path) -> Matrix:
    name = hashlib.sha256("\n".join(texts).encode()).hexdigest()[:16]
    if not (path := cache / f"{encoder.__name__}-{name}.npy").exists():
        distinct, places = np.unique(np.array(texts, object), return_inverse=True)
        np.save(path, encoder(distinct.tolist())[places])
    return normalize(np.load(path).astype(np.float32))


def predictions(noisy: NoisySet, labels: Classes, cache: Path) -> Matrix:
    """Out of fold: logistic regression or, on a table, untuned boosted trees if they do better."""
    linear = probabilities(features_of(noisy, cache), labels, cache)
    if "text" in noisy.table or noisy.name.startswith("cifar"):
        return linear
    content = noisy.table.drop(columns=["id", "label", "annotator"], errors="ignore")
    model = HistGradientBoostingClassifier(max_iter=60, max_depth=6, random_state=0)
    columns = pd.get_dummies(content, dtype=float).to_numpy()
    trees = cross_val_predict(model, columns, labels, cv=5, method="predict_proba")
    return min(linear, trees, key=lambda candidate: log_loss(labels, candidate))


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
