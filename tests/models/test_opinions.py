import numpy as np
import pytest
import torch
from scipy.special import softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import average_precision_score, f1_score

from labelsure.models.methods.auto import method as auto
from labelsure.models.model import Model
from tests.samples import blobs, fit, make_labels, score_with

ITEMS = 600
POINTS, TRUTH, SLIPS = blobs(ITEMS, gap=3.0)
# The annotators call a part of one class by another's name, and the content can tell which part.
HABIT = np.where((TRUTH == 0) & (POINTS[:, 7] > -0.3), 1, TRUTH)
RANDOM = np.random.default_rng(1)
GOOD = softmax(RANDOM.normal(size=(ITEMS, 3)) + 2.5 * np.eye(3)[TRUTH], axis=1)
JUDGE = np.eye(3)[GOOD.argmax(1)]


def precision(scores, among=slice(None)):
    return average_precision_score(
        (scores.label.numpy() != TRUTH)[among], -scores.confidence[among]
    )


@pytest.fixture(scope="module")
def without():
    return fit(POINTS, make_labels(HABIT))[1]


def test_predictions_expose_consistent_errors_with_no_audit(without, tmp_path):
    labels, hints, wrong = make_labels(HABIT), {"pred_probs": GOOD}, HABIT != TRUTH
    model, scores, report = fit(POINTS, labels, hints)
    alone = average_precision_score(wrong, -GOOD[np.arange(ITEMS), HABIT])
    assert precision(without) < 0.6 and precision(scores) > alone > 0.8
    assert f1_score(wrong, scores.confidence < 0.5) > 0.75
    opinion = report.opinions["pred_probs"]
    assert (opinion.used, opinion.items) == (True, ITEMS)
    assert opinion.agreement == pytest.approx((GOOD.argmax(1) == HABIT).mean())

    model.save(tmp_path)
    loaded = Model.load(tmp_path)
    again = score_with(loaded, POINTS, labels, hints)
    assert torch.allclose(again.confidence, scores.confidence, atol=1e-3)
    # An item that comes without the opinion is scored as if the dataset had none.
    lacking = score_with(loaded, POINTS, labels)
    assert torch.allclose(lacking.confidence, without.confidence, atol=1e-3)


def test_a_judge_of_some_items_helps_those_and_changes_no_others(without):
    judged = np.arange(ITEMS) < 200
    _, scores, _ = fit(POINTS, make_labels(HABIT), {"predicted_label": JUDGE * judged[:, None]})
    assert precision(scores, judged) > precision(without, judged) + 0.2
    assert torch.equal(scores.confidence[~judged], without.confidence[~judged])
    assert torch.equal(scores.corrected_label[~judged], without.corrected_label[~judged])


def test_a_judge_of_the_most_doubted_items_helps():
    points, truth, noisy = blobs(ITEMS, gap=2.0)
    _, first, _ = fit(points, make_labels(noisy))
    judged = (first.confidence < first.confidence.quantile(0.3)).numpy()
    hints = {"predicted_label": np.eye(3)[truth] * judged[:, None]}
    _, second, report = fit(points, make_labels(noisy), hints)
    assert report.opinions["predicted_label"].used
    assert 1 - precision(second) < (1 - precision(first)) / 2


def test_the_errors_of_a_judge_correct_no_right_label():
    judge = np.eye(3)[SLIPS]
    _, scores, _ = fit(POINTS, make_labels(TRUTH), {"predicted_label": judge})
    assert (scores.corrected_label.numpy() != TRUTH).mean() < 0.01


@pytest.mark.parametrize(
    ("hint", "reason"),
    [
        (np.eye(3)[HABIT], "repeats the labels"),
        (
            RandomForestClassifier(30, random_state=0).fit(POINTS, HABIT).predict_proba(POINTS),
            "repeats the labels",
        ),
        (RANDOM.dirichlet(np.ones(3), ITEMS), "chance"),
        (np.full((ITEMS, 3), 1 / 3), "chance"),
        ((1 - GOOD) / 2, "chance"),
        (GOOD * (np.arange(ITEMS) < 10)[:, None], "too few"),
    ],
)
def test_useless_predictions_change_nothing_and_the_report_says_why(without, hint, reason):
    _, scores, report = fit(POINTS, make_labels(HABIT), {"pred_probs": hint})
    assert torch.equal(scores.confidence, without.confidence)
    assert not report.opinions["pred_probs"].used
    assert reason in report.opinions["pred_probs"].reason
    assert any(reason in warning for warning in report.warnings)


def test_a_class_that_the_opinion_never_names_is_not_flagged_for_that():
    hint = GOOD * [1, 1, 0]
    _, scores, _ = fit(POINTS, make_labels(TRUTH), {"pred_probs": hint / hint.sum(1)[:, None]})
    assert (scores.confidence[TRUTH == 2] < 0.5).float().mean() < 0.05


def test_an_audit_weighs_the_opinions_and_stays_calibrated():
    points, _, _ = blobs(ITEMS, gap=2.0)
    audited = np.arange(ITEMS) < 150
    labels = make_labels(SLIPS, trusted=np.where(audited, TRUTH, -1), random_audit=True)
    _, plain, _ = fit(points, labels)
    _, scores, report = fit(points, labels, {"pred_probs": GOOD, "predicted_label": JUDGE})
    assert precision(scores, ~audited) > precision(plain, ~audited) + 0.05
    assert report.calibrated
    assert float(scores.confidence[~audited].mean()) == pytest.approx(
        (SLIPS == TRUTH)[~audited].mean(), abs=0.04
    )


def test_the_sample_of_a_large_dataset_keeps_its_few_opinions(monkeypatch):
    monkeypatch.setattr(auto, "MOST_ITEMS", 100)
    monkeypatch.setattr(auto, "_KEPT_PER_LABEL", 10)
    hints = {"pred_probs": GOOD * (np.arange(ITEMS) < 80)[:, None]}
    _, _, report = fit(POINTS, make_labels(HABIT), hints)
    assert report.details["learned_from"] < 250 and report.opinions["pred_probs"].used


def test_another_method_says_that_it_takes_no_opinion():
    hints = {"pred_probs": GOOD}
    _, _, report = fit(POINTS, make_labels(HABIT), hints, method="cross-entropy", epochs=1, folds=2)
    assert "`auto`" in report.opinions["pred_probs"].reason


def test_a_labellers_confidences_count_when_its_errors_are_consistent(without):
    wrong, random = HABIT != TRUTH, np.random.default_rng(2)
    said = np.clip(0.92 - 0.1 * wrong + random.normal(0, 0.06, ITEMS), 0, 1)
    _, scores, report = fit(POINTS, make_labels(HABIT, confidence=said))
    assert report.details["uses_supplied_confidences"]
    assert precision(scores) > precision(without) + 0.15
    for useless in (random.permutation(said), 1 - said):
        _, scores, _ = fit(POINTS, make_labels(HABIT, confidence=useless))
        assert torch.equal(scores.confidence, without.confidence)
