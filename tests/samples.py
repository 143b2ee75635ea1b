"""Small made-up datasets and encoders."""

import csv
import io
import json
import time
import zipfile

import numpy as np
import torch
from PIL import Image

from benchmarks import noise
from labelsure.models.card import Card
from labelsure.models.encoders.preprocessing import Preprocessing
from labelsure.models.examples import Examples
from labelsure.models.fitting import check, train
from labelsure.models.labels import Labels, Votes
from labelsure.models.options import parse_options
from labelsure.models.progress import silent
from labelsure.models.report.build import build_report

KEY = "local-run"
TOPICS = {
    "food": ["bread", "soup", "rice", "cheese", "apple", "salt"],
    "sport": ["goal", "match", "team", "race", "coach", "score"],
    "weather": ["rain", "wind", "snow", "cloud", "storm", "sun"],
}
COLOURS = {"blue": (30, 30, 220), "green": (30, 200, 30), "red": (220, 30, 30)}


def write_tiny_encoders(folder):
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import BertConfig, BertModel, Dinov2Config, Dinov2Model

    torch.manual_seed(0)
    size = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    Dinov2Model(Dinov2Config(**size, patch_size=56)).save_pretrained(folder / "image")
    scaling = {"image_mean": [0.5] * 3, "image_std": [0.25] * 3}
    (folder / "image/preprocessor_config.json").write_text(json.dumps(scaling))
    words = ["[UNK]", *(word for topic in TOPICS.values() for word in topic)]
    config = BertConfig(**size, vocab_size=len(words), intermediate_size=32)
    BertModel(config).save_pretrained(folder / "text")
    tokenizer = Tokenizer(models.WordLevel({word: at for at, word in enumerate(words)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "text/tokenizer.json"))


def image_bytes(image, file_format="PNG", **options):
    image.save(buffer := io.BytesIO(), file_format, **options)
    return buffer.getvalue()


def picture(colour, seed=0):
    pixels = np.random.default_rng(seed).normal(COLOURS[colour], 25, (12, 16, 3))
    return image_bytes(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)))


def zip_bytes(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def csv_bytes(rows):
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def _classes(names, count):
    """Each item's true class and label. Every tenth label is wrong, and its id says so."""
    names = list(names)
    for at in range(count):
        wrong = at % 10 == 9
        yield at, f"{'wrong' if wrong else 'right'}-{at}", names[at % 3], names[(at + wrong) % 3]


def text_rows(count=150, seed=0):
    random = np.random.default_rng(seed)
    return [
        {"id": own, "text": " ".join(random.choice(TOPICS[truth], 8)), "label": label}
        for _, own, truth, label in _classes(TOPICS, count)
    ]


def table_rows(count=150):
    random = np.random.default_rng(0)
    return [
        {
            "id": own,
            "size": round(random.normal(5 * (at % 3)), 3),
            "weight": None if at % 7 == 0 else round(random.normal(-4 * (at % 3)), 3),
            "shop": str(random.choice(["north", "south"])),
            "label": label,
        }
        for at, own, _, label in _classes("abc", count)
    ]


def image_files(count=90):
    return {
        f"{label}/{own}.png": picture(truth, at)
        for at, own, truth, label in _classes(COLOURS, count)
    }


def upload(client, data, path="datasets", **fields):
    return client.call("POST", path, files={"file": ("upload", data)}, data=fields).json()["id"]


def wait_for(ask, seconds=90):
    deadline = time.monotonic() + seconds
    while not (answer := ask()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return answer


def imported(client, dataset_id):
    def ask():
        dataset = client.call("GET", f"datasets/{dataset_id}").json()
        return dataset["status"] != "importing" and dataset

    return wait_for(ask)


def blobs(items=600, classes=3, gap=3.5, rate=0.2, seed=0):
    """Gaussian classes: points, truth and symmetrically noisy labels."""
    random = np.random.default_rng(seed)
    truth = random.integers(0, classes, items)
    points = random.normal(size=(items, 8)) + gap * np.eye(8)[truth]
    return points, truth, noise.symmetric(truth, rate, random)


def make_labels(label, *, item=None, trusted=None, annotator=None, confidence=None, **facts):
    """A label of -1 is no vote."""
    label = torch.as_tensor(label)
    item = torch.arange(len(label)) if item is None else torch.as_tensor(item)
    items = int(item.max()) + 1
    trusted = torch.full((items,), -1) if trusted is None else torch.as_tensor(trusted)
    annotator = torch.full_like(label, -1) if annotator is None else torch.as_tensor(annotator)
    confidence = torch.zeros(len(label)) + torch.as_tensor(
        np.nan if confidence is None else confidence
    )
    defaults = {
        "classes": int(max(label.max(), trusted.max())) + 1,
        "annotators": int(annotator.max()) + 1,
        "keys": torch.randint(2**62, (items,), generator=torch.Generator().manual_seed(0)),
        "evaluation": torch.zeros(items, dtype=torch.bool),
    }
    votes = Votes(item, label, annotator, confidence.float()).where(label >= 0)
    return Labels(votes=votes, trusted=trusted, **defaults | facts)


def score_with(model, points, labels, hints=None):
    return model.score(examples_of(points, labels, hints), labels)


def examples_of(points, labels, hints=None):
    """`points` is one view, or several by name."""
    views = points if isinstance(points, dict) else {"table": points}
    views, hints = (
        {name: torch.as_tensor(v).float() for name, v in of.items()} for of in (views, hints or {})
    )
    return Examples(labels.keys, views, hints)


def fit(points, labels, hints=None, **options):
    """The model, its scores and its report."""
    card = Card(
        options=parse_options({"method": "auto"} | options),
        classes=[f"class{at}" for at in range(labels.classes)],
        annotators=[f"annotator{at}" for at in range(labels.annotators)],
        preprocessing=Preprocessing(kind="table"),
    )
    check(card, labels)
    trained = train(card, examples_of(points, labels, hints), labels, silent)
    ids = [str(at) for at in range(len(labels))]
    return trained.model, trained.scores, build_report(trained, labels, ids)
