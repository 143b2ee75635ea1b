"""Connections and transactions. Writers take turns, and readers see a snapshot."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from sqlalchemy import Connection, create_engine, event, exc, select
from sqlalchemy.orm import Session

from labelsure.errors import NotFound
from labelsure.store.tables import Row

CONNECTION_ERRORS = (exc.OperationalError, exc.InterfaceError, exc.TimeoutError)
AnyRow = TypeVar("AnyRow", bound=Row)

# Any number will do that other programs in the same database do not lock.
_WRITERS_LOCK = int.from_bytes(b"labels")


class Database:
    def __init__(self, url: str) -> None:
        is_sqlite = url.startswith("sqlite")
        self.engine = create_engine(
            url,
            pool_pre_ping=not is_sqlite,
            hide_parameters=True,
            connect_args={} if is_sqlite else {"connect_timeout": 5, "tcp_user_timeout": 30_000},
        )
        if is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)
        event.listen(self.engine, "begin", _begin_sqlite if is_sqlite else _begin_postgresql)
        self._writer = self.engine.execution_options(writes=True)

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


def require(session: Session, table: type[AnyRow], row_id: str) -> AnyRow:
    row = session.get(table, row_id) if row_id.isprintable() else None
    if row is None:
        raise _missing(table, row_id)
    return row


def _missing(table: type[Row], row_id: str) -> NotFound:
    return NotFound(f"There is no {table.__tablename__[:-1]} with the id {row_id[:60]!r}.")


def _configure_sqlite(connection: Any, _record: object) -> None:
    connection.isolation_level = None
    for pragma in ("busy_timeout=30000", "journal_mode=WAL", "foreign_keys=ON", "secure_delete=ON"):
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
    # The timeout frees the lock if its holder's machine vanishes.
    connection.exec_driver_sql(
        "SELECT set_config('idle_in_transaction_session_timeout', '60s', true), "
        f"pg_advisory_xact_lock({_WRITERS_LOCK})"
    )
