"""Workers, keys, replies to repeat, files to delete, and what a job needs for recovery."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def _create(table: str, *columns: sa.Column[Any]) -> None:
    created_at = sa.Column("created_at", sa.Double, nullable=False)
    op.create_table(table, sa.Column("id", sa.Text, primary_key=True), created_at, *columns)


def upgrade() -> None:
    op.add_column("jobs", sa.Column("failures", sa.Integer, nullable=False, server_default="0"))
    op.add_column("jobs", sa.Column("parent_id", sa.Text, index=True))
    _create(
        "workers",
        sa.Column("host", sa.Text, nullable=False),
        sa.Column("device", sa.Text, nullable=False),
        sa.Column("queues", sa.JSON, nullable=False),
        sa.Column("alive_until", sa.Double, nullable=False),
    )
    _create(
        "keys",
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("scope", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False, unique=True, index=True),
        sa.Column("revoked_at", sa.Double),
    )
    _create(
        "receipts",
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("reply", sa.JSON, nullable=False),
    )
    _create(
        "deletions",
        sa.Column("path", sa.Text, nullable=False),
        sa.Column("due_at", sa.Double, nullable=False, index=True),
        sa.Column("done", sa.Boolean, nullable=False),
    )
