"""Each model as a Label Studio ML backend. Bodies may hold its tokens, so none is logged."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field
from sqlalchemy import select

from labelsure.content import KINDS
from labelsure.datasets.dataset import Summary
from labelsure.errors import InvalidInput, NotFound, listed
from labelsure.label_studio.config import Control, controls
from labelsure.label_studio.predictions import model_version
from labelsure.service.http import access
from labelsure.service.http.context import Context
from labelsure.service.http.limits import at_most_max_instances
from labelsure.store import Store
from labelsure.store.tables import DatasetRow, ModelRow

router = APIRouter(prefix="/models/{model_id}/label-studio")

# Label Studio gives health one second, and scoring requests may fill the shared thread pool.
_lookups = ThreadPoolExecutor(4, "label-studio")
_LOOKUP_SECONDS = 0.5
_MAX_CONFIG = 1_000_000


class Setup(BaseModel):
    label_config: str | None = Field(None, alias="schema", max_length=_MAX_CONFIG)


class Predict(BaseModel):
    tasks: list[Any]
    label_config: str = Field(max_length=_MAX_CONFIG)


class Predictions(BaseModel):
    results: list[dict[str, Any] | list[Any]] = Field(description="One a task. `[]` abstains.")


def _dataset_of(store: Store, model_id: str) -> tuple[str, Summary]:
    """Without the model's row, whose report may be large."""
    query = select(DatasetRow.id, DatasetRow.summary).join(ModelRow).where(ModelRow.id == model_id)
    with store.database.reading() as session:
        found = session.execute(query).first() if model_id.isalnum() else None
    if found is None:
        raise NotFound(f"There is no model with the id {model_id!r}.")
    return found.id, Summary(**found.summary)


def _control_for(summary: Summary, config: str) -> Control:
    def shared(control: Control) -> tuple[int, bool]:
        return len(control.labels.keys() & summary.classes), control.name == summary.columns.label

    roles = summary.columns
    fitting = (control for control in controls(config) if getattr(roles, KINDS[control.kind].role))
    best = max(fitting, key=shared, default=None)
    if best is None or not shared(best)[0]:
        raise InvalidInput(
            f"The labelling config needs a Choices tag for a {summary.kind} tag, with the model's "
            f"classes: {listed(summary.classes)}."
        )
    return best


async def _check(store: Store, model_id: str, config: str | None = None) -> None:
    """A slow database must not stop predictions. `predict` makes the same checks."""

    def check() -> None:
        _, summary = _dataset_of(store, model_id)
        if config:
            _control_for(summary, config)

    with suppress(TimeoutError):
        await asyncio.wait_for(asyncio.wrap_future(_lookups.submit(check)), _LOOKUP_SECONDS)


@router.get("/health")
@access.for_scoring
async def backend_health(context: Context, model_id: str) -> dict[str, str]:
    """Whether the model exists."""
    await _check(context.store, model_id)
    return {"status": "UP"}


@router.post("/setup")
@access.for_scoring
async def backend_setup(context: Context, model_id: str, body: Setup) -> dict[str, str]:
    """Checks that the project's labelling config fits the model."""
    await _check(context.store, model_id, body.label_config)
    return {"model_version": model_version(model_id)}


@router.get("/versions")
@access.for_scoring
async def backend_versions(context: Context, model_id: str) -> dict[str, list[str]]:
    """A model never changes, so it has one version."""
    await _check(context.store, model_id)
    return {"versions": [model_version(model_id)]}


@router.post("/webhook")
@access.for_scoring
async def backend_webhook(context: Context, model_id: str) -> dict[str, str]:
    """Accepts any event and does nothing: a model never changes."""
    await _check(context.store, model_id)
    return {}


@router.post("/predict", dependencies=[at_most_max_instances("tasks")])
@access.for_scoring
def backend_predict(context: Context, model_id: str, body: Predict) -> Predictions:
    """A suggested label for each task that can be scored in time."""
    from labelsure.label_studio.predicting import predict

    dataset_id, summary = _dataset_of(context.store, model_id)
    control = _control_for(summary, body.label_config)
    return Predictions(results=predict(context.store, dataset_id, model_id, control, body.tasks))
