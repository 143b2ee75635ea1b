"""From file bytes to scores, beside the stock pipeline. Both are warm, on items new to them."""

import io
import time
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from PIL import Image
from sklearn.metrics import average_precision_score
from sklearn.preprocessing import normalize

from benchmarks import peers
from labelsure.client import Client
from labelsure.settings import Settings

Row = dict[str, Any]
WARM_UP_ITEMS = 128
# Takes a file, and returns its ids, labels and features.
Stock = Callable[[Path], tuple[list[str], list[str], np.ndarray]]


def images(client: Client, data: Path, scratch: Path, count: int, timed: list[str]) -> list[Row]:
    """CIFAR-10N's `worst` labels, as a zip of class folders."""
    import timm

    shards = sorted((data / "cifar10n").glob("train-images-*.parquet"))
    items = pd.read_parquet(data / "cifar10n/train.parquet").merge(pd.read_parquet(shards))
    items["id"] = items["worst"] + "/" + items["id"] + ".png"

    def write(rows: pd.DataFrame, name: str) -> Path:
        with zipfile.ZipFile(scratch / name, "w") as archive:
            for path, image in zip(rows["id"], rows["image"], strict=True):
                with archive.open(path, "w") as member:
                    Image.open(io.BytesIO(image["bytes"])).save(member, "PNG")
        return scratch / name

    model = timm.create_model("vit_small_patch14_dinov2.lvd142m", pretrained=True, img_size=224)
    config = timm.data.resolve_model_data_config(model) | {"input_size": (3, 224, 224)}
    transform = timm.data.create_transform(**config)

    @torch.inference_mode()
    def stock(path: Path) -> tuple[list[str], list[str], np.ndarray]:
        with zipfile.ZipFile(path) as archive:
            names, features = archive.namelist(), []
            for start in range(0, len(names), 32):
                batch = (Image.open(archive.open(name)) for name in names[start : start + 32])
                pixels = torch.stack([transform(image.convert("RGB")) for image in batch])
                features.append(model.eval()(pixels).numpy())
        return names, [name.split("/")[0] for name in names], np.concatenate(features)

    files = write(items[-WARM_UP_ITEMS:], "warm.zip"), write(items[:count], "images.zip")
    wrong = (items["worst"] != items["truth"]).set_axis(items["id"])
    return _race(client, stock, *files, wrong, timed)


def texts(client: Client, data: Path, scratch: Path, count: int, timed: list[str]) -> list[Row]:
    """NoisyAG-News as a CSV file. The stock pipeline runs the same encoder."""
    from sentence_transformers import SentenceTransformer

    items = pd.read_parquet(data / "ag_news/train.parquet")
    other = pd.read_parquet(data / "ag_news/test.parquet").rename(columns={"truth": "label"})
    other[:WARM_UP_ITEMS].to_csv(scratch / "warm.csv", index=False)
    items[:count].drop(columns="truth").to_csv(scratch / "texts.csv", index=False)
    model = SentenceTransformer(Settings().text_encoder)

    def stock(path: Path) -> tuple[list[str], list[str], np.ndarray]:
        table = pd.read_csv(path)
        return table["id"].tolist(), table["label"].tolist(), model.encode(table["text"].tolist())

    wrong = (items["label"] != items["truth"]).set_axis(items["id"])
    return _race(client, stock, scratch / "warm.csv", scratch / "texts.csv", wrong, timed)


def _race(
    client: Client, stock: Stock, warm: Path, file: Path, wrong: pd.Series, timed: list[str]
) -> list[Row]:
    def ours(path: Path) -> tuple[list[str], tuple[np.ndarray, ...]]:
        scores = client.scores_table(client.train(client.upload(path)))
        return scores["id"].to_pylist(), (scores["confidence"].to_numpy(),)

    def theirs(path: Path) -> tuple[list[str], tuple[np.ndarray, ...]]:
        ids, names, features = stock(path)
        labels = pd.factorize(np.array(names))[0]
        predicted = peers.out_of_fold(normalize(features), labels, 1)
        return ids, peers.cleanlab(predicted, labels).rankings

    rows = []
    for tool in timed:
        pipeline = {"labelsure": ours, "stock": theirs}[tool]
        pipeline(warm)
        start = time.perf_counter()
        ids, rankings = pipeline(file)
        seconds = time.perf_counter() - start
        precision = max(average_precision_score(wrong[ids], -score) for score in rankings)
        rows.append({"tool": tool, "items": len(ids), "seconds": seconds, "AP": precision})
    return [row | {"speed-up": rows[-1]["seconds"] / row["seconds"]} for row in rows]
