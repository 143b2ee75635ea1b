"""Items with several views, each of which earns its weight from the data."""

import numpy as np
import pytest
import torch
from sklearn.metrics import average_precision_score
from torch.testing import assert_close

from benchmarks import noise
from labelsure.models.card import Card
from labelsure.models.examples import Examples
from labelsure.models.fitting import train
from labelsure.models.model import Model
from labelsure.models.progress import silent
from tests.samples import blobs, fit, make_labels, score_with


def ranking_error(views, label, truth, **options):
    scores = fit(views, make_labels(label), **options)[1]
    return 1 - average_precision_score(label != truth, -scores.confidence)


def embedding(random, classes, gap=6.0):
    """Unit vectors, as an encoder gives them."""
    vectors = random.normal(size=(len(classes), 80)) + gap * np.eye(80)[classes]
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def test_a_random_view_gets_no_weight_however_large_its_numbers():
    random, (_, truth, label) = np.random.default_rng(1), blobs(500)
    text, junk = embedding(random, truth, 3.0), 1000 * random.normal(size=(500, 5))
    _, scores, report = fit({"text": text, "table": junk}, make_labels(label))
    assert report.views["table"] < 0.05
    error = 1 - average_precision_score(label != truth, -scores.confidence)
    assert error < ranking_error(text, label, truth) + 0.01


@pytest.mark.parametrize("method", ["auto", "cross-entropy"])
def test_a_label_that_needs_two_views_together_is_checked(method):
    random = np.random.default_rng(0)
    topic, table = random.integers(0, 2, 600), random.normal(size=(600, 3))
    truth = topic ^ (table[:, 0] > 0)
    views = {
        "title": random.normal(size=(600, 40)),
        "text": embedding(random, topic),
        "table": table,
    }
    label = noise.symmetric(truth, 0.15, random)
    assert ranking_error(views, label, truth, method=method) < 0.75 * min(
        ranking_error(views[name], label, truth) for name in ("text", "table")
    )


def test_an_item_that_lacks_a_view_is_scored_by_the_others(tmp_path):
    random, (table, truth, label) = np.random.default_rng(1), blobs(400, gap=2.0)
    views, labels = {"text": embedding(random, truth, 3.0), "a/b": table}, make_labels(label)
    views["text"][::10] = np.nan
    model, scores, report = fit(views, labels)
    assert min(report.views.values()) > 0
    model.save(tmp_path)
    loaded = Model.load(tmp_path)
    assert_close(score_with(loaded, views, labels).confidence, scores.confidence, atol=1e-3, rtol=0)

    has_text = ~np.isnan(views["text"][:, 0])
    partial = score_with(loaded, views | {"a/b": table * np.nan}, labels)
    assert (partial.distribution.argmax(1).numpy() == truth)[has_text].mean() > 0.9
    flagged = (partial.confidence < 0.5).numpy()
    assert (flagged == (label != truth))[has_text].mean() > 0.9
    assert not flagged[~has_text].any()


def test_a_main_text_that_many_items_share_does_not_decide_their_fold():
    random = np.random.default_rng(0)
    template = np.arange(300) % 6
    text = torch.tensor(embedding(random, np.arange(6))[template]).float()
    examples = Examples(
        torch.tensor(template),
        {"text": text, "table": torch.tensor(random.normal(size=(300, 2))).float()},
    )
    card = Card(
        options={"method": "auto"},
        classes=["a", "b"],
        annotators=[],
        preprocessing={"kind": "text"},
    )
    scores = train(card, examples, make_labels(template % 2), silent).scores
    assert (scores.confidence > 0.9).all()
