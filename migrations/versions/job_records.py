"""A job's history and result, and where a dataset came from."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("history", sa.JSON, nullable=False, server_default="[]"))
    op.add_column("jobs", sa.Column("result", sa.JSON, nullable=False, server_default="{}"))
    op.add_column("datasets", sa.Column("source", sa.JSON, nullable=False, server_default="{}"))
