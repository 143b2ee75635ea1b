import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.metrics import average_precision_score
from torch.testing import assert_close

from benchmarks import noise
from labelsure.errors import InvalidInput, LabelsureError
from labelsure.models.model import Model
from labelsure.models.options import METHODS
from tests.samples import blobs, fit, make_labels, score_with


def quick(method):
    return {"method": method} | ({} if method == "auto" else {"folds": 2, "epochs": 12})


@pytest.fixture(scope="module", params=METHODS)
def trained(request):
    points, truth, noisy = blobs()
    confidence = np.where(noisy == truth, 0.9, 0.5)
    trusted = np.where(np.arange(600) < 60, truth, -1)
    labels = make_labels(noisy, trusted=trusted, confidence=confidence)
    model, scores, _ = fit(points, labels, **quick(request.param))
    return model, scores, torch.tensor(points).float(), labels, truth


def test_wrong_labels_are_found_and_corrected(trained):
    _, scores, _, labels, truth = trained
    wrong = labels.observed.numpy() != truth
    assert average_precision_score(wrong[60:], -scores.confidence[60:]) > 0.9
    assert (scores.corrected_label.numpy() == truth).mean() > 0.95
    assert scores.confidence[:60].tolist() == (~wrong[:60]).tolist()
    assert scores.confidence[60:].max() < 1
    assert_close(scores.distribution.sum(1), torch.ones(600))


def test_a_saved_model_scores_single_items_as_the_batch_did(trained, tmp_path):
    model, scores, inputs, labels, _ = trained
    model.save(tmp_path)
    loaded = Model.load(tmp_path)
    for row in torch.arange(100, 120).split(1):
        alone = score_with(loaded, inputs[row], labels.take(row))
        assert_close(alone.confidence, scores.confidence[row], atol=1e-3, rtol=0)
        assert_close(alone.distribution, scores.distribution[row], atol=1e-3, rtol=0)


def test_a_changed_byte_is_noticed(trained, tmp_path):
    trained[0].save(tmp_path)
    data = bytearray((tmp_path / "model.safetensors").read_bytes())
    data[-1] ^= 1
    (tmp_path / "model.safetensors").write_bytes(data)
    with pytest.raises(LabelsureError, match="damaged"):
        Model.load(tmp_path)


@pytest.mark.parametrize("method", METHODS)
def test_no_item_or_copy_vouches_for_its_own_label(method):
    random = np.random.default_rng(0)
    points, label = random.normal(size=(300, 50)), random.integers(0, 2, 300)
    twice = np.tile(np.arange(300), 2)
    labels = make_labels(
        label[twice],
        trusted=np.where(twice < 100, label[twice], -1),
        confidence=0.9,
        keys=torch.tensor(random.integers(0, 2**62, 300)[twice]),
        random_audit=True,
    )
    _, scores, _ = fit(points[twice], labels, **quick(method))
    assert (scores.distribution.argmax(1).numpy() == label[twice]).mean() < 0.6


@pytest.mark.parametrize("method", ["auto", "pdlc"])
def test_gold_items_undo_noise_that_outnumbers_the_truth(method):
    points, truth, _ = blobs()
    gold = np.arange(600) < 60
    noisy = noise.cyclic(truth, 0.8, np.random.default_rng(0))
    labels = make_labels(np.where(gold, -1, noisy), trusted=np.where(gold, truth, -1))
    _, scores, report = fit(points, labels, **quick(method))
    assert (scores.corrected_label.numpy() == truth).mean() > 0.95
    assert report.transition[0][1] == pytest.approx(0.8, abs=0.1)


@pytest.mark.parametrize("method", ["auto", "ilfc"])
def test_confidences_recover_the_circles(method):
    points, truth, noisy, confidence = noise.circles(4000, 0.45, np.random.default_rng(0))
    _, scores, _ = fit(points, make_labels(noisy, confidence=confidence), **quick(method))
    assert (scores.distribution.argmax(1).numpy() == truth).mean() > 0.78


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("ldce", "'class1' has 1, 'class2' has 0"),
        ("pdlc", "2 trusted items in each class"),
        ("ilfc", "annotator_confidence"),
    ],
)
def test_a_method_says_what_it_lacks(method, message):
    labels = make_labels([0, 0, 1, 1, 2, 2], trusted=[0, 0, 1, -1, -1, -1])
    with pytest.raises(InvalidInput, match=message):
        fit(np.eye(6), labels, method=method)


ROWS = arrays(np.float32, (6, 8), elements=st.floats(-1e4, 1e4, width=32))
GIVEN = st.lists(st.integers(-1, 2), min_size=6, max_size=6)


@given(ROWS, GIVEN, st.floats(0, 1) | st.just(np.nan), st.permutations(range(6)))
def test_any_request_gets_probabilities_whatever_its_order(trained, rows, label, confidence, order):
    model, inputs, order = trained[0], torch.tensor(rows), torch.tensor(order)
    labels = make_labels(label, confidence=confidence, classes=3, annotators=0)
    scores, voted = score_with(model, inputs, labels), labels.voted
    for probabilities in (scores.distribution, scores.posterior):
        assert (probabilities >= 0).all()
        assert_close(probabilities.sum(1), torch.ones(6))
    assert scores.label.tolist() == label
    assert scores.confidence[~voted].isnan().all()
    assert ((scores.confidence >= 0) & (scores.confidence < 1))[voted].all()
    assert (scores.corrected_label == scores.label)[scores.confidence > 0.5].all()
    assert_close(scores.posterior[~voted], scores.distribution[~voted])

    unlabelled = score_with(model, inputs, make_labels([-1] * 6, classes=3))
    assert_close(unlabelled.distribution, scores.distribution)
    shuffled = score_with(model, inputs[order], labels.take(order))
    assert_close(shuffled.confidence, scores.confidence[order], atol=2e-3, rtol=0, equal_nan=True)
