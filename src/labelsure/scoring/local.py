"""Scores with a downloaded model, with no service running."""

import base64
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from labelsure.models.options import FLAG_THRESHOLD
from labelsure.scoring.formats import MODEL_FILES, with_flags
from labelsure.scoring.instances import Instance
from labelsure.scoring.scorer import Scorer
from labelsure.settings import Settings


class LocalModel:
    def __init__(self, path: str | Path) -> None:
        """`path` is the zip that `GET /v1/models/{id}/download` gives."""
        with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as folder:
            archive.extractall(folder, MODEL_FILES)
            self._scorer = Scorer(Path(folder), Settings())

    def score(
        self, instances: list[dict[str, Any]], threshold: float = FLAG_THRESHOLD
    ) -> list[dict[str, Any]]:
        """As the scoring endpoint does, except that an `image` may be the file's bytes."""
        parsed = [Instance(**{k: _as_json(v) for k, v in one.items()}) for one in instances]
        rows = with_flags(self._scorer.score(parsed), threshold).to_pylist() if parsed else []
        return [{"id": one.id, **row} for one, row in zip(parsed, rows, strict=True)]


def _as_json(value: Any) -> Any:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value
