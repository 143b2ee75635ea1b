"""The database schema, as Alembic migrations."""

from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from labelsure.errors import LabelsureError
from labelsure.store.database import Database


def upgrade(database: Database) -> None:
    config = Config()
    config.set_main_option("script_location", "labelsure.migrations:.")
    with database.writing() as session:
        config.attributes["connection"] = session.connection()
        try:
            command.upgrade(config, "head")
        except CommandError:
            raise LabelsureError(
                "The database was made by a later labelsure. Install that, or restore a backup."
            ) from None
