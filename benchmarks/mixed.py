"""Items with several columns of content, with no trusted labels."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks import peers, sets
from benchmarks.finding import Bench, Row, verdicts_of
from benchmarks.metrics import Verdicts, measure
from benchmarks.sets import NoisySet

TEXTS = ["title", "text"]


def _row(noisy: NoisySet, tool: str, verdicts: Verdicts) -> Row:
    figures = measure(verdicts, noisy.labels, noisy.truth, np.ones(len(noisy.truth), bool))
    return {"set": noisy.name, "tool": tool, "AP": figures["AP"], "F1": figures["F1"]}


def clothing(bench: Bench) -> Iterator[Row]:
    """The third label needs the text for the department, and the table for the age.

    Rows with no review are left out, so that every part is measured on the same items.
    """
    table = pd.read_parquet(bench.data / "clothing/train.parquet").dropna(subset="text")
    differs = (table["truth"] == "Tops") != (table["age"] > table["age"].median())
    tasks = {
        "department": table,
        "recommended_ind": sets.recommendations(table),
        "a top or an older buyer, not both": table.assign(truth=np.where(differs, "yes", "no")),
    }
    for name, task in tasks.items():
        for seed in bench.seeds:
            noisy = sets.from_table(name, sets.with_uniform_noise(task, seed))
            parts = {
                "all columns": noisy.table,
                "texts": noisy.table[["id", "label", *TEXTS]],
                "table": noisy.table.drop(columns=TEXTS),
            }
            for part, columns in parts.items():
                yield _row(noisy, part, verdicts_of(noisy, bench.run(noisy, columns, seed)))


def pairs(bench: Bench) -> Iterator[Row]:
    """cleanlab gets both embeddings, their absolute difference and their product."""
    for name in ("nli_crowd", "snli"):
        table = pd.read_parquet(bench.data / name / "train.parquet")
        table = table.drop(columns="votes", errors="ignore")
        first, second = (
            peers.embeddings(table[column].tolist(), peers.our_encoder, bench.cache)
            for column in ("premise", "hypothesis")
        )
        features = np.hstack([first, second, np.abs(first - second), first * second])
        for seed in bench.seeds:
            given = table if "label" in table else sets.with_uniform_noise(table, seed)
            noisy = sets.from_table(name, given.copy())
            yield _row(noisy, "labelsure", verdicts_of(noisy, bench.run(noisy, noisy.table, seed)))
            predicted = peers.probabilities(features, noisy.labels, bench.cache)
            yield _row(noisy, "cleanlab", peers.cleanlab(predicted, noisy.labels))
