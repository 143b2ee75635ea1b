import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest

from labelsure.cli.embedded import free_port, running_service
from tests.samples import KEY, wait_for

LEGACY_TOKEN = "0123456789abcdef0123456789abcdef01234567"
QUIET = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
}


class LabelStudio:
    """One server at a time, on one port and one database, which takes a minute to create."""

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url, self.token = f"http://127.0.0.1:{self.port}", LEGACY_TOKEN
        headers = {"Authorization": f"Token {self.token}"}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=120)
        self._process, self._settings = None, None

    def run_with(self, **settings):
        if settings == self._settings:
            return self
        self.stop()
        own = {"LABEL_STUDIO_BASE_DATA_DIR": str(self.folder), "PYTHONPATH": ""}
        command = [
            *(os.environ["LABEL_STUDIO_COMMAND"], "start", "--no-browser"),
            *("--internal-host", "127.0.0.1", "--port", str(self.port)),
            *("--username", "owner@example.com", "--password", "a-test-password"),
            *("--user-token", self.token, "--enable-legacy-api-token"),
        ]
        with (self.folder / "log").open("ab") as log:
            environment = os.environ | QUIET | own | settings
            self._process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        wait_for(self._is_up, 600)
        self._settings = settings
        return self

    def _is_up(self):
        assert self._process.poll() is None, (self.folder / "log").read_text()[-2000:]
        try:
            return self.http.get("/health").is_success
        except httpx.TransportError:
            return False

    def stop(self):
        if self._process:
            self._process.terminate()
            self._process.wait()

    def call(self, method, path, **request):
        response = self.http.request(method, f"/api/{path}", **request)
        assert response.is_success, response.text
        return response.json() if response.content else None


@pytest.fixture
def bystander():
    """A server that notes each path asked of it, and redirects to itself."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            self.send_response(302)
            self.send_header("Location", "/redirected")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.requests = f"http://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def installation(tmp_path_factory):
    studio = LabelStudio(tmp_path_factory.mktemp("label-studio"))
    yield studio
    studio.stop()


@pytest.fixture
def studio(installation):
    """With all of its network protections."""
    return installation.run_with()


@pytest.fixture
def open_studio(installation):
    """It lets an ML backend be on this machine."""
    return installation.run_with(ML_BLOCK_LOCAL_IP="false", SSRF_PROTECTION_ENABLED="false")


@pytest.fixture(scope="session")
def linked(installation, tmp_path_factory, tiny_encoders):
    """A service that has a personal access token."""
    token = installation.run_with().call("POST", "token/")["token"]
    settings = {"label_studio_url": installation.url, "label_studio_token": token}
    settings["api_key"] = KEY
    with running_service(tmp_path_factory.mktemp("data"), **tiny_encoders, **settings) as running:
        yield running[0]
