"""Which items a job takes for a random audit, on a real database and without training."""

import numpy as np
import pyarrow as pa
import pytest

from labelsure import migrations
from labelsure.datasets.dataset import VOTES, Dataset, Manifest
from labelsure.datasets.tasks import Annotation
from labelsure.models.card import Card
from labelsure.models.encoders.preprocessing import Preprocessing
from labelsure.models.options import parse_options
from labelsure.review.audit import audit_ranks, lowest, uniform_sample
from labelsure.review.labels import current_labels
from labelsure.settings import Settings
from labelsure.store import Store, reviews
from labelsure.store.tables import DatasetRow

PLACES = np.arange(400)
EVERY = PLACES >= 0


def items_of(seed, count=400):
    keys = np.random.default_rng(seed).integers(2**62, size=count)
    return pa.table({"id": pa.array(map(str, range(count)), pa.large_string()), "key": keys})


def sample_after_draws(ranks, verified, drawn, count):
    drawn = drawn | np.isin(PLACES, lowest(ranks, ~verified, count))
    return uniform_sample(ranks, verified | drawn, ~(verified | drawn), drawn)


def test_the_audit_is_unbiased_after_most_errors_were_reviewed():
    wrong, reviewed, rates = PLACES < 80, PLACES < 60, []
    for seed in range(500):
        ranks = audit_ranks(items_of(seed), EVERY, ~EVERY, [])
        rates.append(wrong[sample_after_draws(ranks, reviewed, ~EVERY, 80)].mean())
    assert np.mean(rates) == pytest.approx(0.2, abs=0.006)


def test_each_part_has_its_share_of_the_audit_however_much_of_it_was_uploaded():
    part, shares = np.digitize(PLACES, [100, 200]), []
    for seed in range(300):
        uploaded = np.random.default_rng(seed).random(400) < np.array([0.6, 0.05, 0])[part]
        ranks = audit_ranks(items_of(seed + 1000), EVERY, uploaded, [100, 200])
        sample = sample_after_draws(ranks, uploaded, uploaded, 30)
        shares.append(np.bincount(part[sample], minlength=3) / sample.sum())
    assert np.mean(shares, axis=0) == pytest.approx([0.25, 0.25, 0.5], abs=0.012)


class Project:
    """A dataset whose labels are all `a`, and its record of reviews."""

    def __init__(self, folder):
        self.store = Store(Settings(data_dir=folder))
        migrations.upgrade(self.store.database)
        with self.store.database.writing() as session:
            session.add(DatasetRow(id="d", name="", trusted_sample="random"))
        self.hold(100)

    def hold(self, count, trusted=()):
        names = pa.array(["a" if at in trusted else None for at in range(count)], pa.large_string())
        items = items_of(0).slice(0, count).append_column("trusted_label", names)
        items = items.append_column("evaluation", [[False] * count])
        items = items.append_column("content_keys", [[[key] for key in items["key"].to_pylist()]])
        votes = pa.Table.from_pylist([{"item": at, "label": "a"} for at in range(count)], VOTES)
        self.dataset = Dataset(Manifest(), items, votes, [])

    def current(self):
        card = Card(
            options=parse_options({"method": "auto"}),
            classes=["a", "b"],
            annotators=[],
            preprocessing=Preprocessing(kind="table"),
        )
        row = self.store.database.get(DatasetRow, "d")
        return current_labels(self.store, row, self.dataset, card)

    def marked(self, mask):
        items, labels = self.current()
        return set(items["id"].filter(getattr(labels, mask).numpy()).to_pylist())

    def by_rank(self):
        return self.current()[0].sort_by("audit_rank")["id"].to_pylist()

    def offer(self, ids, reason):
        with self.store.database.writing() as session:
            reviews.offer(session, "d", dict.fromkeys(ids, reason))

    def review(self, ids, **fields):
        fields = {"action": "label", "label": "b"} | fields
        with self.store.database.writing() as session:
            reviews.record(session, "d", [reviews.ReviewRow(item_id=own, **fields) for own in ids])


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_draws_stay_random_after_an_append_but_not_after_a_skip(project):
    draws = project.by_rank()[:30]
    project.offer(draws, "audit")
    project.review(draws[:20] + draws[21:])
    assert project.marked("random_audit") == project.marked("drawn") == set(draws[:20])
    project.review(draws[20:21])

    project.hold(400)
    project.offer([own for own in project.by_rank()[:30] if own not in draws], "audit")
    assert len(project.marked("random_audit")) < 5
    assert project.marked("drawn") == set(draws)


def test_hand_picked_items_of_the_lowest_ranks_are_no_audit(project):
    project.review(project.by_rank()[:3])
    assert project.marked("random_audit") == set()


def test_a_discard_moves_no_rank_and_holds_up_nothing(project):
    project.hold(100, trusted=range(40))
    before, stored = project.current()[0].select(["id", "audit_rank"]), project.dataset.items
    project.review(map(str, range(20)), action="discard", label=None)
    assert project.marked("random_audit") == set(map(str, range(20, 40)))
    after = project.current()[0].select(["id", "audit_rank"])
    assert all(item in before.to_pylist() for item in after.to_pylist())
    assert project.dataset.items is stored


def test_neither_bulk_reviews_nor_the_exceptions_to_them_test_the_model(project):
    ids = project.by_rank()
    draw, exception, rest, later = ids[:1], ids[50:51], ids[51:60], ids[60:62]
    project.offer(draw, "audit")
    project.offer(exception + rest + later, "uncertain")
    project.review(draw + exception)
    project.review(rest, bulk=True)
    project.review(later)
    assert project.marked("bulk") == set(rest)
    assert project.marked("queued") == set(draw + later)


def test_an_annotation_made_from_a_prediction_is_unexamined_until_it_is_opened():
    assert Annotation(parent_prediction=7).unexamined
    assert not Annotation(parent_prediction=7, lead_time=2.5).unexamined
    assert not Annotation().unexamined
