"""What commands do before their own work."""

import os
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


def open_store(data_dir: Path | None) -> "Store":
    from labelsure import logs, migrations
    from labelsure.dispatch import Dispatcher
    from labelsure.store import Store
    from labelsure.store.database import CONNECTION_ERRORS

    store = Store(read_settings(data_dir))
    logs.configure(store.settings.log_level)
    try:
        migrations.upgrade(store.database)
    except CONNECTION_ERRORS as error:
        cause = str(getattr(error, "orig", error)).splitlines()[0]
        raise LabelsureError(f"The database could not be opened: {cause}") from None
    try:
        store.blobs.check()
    except Exception as error:
        raise LabelsureError(f"LABELSURE_STORAGE_URL could not be opened: {error}") from None
    Dispatcher(store.settings).prepare()
    return store
