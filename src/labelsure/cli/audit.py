"""labelsure audit: a file or folder in, ranked labels out. Imports wait until the command runs."""

import os
import re
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from labelsure.cli.startup import read_settings
from labelsure.errors import InvalidInput, LabelsureError

if TYPE_CHECKING:
    from labelsure.client import Client

_LISTS = ("text", "annotators", "features", "ignore")


def command(
    path: Annotated[Path, typer.Argument(exists=True, help="A table, an archive or a folder.")],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", dir_okay=False, help="A .csv, .jsonl or .parquet file."),
    ] = Path("scores.csv"),
    column: Annotated[
        list[str] | None,
        typer.Option(
            "--map",
            metavar="ROLE=COLUMN",
            help="Give a column its role, such as label=topic or ignore=notes. Repeatable.",
        ),
    ] = None,
    trusted_sample: Annotated[
        Literal["random", "selected", "unknown"],
        typer.Option(help="How the items with a trusted_label were chosen."),
    ] = "unknown",
    method: Annotated[str, typer.Option(help="Such as auto, ldce, pdlc or ilfc.")] = "auto",
    url: Annotated[
        str | None,
        typer.Option(help="Use this service, with LABELSURE_API_KEY, instead of starting one."),
    ] = None,
) -> None:
    """Rank a file's or folder's labels, least confident first."""
    from labelsure.cli.summary import print_summary

    mapping = _mapping(column or [])
    _check_method(method)
    _check_output(path, output)
    # These clean up and fail as Ctrl-C does, unless nohup said to carry on.
    for stop in (signal.SIGHUP, signal.SIGTERM):
        if signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, lambda number, _: sys.exit(128 + number))
    try:
        with _connect(url) if url else _own_service() as client:
            dataset_id = client.upload(
                path, mapping=mapping, trusted_sample=trusted_sample, progress=True
            )
            try:
                model_id = client.train(dataset_id, method=method, progress=True)
            except BaseException:
                # This also stops the job, which would hold up a shared service's other users.
                with suppress(LabelsureError):
                    client.patience = 0
                    client.delete(dataset_id)
                raise
            client.save_scores(model_id, output)
            page = f"{url.rstrip('/')}/#/{dataset_id}" if url else None
            print_summary(client, dataset_id, model_id, output, page)
    except OSError as error:
        raise LabelsureError(str(error)) from None


def _mapping(pairs: list[str]) -> dict[str, str | list[str]]:
    from labelsure.datasets.raw_table import ColumnMapping

    single: dict[str, str] = {}
    lists: dict[str, list[str]] = {}
    for pair in pairs:
        role, _, name = pair.partition("=")
        if not name or role in single or role not in ColumnMapping.model_fields:
            raise InvalidInput(
                f"--map takes ROLE=COLUMN, once for each role, not {pair!r}. "
                f"The roles are {', '.join(ColumnMapping.model_fields)}."
            )
        if role in _LISTS:
            lists.setdefault(role, []).append(name)
        else:
            single[role] = name
    return {**single, **lists}


def _check_method(method: str) -> None:
    from pydantic import ValidationError

    from labelsure.models.options import parse_options

    try:
        parse_options({"method": method})
    except ValidationError as error:
        raise InvalidInput(f"--method: {error.errors()[0]['msg']}.") from None


def _check_output(path: Path, output: Path) -> None:
    from labelsure.client import format_of

    # In a folder, the scores could replace its labels, or be read as them by the next run.
    if output.resolve().is_relative_to(path.resolve()):
        raise InvalidInput(f"{output} would be part of the input. Choose another place with -o.")
    format_of(output)
    if not (output.parent.is_dir() and os.access(output.parent, os.W_OK)):
        raise InvalidInput(f"{output.parent} is not a folder that can be written to.")


def _connect(url: str) -> "Client":
    from labelsure.client import Client
    from labelsure.client.connection import LOOPBACK
    from labelsure.service.http.auth import stored_key

    settings = read_settings(None)
    # The key in the data folder is this machine's, and goes to no other.
    is_local = any(re.fullmatch(rf"https?://{re.escape(host)}(:\d+)?/?", url) for host in LOOPBACK)
    key = stored_key(settings) if settings.api_key or is_local else None
    if key is None:
        raise LabelsureError("Set LABELSURE_API_KEY to the service's key.")
    return Client(url, key)


@contextmanager
def _own_service() -> Iterator["Client"]:
    from rich.console import Console

    from labelsure.cli.embedded import running_service

    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="labelsure-"))
        # Libraries leave scratch files of their own. Here they go with the rest.
        os.environ["TMPDIR"] = folder
        with Console(stderr=True).status("starting"):
            client, _ = stack.enter_context(running_service(Path(folder), quiet=True))
        try:
            yield client
        finally:
            # A second Ctrl-C must not cut the cleaning short.
            signal.signal(signal.SIGINT, signal.SIG_IGN)
