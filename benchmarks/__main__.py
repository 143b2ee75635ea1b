"""python -m benchmarks --help"""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import typer

from benchmarks import endpoint as calls
from benchmarks import finding, first_answer, mixed, sets, synthetic
from benchmarks import loop as rounds
from benchmarks import opinions as second_opinions
from benchmarks import photos as jpegs
from benchmarks import speed as races
from benchmarks import tables as sizes
from labelsure.cli.embedded import running_service
from labelsure.client import Client

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
Cache = Annotated[Path, typer.Option(help="Keeps features and the peers' fits between runs.")]
CACHE = Path.home() / ".cache/labelsure-benchmarks"


@contextmanager
def _bench(data: Path, cache: Path, seeds: int, with_peers: bool = True) -> Iterator[finding.Bench]:
    with running_service(cache / "service", quiet=True) as (client, _):
        yield finding.Bench(client, data, cache, range(seeds), with_peers)


@contextmanager
def _fresh_service() -> Iterator[tuple[Client, Path]]:
    with (
        tempfile.TemporaryDirectory() as folder,
        running_service(Path(folder), quiet=True) as (client, _),
    ):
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
    peers: bool = True,
    cache: Cache = CACHE,
) -> None:
    """Find wrong labels beside the peers. Further situations: flagged, gold."""
    with _bench(data, cache, seeds, peers) as bench:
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
            if peers and situation in finding.SITUATIONS:
                print(means.groupby("tool", sort=False).mean().round(4).to_string())
                error = 1 - means["AP"].unstack()
                ratio = np.exp(np.log(error["cleanlab"] / error["labelsure"]).mean())
                print(f"Ranking error is {ratio:.2f}x lower than cleanlab's.", flush=True)


@app.command()
def first(
    data: Path,
    only: str = ",".join((*sets.SETS, *sets.TABLES)),
    items: Annotated[int, typer.Option(help="Cut each set to this many. 0 keeps all.")] = 0,
    seeds: int = 3,
    cache: Cache = CACHE,
) -> None:
    """With no trusted labels: flags and corrections on noisy and on true labels."""
    with _bench(data, cache, seeds) as bench:
        rows = [row for name in only.split(",") for row in first_answer.race(bench, name, items)]
    print(_show("first answer", rows, ["set"]).mean().round(4).to_string())


@app.command()
def check(
    data: Path,
    only: str = ",".join(sets.SETS),
    items: int = 400,
    seeds: int = 25,
    cache: Cache = CACHE,
) -> None:
    """The noise rate's interval after the default queue's first 30 items."""
    with _bench(data, cache, seeds) as bench:
        loaded = (sets.load(data, name) for name in only.split(","))
        rows = [row for noisy in loaded for row in first_answer.quick_checks(bench, noisy, items)]
    _show("quick check", rows, ["set"])
    print(pd.DataFrame(rows).drop(columns="set").agg(["mean", "max"]).round(4).to_string())


@app.command()
def columns(data: Path, only: str = "clothing,pairs", seeds: int = 3, cache: Cache = CACHE) -> None:
    """Several columns beside each part alone, and pairs of texts beside cleanlab."""
    with _bench(data, cache, seeds) as bench:
        for name in only.split(","):
            _show(name, getattr(mixed, name)(bench), ["set", "tool"])


@app.command()
def opinions(
    data: Path,
    only: str = ",".join((*sets.SETS, *sets.TABLES)),
    items: int = 1000,
    seeds: int = 3,
    cache: Cache = CACHE,
) -> None:
    """Good and useless second opinions, beside cleanlab on them and beside having none."""
    with _bench(data, cache, seeds) as bench:
        rows = [row for name in only.split(",") for row in second_opinions.race(bench, name, items)]
    _show("second opinions", rows, ["set", "opinion"])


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
def speed(
    data: Path,
    images: int = 2000,
    texts: int = 2000,
    tools: str = "labelsure,stock",
) -> None:
    """Time file to scores beside the stock pipeline."""
    with _fresh_service() as (client, scratch):
        for race, count in ((races.images, images), (races.texts, texts)):
            if count:
                _show(race.__name__, race(client, data, scratch, count, tools.split(",")), ["tool"])


@app.command()
def tables(shapes: str = "2000x20x5,2000x384x10,50000x128x10,500000x128x10") -> None:
    """Time and memory for tables of ITEMSxFEATURESxCLASSES, and for reading their scores."""
    parsed = [tuple(map(int, shape.split("x"))) for shape in shapes.split(",")]
    with _fresh_service() as (client, scratch):
        _show("tables", sizes.growth(client, scratch, parsed), ["shape"])


@app.command()
def datalab(data: Path) -> None:
    """50,000 x 384 features to scores, beside Datalab's label, outlier and duplicate checks."""
    with _fresh_service() as (client, scratch):
        noisy = sets.load(data, "cifar10n-aggregate")
        _show("datalab", sizes.beside_datalab(client, scratch, noisy), ["tool"])


@app.command()
def endpoint(data: Path) -> None:
    """The scoring endpoint's latency and throughput, idle and while a job trains."""
    with _fresh_service() as (client, scratch):
        _show("endpoint", calls.race(client, data, scratch), ["case"])


@app.command()
def photos(count: int = 200) -> None:
    """Decoding 12-megapixel JPEGs, alone and through the service."""
    with _fresh_service() as (client, _):
        _show("photos", jpegs.race(client, count), ["case"])


@app.command()
def examples(seeds: int = 3) -> None:
    """ILFC on circles and PDLC on digits, through the service, each beside `auto`."""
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
