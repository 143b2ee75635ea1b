"""Content from the file to the model and back, through the API."""

import base64
import json
import zipfile

import numpy as np
import pytest

from labelsure.errors import InvalidInput, LabelsureError
from labelsure.offline import LocalModel
from tests.samples import (
    COLOURS,
    TOPICS,
    csv_bytes,
    imported,
    picture,
    table_rows,
    upload,
    zip_bytes,
)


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


def test_a_label_is_not_doubted_on_table_columns_that_the_instance_left_out(client):
    points = np.random.default_rng(0).normal(size=(200, 6)).round(3)
    cells = [{f"x{at}": value for at, value in enumerate(point)} for point in points.tolist()]
    rows = [one | {"label": "ab"[one["x0"] > 0.5]} for one in cells]
    model = client.train(upload(client, csv_bytes(rows)))

    def doubted(features, label):
        (score,) = client.score(model, [{"features": features, "label": label}])
        return score["flagged"], score["corrected_label"] != label

    assert doubted({"x1": 0}, "a") == doubted({"x1": 0}, "b") == (False, False)
    assert doubted({"x0": 2, "x1": 0, "x2": 0, "x3": 0, "x4": 0}, "a") == (True, True)


def test_anonymous_rows_that_only_ever_repeat_do_not_vouch_for_each_other(client):
    def flagged(rows):
        scores = stored_scores(client, client.train(upload(client, csv_bytes(rows))))
        return {own for own, score in scores.items() if score["flagged"]}

    assert flagged(table_rows() * 2) == flagged(table_rows()) != set()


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


def listing(at, random):
    """Its class is the topic of its title, unless its image is red or its price is high."""
    topic, colour = (
        random.choice(["food", "sport"]),
        random.choice(list(COLOURS), p=[0.4, 0.4, 0.2]),
    )
    price = random.uniform(90, 99) if random.random() < 0.25 else random.uniform(1, 9)
    return {
        "id": str(at),
        "image": picture(colour, at),
        "title": " ".join(random.choice(TOPICS[topic], 5)),
        "body": " ".join(random.choice(TOPICS["weather"], 12)),
        "price": round(price, 2),
        "label": "dear" if price > 50 else "red" if colour == "red" else str(topic),
    }


@pytest.fixture(scope="module")
def listings(client):
    random = np.random.default_rng(0)
    rows = [listing(at, random) for at in range(240)]
    table = csv_bytes([row | {"image": f"{row['id']}.png"} for row in rows])
    files = {f"{row['id']}.png": row["image"] for row in rows}
    return rows, client.train(upload(client, zip_bytes(files | {"labels.csv": table})))


def instance(row):
    return {
        "image": base64.b64encode(row["image"]).decode(),
        "text": {"title": row["title"], "body": row["body"]},
        "features": {"price": row["price"]},
    }


def test_a_label_that_needs_an_image_a_text_and_a_column_is_learned(client, listings):
    rows, model = listings
    stored = stored_scores(client, model)
    assert np.mean([stored[row["id"]]["prediction"] == row["label"] for row in rows]) > 0.9
    for row, sent in zip(rows, client.score(model, list(map(instance, rows[:8]))), strict=False):
        assert sent["distribution"] == pytest.approx(stored[row["id"]]["distribution"], abs=1e-2)


def test_an_instance_may_leave_content_out(client, listings, tiny_encoders, tmp_path, monkeypatch):
    rows, model = listings
    whole = instance(next(row for row in rows if row["label"] == "dear"))
    partial = [{name: whole[name]} for name in whole] + [{"text": whole["text"]["body"]}]
    partial.append({"text": {"body": whole["text"]["body"], "title": None}})
    alone = [client.score(model, [one])[0] for one in partial]
    assert alone[2]["prediction"] == "dear"
    assert alone[3]["distribution"] == alone[4]["distribution"]
    monkeypatch.setenv("LABELSURE_CACHE_DIR", str(tiny_encoders["cache_dir"]))
    together = LocalModel(download(client, model, tmp_path / "model.zip")).score(partial)
    for one, other in zip(alone, together, strict=True):
        assert one["distribution"] == pytest.approx(other["distribution"], abs=1e-3)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"text": " "}, "content is empty"),
        ({"text": {"subject": "rain"}}, "texts are 'body', 'title'"),
        ({"text": "rain", "features": {"prices": 3}}, "it may be 'price'"),
    ],
)
def test_content_that_the_model_cannot_place_is_refused(client, listings, given, cause):
    with pytest.raises(InvalidInput, match=cause):
        client.score(listings[1], [given])


def test_label_studios_backend_reads_all_of_a_tasks_content(client, listings):
    rows, model = listings
    choices = "".join(f'<Choice value="{name}"/>' for name in ("dear", "red", "food", "sport"))
    control = f'<Choices name="c" toName="t">{choices}</Choices>'
    config = f'<View><Text name="t" value="$body"/>{control}</View>'
    tasks = [
        {"data": row | {"image": f"data:image/png;base64,{instance(row)['image']}"}}
        for row in rows[:12]
    ]
    body = {"tasks": tasks, "label_config": config}
    results = client.call("POST", f"models/{model}/label-studio/predict", json=body).json()[
        "results"
    ]
    expected = client.score(model, list(map(instance, rows[:12])))
    assert [one["result"][0]["value"]["choices"][0] for one in results] == [
        one["prediction"] for one in expected
    ]


@pytest.mark.parametrize("place", [0, 300, 600])
def test_any_part_of_a_long_text_counts(client, place):
    random, rows = np.random.default_rng(0), []
    for at in range(80):
        words, topic = list(random.choice(TOPICS["weather"], 600)), ("food", "sport")[at % 2]
        words[place:place] = random.choice(TOPICS[topic], 50)
        rows.append({"text": " ".join(words), "label": topic})
    model = client.train(upload(client, csv_bytes(rows)))
    assert np.mean([one["prediction"] == one["label"] for one in client.scores(model)]) > 0.95
    sent = client.score(model, [{"text": f"rain {row['text']}"} for row in rows[:4]])
    assert [one["prediction"] for one in sent] == [row["label"] for row in rows[:4]]
