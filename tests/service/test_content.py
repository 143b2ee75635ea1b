"""Content from the file to the model and back, through the API."""

import json
import zipfile

import numpy as np
import pytest

from labelsure.errors import LabelsureError
from labelsure.offline import LocalModel
from tests.samples import csv_bytes, imported, table_rows, upload


def stored_scores(client, model):
    found = client.call("GET", f"models/{model}/scores?limit=1000").json()["items"]
    return {one["id"]: one for one in found}


def download(client, model, path):
    path.write_bytes(client.call("GET", f"models/{model}/download").content)
    return path


@pytest.mark.parametrize("spell", [lambda at: 1e8 + at / 4, lambda at: [1.7e12 + at, 0.5]])
def test_a_large_offset_costs_no_precision(client, spell):
    values = np.random.default_rng(0).normal(np.arange(150) % 2 * 8).round(3)
    rows = [
        {"id": at, "reading": spell(float(value)), "label": "ab"[at % 2]}
        for at, value in enumerate(values)
    ]
    model = client.train(upload(client, json.dumps(rows).encode()))
    stored = stored_scores(client, model)
    assert [stored[str(row["id"])]["prediction"] for row in rows] == [row["label"] for row in rows]
    sent = client.score(model, [{"features": {"reading": row["reading"]}} for row in rows[:20]])
    for at, one in enumerate(sent):
        assert one["distribution"] == pytest.approx(stored[str(at)]["distribution"], abs=1e-3)


def test_a_model_is_not_scored_with_features_of_another_version(client, tmp_path):
    model = client.train(upload(client, csv_bytes(table_rows())))
    with (
        zipfile.ZipFile(download(client, model, tmp_path / "model.zip")) as saved,
        zipfile.ZipFile(tmp_path / "old.zip", "w") as old,
    ):
        card = json.loads(saved.read("model.json"))
        card["preprocessing"]["features_version"] -= 1
        old.writestr("model.json", json.dumps(card))
        old.writestr("model.safetensors", saved.read("model.safetensors"))
    with pytest.raises(LabelsureError, match="trained on features of version"):
        LocalModel(tmp_path / "old.zip")


def test_an_id_and_a_class_with_a_nul_can_be_reviewed(client):
    rows = [
        row | {"id": f"{row['id']}\0x", "label": f"\uffff{row['label']}\0"} for row in table_rows()
    ]
    dataset_id = upload(client, json.dumps(rows).encode())
    label = imported(client, dataset_id)["classes"][0]
    model = client.train(dataset_id)
    own = client.call("GET", f"models/{model}/queue").json()["items"][0]["id"]
    client.call(
        "POST", f"datasets/{dataset_id}/reviews", json={"reviews": [{"id": own, "label": label}]}
    )
    (review,) = client.call("GET", f"datasets/{dataset_id}/reviews").json()["items"]
    assert (review["id"], review["label"]) == (own, label)
    assert review["reason"]
    assert stored_scores(client, client.train(dataset_id))[own]["trusted_label"] == label
