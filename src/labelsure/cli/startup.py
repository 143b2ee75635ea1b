"""What commands do before their own work."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from labelsure.errors import LabelsureError

if TYPE_CHECKING:
    from labelsure.settings import Settings
    from labelsure.store import Store

DataDir = Annotated[Path | None, typer.Option(help="Where the database and files are kept.")]


def read_settings(data_dir: Path | None) -> "Settings":
    from pydantic import ValidationError

    from labelsure.settings import Settings

    # Child processes read their settings from the environment too.
    if data_dir:
        os.environ["LABELSURE_DATA_DIR"] = str(data_dir)
    try:
        return Settings()
    except ValidationError as error:
        faults = (f"LABELSURE_{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors())
        raise LabelsureError("\n".join(faults)) from None


def open_database(data_dir: Path | None) -> "Store":
    """For commands that touch no stored file."""
    from labelsure import logs, migrations
    from labelsure.store import Store
    from labelsure.store.database import CONNECTION_ERRORS

    try:
        store = Store(read_settings(data_dir))
        logs.configure(store.settings.log_level)
        migrations.upgrade(store.database)
    except (OSError, *CONNECTION_ERRORS) as error:
        cause = str(getattr(error, "orig", error)).splitlines()[0]
        raise LabelsureError(f"The database could not be opened: {cause}") from None
    return store


def open_store(data_dir: Path | None) -> "Store":
    from labelsure.dispatch import Dispatcher
    from labelsure.store import pairing

    store = open_database(data_dir)
    with using_storage(store):
        pairing.require(store)
    Dispatcher(store.settings).prepare()
    return store


@contextmanager
def using_storage(store: "Store") -> Iterator[None]:
    try:
        store.blobs.check()
        yield
    except LabelsureError:
        raise
    except Exception as error:
        raise LabelsureError(f"The storage could not be opened: {error}") from None
