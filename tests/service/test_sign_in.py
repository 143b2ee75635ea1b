import re
import time

import httpx
import pytest

from labelsure.cli.embedded import free_port
from labelsure.store import sign_in
from tests.deployments import InProcess, Process


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


@pytest.fixture
def service(tmp_path):
    return InProcess(data_dir=tmp_path)


def test_the_first_start_prints_a_link_that_works_once_and_never_the_key(tmp_path):
    port = free_port()
    # With a broker named, no workers start. Nothing listens there, and nothing here needs it.
    variables = {"LABELSURE_BROKER_URL": f"redis://127.0.0.1:{free_port()}"}
    api = Process(["labelsure", "serve", f"--port={port}"], tmp_path, variables, port).start()
    try:
        api.wait_until_listening()
        url, token = re.search(r"(http://\S+)#sign-in=(\S+)", api.log.read_text()).groups()
        with httpx.Client(base_url=url) as browser:
            assert browser.get("v1/datasets", headers=bearer(token)).status_code == 401
            first, second = (browser.post("v1/sign-in", headers=bearer(token)) for _ in range(2))
            assert browser.get("v1/datasets", headers=bearer(first.json()["key"])).is_success
        assert (second.status_code, "labelsure sign-in" in second.text) == (401, True)
    finally:
        api.kill()
    permanent = (tmp_path / "labelsure-data/api-key").read_text().strip()
    assert permanent != first.json()["key"]
    assert "lsk_" not in api.log.read_text()


def test_a_link_expires(service, monkeypatch):
    token, later = sign_in.issue(service.store.database), time.time() + 60 * sign_in.VALID_MINUTES
    monkeypatch.setattr(time, "time", lambda: later + 1)
    assert service.api.post("/v1/sign-in", headers=bearer(token)).status_code == 401


def test_signing_out_revokes_only_a_key_that_a_link_gave(service):
    token = sign_in.issue(service.store.database)
    linked = bearer(service.api.post("/v1/sign-in", headers=bearer(token)).json()["key"])
    for headers, status in (({}, 200), (linked, 401)):
        assert service.api.post("/v1/sign-out", headers=headers).status_code == 204
        assert service.api.get("/v1/datasets", headers=headers).status_code == status
