import numpy as np
import pytest
import torch

from labelsure.models.report.calibration import assess
from labelsure.models.report.intervals import audited_rate, wilson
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
    assert assess(confidence, honest, 5000).reviews_needed == 0
    assert assess(confidence, flattering, 5000).reviews_needed > 0
    assert assess(confidence[:30], honest[:30], 5000).reviews_needed == 70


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


def test_a_few_audited_items_do_not_swing_a_class_noise_rate():
    for seen in fit(*audited(800, 8, 12))[2].per_class.values():
        assert 0.05 < seen.noise_rate.estimate < 0.45
