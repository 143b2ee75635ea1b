"""The default encoders, downloaded by name, through a real service."""

import pytest

from labelsure.cli.embedded import running_service
from tests.samples import csv_bytes, image_files, upload, zip_bytes

pytestmark = pytest.mark.pretrained

SUBJECTS = {
    "food": ["soup", "bread", "cheese", "pasta", "salad", "cake", "rice", "pizza"],
    "weather": ["rain", "storm", "snow", "fog", "wind", "thunder", "frost", "sunshine"],
}
FRAMES = ["We had {} today.", "There is a lot of {}.", "I remember the {}.", "More {} tomorrow."]
FOREIGN = {
    "food": [
        "Die Suppe schmeckt gut.",
        "Compré pan y queso.",
        "我喜欢吃米饭。",
        "Торт был вкусный.",
    ],
    "weather": ["Morgen regnet es.", "Hay mucha niebla.", "今天下大雪。", "Ночью была гроза."],
}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pretrained")
    with running_service(folder / "data", cache_dir=folder / "cache") as (client, _):
        yield client


def test_a_model_trained_on_english_reads_other_languages(client):
    rows = [
        {"text": frame.format(subject), "label": label}
        for label, subjects in SUBJECTS.items()
        for subject in subjects
        for frame in FRAMES
    ]
    model_id = client.train(upload(client, csv_bytes(rows)))
    for label, texts in FOREIGN.items():
        results = client.score(model_id, [{"text": text} for text in texts])
        assert [result["prediction"] for result in results] == [label] * len(texts)


def test_wrong_image_labels_come_first(client):
    model_id = client.train(upload(client, zip_bytes(image_files())))
    assert client.report(model_id)["encoder"] == "facebook/dinov2-small"
    assert all("wrong" in item["id"] for item in client.scores(model_id)[:9])


def test_a_pretrained_backbone_is_fine_tuned_in_a_few_steps(client):
    job = {"preset": "paper-clothing1m", "epochs": 4, "image_size": 64, "batch_size": 16}
    dataset_id = upload(client, zip_bytes(image_files()))
    model_id = client.train(dataset_id, method="cross-entropy", **job, learning_rate=0.001)
    assert client.report(model_id)["encoder"] == "resnet-50"
    scores = client.scores(model_id)
    assert sum("wrong" in item["id"] for item in scores[:9]) >= 8
