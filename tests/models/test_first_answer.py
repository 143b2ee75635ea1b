"""What a new user gets: ordinary small tables, and no trusted label."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import noise
from labelsure.datasets.keys import key_of
from labelsure.models.copies import recurs_by_nature, training_groups
from labelsure.models.examples import Examples
from labelsure.models.methods.auto import unaudited
from tests.samples import blobs, fit, make_labels


def score(points, label, method="auto", scaled=True, **labels):
    """As the service does it: scaled columns, and keys that follow the content."""
    if scaled:
        points = (points - points.mean(0)) / (points.std(0) + 1e-9)
    keys = torch.tensor([key_of(row.tobytes()) for row in points])
    _, scores, report = fit(points, make_labels(label, keys=keys, **labels), method=method)
    return (scores.confidence < 0.5).numpy(), scores.corrected_label.numpy(), report


def survey(random, items):
    answers = random.integers(0, 2, (items, random.integers(2, 6)))
    patterns = answers @ 2 ** np.arange(answers.shape[1])
    return answers, random.permutation(np.arange(patterns.max() + 1) % 2)[patterns]


def gaussians(random, items, shares=(0.5, 0.5), gap=None):
    truth = random.choice(len(shares), items, p=shares)
    truth[: len(shares)] = range(len(shares))
    gap = random.choice([1, 2, 4]) if gap is None else gap
    return random.normal(size=(items, 6)) + gap * np.eye(6)[truth], truth


def skewed(random, items):
    points, truth = gaussians(random, items, (0.3, 0.3, 0.4))
    return np.exp(points), truth


SHAPES = {
    "few distinct rows": survey,
    "overlap": gaussians,
    "skew": skewed,
    "uneven classes": lambda random, items: gaussians(random, items, (0.8, 0.2)),
    "rare classes": lambda random, items: gaussians(random, items, (0.6, 0.35, 0.03, 0.02)),
    "no signal": lambda random, items: gaussians(random, items, (0.25,) * 4, gap=0),
}


@pytest.mark.parametrize("shape", SHAPES)
@settings(max_examples=8)
@given(st.integers(40, 400), st.sampled_from([0, 0.08, 0.25]), st.integers(0, 999))
def test_corrections_never_add_more_than_a_few_errors(shape, items, rate, seed):
    random = np.random.default_rng(seed)
    points, truth = SHAPES[shape](random, items)
    label = noise.symmetric(truth, rate, random)
    _, corrected, _ = score(points, label)
    assert (corrected != truth).sum() <= (label != truth).sum() + 3


@pytest.mark.parametrize("method", ["auto", "cross-entropy"])
def test_rows_that_coincide_by_nature_are_each_others_evidence(method):
    random = np.random.default_rng(0)
    answers = random.integers(0, 2, (600, 3))
    truth = answers.sum(1) % 2
    flagged, corrected, _ = score(answers, truth, method)
    assert not flagged.any() and (corrected == truth).all()
    label = noise.symmetric(truth, 0.08, random)
    flagged, corrected, _ = score(answers, label, method)
    assert (flagged == (label != truth)).all()
    assert (corrected != truth).sum() < (label != truth).sum() / 2


def test_a_row_that_was_copied_many_times_is_still_one_opinion():
    points, truth, _ = blobs(400)
    points, label = np.vstack([points, [points[0]] * 12]), np.append(truth, [truth[0]] * 12)
    copies = np.array([0, *range(400, 412)])
    label[copies] = (truth[0] + 1) % 3
    keys = torch.tensor([key_of(row.tobytes()) for row in points])
    assert not recurs_by_nature(
        Examples(keys, {"table": torch.tensor(points)}), torch.arange(412), keys
    ).any()
    assert score(points, label)[0][copies].all()


def test_one_item_of_each_content_and_label_keeps_its_fold():
    labels = make_labels([0, 0, 1, 0, 1, 1, 1], keys=torch.tensor([50, 50, 50, 50, 50, 90, 90]))
    examples = Examples(labels.keys, {"table": labels.keys[:, None].float()})
    groups = training_groups(examples, torch.arange(7), labels)
    assert groups.tolist() == [50, 51, 50, 52, 58, 90, 98]


@pytest.mark.parametrize(("items", "classes", "width"), [(100, 2, 2), (500, 4, 8), (300, 100, 16)])
@pytest.mark.parametrize("method", ["auto", "cross-entropy"])
def test_random_labels_are_left_alone_and_the_report_says_why(items, classes, width, method):
    points = np.random.default_rng(0).normal(size=(items, width))
    label = np.arange(items) % classes
    flagged, corrected, report = score(points, label, method)
    assert not flagged.any() and (corrected == label).all()
    assert not report.content_predicts_labels and "does not predict" in report.warnings[0]


def test_three_items_a_class_are_too_few_to_doubt_a_label():
    random, label = np.random.default_rng(0), np.arange(300) % 100
    points = random.normal(size=(100, 16))[label] + 0.7 * random.normal(size=(300, 16))
    flagged, _, report = score(points, label)
    assert not flagged.any() and not report.content_predicts_labels


def test_a_class_that_the_content_cannot_tell_is_not_corrected_away():
    points, truth, _ = blobs(600, classes=2, gap=5)
    label = np.where(np.arange(600) % 8 == 0, 2, truth)
    _, corrected, report = score(points, label)
    assert (corrected[label == 2] == 2).all()
    assert [seen.content_predicts_labels for seen in report.per_class.values()] == [1, 1, 0]


@pytest.mark.parametrize(("items", "classes"), [(40, 2), (60, 3), (150, 4)])
def test_a_small_dataset_whose_classes_lie_apart_is_corrected(items, classes):
    points, truth, label = blobs(items, classes, gap=20, rate=0.1)
    assert (label != truth).sum() >= 3
    assert (score(points[:, :classes], label)[1] == truth).all()


def test_noise_in_two_overlapping_classes_is_flagged():
    points, truth, label = blobs(1500, classes=2, gap=1.5)
    flagged, wrong = score(points, label)[0], label != truth
    assert 2 * (flagged & wrong).sum() / (flagged.sum() + wrong.sum()) > 0.55


@pytest.mark.parametrize("gap", [1.5, 3.0])
def test_one_mistyped_class_leaves_the_other_flags_alone(gap):
    points, _, label = blobs(600, classes=2, gap=gap, rate=0.1)
    before = score(points[:-1], label[:-1], scaled=False)[0]
    after = score(points, np.append(label[:-1], 2), scaled=False)[0]
    assert (before == after[:-1]).all() and not after[-1]


def test_one_item_with_many_votes_does_not_speak_for_the_others():
    points, truth, label = blobs(300, classes=2)
    item = np.append(np.arange(300), [0] * 200)
    flagged = score(points, np.append(label, [truth[0]] * 200), item=item)[0]
    assert (flagged == (label != truth))[1:].mean() > 0.96


@pytest.mark.parametrize("second", ["copies", "mends a tenth", "votes alone"])
def test_an_annotator_who_accepts_anothers_labels_does_not_vouch_for_them(second):
    points, truth, first = blobs(500, classes=2, rate=0.1)
    label = {
        "copies": first,
        "mends a tenth": np.where(np.arange(500) % 10, first, truth),
        "votes alone": noise.symmetric(truth, 0.1, np.random.default_rng(5)),
    }[second]
    who = {"item": np.tile(np.arange(500), 2), "annotator": np.repeat([0, 1], 500)}
    flagged, _, report = score(points, np.append(first, label), **who)
    assert any("count as one" in warning for warning in report.warnings) == (
        second != "votes alone"
    )
    if second != "votes alone":
        assert flagged[(first != truth) & (label != truth)].mean() > 0.85


def test_contradicted_labels_are_counted_class_by_class():
    # Class 0's items average 0.5 for it, and class 1's 0.75.
    first = torch.tensor([0.9, 0.8, 0.2, 0.1, 0.1, 0.1, 0.4, 0.4])
    label = torch.tensor([0, 0, 0, 0, 1, 1, 1, 1])
    assert unaudited.contradicted_share(torch.stack([first, 1 - first], 1), label) == 2 / 8


@pytest.mark.parametrize(("count", "line"), [(0, -4), (1, -2), (2, 0), (3, 0), (4, 3)])
def test_the_line_keeps_equal_odds_together_and_stays_near_even(count, line):
    assert unaudited.line(torch.tensor([-3.0, -1, 2, 2, 6]), count) == line


def test_only_weak_content_draws_the_matrix_towards_uniform_noise():
    labels, predicted = make_labels([0, 1] * 20), torch.eye(2).repeat(20, 1)
    assert unaudited.shrinkage(predicted, labels) == 0
    # 9 of 40 is 0.45 of a guess's 20.
    predicted[:9] = 1 - predicted[:9]
    assert unaudited.shrinkage(predicted, labels) == pytest.approx(1)
