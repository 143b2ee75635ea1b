"""Datasets, jobs and models."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _identity() -> list[sa.Column[Any]]:
    return [
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("created_at", sa.Double, nullable=False),
    ]


def _dataset_id() -> sa.Column[str]:
    parent = sa.ForeignKey("datasets.id", ondelete="CASCADE")
    return sa.Column("dataset_id", sa.Text, parent, nullable=False, index=True)


def upgrade() -> None:
    op.create_table(
        "datasets",
        *_identity(),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("trusted_sample", sa.Text, nullable=False),
        sa.Column("version", sa.Text),
        sa.Column("summary", sa.JSON, nullable=False),
        sa.Column("error", sa.Text),
    )
    op.create_table(
        "jobs",
        *_identity(),
        _dataset_id(),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("queue", sa.Text, nullable=False),
        sa.Column("config", sa.JSON, nullable=False),
        sa.Column("status", sa.Text, nullable=False, index=True),
        sa.Column("stage", sa.Text, nullable=False),
        sa.Column("progress", sa.Double, nullable=False),
        sa.Column("eta_seconds", sa.Double),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("lease_ends_at", sa.Double),
        sa.Column("sent_at", sa.Double, nullable=False),
        sa.Column("finished_at", sa.Double),
        sa.Column("model_id", sa.Text),
        sa.Column("error", sa.Text),
    )
    op.create_table(
        "models",
        *_identity(),
        _dataset_id(),
        sa.Column("job_id", sa.Text, nullable=False),
        sa.Column("report", sa.JSON, nullable=False),
    )
