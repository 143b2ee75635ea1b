"""Scores the tasks that Label Studio sends, and abstains on those that cannot be scored."""

import base64
import logging
import time
from collections import Counter
from contextlib import ExitStack, suppress
from typing import Any

from pydantic import ValidationError

from labelsure.content.base import Content
from labelsure.datasets import cells
from labelsure.datasets.tasks import Task
from labelsure.errors import Conflict, InvalidInput
from labelsure.label_studio.config import Control
from labelsure.label_studio.predictions import Suggestion, alternative, prediction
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
    kinds = [content.kind for content in scorer.contents]

    def flush() -> None:
        for place, scores in _scored(scorer, batch).items():
            if (label := alternative(scores) or scores["corrected_label"]) in control.labels:
                score = scores["confidence"]
                score = scores["distribution"][label] if score is None else score
                suggestion = Suggestion(control.labels[label], score)
                results[place] = prediction(suggestion, control.name, control.to_name, model_id)
        batch.clear()

    with ExitStack() as stack:
        server = None
        with suppress(Conflict):
            if "image" in kinds:
                server = stack.enter_context(connect(store.settings, _IMAGE_SECONDS))
        for place, task in enumerate(tasks):
            if time.monotonic() > deadline:
                break
            try:
                batch[place] = _instance(
                    Task.model_validate(task), control, scorer.contents, server
                )
            except (ValidationError, InvalidInput):
                continue
            except ServerError as error:
                log.warning("Images for predictions cannot be fetched. %s", error)
                server = None
            if len(batch) == _TASKS_PER_BATCH[kinds[0]]:
                flush()
        flush()
    return results


def _instance(
    task: Task, control: Control, contents: list[Content], server: Server | None
) -> Instance:
    votes = Counter(
        cells.to_name(chosen[0])
        for annotation in reversed(task.submitted())
        if len(chosen := annotation.choices().get(control.name, [])) == 1
    )
    label = votes.most_common(1)[0][0] if votes else None
    shown, row = task.data.get(control.field), task.data
    if control.kind == "table" and isinstance(shown, dict):
        row = row | shown
    for content in contents:
        # What the control shows is the main column, even if the dataset called it otherwise.
        if content.kind == control.kind != "table" and control.field not in content.columns:
            row = row | {content.columns[0]: shown}
    fields = {content.role: content.from_row(row) for content in contents}
    if (address := fields.get("image")) is not None:
        fields["image"] = _image(address, task, server)
    return Instance(**fields, label=label)


def _image(address: Any, task: Task, server: Server | None) -> str:
    if isinstance(address, str) and address.startswith("data:"):
        return address
    if not (isinstance(address, str) and server):
        raise InvalidInput("the image cannot be fetched")
    return base64.b64encode(server.image(address, task.id)).decode()


def _scored(scorer: Scorer, batch: dict[int, Instance]) -> dict[int, dict[str, Any]]:
    """One bad instance fails a whole call, so a batch that fails is halved."""
    try:
        rows = scorer.score(list(batch.values())).to_pylist() if batch else []
    except InvalidInput:
        pairs = list(batch.items())
        halves = (pairs[::2], pairs[1::2]) if len(pairs) > 1 else ()
        return {at: row for half in halves for at, row in _scored(scorer, dict(half)).items()}
    return dict(zip(batch, rows, strict=True))
