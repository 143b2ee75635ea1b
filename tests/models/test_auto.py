import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from benchmarks import noise
from labelsure.models.methods.auto import method as auto
from labelsure.models.numerics.neighbours import Index
from labelsure.models.numerics.pooling import Prior, fit_weights
from labelsure.models.numerics.ridge import FoldedKernelRidge, FoldedRidge, leave_one_out
from tests.samples import blobs, fit, make_labels, score_with


def precision(scores, truth):
    return average_precision_score(scores.label.numpy() != truth, -scores.confidence)


def test_a_random_audit_calibrates_and_corrects_systematic_noise():
    points, truth, _ = blobs(2000)
    noisy = np.where((truth == 0) & (points[:, 7] > -0.3), 1, truth)
    trusted = np.where(np.arange(2000) < 150, truth, -1)
    _, scores, report = fit(points, make_labels(noisy, trusted=trusted, random_audit=True))
    assert report.calibrated
    assert report.noise_rate.low < (noisy != truth).mean() < report.noise_rate.high
    assert (scores.corrected_label.numpy() != truth).mean() < 0.04
    assert report.accuracy.model > report.accuracy.baseline + 0.1
    assert report.per_class["class1"].noise_rate.low > report.per_class["class2"].noise_rate.high


@pytest.mark.parametrize("reviewed", ["none", "right ones", "wrong ones"])
def test_a_biased_sample_is_not_read_as_the_noise_rate(reviewed):
    points, truth, noisy = blobs(1000)
    pool = {"none": truth < 0, "right ones": noisy == truth, "wrong ones": noisy != truth}[reviewed]
    chosen = pool & (pool.cumsum() <= 100)
    _, scores, report = fit(points, make_labels(noisy, trusted=np.where(chosen, truth, -1)))
    assert not report.calibrated
    assert report.calibration.reviews_needed == 100
    rate, verified_wrong = report.noise_rate, (noisy != truth)[chosen]
    assert rate.estimate is None
    assert (
        rate.low == verified_wrong.sum() / 1000 and rate.high == 1 - (~verified_wrong).sum() / 1000
    )
    assert ((scores.confidence < 0.5).numpy() == (noisy != truth)).mean() > 0.96


def test_annotators_who_never_overlap_are_still_told_apart():
    points, truth, _ = blobs(900)
    annotator, random = np.arange(900) % 3, np.random.default_rng(1)
    noisy = np.where(annotator == 2, noise.cyclic(truth, 0.5, random), truth)
    _, _, report = fit(points, make_labels(noisy, annotator=annotator))
    worst, *others = report.annotators
    assert worst.annotator == "annotator2"
    assert worst.flagged == pytest.approx((noisy != truth).sum(), rel=0.1)
    assert max(other.flagged for other in others) < 10
    assert all((int(c.observed[-1]) - int(c.true[-1])) % 3 == 1 for c in worst.confusions)
    assert all(dict(one.accuracy) == {"estimate": None, "low": 0, "high": 1} for one in others)

    trusted = np.where(np.arange(900) < 150, truth, -1)
    labels = make_labels(noisy, annotator=annotator, trusted=trusted, random_audit=True)
    worst, *others = fit(points, labels)[2].annotators
    assert worst.accuracy.low < (noisy == truth)[annotator == 2].mean() < worst.accuracy.high
    assert min(other.accuracy.low for other in others) > 0.9


def test_reliable_voters_outweigh_a_careless_majority():
    points, truth, _ = blobs(500, gap=1.0)
    item, annotator = np.repeat(np.arange(500), 5), np.tile(np.arange(5), 500)
    votes = noise.symmetric(
        truth[item], np.where(annotator < 2, 0.05, 0.6), np.random.default_rng(1)
    )
    _, scores, _ = fit(points, make_labels(votes, item=item, annotator=annotator))
    left = (scores.corrected_label.numpy() != truth).mean()
    assert left < 0.6 * (scores.label.numpy() != truth).mean()


def test_supplied_confidences_help_if_real_and_are_ignored_if_not():
    points, truth, noisy = blobs(1000, gap=2.0)
    random = np.random.default_rng(1)
    real = np.clip(np.where(noisy == truth, 0.8, 0.4) + random.normal(0, 0.15, 1000), 0, 1)
    _, without, _ = fit(points, make_labels(noisy))
    _, helped, _ = fit(points, make_labels(noisy, confidence=real))
    assert precision(helped, truth) > precision(without, truth) + 0.05
    for useless in (0.0, 0.9, random.random(1000), 1 - real):
        _, scores, report = fit(points, make_labels(noisy, confidence=useless))
        assert torch.equal(scores.confidence, without.confidence)
        assert "ignored" in report.warnings[0]


def test_hard_is_not_wrong():
    random = np.random.default_rng(0)
    rare = (random.random(3000) < 0.02).astype(int)
    points = random.normal(size=(3000, 8)) + 0.6 * rare[:, None]
    labels = make_labels(rare, trusted=np.where(np.arange(3000) < 150, rare, -1), random_audit=True)
    _, scores, _ = fit(points, labels)
    assert (scores.confidence[rare == 1] < 0.5).float().mean() <= 0.1


@pytest.mark.parametrize("common", [0.5, 0.8])
def test_without_an_audit_clean_overlapping_classes_are_left_nearly_alone(common):
    random = np.random.default_rng(0)
    truth = (random.random(1500) > common).astype(int)
    points = random.normal(size=(1500, 8)) + 0.7 * truth[:, None]
    _, scores, _ = fit(points, make_labels(truth))
    assert (scores.corrected_label.numpy() != truth).mean() < 0.02


def test_uncertain_reviews_do_not_bias_the_noise_rate():
    points, truth, noisy = blobs(1500, gap=2.5)
    _, first, _ = fit(points, make_labels(noisy))
    audit, queued = torch.arange(1500) < 120, (first.confidence - 0.4).abs() < 0.35
    trusted = np.where(audit | queued, truth, -1)
    _, _, report = fit(
        points, make_labels(noisy, trusted=trusted, random_audit=audit, queued=queued)
    )
    assert report.calibrated and report.calibration.audited == 120
    assert report.noise_rate.estimate == pytest.approx((noisy != truth).mean(), abs=0.04)


def test_a_large_dataset_is_learned_from_a_sample_that_keeps_its_rare_class(monkeypatch):
    monkeypatch.setattr(auto, "MOST_ITEMS", 1000)
    points, truth, noisy = blobs(12_000)
    points[:20, 7], truth[:20], noisy[:20] = 9, 3, 3
    trusted = np.where(np.arange(12_000) % 100 == 50, truth, -1)
    _, scores, report = fit(points, make_labels(noisy, trusted=trusted, random_audit=True))
    assert report.details["learned_from"] < 1400
    assert report.calibrated
    assert precision(scores, truth) > 0.97
    assert (scores.confidence[:20] > 0.5).all()


def test_a_class_of_two_items_is_undecided_and_an_empty_one_is_kept():
    points, _, noisy = blobs()
    noisy[:2] = 3
    _, scores, report = fit(points, make_labels(noisy, classes=5))
    assert scores.confidence[:2].tolist() == [0.5, 0.5]
    assert scores.corrected_label[:2].tolist() == [3, 3]
    assert scores.distribution.isfinite().all()
    assert [of.too_little_evidence for of in report.per_class.values()] == [0, 0, 0, 1, 1]


def test_evaluation_items_are_neither_learned_from_nor_corrected():
    points, truth, noisy = blobs()
    held_out = torch.arange(600) >= 300
    _, first, _ = fit(points, make_labels(noisy, evaluation=held_out))
    wrong = np.where(held_out, (truth + 1) % 3, noisy)
    _, second, _ = fit(points, make_labels(wrong, evaluation=held_out))
    assert torch.equal(first.distribution, second.distribution)
    assert second.corrected_label[300:].tolist() == wrong[300:].tolist()
    assert (second.confidence[300:] < 0.5).float().mean() > 0.9


def test_the_report_lists_conflicting_duplicates_and_outliers():
    random = np.random.default_rng(0)
    points, label = random.normal(size=(300, 20)), np.arange(300) % 2
    points[1], points[3], points[6], points[9] = points[0], points[2] + 0.01, points[4], 15
    labels = make_labels(label)
    labels.keys[1], labels.keys[6] = labels.keys[0], labels.keys[4]
    _, _, report = fit(points, labels)
    found = {tuple(group.ids): group.exact for group in report.conflicting_duplicates}
    assert found == {("0", "1"): True, ("2", "3"): False}
    assert report.outliers[0].id == "9"


@given(st.integers(2, 25), st.integers(1, 4), st.integers(0, 999), st.sampled_from([0, 0.3, 1]))
def test_tiny_and_degenerate_datasets_give_finite_scores(items, width, seed, trusted_share):
    random = np.random.default_rng(seed)
    points, label = random.integers(0, 1 + seed % 3, (items, width)), np.arange(items) % 2
    trusted = np.where(random.random(items) < trusted_share, label, -1)
    labels = make_labels(
        np.where((trusted >= 0) & (seed % 2 == 0), -1, label),
        trusted=trusted,
        keys=torch.tensor(points @ 7 ** np.arange(width)),
        random_audit=seed % 5 == 0,
    )
    _, scores, report = fit(points, labels)
    assert scores.posterior.isfinite().all()
    assert "NaN" not in json.dumps(report.model_dump())


@pytest.mark.parametrize("rounded", [False, True])
def test_crowded_or_tied_points_score_alone_as_in_the_batch(rounded):
    points, _, noisy, _ = noise.circles(7000, 0.25, np.random.default_rng(0))
    inputs = torch.tensor(points.round() if rounded else points).float()
    labels = make_labels(noisy, keys=inputs.unique(dim=0, return_inverse=True)[1])
    model, scores, _ = fit(inputs, labels)
    alone = [score_with(model, inputs[row], labels.take(row)) for row in torch.arange(200).split(1)]
    for field in ("confidence", "distribution"):
        joined = torch.cat([getattr(one, field) for one in alone])
        torch.testing.assert_close(joined, getattr(scores, field)[:200], atol=1e-3, rtol=0)


def test_pooling_recovers_the_weights_that_made_the_data():
    generator = torch.Generator().manual_seed(0)
    evidence, weights = torch.randn(2, 20_000, 4, generator=generator), torch.tensor([1.5, -0.5])
    truth = (
        torch.tensordot(weights, evidence, 1).softmax(1).multinomial(1, generator=generator)[:, 0]
    )
    fitted = fit_weights(evidence, truth, Prior(torch.zeros(2), torch.full((2,), 10.0)))
    torch.testing.assert_close(fitted, weights, atol=0.05, rtol=0)


def test_leave_one_out_equals_refitting_without_the_row():
    generator = torch.Generator().manual_seed(0)
    design, targets = (
        torch.randn(30, 5, generator=generator),
        torch.randn(30, 2, generator=generator),
    )
    ridge = FoldedRidge(design, torch.zeros(30), 2, penalty=0.5)
    weights, bias = ridge.fit(1, targets)
    shortcut = leave_one_out(design @ weights + bias, targets, ridge.leverage())
    rest = design[1:]
    refitted = torch.linalg.solve(rest.T @ rest + 0.5 * torch.eye(5), rest.T @ (targets[1:] - bias))
    torch.testing.assert_close(shortcut[:1], design[:1] @ refitted + bias)


def test_one_inverse_gives_each_folds_kernel_regression():
    generator = torch.Generator().manual_seed(0)
    design, targets = torch.randn(30, 42, generator=generator).split(40, 1)
    folds = torch.arange(30) % 3
    primal = FoldedRidge(design, folds, 3, penalty=5.0)
    dual = FoldedKernelRidge(design @ design.T, folds, 3, penalty=5.0)
    (weights, bias), (row_weights, _, outputs) = primal.fit(1, targets), dual.fit(1, targets)
    torch.testing.assert_close(design.T @ row_weights, weights)
    torch.testing.assert_close(outputs, design @ weights + bias)
    torch.testing.assert_close(dual.leverage(), primal.leverage())


def test_searching_cells_finds_nearly_all_true_neighbours():
    points = torch.randn(15_000, 8, generator=torch.Generator().manual_seed(0))
    keys = torch.arange(15_000)
    found = Index.build(points, keys).search(points[:200], keys[:200], 10).rows
    exact = torch.cdist(points[:200], points).topk(11, largest=False).indices[:, 1:]
    assert (found[:, :, None] == exact[:, None]).any(2).float().mean() > 0.95
