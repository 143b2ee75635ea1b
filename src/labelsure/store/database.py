"""Connections and transactions. Writers take turns, and readers see a snapshot."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import Connection, Engine, create_engine, event, exc, make_url, select
from sqlalchemy.orm import Session

from labelsure import files
from labelsure.errors import NotFound
from labelsure.store.tables import Row

# psycopg raises InternalError in a transaction that PostgreSQL ended for being idle.
CONNECTION_ERRORS = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)
AnyRow = TypeVar("AnyRow", bound=Row)

# The key of PostgreSQL's advisory lock. It is arbitrary, but must differ from other programs'.
_WRITERS_LOCK = int.from_bytes(b"labels")
# A frozen writer loses the lock after this long, well before other workers' leases run out.
_IDLE_WRITER_SECONDS = 10
_BUSY_MILLISECONDS = 30_000


class Database:
    def __init__(self, url: str) -> None:
        self._is_sqlite = url.startswith("sqlite")
        if self._is_sqlite and (file := make_url(url).database):
            create_private(Path(file))
        # Two pools, so that writers that wait for the lock never take the readers' connections.
        self.engine = self._create_engine(url)
        self._writer = self._create_engine(url).execution_options(writes=True)

    def _create_engine(self, url: str) -> Engine:
        if self._is_sqlite:
            engine = create_engine(url, hide_parameters=True)
            event.listen(engine, "connect", _configure_sqlite)
        else:
            waits = {"connect_timeout": 5, "tcp_user_timeout": 30_000}
            engine = create_engine(
                url, hide_parameters=True, pool_pre_ping=True, connect_args=waits
            )
        event.listen(engine, "begin", _begin_sqlite if self._is_sqlite else _begin_postgresql)
        return engine

    def reading(self) -> Session:
        return Session(self.engine, expire_on_commit=False)

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """A transaction that commits when the block ends. Keep it short: others wait for it."""
        with Session(self._writer, expire_on_commit=False) as session, session.begin():
            yield session

    def get(self, table: type[AnyRow], row_id: str) -> AnyRow:
        with self.reading() as session:
            return require(session, table, row_id)

    def value(self, table: type[Row], row_id: str, column: str) -> Any:
        """One column that is never null. It is much quicker than `get`."""
        with self.engine.connect() as connection:
            query = select(getattr(table, column)).where(table.id == row_id)
            value = connection.scalar(query) if row_id.isprintable() else None
        if value is None:
            raise _missing(table, row_id)
        return value

    def erase_deleted(self) -> None:
        """Empty SQLite's write-ahead log, which still holds copies of deleted rows."""
        if self._is_sqlite:
            with closing(self._writer.raw_connection()) as connection:
                # Writers wait meanwhile, so it gives way to a slow reader.
                connection.execute("PRAGMA busy_timeout=1000")
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
                connection.execute(f"PRAGMA busy_timeout={_BUSY_MILLISECONDS}")


def create_private(file: Path) -> None:
    """Make sure of a SQLite file that only its owner can read. New journals copy its mode."""
    if file.parent.is_dir() and not file.exists():
        file.touch(mode=0o600)
    for suffix in ("", "-wal", "-shm"):
        files.make_private(file.with_name(file.name + suffix))


def require(session: Session, table: type[AnyRow], row_id: str) -> AnyRow:
    row = session.get(table, row_id) if row_id.isprintable() else None
    if row is None:
        raise _missing(table, row_id)
    return row


def _missing(table: type[Row], row_id: str) -> NotFound:
    return NotFound(f"There is no {table.__tablename__[:-1]} with the id {row_id[:60]!r}.")


def _configure_sqlite(connection: Any, _record: object) -> None:
    connection.isolation_level = None
    connection.execute(f"PRAGMA busy_timeout={_BUSY_MILLISECONDS}")
    for pragma in ("journal_mode=WAL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(connection: Connection) -> None:
    # A transaction that reads and then writes fails at once if another process wrote in between,
    # so writers take the lock first.
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")


def _begin_postgresql(connection: Connection) -> None:
    if not connection.get_execution_options().get("writes"):
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        return
    connection.exec_driver_sql(
        "SELECT set_config('idle_in_transaction_session_timeout', "
        f"'{_IDLE_WRITER_SECONDS}s', true), pg_advisory_xact_lock({_WRITERS_LOCK})"
    )
