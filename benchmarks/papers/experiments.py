"""The papers' tables. Each function yields a row's name, and its figures for each seed."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import noise
from benchmarks.papers import cifar
from benchmarks.papers.cifar import Split
from benchmarks.papers.trials import Trial, to_labels

Rows = Iterator[tuple[str, list[dict[str, float]]]]
NOISES = {"sym": noise.symmetric, "asym": noise.cyclic}
PDLC_PEERS = ("cross-entropy", "trusted-only", "fine-tuning", "glc", "pdlc")
ILFC_PEERS = ("cross-entropy", "forward", "mae", "lq", "co-teaching", "confident-only", "ilfc")


@dataclass(frozen=True)
class Scale:
    data: Path
    pixels: bool = False
    items: int | None = None
    epochs: int | None = None
    seeds: int = 1
    # Only the rows whose names hold one of these, and only these methods.
    rows: tuple[str, ...] = ("",)
    methods: tuple[str, ...] = (*PDLC_PEERS, *ILFC_PEERS)

    def settings(self, seed: int) -> dict[str, Any]:
        return {
            "seed": seed,
            "epochs": self.epochs,
            "preset": "paper-cifar" if self.pixels else None,
        }

    def wants(self, row: str) -> bool:
        return any(part in row for part in self.rows)

    def run(self, trial: Trial, peers: tuple[str, ...]) -> dict[str, float]:
        chosen = (name for name in peers if name in self.methods)
        return {key: value for name in chosen for key, value in trial.run(name).items()}


def pdlc_table(scale: Scale) -> Rows:
    """Table 1 of the PDLC paper, and the purity of the purified data."""
    for classes in (10,) if scale.pixels else (10, 100):
        train, test = cifar.load(scale.data, classes, pixels=scale.pixels)
        train, test = train[: scale.items], test[: scale.items]
        for share, kind, rate in itertools.product((5, 10), NOISES, (20, 50, 80)):
            if not scale.wants(row := f"cifar{classes}/trusted{share}/{kind}{rate}"):
                continue
            figures = []
            for seed in range(scale.seeds):
                random, truth = np.random.default_rng(seed), train.truth
                gold = random.permutation(len(truth)) < len(truth) * share / 100
                given = np.where(gold, -1, NOISES[kind](truth, rate / 100, random))
                labels = to_labels(given, classes, np.where(gold, truth, -1))
                trial = Trial(train, test, labels, "pdlc", scale.settings(seed))
                figures.append(scale.run(trial, PDLC_PEERS))
            yield row, figures


def ilfc_circles(scale: Scale) -> Rows:
    """The ILFC paper's rings, and its test of confidences with Gaussian noise added."""
    for rate in (25, 45):
        figures = []
        for seed in range(scale.seeds):
            random = np.random.default_rng(seed)
            points, truth, given, confidence = noise.circles(20_000, rate / 100, random)
            whole, size = Split(points.astype(np.float32), truth), 16_000
            labels = to_labels(given[:size], 3, confidence=confidence[:size])
            trial = Trial(whole[:size], whole[size:], labels, "ilfc", {"seed": seed})
            figures.append(scale.run(trial, ILFC_PEERS))
            for spread in (0.3, 0.6):
                blurred = random.normal(confidence[:size], spread).clip(0, 1)
                trial = replace(trial, labels=to_labels(given[:size], 3, confidence=blurred))
                figures[-1][f"ilfc, sd {spread}"] = trial.run("ilfc")["ilfc"]
        yield f"circles/{rate}", figures


def ilfc_cifar(scale: Scale) -> Rows:
    """CIFAR-10 as a calibrated weak classifier labels it."""
    features, _ = cifar.load(scale.data, 10, pixels=False)
    train, test = cifar.load(scale.data, 10, pixels=scale.pixels)
    for rate in (25, 45):
        if scale.wants(row := f"cifar10/weak{rate}"):
            weak = noise.weak_classifier(features.inputs, features.truth, rate / 100)[: scale.items]
            own, labels = train[: len(weak)], to_labels(weak.argmax(1), 10, confidence=weak.max(1))
            wrong = {"wrong": 100 * (weak.argmax(1) != own.truth).mean()}
            trials = (
                Trial(own, test[: scale.items], labels, "ilfc", scale.settings(seed))
                for seed in range(scale.seeds)
            )
            yield row, [wrong | scale.run(trial, ILFC_PEERS) for trial in trials]


def show(rows: Rows) -> None:
    """Print Markdown, a row at a time: means, and standard deviations over several seeds."""
    for number, (name, seeds) in enumerate(rows):
        if number == 0:
            print("\n| |", " | ".join(seeds[0]), "|\n|" + "---|" * (len(seeds[0]) + 1))
        table = np.array([list(figures.values()) for figures in seeds])
        spreads = [f" ± {sd:.1f}" if len(seeds) > 1 else "" for sd in table.std(0)]
        cells = (f"{mean:.1f}{sd}" for mean, sd in zip(table.mean(0), spreads, strict=True))
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


EXPERIMENTS = {"pdlc": pdlc_table, "circles": ilfc_circles, "ilfc": ilfc_cifar}
