"""The database schema, as Alembic migrations."""

from alembic import command
from alembic.config import Config

from labelsure.store.database import Database


def upgrade(database: Database) -> None:
    config = Config()
    config.set_main_option("script_location", "labelsure.migrations:.")
    with database.writing() as session:
        config.attributes["connection"] = session.connection()
        command.upgrade(config, "head")
