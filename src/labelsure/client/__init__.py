"""A small client for the HTTP API. Importing it loads no torch."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, Literal, Self

import httpx
import pyarrow as pa
import pyarrow.parquet as pq

from labelsure import files
from labelsure.client.bars import bars, job_bar
from labelsure.client.connection import Connection
from labelsure.client.packing import as_file
from labelsure.errors import InvalidInput, LabelsureError

Json = dict[str, Any]
Watch = Callable[[Json], None]
Corrections = Literal["all", "reviewed"]
StrPath = str | os.PathLike[str]

FORMATS = {".csv": "csv", ".jsonl": "jsonl", ".parquet": "parquet"}


class Client(Connection):
    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.http.close()

    def upload(
        self,
        source: Any,
        *,
        mapping: Mapping[str, str | list[str]] | str = "{}",
        progress: bool = False,
        **fields: str,
    ) -> str:
        """Send a file, a folder, a DataFrame or a dictionary of columns. Returns the dataset's id.

        The other fields are `name` and `trusted_sample`.
        """
        return str(self._send("datasets", source, mapping, progress, fields)["id"])

    def append(
        self,
        dataset_id: str,
        source: Any,
        *,
        mapping: Mapping[str, str | list[str]] | str = "{}",
        progress: bool = False,
        **fields: str,
    ) -> Json:
        """Add items or votes, and wait for that import. Returns its result, or raises its error."""
        started = self._send(f"datasets/{dataset_id}/items", source, mapping, progress, fields)
        return self._wait_for(f"datasets/{dataset_id}/imports/{started['import_id']}", "import")

    def imports(self, dataset_id: str) -> list[Json]:
        """The results of the first upload and of each append, newest first."""
        page = self._json("GET", f"datasets/{dataset_id}/imports", params={"limit": 10_000})
        return list(page["items"])

    def dataset(self, dataset_id: str) -> Json:
        """The import's status, and what it understood."""
        return self._json("GET", f"datasets/{dataset_id}")

    def delete(self, dataset_id: str) -> None:
        """Delete the dataset with its jobs, models and reviews."""
        self.call("DELETE", f"datasets/{dataset_id}")

    def train(
        self, dataset_id: str, watch: Watch | None = None, *, progress: bool = False, **options: Any
    ) -> str:
        """Run a job to its end, and return the model's id."""
        job = self._json("POST", "jobs", json={"dataset_id": dataset_id, **options})
        return self.wait(job["id"], watch, progress=progress)

    def wait(self, job_id: str, watch: Watch | None = None, *, progress: bool = False) -> str:
        """Wait for a job's end, showing each state to `watch`. Returns the model's id."""
        with job_bar(progress) as draw:

            def show(job: Json) -> None:
                draw(job)
                if watch:
                    watch(job)

            job = self._wait_for(f"jobs/{job_id}", "job", show if watch or progress else None)
        return str(job["model_id"])

    def report(self, model_id: str) -> Json:
        return self._json("GET", f"models/{model_id}")

    def scores(self, model_id: str) -> list[Json]:
        """Every item, least confident first."""
        response = self.call("GET", f"models/{model_id}/scores", params={"format": "jsonl"})
        return [json.loads(line) for line in response.content.splitlines()]

    def scores_table(self, model_id: str) -> pa.Table:
        """The same as an Arrow table, whose `to_pandas` gives a DataFrame."""
        response = self.call("GET", f"models/{model_id}/scores", params={"format": "parquet"})
        return pq.ParquetFile(pa.BufferReader(response.content)).read()

    def save_scores(self, model_id: str, path: StrPath) -> None:
        """The same as a file, in the format that its suffix names."""
        self._save(f"models/{model_id}/scores", path, FORMATS)

    def score(self, model_id: str, instances: list[Json]) -> list[Json]:
        reply = self._json("POST", f"models/{model_id}/score", json={"instances": instances})
        return list(reply["results"])

    def queue(self, model_id: str, budget: int, **options: str | float) -> Json:
        """The items to review next. Options: `strategy`, `audit_share`, `label`, `annotator`."""
        return self._json("GET", f"models/{model_id}/queue", params={"budget": budget, **options})

    def review(self, dataset_id: str, reviews: Iterable[Json], reviewer: str | None = None) -> Json:
        """Record reviews: `{id, label}`, `{id, discard: True}` or `{id, undo: True}`."""
        body = {"reviews": list(reviews), "reviewer": reviewer}
        return self._json("POST", f"datasets/{dataset_id}/reviews", json=body)

    def export(
        self, model_id: str, path: StrPath, *, corrections: Corrections = "reviewed"
    ) -> None:
        """Save the cleaned dataset. A `.json` file gets Label Studio's format."""
        formats = FORMATS | {".json": "label-studio"}
        self._save(f"models/{model_id}/export", path, formats, corrections=corrections)

    def export_changes(
        self, model_id: str, path: StrPath, *, corrections: Corrections = "reviewed"
    ) -> None:
        """Save the log of what `export` changes."""
        self._save(f"models/{model_id}/changes", path, FORMATS, corrections=corrections)

    def _send(
        self, path: str, source: Any, mapping: object, progress: bool, fields: dict[str, str]
    ) -> Json:
        fields["mapping"] = (
            mapping if isinstance(mapping, str) else json.dumps(mapping, default=dict)
        )
        with (
            bars(progress) as shown,
            as_file(source, shown) as (name, packed),
            shown.open(packed, "rb", description="uploading") as file,
        ):
            return self._json("POST", path, files={"file": (name, file)}, data=fields)

    def _wait_for(self, path: str, noun: str, watch: Watch | None = None) -> Json:
        while True:
            state = self._json("GET", path, params={"wait": 0.3 if watch else 30})
            if watch:
                watch(state)
            if state["status"] == "succeeded":
                return state
            if state["status"] not in ("queued", "running"):
                raise LabelsureError(state["error"] or f"The {noun} was {state['status']}.")

    def _json(self, method: str, path: str, **request: Any) -> Json:
        return dict(self.call(method, path, **request).json())

    def _save(self, source: str, path: StrPath, formats: dict[str, str], **params: str) -> None:
        """The file appears whole, or not at all."""
        target = Path(path).expanduser()
        params["format"] = format_of(target, formats)
        try:
            with (
                files.creating(target) as draft,
                draft.open("wb") as file,
                closing(self.call("GET", source, stream=True, params=params)) as response,
            ):
                file.writelines(response.iter_bytes())
        except httpx.TransportError as fault:
            raise self.unreachable(fault) from None


def format_of(path: Path, formats: dict[str, str] = FORMATS) -> str:
    if path.suffix.lower() not in formats:
        raise InvalidInput(f"The name {path.name!r} must end in one of {', '.join(formats)}.")
    return formats[path.suffix.lower()]
