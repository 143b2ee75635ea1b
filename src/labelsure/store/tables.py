"""The SQL tables. Items live in the blob store, never here. Times are Unix seconds."""

import secrets
import time
from typing import Any, ClassVar

from sqlalchemy import JSON, Double, ForeignKey, Text
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column


def new_id() -> str:
    return secrets.token_hex(8)


class Row(DeclarativeBase):
    type_annotation_map: ClassVar = {
        dict[str, Any]: JSON,
        list[Any]: JSON,
        str: Text,
        float: Double,
    }

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    created_at: Mapped[float] = mapped_column(default=time.time)


class DatasetRow(Row):
    __tablename__ = "datasets"

    name: Mapped[str]
    status: Mapped[str] = mapped_column(default="importing")
    trusted_sample: Mapped[str]
    version: Mapped[str | None]
    summary: Mapped[dict[str, Any]] = mapped_column(default=dict)
    # The platform project that it was imported from, if any.
    source: Mapped[dict[str, Any]] = mapped_column(default=dict)
    error: Mapped[str | None]


class JobRow(Row):
    __tablename__ = "jobs"

    dataset_id: Mapped[str] = mapped_column(
        ForeignKey("datasets.id", ondelete="CASCADE"), index=True
    )
    kind: Mapped[str]
    queue: Mapped[str]
    config: Mapped[dict[str, Any]]
    status: Mapped[str] = mapped_column(default="queued", index=True)
    stage: Mapped[str] = mapped_column(default="queued")
    progress: Mapped[float] = mapped_column(default=0.0)
    eta_seconds: Mapped[float | None]
    attempt: Mapped[int] = mapped_column(default=0)
    # Attempts that died since the job last got further.
    failures: Mapped[int] = mapped_column(default=0)
    # The training job that an encoding job works for.
    parent_id: Mapped[str | None] = mapped_column(index=True)
    lease_ends_at: Mapped[float | None]
    sent_at: Mapped[float] = mapped_column(default=time.time)
    finished_at: Mapped[float | None]
    model_id: Mapped[str | None]
    history: Mapped[list[Any]] = mapped_column(default=list)
    result: Mapped[dict[str, Any]] = mapped_column(default=dict)
    error: Mapped[str | None]


class ModelRow(Row):
    __tablename__ = "models"

    dataset_id: Mapped[str] = mapped_column(
        ForeignKey("datasets.id", ondelete="CASCADE"), index=True
    )
    job_id: Mapped[str]
    report: Mapped[dict[str, Any]]


class WorkerRow(Row):
    __tablename__ = "workers"

    host: Mapped[str]
    device: Mapped[str]
    queues: Mapped[list[Any]]
    alive_until: Mapped[float]


class KeyRow(Row):
    __tablename__ = "keys"

    name: Mapped[str]
    scope: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True, index=True)
    revoked_at: Mapped[float | None]


class SignInRow(Row):
    """A sign-in link that has not been used. The id is a hash of its token."""

    __tablename__ = "sign_ins"

    expires_at: Mapped[float]


class PairingRow(Row):
    """The only row. Its id is the database's, and the storage carries the same id as a mark."""

    __tablename__ = "pairing"

    marked: Mapped[bool]
    # Places in the storage that are known to belong to no row.
    unused: Mapped[list[Any]]


class ReceiptRow(Row):
    """What a POST with an Idempotency-Key did. The id is a hash of that key and the caller's."""

    __tablename__ = "receipts"

    dataset_id: Mapped[str | None] = mapped_column(
        ForeignKey("datasets.id", ondelete="CASCADE"), index=True
    )
    fingerprint: Mapped[str]
    reply: Mapped[dict[str, Any]]


class DeletionRow(Row):
    """Files that must go, wherever a copy is, even if the process that asked is killed."""

    __tablename__ = "deletions"

    path: Mapped[str] = mapped_column(index=True)
    # The id of a dataset. The files stay while any of its jobs is running.
    waits_for: Mapped[str | None]
    # Once it is done, the time when it was done.
    due_at: Mapped[float] = mapped_column(default=time.time, index=True)
    done: Mapped[bool] = mapped_column(default=False)
