"""Whether a review was given in bulk."""

import sqlalchemy as sa
from alembic import op

revision = "bulk_reviews"
down_revision = "0004"


def upgrade() -> None:
    bulk = sa.Column("bulk", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("reviews", bulk)
