"""What an append adds to a dataset, and what it only repeats."""

import json

import numpy as np
import pytest

from labelsure.datasets.dataset import ORIGINALS, load_manifest
from tests.samples import csv_bytes


def batch(ids, trusted=()):
    return csv_bytes(
        [
            {
                "id": at,
                "text": f"text {at}",
                "label": "ab"[at % 2],
                "trusted_label": "a" if at in trusted else None,
            }
            for at in ids
        ]
    )


def test_an_audit_is_bounded_by_the_items_that_it_could_be_drawn_from(read):
    dataset = read(batch(range(10)))
    assert dataset.manifest.audit_bounds == []
    dataset = read(batch(range(10, 16), trusted={12}), onto=dataset)
    assert dataset.manifest.audit_bounds == [10, 16]
    dataset = read(batch(range(20), trusted={12}), onto=dataset)
    assert dataset.manifest.audit_bounds == [10, 16]
    dataset = read(batch(range(25), trusted={3, 22}), onto=dataset)
    assert dataset.manifest.audit_bounds == [10, 16, 25]


def test_audit_bounds_are_worked_out_for_a_dataset_stored_without_them(read):
    folder = read(batch(range(10, 16)), onto=read(batch(range(10), trusted={2, 7}))).folder
    manifest = json.loads((folder / "manifest.json").read_bytes())
    del manifest["audit_bounds"]
    (folder / "manifest.json").write_text(json.dumps(manifest))
    assert load_manifest(folder).audit_bounds == [0, 10, 16]
    for path in folder.glob(ORIGINALS):
        path.unlink()
    assert load_manifest(folder).audit_bounds == [2, 8]


def votes(dataset):
    triples = (tuple(vote.values())[:3] for vote in dataset.votes.to_pylist())
    return sorted((dataset.ids[item], who or "", label) for item, who, label in triples)


def test_a_repeated_anonymous_vote_counts_once_and_a_changed_one_stands_beside_it(read):
    first = read("id,text,label\n1,hi,a\n1,hi,a\n2,yo,b\n3,no,b\n")
    dataset = read("id,text,label\n1,hi,a\n1,hi,a\n1,hi,a\n2,yo,b\n3,no,a\n4,ok,a\n", onto=first)
    assert [own + label for own, _, label in votes(dataset)] == [
        "1a",
        "1a",
        "1a",
        "2b",
        "3a",
        "3b",
        "4a",
    ]
    assert "count once: 3." in dataset.summary.warnings[0]
    assert "earlier votes: 2." in dataset.summary.warnings[1]


def test_a_file_without_annotators_repeats_named_votes_and_merged_spellings(read):
    rows = [{"id": at, "text": f"t{at}", "label": name} for at, name in enumerate("aaaaaAbb")]
    first = read(csv_bytes([row | {"annotator": "w"} for row in rows]))
    assert votes(read(csv_bytes(rows), onto=first)) == votes(first)


def test_a_cumulative_file_without_ids_keeps_its_row_numbers_and_lists_a_bad_row_once(read):
    lines = ["text,label", "one,a", "bad,row,a", ",b", "two,b", "two,a", "three,a", "two,b"]
    first = read("\n".join(lines[:6]))
    dataset, whole = read("\n".join(lines), onto=first), read("\n".join(lines))
    assert (dataset.ids, votes(dataset)) == (whole.ids, votes(whole))
    assert dataset.rejects == whole.rejects
    assert "3 of its 5 rows repeat items" in dataset.summary.warnings[0]


def test_a_copy_in_another_split_is_another_item(read):
    first = read("text,label,split\none,a,train\ntwo,b,train\n")
    dataset = read("text,label,split\none,a,test\n", onto=first)
    assert dataset.items["evaluation"].to_pylist() == [False, False, True]


def survey(random, count, questions):
    answers = random.integers(0, 2, (count, questions))
    return [
        {f"q{at}": ("no", "yes")[one] for at, one in enumerate(row)}
        | {"label": "ab"[row[0] ^ row[1] ^ (random.random() < 0.1)]}
        for row in answers
    ]


@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.parametrize(("count", "questions"), [(12, 5), (200, 3), (200, 9), (2000, 2)])
def test_a_surveys_next_batch_loses_no_row(read, count, questions, is_sorted):
    random = np.random.default_rng(count)
    first, second = (
        sorted(survey(random, count, questions), key=lambda row: is_sorted and str(row))
        for _ in range(2)
    )
    dataset = read(csv_bytes(second), onto=read(csv_bytes(first)))
    assert dataset.summary.items == dataset.summary.votes == 2 * count
    assert "added as new items" in dataset.summary.warnings[0]


@pytest.mark.parametrize("order", ["oldest first", "newest first", "shuffled"])
def test_a_surveys_cumulative_file_doubles_nothing(read, order):
    rows = survey(random := np.random.default_rng(0), 300, 8 if order == "shuffled" else 3)
    dataset = None
    for end in (100, 180, 300):
        part = rows[:end][:: -1 if order == "newest first" else 1]
        if order == "shuffled":
            random.shuffle(part)
        dataset = read(csv_bytes(part), onto=dataset)
    assert sorted(dataset.labels) == sorted(row["label"] for row in rows)
