"""Checks that the database and the storage belong together.

The storage carries the database's id as a mark, which tells a wrong folder, bucket or database.
Copies from different times share that id, so the stored files are also compared with the rows.
"""

from dataclasses import dataclass

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from labelsure.errors import LabelsureError, listed
from labelsure.store import Store
from labelsure.store.blobs import dataset_of, place
from labelsure.store.jobs import ACTIVE
from labelsure.store.tables import DatasetRow, DeletionRow, JobRow, ModelRow, PairingRow


class Mismatch(LabelsureError):
    status = 503

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"The database and the storage do not belong together: {cause}. Check "
            "LABELSURE_DATA_DIR, LABELSURE_DATABASE_URL and LABELSURE_STORAGE_URL. After a "
            "restore, put back copies from the same time, or run `labelsure reconcile`."
        )


@dataclass(frozen=True)
class Inventory:
    """The places of uploads, versions and models."""

    stored: set[str]
    # A row refers to these, and they are not stored.
    missing: set[str]
    # These are stored, and no row knows of them.
    unknown: set[str]


def require(store: Store, *, compare_files: bool = True) -> None:
    """Raise unless the two belong together. A database's first use pairs them."""
    with store.database.reading() as session:
        pairing = session.scalars(select(PairingRow)).one()
    mark = store.blobs.read_mark()
    if mark is not None and mark != pairing.id:
        raise Mismatch("the storage was written with another database")
    if not pairing.marked:
        _pair(store)
    elif mark is None:
        raise Mismatch("the storage is not the one that the database was used with")
    elif compare_files:
        inventory = take_inventory(store)
        _require_none(inventory.missing, inventory.unknown)


def take_inventory(store: Store) -> Inventory:
    # The rows are read before and after, so that work that goes on meanwhile is no mismatch.
    with store.database.reading() as session:
        before = _referred_to(session)
    stored = store.blobs.places()
    with store.database.reading() as session:
        after = _referred_to(session)
        spare = stored - before - after - set(session.scalars(select(PairingRow.unused)).one())
        unknown = {one for one in spare if not _is_scheduled(session, one)}
    return Inventory(stored, (before & after) - stored, unknown)


def accept(store: Store, unused: set[str]) -> None:
    """Pair the two as they are. The `unused` places are left alone until their dataset goes."""
    with store.database.reading() as session:
        store.blobs.write_mark(session.scalars(select(PairingRow.id)).one())
    with store.database.writing() as session:
        pairing = session.scalars(select(PairingRow)).one()
        pairing.marked, pairing.unused = True, sorted({*pairing.unused, *unused})


def _pair(store: Store) -> None:
    """A storage without a mark may hold what killed jobs left, but no dataset without a row."""
    inventory = take_inventory(store)
    with store.database.reading() as session:
        known = set(session.scalars(select(DatasetRow.id)))
    strangers = {one for one in inventory.unknown if dataset_of(one) not in known}
    _require_none(inventory.missing, strangers)
    accept(store, inventory.unknown)


def _require_none(missing: set[str], unknown: set[str]) -> None:
    causes = [
        f"{cause} {listed(sorted(places), most=3)}"
        for cause, places in {"the storage lacks": missing, "no row knows of": unknown}.items()
        if places
    ]
    if causes:
        raise Mismatch(", and ".join(causes))


def _referred_to(session: Session) -> set[str]:
    versions = select(DatasetRow.id, DatasetRow.version).where(DatasetRow.version.is_not(None))
    models = select(ModelRow.dataset_id, ModelRow.id)
    imports = select(JobRow).where(JobRow.kind == "import", JobRow.status.in_(ACTIVE))
    uploads = (job for job in session.scalars(imports) if not job.config.get("label_studio"))
    return {
        *(place(own, "versions", str(version)) for own, version in session.execute(versions)),
        *(place(dataset_id, "models", own) for dataset_id, own in session.execute(models)),
        *(place(job.dataset_id, "uploads", job.id) for job in uploads),
    }


def _is_scheduled(session: Session, place: str) -> bool:
    covering = DeletionRow.path.in_([place, dataset_of(place)])
    return bool(session.scalar(select(exists().where(covering))))
