import base64
import csv
import io
import json
import random

import pytest

from labelsure import demo
from labelsure.errors import LabelsureError
from tests.samples import csv_bytes, image_files, imported, table_rows, text_rows, upload, zip_bytes


def sample(kind):
    """A file to upload, and its items as instances."""
    if kind == "image":
        return zip_bytes(files := image_files()), [
            {"id": path, "image": base64.b64encode(data).decode(), "label": path.split("/")[0]}
            for path, data in files.items()
        ]
    if kind == "text":
        return csv_bytes(rows := text_rows()), rows
    rows = table_rows()
    return csv_bytes(rows), [{"id": r["id"], "label": r["label"], "features": r} for r in rows]


@pytest.fixture(scope="module", params=["image", "text", "table"])
def trained(request, client):
    data, instances = sample(request.param)
    return request.param, client.train(upload(client, data)), instances


@pytest.fixture(scope="module")
def table_model(client):
    return client.train(upload(client, csv_bytes(table_rows())))


def test_wrong_labels_come_first(client, trained):
    kind, model_id, instances = trained
    scores, report = client.scores(model_id), client.report(model_id)
    wrong = {instance["id"] for instance in instances if "wrong" in instance["id"]}
    assert {item["id"] for item in scores[: len(wrong)]} == wrong
    assert {item["id"] for item in scores if item["flagged"]} == wrong
    assert [item["confidence"] for item in scores] == sorted(item["confidence"] for item in scores)
    assert report["noise_rate"] == {"estimate": None, "low": 0, "high": 1}
    dataset = imported(client, report["dataset_id"])
    assert (dataset["kind"], dataset["items"], dataset["rejected"]) == (kind, len(instances), 0)


def test_the_endpoint_repeats_the_batch_whatever_else_is_in_the_request(client, trained):
    _, model_id, instances = trained
    batch = {item["id"]: item for item in client.scores(model_id)}
    together = client.score(model_id, instances)
    alone = [client.score(model_id, [instance])[0] for instance in instances[:12]]
    assert [result["id"] for result in together] == [instance["id"] for instance in instances]
    for result in together + alone:
        expected = batch[result["id"]]
        assert result["confidence"] == pytest.approx(expected["confidence"], abs=1e-3)
        assert result["distribution"] == pytest.approx(expected["distribution"], abs=1e-3)
        assert result["corrected_label"] == expected["corrected_label"]


def test_an_unlabelled_instance_is_predicted(client, trained):
    _, model_id, instances = trained
    (result,) = client.score(model_id, [instances[0] | {"label": None}])
    assert (result["confidence"], result["flagged"]) == (None, False)
    assert result["prediction"] == result["corrected_label"] == instances[0]["label"]


@pytest.mark.parametrize(
    ("instance", "cause"),
    [
        ({"text": "hello"}, "takes `features`"),
        ({"features": [1, 2]}, "takes 3 features"),
        ({"features": {"colour": 1}}, "content is empty"),
        ({"features": ["big", 2, "north"]}, "'size' must be a number"),
        ({"features": [1, 2, "north"], "label": "zebra"}, "'zebra' is not one of"),
    ],
)
def test_a_bad_instance_is_named(client, table_model, instance, cause):
    body = {"instances": [{"features": [1, None, "new shop"]}, instance]}
    reply = client.http.post(f"/v1/models/{table_model}/score", json=body)
    assert reply.status_code == 422
    assert reply.json()["detail"].startswith("instances[1]")
    assert cause in reply.json()["detail"]


def test_pages_and_files_hold_the_same_scores(client, table_model):
    path, everything = f"models/{table_model}/scores", client.scores(table_model)
    page = client.call("GET", path, params={"offset": 140, "limit": 50}).json()
    assert (page["items"], page["total"]) == (everything[140:], 150)
    assert client.call("GET", path, params={"offset": 150}).json()["items"] == []
    assert client.scores_table(table_model).to_pylist() == everything
    rows = list(
        csv.DictReader(io.StringIO(client.call("GET", path, params={"format": "csv"}).text))
    )
    assert [json.loads(row["distribution"]) for row in rows] == [
        i["distribution"] for i in everything
    ]
    strict = client.call("GET", path, params={"threshold": 1}).json()["items"]
    assert all(item["flagged"] for item in strict)


def test_a_formula_stays_text_in_csv(client):
    rows = table_rows(30)
    rows[0]["id"], rows[1]["id"] = "=1+1", "-1"
    model_id = client.train(upload(client, csv_bytes(rows)))
    text = client.call("GET", f"models/{model_id}/scores", params={"format": "csv"}).text
    assert {"'=1+1", "-1"} <= {row["id"] for row in csv.DictReader(io.StringIO(text))}
    assert "=1+1" in {item["id"] for item in client.scores(model_id)}


def test_a_shuffled_file_with_tied_votes_gives_the_same_scores(client):
    rows = [row | {"annotator": "w1"} for row in table_rows()]
    rows += [row | {"annotator": "w2", "label": "a"} for row in rows[:30]]
    results = []
    for _ in range(2):
        scores = client.scores(client.train(upload(client, csv_bytes(rows))))
        results.append({item["id"]: (item["label"], item["confidence"]) for item in scores})
        random.Random(0).shuffle(rows)
    for own, (label, confidence) in results[0].items():
        assert results[1][own] == (label, pytest.approx(confidence, abs=1e-4))


def test_pdlc_adds_its_own_fields(client):
    rows = [
        row | {"trusted_label": row["label"] if at < 9 else None}
        for at, row in enumerate(table_rows())
    ]
    model_id = client.train(upload(client, csv_bytes(rows)), method="pdlc", folds=2)
    scores = client.scores(model_id)
    assert not any(item["purified"] for item in scores if "wrong" in item["id"])
    assert sum(item["purified"] for item in scores) > 120
    (result,) = client.score(model_id, [{"features": [0, 0, "north"], "label": "a"}])
    assert result["ldce_confidence"] == result["ldce_distribution"]["a"] > 0.5


def test_a_job_says_what_is_missing(client):
    with pytest.raises(LabelsureError, match="annotator_confidence"):
        client.train(upload(client, csv_bytes(table_rows())), method="ilfc")
    with pytest.raises(LabelsureError, match="No column holds the labels"):
        client.train(upload(client, b"a,b\n1,2\n"))


def test_appends_leave_models_alone_and_a_bad_one_changes_nothing(client):
    rows = table_rows()
    dataset_id = upload(client, csv_bytes(rows[:90]))
    model_id = client.train(dataset_id)
    upload(client, csv_bytes([*rows[90:], rows[0] | {"id": ""}]), f"datasets/{dataset_id}/items")
    assert len(client.scores(client.train(dataset_id))) == 150
    assert len(client.scores(model_id)) == 90
    assert client.call("GET", f"datasets/{dataset_id}/rejects").json()["items"][0]["row"] == 62
    upload(client, b"text,label\nhello,a\n", f"datasets/{dataset_id}/items")
    dataset = imported(client, dataset_id)
    assert (dataset["status"], dataset["items"]) == ("ready", 150)
    assert "holds table items" in dataset["error"]


def test_features_are_reused_and_go_with_their_dataset(client, deployment):
    from safetensors.numpy import load_file, save_file

    blobs = deployment.store().blobs

    def shards(dataset_id):
        return blobs.listing(blobs.dataset(dataset_id) / "features")

    data = csv_bytes(text_rows(seed=5))
    model_id = client.train(first := upload(client, data))
    (shard,) = shards(first)
    # A mark that no encoder would make shows where later features came from.
    marked = load_file(blobs.fetch(shard))
    marked["vectors"][:, 0] = 7
    with blobs.creating(shard.with_stem("marked")) as draft:
        save_file(marked, draft)
    blobs.remove(shard)
    client.train(second := upload(client, data))
    client.train(second)
    (copy,) = shards(second)
    assert (load_file(blobs.fetch(copy))["vectors"][:, 0] == 7).all()

    client.call("DELETE", f"datasets/{first}")
    assert blobs.listing(blobs.dataset(first)) == []
    assert client.http.get(f"/v1/models/{model_id}").status_code == 404
    assert shards(second) == [copy]


def test_the_demo_finds_its_wrong_labels(client, capsys):
    demo.run(client)
    rows = [
        line.split("│") for line in capsys.readouterr().out.splitlines() if line.startswith("│")
    ]
    assert len(rows) == demo.SHOWN
    assert all(
        label.strip() != fix.strip() == truth.strip() for _, _, label, _, fix, truth, _ in rows
    )
