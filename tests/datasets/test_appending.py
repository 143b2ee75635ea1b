"""What an append adds to a dataset, and what it only repeats."""

import json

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
