"""Schemathesis makes up requests from our OpenAPI document. None may give a server error."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests import deployments
from tests.samples import KEY, csv_bytes, table_rows, upload

pytestmark = pytest.mark.integration


@pytest.mark.parametrize("deploy", [deployments.embedded, deployments.team])
def test_no_request_gives_a_500(deploy, tmp_path, tiny_encoders):
    with deploy(tmp_path, **tiny_encoders) as deployment:
        client = deployment.client()
        dataset_id = upload(client, csv_bytes(table_rows()))
        model_id = client.train(dataset_id)
        real = {
            "dataset_id": dataset_id,
            "model_id": model_id,
            "job_id": client.report(model_id)["job_id"],
        }
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            str(client.http.base_url.join("/openapi.json")),
            f"--header=Authorization: Bearer {KEY}",
            "--checks=not_a_server_error",
            "--phases=examples,coverage,fuzzing",
            "--seed=0",
            "--max-examples=20",
            "--suppress-health-check=all",
            "--warnings=off",
            "--request-timeout=120",
        ]
        # With real ids, so that requests get past the 404, and then with made-up ones.
        lines = ["[parameters]", *(f'"path.{name}" = "{own}"' for name, own in real.items())]
        for settings, more in (
            ("\n".join(lines), ["--exclude-method=DELETE"]),
            ("", ["--phases=fuzzing"]),
        ):
            (tmp_path / "schemathesis.toml").write_text(settings)
            done = subprocess.run(command + more, cwd=tmp_path, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
