"""A service of one's own, as a child process that never outlives its parent."""

import os
import secrets
import socket
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from labelsure.client import Client
from labelsure.errors import LabelsureError


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def running_service(
    data_dir: Path, *, quiet: bool = False, **settings: object
) -> Iterator[tuple[Client, "subprocess.Popen[bytes]"]]:
    """When the block ends, the service and its workers have gone."""
    # The environment may name a deployment's database, broker and bucket. They are not ours.
    apart = dict.fromkeys(("database_url", "broker_url", "storage_url"), "")
    settings = {"api_key": secrets.token_urlsafe(32), **apart, **settings}
    own = {f"LABELSURE_{name.upper()}": str(value) for name, value in settings.items()}
    port = free_port()
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, "serve", f"--port={port}", f"--data-dir={data_dir}"],
        env=os.environ | own,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    last_lines: deque[str] = deque(maxlen=20)

    def read_log() -> None:
        assert process.stdin and process.stdout
        with process.stdin, process.stdout:
            for line in process.stdout:
                last_lines.append(line.decode(errors="replace"))
                if not quiet:
                    sys.stderr.write(last_lines[-1])

    # The workers write to the same pipe, so it ends when the last of them has exited.
    log = threading.Thread(target=read_log, daemon=True)
    log.start()
    try:
        with Client(f"http://127.0.0.1:{port}", own["LABELSURE_API_KEY"]) as client:
            while not _answers(client):
                if process.poll() is not None:
                    log.join(10)
                    raise LabelsureError(f"The service did not start.\n{''.join(last_lines)}")
                time.sleep(0.1)
            yield client, process
    finally:
        process.kill()
        process.wait()
        log.join(10)


def _answers(client: Client) -> bool:
    with suppress(httpx.TransportError):
        return client.http.get("/health").is_success
    return False


if __name__ == "__main__":
    from labelsure.cli import main
    from labelsure.worker.process.lifetime import follow_parent

    follow_parent()
    main()
