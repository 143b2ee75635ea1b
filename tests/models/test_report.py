import numpy as np
import pytest
import torch

from labelsure.models.options import parse_options
from labelsure.models.report.calibration import assess
from labelsure.models.report.intervals import audited_rate, error_rate, wilson
from tests.samples import blobs, fit, make_labels


def test_wilson_matches_the_textbook():
    interval = wilson(0.2, 100)
    assert [interval.low, interval.high] == pytest.approx([0.1334, 0.2888], abs=1e-4)


@pytest.mark.parametrize(
    ("sharpness", "bias", "count"),
    [(0.0, 0.0, 150), (2.0, 0.0, 150), (6.0, 0.0, 150), (3.0, 1.5, 150), (2.0, 0.0, 3000)],
)
def test_the_interval_covers_however_good_or_biased_the_model(sharpness, bias, count):
    generator = torch.Generator().manual_seed(0)
    odds = sharpness * (torch.randn(5000, generator=generator) - 0.8) - 1
    wrong, doubt = odds.sigmoid().bernoulli(generator=generator).bool(), (odds + bias).sigmoid()
    covered = 0
    for _ in range(1000):
        audit = torch.randperm(5000, generator=generator)[:count]
        interval = audited_rate(doubt, doubt[audit], wrong[audit])
        plain = wilson(float(wrong[audit].float().mean()), count)
        assert interval.high - interval.low <= plain.high - plain.low
        covered += interval.low <= wrong.float().mean() <= interval.high
    assert 930 <= covered <= 985


def test_the_interval_allows_for_errors_that_the_model_cannot_see():
    generator, places = torch.Generator().manual_seed(0), torch.arange(5000)
    doubt, wrong = (places < 500).float(), places < 600
    audits = (torch.randperm(5000, generator=generator)[:100] for _ in range(300))
    intervals = [audited_rate(doubt, doubt[audit], wrong[audit]) for audit in audits]
    assert sum(interval.low <= 0.12 <= interval.high for interval in intervals) >= 285


def test_an_audit_that_contradicts_the_confidences_is_not_calibrated():
    generator = torch.Generator().manual_seed(0)
    confidence = torch.rand(400, generator=generator)
    honest, flattering = (
        p.bernoulli(generator=generator).bool() for p in (confidence, confidence**3)
    )
    assert assess(confidence, honest, 5000)[0]
    assert assess(confidence, flattering, 5000)[1].reviews_needed > 0
    assert assess(confidence[:30], honest[:30], 5000)[1].reviews_needed == 70


@pytest.mark.parametrize(("wrong", "calibrated"), [(5, True), (8, True), (12, False)])
def test_a_constant_confidence_is_held_to_its_word(wrong, calibrated):
    assert assess(torch.full((100,), 0.95), torch.arange(100) >= wrong, 900)[0] == calibrated


@pytest.mark.parametrize("rate", [0.05, 0.2, 0.45])
def test_thirty_draws_give_a_true_interval(rate):
    generator, covered = torch.Generator().manual_seed(0), 0
    wrong = torch.arange(2000) < 2000 * rate
    for _ in range(500):
        drawn = torch.randperm(2000, generator=generator) < 30
        interval = error_rate(torch.zeros(2000), wrong, drawn, drawn)
        assert interval.high - interval.low <= 0.36
        covered += interval.low <= rate <= interval.high
    assert covered >= 460


def audited(items, classes, count):
    points, truth, given = blobs(items, classes, rate=0.2)
    trusted = np.where(np.arange(items) < count, truth, -1)
    return points, make_labels(given, trusted=trusted, random_audit=True)


def test_a_model_that_saw_its_audit_is_not_calibrated():
    points, labels = audited(600, 3, 200)
    report = fit(points, labels, method="glc", folds=1)[2]
    assert not report.calibrated and "one fold" in report.warnings[0]
    assert report.noise_rate.estimate == pytest.approx(
        float((labels.observed != labels.trusted)[:200].float().mean())
    )


def test_a_few_audited_items_measure_no_class():
    report = fit(*audited(800, 8, 12))[2]
    assert report.noise_rate.estimate is not None
    for seen in report.per_class.values():
        assert seen.noise_rate.estimate is None
        assert seen.noise_rate.low < 0.05 and seen.noise_rate.high > 0.9


def test_a_small_dataset_that_is_all_verified_is_known_exactly():
    points, truth, given = blobs(80)
    report = fit(points, make_labels(given, trusted=truth))[2]
    assert report.calibrated and report.calibration.reviews_needed == 0
    assert list(dict(report.noise_rate).values()) == [(given != truth).mean()] * 3


def test_suggestions_accepted_in_bulk_measure_nothing():
    points, truth, given = blobs(300)
    report = fit(points, make_labels(given, trusted=truth, bulk=True))[2]
    assert not report.calibrated
    assert dict(report.noise_rate) == {"estimate": None, "low": 0, "high": 1}


def test_accuracy_is_not_measured_on_the_hardest_items():
    points, truth, given = blobs(1500, gap=3.0, rate=0.1)
    top = fit(points, make_labels(given))[1].distribution.amax(1)
    queued, audit = top.argsort().argsort() < 150, torch.arange(1500) < 100
    trusted = np.where(queued | audit, truth, -1)
    labels = make_labels(given, trusted=trusted, queued=queued, random_audit=audit)
    _, scores, report = fit(points, labels)
    assert report.accuracy.items == 100
    truly = (scores.distribution.argmax(1).numpy() == truth).mean()
    assert report.accuracy.model == pytest.approx(truly, abs=0.05)


def test_trusted_items_that_their_own_fold_learned_are_not_held_out():
    random = np.random.default_rng(0)
    points, label = random.normal(size=(200, 30)), np.arange(200) % 20
    labels = make_labels(label, trusted=np.where(np.arange(200) < 40, label, -1), random_audit=True)
    report = fit(points, labels, method="ldce", folds=2, epochs=6)[2]
    assert report.accuracy.model < 0.15
    assert not report.content_predicts_labels


def test_only_the_papers_presets_train_one_network_on_all_items():
    assert parse_options({"method": "glc", "network": "resnet-32"}).folds > 1
    assert parse_options({"method": "glc", "network": "resnet-18"}).folds > 1
    assert parse_options({"method": "glc", "preset": "paper-cifar"}).folds == 1
