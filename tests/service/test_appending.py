"""The same items give the same result, however they arrive."""

import itertools

import numpy as np
import pytest

from tests.datasets.test_appending import survey
from tests.samples import csv_bytes, imported, table_rows, text_rows, upload

ITEMS = 150
CASES = list(itertools.product(["table", "survey"], [True, False], [True, False]))
CASES.append(("text", False, False))


def scores(client, files):
    dataset_id = upload(client, csv_bytes(files[0]))
    for rows in files[1:]:
        imported(client, dataset_id)
        upload(client, csv_bytes(rows), f"datasets/{dataset_id}/items")
    dataset = imported(client, dataset_id)
    assert dataset["error"] is None
    found = client.call("GET", f"models/{client.train(dataset_id)}/scores?limit=1000").json()
    verdicts = {one["id"]: (one["label"], one["flagged"]) for one in found["items"]}
    return dataset["items"], dataset["votes"], verdicts


@pytest.mark.parametrize(("shape", "has_ids", "has_annotators"), CASES)
def test_splitting_into_overlapping_uploads_changes_nothing(client, shape, has_ids, has_annotators):
    random = np.random.default_rng(CASES.index((shape, has_ids, has_annotators)))
    made = {"table": table_rows, "text": text_rows, "survey": lambda n: survey(random, n, 3)}
    items = []
    for at, row in enumerate(made[shape](ITEMS)):
        row.pop("id", None)
        voters = random.permutation(3)[: 1 + (has_ids and random.random() < 0.2)]
        items.append(
            [
                row
                | ({"id": f"i{at}"} if has_ids else {})
                | ({"annotator": f"w{voter}"} if has_annotators else {})
                for voter in voters
            ]
        )
    # Each upload follows on from the last, overlaps it, or starts again from the first item.
    ends = [random.integers(50, 70), random.integers(90, 120), ITEMS]
    starts = [0, *(random.choice([0, end - 30, end]) for end in ends[:-1])]
    starts[random.integers(1, 3)] = 0
    files = [
        [row for item in items[a:b] for row in item] for a, b in zip(starts, ends, strict=True)
    ]

    whole = scores(client, [[row for item in items for row in item]])
    assert scores(client, files) == whole
    assert whole[0] == ITEMS
    assert shape == "survey" or any(flagged for _, flagged in whole[2].values())
