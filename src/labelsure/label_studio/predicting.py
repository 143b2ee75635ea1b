"""Scores the tasks that Label Studio sends, and abstains on those that cannot be scored."""

import base64
import logging
import time
from collections import Counter
from contextlib import ExitStack, suppress
from typing import Any

from pydantic import ValidationError

from labelsure.datasets import cells
from labelsure.datasets.tasks import Task
from labelsure.errors import Conflict, InvalidInput
from labelsure.label_studio.config import Control
from labelsure.label_studio.predictions import Suggestion, prediction
from labelsure.label_studio.server import Server, ServerError, connect
from labelsure.scoring.instances import Instance
from labelsure.scoring.scorer import Scorer, warm_scorer
from labelsure.store import Store

# Label Studio waits 100 seconds, and then drops every result. It asks again for the rest.
DEADLINE_SECONDS = 70
_IMAGE_SECONDS = 10
_TASKS_PER_BATCH = {"image": 8, "text": 16, "table": 512}

log = logging.getLogger(__name__)


def predict(
    store: Store, dataset_id: str, model_id: str, control: Control, tasks: list[Any]
) -> list[dict[str, Any] | list[Any]]:
    deadline = time.monotonic() + DEADLINE_SECONDS
    scorer = warm_scorer(store.blobs.fetch(store.blobs.model(dataset_id, model_id)), store.settings)
    results: list[dict[str, Any] | list[Any]] = [[] for _ in tasks]
    batch: dict[int, Instance] = {}

    def flush() -> None:
        for place, scores in _scored(scorer, batch).items():
            if (label := scores["corrected_label"]) in control.labels:
                score = scores["confidence"]
                score = scores["distribution"][label] if score is None else score
                suggestion = Suggestion(control.labels[label], score)
                results[place] = prediction(suggestion, control.name, control.to_name, model_id)
        batch.clear()

    with ExitStack() as stack:
        server = None
        with suppress(Conflict):
            if control.kind == "image":
                server = stack.enter_context(connect(store.settings, _IMAGE_SECONDS))
        for place, task in enumerate(tasks):
            if time.monotonic() > deadline:
                break
            try:
                batch[place] = _instance(Task.model_validate(task), control, server)
            except (ValidationError, InvalidInput):
                continue
            except ServerError as error:
                log.warning("Images for predictions cannot be fetched. %s", error)
                server = None
            if len(batch) == _TASKS_PER_BATCH[control.kind]:
                flush()
        flush()
    return results


def _instance(task: Task, control: Control, server: Server | None) -> Instance:
    content = task.data.get(control.field)
    votes = Counter(
        cells.to_name(chosen[0])
        for annotation in reversed(task.submitted())
        if len(chosen := annotation.choices().get(control.name, [])) == 1
    )
    label = votes.most_common(1)[0][0] if votes else None
    if control.kind == "table":
        return Instance(features=content if isinstance(content, dict) else task.data, label=label)
    if control.kind == "text":
        return Instance(text=cells.to_text(content), label=label)
    if isinstance(content, str) and content.startswith("data:"):
        return Instance(image=content, label=label)
    if not (isinstance(content, str) and server):
        raise InvalidInput("the image cannot be fetched")
    return Instance(image=base64.b64encode(server.image(content, task.id)).decode(), label=label)


def _scored(scorer: Scorer, batch: dict[int, Instance]) -> dict[int, dict[str, Any]]:
    """One bad instance fails a whole call, so a batch that fails is halved."""
    try:
        rows = scorer.score(list(batch.values())).to_pylist() if batch else []
    except InvalidInput:
        pairs = list(batch.items())
        halves = (pairs[::2], pairs[1::2]) if len(pairs) > 1 else ()
        return {at: row for half in halves for at, row in _scored(scorer, dict(half)).items()}
    return dict(zip(batch, rows, strict=True))
