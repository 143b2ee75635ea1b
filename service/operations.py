"""Routes for operators."""

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from labelsure.service.context import Context
from labelsure.store import workers

router = APIRouter(tags=["operations"])


class Worker(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    host: str
    device: str = Field(examples=["cpu", "cuda: NVIDIA L4"])
    queues: list[str]


@router.get("/v1/workers")
def list_workers(context: Context) -> list[Worker]:
    """The workers that are alive, and their devices."""
    with context.store.database.reading() as session:
        return [Worker.model_validate(row) for row in workers.alive(session)]
