"""A small client for the HTTP API."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import httpx

from labelsure.errors import LabelsureError

Json = dict[str, Any]


class Client:
    def __init__(self, url: str, key: str) -> None:
        headers = {"Authorization": f"Bearer {key}"}
        self.http = httpx.Client(base_url=url, headers=headers, timeout=600)

    def call(self, method: str, path: str, **request: Any) -> httpx.Response:
        response = self.http.request(method, f"/v1/{path}", **request)
        if response.is_error:
            raise LabelsureError(response.json()["detail"])
        return response

    def upload(self, path: Path, **fields: str) -> str:
        """Returns the dataset's id."""
        with path.open("rb") as file:
            return str(
                self.call("POST", "datasets", files={"file": file}, data=fields).json()["id"]
            )

    def train(
        self, dataset_id: str, watch: Callable[[Json], None] | None = None, **options: Any
    ) -> str:
        """Run a job to its end, and return the model's id."""
        job = self.call("POST", "jobs", json={"dataset_id": dataset_id, **options}).json()
        while job["status"] in ("queued", "running"):
            job = self.call(
                "GET", f"jobs/{job['id']}", params={"wait": 0.3 if watch else 30}
            ).json()
            if watch:
                watch(job)
        if job["status"] != "succeeded":
            raise LabelsureError(job["error"] or f"The job was {job['status']}.")
        return str(job["model_id"])

    def report(self, model_id: str) -> Json:
        return dict(self.call("GET", f"models/{model_id}").json())

    def scores(self, model_id: str) -> list[Json]:
        """Every item, least confident first."""
        response = self.call("GET", f"models/{model_id}/scores", params={"format": "jsonl"})
        return [json.loads(line) for line in response.content.splitlines()]

    def score(self, model_id: str, instances: list[Json]) -> list[Json]:
        response = self.call("POST", f"models/{model_id}/score", json={"instances": instances})
        return list(response.json()["results"])
