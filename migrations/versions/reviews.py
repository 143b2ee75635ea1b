"""Reviews, and why the queue offered each item."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    _create_item_table("offers", sa.Column("reason", sa.Text, nullable=False))
    _create_item_table(
        "reviews",
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("label", sa.Text),
        sa.Column("reviewer", sa.Text),
        sa.Column("origin", sa.Text),
        sa.Column("reason", sa.Text),
    )


def _create_item_table(name: str, *columns: sa.Column[Any]) -> None:
    dataset = sa.ForeignKey("datasets.id", ondelete="CASCADE")
    op.create_table(
        name,
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("dataset_id", sa.Text, dataset, nullable=False, index=True),
        sa.Column("item_id", sa.Text, nullable=False),
        *columns,
    )
