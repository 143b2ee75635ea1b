"""The command line. Commands import what they need, so that --help answers at once."""

import logging
import os
import signal
import sys
import tempfile
import threading
from contextlib import nullcontext, suppress

import typer

from labelsure.cli import audit
from labelsure.cli.startup import DataDir, open_store, read_settings
from labelsure.errors import LabelsureError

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
    from labelsure.service.auth import ensure_key, key_file
    from labelsure.worker.supervisor import running_workers

    store = open_store(data_dir)
    settings = store.settings
    # Uploads are spooled there, and the system's own temporary folder may be memory.
    tempfile.tempdir = str(settings.data_dir)
    api = create_app(store, ensure_key(settings))
    where = "LABELSURE_API_KEY" if settings.api_key else key_file(settings)
    typer.echo(f"labelsure is starting at http://{host}:{port}\nThe API key is in {where}")
    with nullcontext() if settings.broker_url else running_workers():
        uvicorn.run(api, host=host, port=port, access_log=False, timeout_graceful_shutdown=3)


@app.command()
def worker(data_dir: DataDir = None) -> None:
    """Run Celery workers, on the GPU where there is one."""
    from labelsure.worker.supervisor import running_workers

    open_store(data_dir)
    with running_workers(), suppress(KeyboardInterrupt):
        threading.Event().wait()


@app.command()
def demo(url: str = "http://127.0.0.1:8000", data_dir: DataDir = None) -> None:
    """Send a running service handwritten digits with some wrong labels, and show what it finds."""
    import httpx

    from labelsure.client import Client
    from labelsure.demo import run
    from labelsure.service.auth import stored_key

    key = stored_key(read_settings(data_dir))
    if key is None:
        raise LabelsureError("There is no API key. Run `labelsure serve` from this folder first.")
    try:
        run(Client(url, key))
    except httpx.TransportError:
        raise LabelsureError(f"Nothing answers at {url}. Run `labelsure serve` first.") from None


app.command("audit")(audit.command)


def main() -> None:
    logging.basicConfig(level=logging.WARNING)
    # OpenMP threads spin while idle, so by default two busy processes slow each other severalfold.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        app()
    except LabelsureError as error:
        sys.exit(str(error))
