"""python -m benchmarks --help"""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import typer

from benchmarks import finding, sets, synthetic
from benchmarks import loop as rounds
from benchmarks import speed as races
from benchmarks.harness import running_service
from labelsure.client import Client

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
Cache = Annotated[Path, typer.Option(help="Keeps features and the peers' fits between runs.")]
CACHE = Path.home() / ".cache/labelsure-benchmarks"


@contextmanager
def _bench(data: Path, cache: Path, seeds: int) -> Iterator[finding.Bench]:
    with running_service(cache / "service") as (client, _):
        yield finding.Bench(client, data, cache, range(seeds))


@contextmanager
def _fresh_service() -> Iterator[tuple[Client, Path]]:
    with tempfile.TemporaryDirectory() as folder, running_service(Path(folder)) as (client, _):
        yield client, Path(folder)


def _show(title: str, rows: Iterable[dict[str, Any]], by: list[str]) -> pd.DataFrame:
    means = pd.DataFrame(rows).groupby(by, sort=False).mean()
    print(f"\n{title}\n{means.round(4).to_string()}", flush=True)
    return means


@app.command()
def protocol(
    data: Path,
    situations: str = "audit,none,confirmed,votes,confidences",
    only: str = ",".join(sets.SETS),
    seeds: int = 3,
    cache: Cache = CACHE,
) -> None:
    """Find wrong labels beside the peers. Further situations: flagged, gold."""
    with _bench(data, cache, seeds) as bench:
        for situation in situations.split(","):
            if situation == "votes":
                loaded = (sets.load(data, name) for name in sets.CROWD_SETS)
                runs = (finding.all_votes(bench, noisy) for noisy in loaded)
            elif situation == "confidences":
                pairs = finding.confidence_sets(bench)
                runs = (finding.supplied_confidences(bench, *pair) for pair in pairs)
            elif situation in finding.SITUATIONS:
                loaded = (sets.load(data, name) for name in only.split(","))
                runs = (finding.single_labels(bench, noisy, situation) for noisy in loaded)
            else:
                raise typer.BadParameter(f"There is no situation called {situation!r}.")
            means = _show(situation, (row for run in runs for row in run), ["set", "tool"])
            if situation in finding.SITUATIONS:
                print(means.groupby("tool", sort=False).mean().round(4).to_string())
                error = 1 - means["AP"].unstack()
                ratio = np.exp(np.log(error["cleanlab"] / error["labelsure"]).mean())
                print(f"Ranking error is {ratio:.2f}x lower than cleanlab's.", flush=True)


@app.command()
def loop(
    data: Path,
    only: str = ",".join(sets.SETS),
    seeds: int = 3,
    timing: Annotated[bool, typer.Option(help="Only time the rounds.")] = False,
    cache: Cache = CACHE,
) -> None:
    """Four rounds of 75 reviews beside cleanlab's. Further sets: banking77, letter, adult."""
    with _bench(data, cache, seeds) as bench:
        loaded = (sets.load(data, name) for name in only.split(","))
        rows = [row for noisy in loaded for row in rounds.race(bench, noisy, timing_only=timing)]
    means = _show("loop", rows, ["set"])
    if not timing:
        cleanlab = means[["cleanlab by score", "by margin"]].min(axis=1)
        ratio = np.exp(np.log(cleanlab / means["left"]).mean())
        print(f"{ratio:.2f}x fewer wrong labels are left than by cleanlab's better ranking.")
        ratio = means["expected"].sum() / means["found"].sum()
        print(f"Once calibrated, the queues expected {ratio:.3f} times the errors found.")


@app.command()
def speed(data: Path, images: int = 10_000, texts: int = 2000) -> None:
    """Time file to scores beside the stock pipeline."""
    with _fresh_service() as (client, scratch):
        if images:
            _show("images", races.images(client, data, scratch, images), ["tool"])
        if texts:
            _show("texts", races.texts(client, data, scratch, texts), ["tool"])


@app.command()
def papers(seeds: int = 3) -> None:
    """ILFC on circles and PDLC on digits, each beside `auto`."""
    with _fresh_service() as (client, _):
        for run, method in (
            (synthetic.ilfc_on_circles, "ilfc"),
            (synthetic.pdlc_on_digits, "pdlc"),
        ):
            rows = (
                {"method": name, **run(client, seed, name)}
                for name in (method, "auto")
                for seed in range(seeds)
            )
            _show(run.__name__, rows, ["method"])


@app.command()
def audits(count: int = 300, seeds: int = 3) -> None:
    """The noise-rate interval over many audits, and a rare class with no wrong label."""
    with _fresh_service() as (client, _):
        for rows in (
            [synthetic.rare_class(client, seed) for seed in range(seeds)],
            list(synthetic.audits(client, count)),
        ):
            print(pd.DataFrame(rows).agg(["mean", "max"]).round(4).to_string(), flush=True)


if __name__ == "__main__":
    app()
