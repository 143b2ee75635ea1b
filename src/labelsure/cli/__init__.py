"""The command line. Commands import what they need, so that --help answers at once."""

import os
import signal
import socket
import sys
import tempfile
import threading
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from labelsure.cli import audit, key_commands
from labelsure.cli.startup import DataDir, open_database, open_store, read_settings, using_storage
from labelsure.errors import LabelsureError

if TYPE_CHECKING:
    from labelsure.store import Store

app = typer.Typer(
    help="Find the wrong labels in a classification dataset.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.command()
def serve(host: str = "127.0.0.1", port: int = 8000, data_dir: DataDir = None) -> None:
    """Run the API and, unless a broker is configured, its workers."""
    import uvicorn

    from labelsure.service.app import create_app
    from labelsure.service.http.auth import ensure_key, key_file, stored_key
    from labelsure.worker.process.supervisor import running_workers

    store = open_store(data_dir)
    settings = store.settings
    # Uploads are spooled there, and the system's own temporary folder may be memory.
    tempfile.tempdir = str(settings.data_dir)
    first_start, key = stored_key(settings) is None, ensure_key(settings)
    where = "LABELSURE_API_KEY" if settings.api_key else key_file(settings)
    url = f"http://{host}:{port}/"
    typer.echo(f"labelsure is starting at {_sign_in_link(store, url) if first_start else url}")
    typer.echo(f"The API key is in {where}. `labelsure sign-in` prints a new link for a browser.")
    with nullcontext() if settings.broker_url else running_workers():
        uvicorn.run(
            create_app(store, key),
            host=host,
            port=port,
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=3,
        )


@app.command()
def sign_in(url: str = "http://127.0.0.1:8000", data_dir: DataDir = None) -> None:
    """Print a link that signs one browser in. It works once, and expires."""
    typer.echo(_sign_in_link(open_database(data_dir), url))


def _sign_in_link(store: "Store", url: str) -> str:
    from labelsure.store.sign_in import issue

    # A browser never sends what follows the #, so a proxy's log does not get the token.
    return f"{url.rstrip('/')}/#sign-in={issue(store.database)}"


@app.command()
def worker(data_dir: DataDir = None) -> None:
    """Run Celery workers, on the GPU where there is one."""
    from labelsure.worker.process.supervisor import running_workers

    open_store(data_dir)
    with running_workers(), suppress(KeyboardInterrupt):
        threading.Event().wait()


@app.command()
def migrate(data_dir: DataDir = None) -> None:
    """Bring the database up to date. The other commands do that too, as they start."""
    open_store(data_dir)
    typer.echo("The database is up to date.")


@app.command()
def reconcile(
    apply: Annotated[bool, typer.Option(help="Make the changes.")] = False,
    data_dir: DataDir = None,
) -> None:
    """List what would make the database agree with the storage. Stop the service first."""
    from labelsure.store import reconciling

    store = open_database(data_dir)
    with using_storage(store):
        changes = reconciling.reconcile(store, apply=apply)
    for change in changes:
        typer.echo(change)
    if apply:
        typer.echo("The database and the storage now belong together.")
    else:
        typer.echo("Nothing was changed. Add --apply to pair this database with this storage.")


@app.command()
def workers(
    here: Annotated[bool, typer.Option(help="Only those on this host.")] = False,
    data_dir: DataDir = None,
) -> None:
    """List the workers that are alive, and fail if there is none."""
    from labelsure.store.workers import alive

    with open_database(data_dir).database.reading() as session:
        found = [one for one in alive(session) if not here or one.host == socket.gethostname()]
    if not found:
        raise LabelsureError("No worker is alive.")
    for one in found:
        typer.echo(f"{one.id}  {one.host}  {','.join(one.queues):9}  {one.device}")


@app.command()
def demo(url: str = "http://127.0.0.1:8000", data_dir: DataDir = None) -> None:
    """Send a running service handwritten digits with some wrong labels, and show what it finds."""
    from labelsure.client import Client
    from labelsure.demo import run
    from labelsure.service.http.auth import stored_key

    key = stored_key(read_settings(data_dir))
    if key is None:
        raise LabelsureError("There is no API key. Run `labelsure serve` from this folder first.")
    run(Client(url, key))


app.command("audit")(audit.command)
app.add_typer(key_commands.app, name="keys")


def main() -> None:
    # OpenMP threads spin while idle, so by default two busy processes slow each other severalfold.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    # Progress bars would break up the log's JSON lines.
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        app()
    except LabelsureError as error:
        sys.exit(str(error))
