"""The database's id, sign-in links, deletions that wait for jobs, and each receipt's dataset."""

import secrets
import time

import sqlalchemy as sa
from alembic import op

revision = "pairing"
down_revision = "bulk_reviews"


def upgrade() -> None:
    pairing = op.create_table(
        "pairing",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("marked", sa.Boolean, nullable=False),
        sa.Column("unused", sa.JSON, nullable=False),
    )
    own = {"id": secrets.token_hex(8), "created_at": time.time(), "marked": False, "unused": []}
    op.bulk_insert(pairing, [own])
    op.create_table(
        "sign_ins",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
    )
    op.add_column("deletions", sa.Column("waits_for", sa.Text))
    op.create_index("ix_deletions_path", "deletions", ["path"])
    with op.batch_alter_table("receipts") as receipts:
        receipts.add_column(sa.Column("dataset_id", sa.Text))
        receipts.create_index("ix_receipts_dataset_id", ["dataset_id"])
        receipts.create_foreign_key(
            "receipts_dataset_id_fkey", "datasets", ["dataset_id"], ["id"], ondelete="CASCADE"
        )
    _give_receipts_their_datasets()


def _give_receipts_their_datasets() -> None:
    """A reply is a job, a dataset, or a count of reviews, which names nothing."""
    connection = op.get_bind()
    receipts = sa.table(
        "receipts", sa.column("id"), sa.column("reply", sa.JSON), sa.column("dataset_id")
    )
    datasets = set(connection.scalars(sa.text("SELECT id FROM datasets")))
    for own, reply in connection.execute(sa.select(receipts.c.id, receipts.c.reply)).all():
        dataset_id, chosen = reply.get("dataset_id", reply.get("id")), receipts.c.id == own
        if dataset_id in datasets:
            connection.execute(receipts.update().where(chosen).values(dataset_id=dataset_id))
        elif dataset_id:
            connection.execute(receipts.delete().where(chosen))
