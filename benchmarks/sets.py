"""The public sets, read from a folder laid out as docs/benchmarks.md describes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from benchmarks import noise

SETS = (
    *("cifar10n-aggregate", "cifar10n-random1", "cifar10n-worst", "cifar100n"),
    *("ag_news", "trec", "sentiment", "music_genre"),
)
# These have only true labels, so their noise is made. Nothing was tuned on them.
FURTHER_SETS = ("banking77", "letter", "adult")
# The protocol's tables, whole and with uniform noise. clothing's label is `recommended_ind`.
TABLES = ("adult-table", "letter-table", "clothing-table")
UNIFORM_NOISE = 0.15
CROWD_SETS = ("sentiment", "music_genre")


@dataclass(frozen=True)
class NoisySet:
    name: str
    # `id`, `label`, the content, and `annotator` where there is one. Never the truth.
    table: pd.DataFrame
    classes: pd.Index
    truth: NDArray[np.int64]
    labels: NDArray[np.int64]

    def names(self, codes: NDArray[np.int64]) -> NDArray[np.object_]:
        return self.classes.to_numpy(object)[codes]

    def clean(self) -> "NoisySet":
        """With the true labels given as the labels, to count false flags."""
        table = self.table.assign(label=self.names(self.truth))
        return NoisySet(self.name, table, self.classes, self.truth, self.truth)

    def take(self, rows: NDArray[np.int64]) -> "NoisySet":
        table = self.table.iloc[rows].reset_index(drop=True)
        return NoisySet(self.name, table, self.classes, self.truth[rows], self.labels[rows])


def load(data: Path, name: str, seed: int = 0) -> NoisySet:
    """`seed` makes the noise of the protocol's tables."""
    folder, _, label_column = name.partition("-")
    table = pd.read_parquet(data / folder / "train.parquet")
    if name in TABLES:
        if folder == "clothing":
            table = recommendations(table).drop(columns=["title", "text"])
        table = with_uniform_noise(table, seed)
    elif label_column:
        table = table[["id", "truth"]].assign(label=table[label_column])
    if (ready := data / folder / "train-features.npz").exists():
        stored = np.load(ready)
        features = pd.DataFrame((stored["values"] * stored["scale"]).astype(np.float32))
        table = pd.concat([table, features.add_prefix("feature")], axis=1)
    if name in FURTHER_SETS:
        table = _with_made_noise(table.sample(2000, random_state=0))
    return from_table(name, table)


def from_table(name: str, table: pd.DataFrame) -> NoisySet:
    table = table.dropna(subset="label").reset_index(drop=True)
    truth = table.pop("truth")
    classes = pd.Index(sorted(truth.unique()))
    codes = (classes.get_indexer(column) for column in (truth, table["label"]))
    return NoisySet(name, table, classes, *codes)


def recommendations(clothing: pd.DataFrame) -> pd.DataFrame:
    """With `recommended_ind` as the truth, and the department as a column."""
    table = clothing.rename(columns={"truth": "department", "recommended_ind": "truth"})
    return table.assign(truth=table["truth"].map({0: "no", 1: "yes"}))


def with_uniform_noise(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    (truth, classes), random = pd.factorize(table["truth"], sort=True), np.random.default_rng(seed)
    return table.assign(label=classes[noise.symmetric(truth, UNIFORM_NOISE, random)])


def _with_made_noise(table: pd.DataFrame) -> pd.DataFrame:
    """A tenth of the labels slip to the next class, and another tenth to any class."""
    (truth, classes), random = pd.factorize(table["truth"], sort=True), np.random.default_rng(0)
    return table.assign(
        label=classes[noise.symmetric(noise.cyclic(truth, 0.1, random), 0.1, random)]
    )


def load_votes(data: Path, name: str) -> pd.DataFrame:
    return pd.read_parquet(data / name / "votes.parquet")


def draw(candidates: NDArray[np.bool_], seed: int) -> NDArray[np.bool_]:
    """5% of all items, and at least 100, drawn from the candidates."""
    count = max(100, len(candidates) // 20)
    chosen = np.random.default_rng(seed).choice(np.flatnonzero(candidates), count, replace=False)
    return np.isin(np.arange(len(candidates)), chosen)
