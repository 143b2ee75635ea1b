"""The client against a server that fails as networks and proxies do."""

import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from labelsure.cli.embedded import free_port
from labelsure.client import Client
from labelsure.errors import InvalidInput, LabelsureError, NotFound

JSON = {"Content-Type": "application/json"}
HTML = {"Content-Type": "text/html"}
PROBLEM = {"Content-Type": "application/problem+json"}
DROP = None


@pytest.fixture
def scripted():
    """A client, the answers that its server will give, and the requests that it got."""
    answers, requests = [], []

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            requests.append((self.headers["Idempotency-Key"], body))
            if answer := answers.pop(0):
                status, headers, body = answer
                self.send_response(status)
                for name, value in ({"Content-Length": len(body)} | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

        do_GET = do_POST = do_DELETE = answer

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        with Client(f"http://127.0.0.1:{server.server_port}", "key") as client:
            yield client, answers, requests
        server.shutdown()


def test_a_post_is_repeated_whole_under_one_key(scripted, tmp_path):
    client, answers, requests = scripted
    (file := tmp_path / "data.csv").write_text("text,label\nhello,a\n")
    accepted = (202, JSON, b'{"id": "abc"}')
    answers += [DROP, (503, HTML | {"Retry-After": "0"}, b""), accepted, accepted]
    assert client.upload(file) == client.upload(file) == "abc"
    assert requests[0] == requests[1] == requests[2]
    assert b"hello,a" in requests[2][1]
    assert requests[3][0] != requests[0][0]


def test_a_wait_beyond_the_patience_fails_at_once(scripted):
    client, answers, requests = scripted
    answers.append((429, PROBLEM | {"Retry-After": "3600"}, b'{"detail": "Slow down."}'))
    with pytest.raises(LabelsureError, match="Slow down") as raised:
        client.report("m")
    assert (raised.value.status, len(requests)) == (429, 1)


def test_a_deletion_whose_answer_was_lost_succeeds(scripted):
    client, answers, _ = scripted
    gone = (404, PROBLEM, b'{"detail": "There is no such dataset."}')
    answers += [DROP, gone, gone]
    client.delete("abc")
    with pytest.raises(NotFound):
        client.delete("abc")


@pytest.mark.parametrize("url", ["localhost:8000", "http://", "http://localhost:port"])
def test_a_mistyped_url_is_refused(url):
    with pytest.raises(InvalidInput, match="must look like"):
        Client(url, "key")


def test_a_refusal_is_not_repeated(scripted):
    client, answers, _ = scripted
    answers.append((422, PROBLEM, b'{"detail": "Fix row 3."}'))
    with pytest.raises(InvalidInput, match="Fix row 3"):
        client.report("m")


@pytest.mark.parametrize("status", [200, 302, 413])
def test_a_proxys_page_is_named_as_such(scripted, status):
    client, answers, _ = scripted
    answers.append((status, HTML, b"<h1>Sign in</h1>"))
    with pytest.raises(LabelsureError, match=f"answered {status}.*proxy"):
        client.report("m")


def test_a_download_that_is_cut_short_leaves_the_old_file(scripted, tmp_path):
    client, answers, _ = scripted
    (file := tmp_path / "scores.csv").write_text("old")
    answers.append((200, {"Content-Length": 100}, b"id,label"))
    with pytest.raises(LabelsureError, match="No answer"):
        client.save_scores("m", file)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_service_that_is_down_is_named():
    url = f"http://127.0.0.1:{free_port()}"
    with pytest.raises(LabelsureError, match=f"No answer from {url}.*labelsure serve"):
        Client(url, "key").report("m")


@pytest.mark.parametrize(
    ("module", "heavy"),
    [("client", {"torch", "pandas", "sqlalchemy"}), ("cli", {"torch", "httpx", "pydantic"})],
)
def test_imports_are_light(module, heavy):
    code = f"import sys, labelsure.{module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert f"labelsure.{module}" in loaded
    assert heavy.isdisjoint(loaded)
