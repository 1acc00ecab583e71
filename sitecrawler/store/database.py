"""Opens the store, and provides its transactions and locks."""

import logging
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from sqlalchemy import URL, Connection, Engine, Executable, Row, create_engine, event, select
from sqlalchemy.exc import DBAPIError

from sitecrawler.config.folder import DataFolder, translate_file_errors
from sitecrawler.formatting import print_message
from sitecrawler.store import folder_owner, migrations
from sitecrawler.store.format_check import (
    SQLITE_TIMEOUT,
    STORE_TABLE,
    check_format,
    get_folder_server,
    translate_sqlite_errors,
)
from sitecrawler.store.locks import FileLocks, Lock, ServerLocks
from sitecrawler.store.retry import retry_on_outage
from sitecrawler.store.schema import store_info
from sitecrawler.store.server import DatabaseServer

Params = ParamSpec("Params")
Result = TypeVar("Result")

_LOCK_FOR_WRITING = select(store_info.c.format).with_for_update()
_POOL_LOGGER = logging.getLogger("sqlalchemy.pool.impl.QueuePool")


class Database:
    """Gives access to an open store, in SQLite or on a database server.

    A run (a crawl or a collection of lists) uses `read` and `write`, which retry while the server restarts. The context
    managers `reading` and `writing` do not retry.
    """

    def __init__(self, folder: DataFolder, *, for_run: bool = False) -> None:
        """Open and migrate the store of `folder`. With `for_run`, also create a missing one and wait out outages."""
        self.folder = folder
        self._for_run = for_run
        self._has_claimed_folder = False
        # This becomes True if the store has so far kept its files in another data folder.
        self.has_new_folder = False
        check_format(folder, may_be_empty=for_run)
        if for_run:
            folder.create()
            if not folder.database_url:
                folder_owner.check(folder, None)
                with translate_file_errors(folder.path):
                    folder.store.touch()
        server = get_folder_server(folder)
        self._engines = _ServerEngines(server) if server else _SqliteEngines(folder.store)
        self._locks = ServerLocks(server) if server else FileLocks(folder)
        try:
            # The identity is a random id, made with the store and the same for every process that opens it.
            self.identity: str = self._ensure_schema()
            if for_run:
                self._claim_folder()
        except BaseException:
            self.close()
            raise

    @classmethod
    def open_or_create(cls, folder: DataFolder) -> Self:
        """Open the store for a crawl or a collection of lists: create it if it is missing, and wait out outages."""
        return cls(folder, for_run=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def locks(self) -> ServerLocks | FileLocks:
        """Return the store's named locks. They are for writers, so raise ConfigError in another store's data folder."""
        self._claim_folder()
        return self._locks

    def reading(self) -> AbstractContextManager[Connection]:
        """Open a connection for reading."""
        return self._connect(self._engines.for_reading)

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Open a write transaction, after any other has ended, and commit it when the block exits without an error.

        Raise ConfigError if another store uses the data folder.
        """
        self._claim_folder()
        with self._connect(self._engines.for_writing) as connection:
            self._engines.begin_write(connection)
            yield connection
            connection.commit()

    def read(
        self, work: Callable[Concatenate[Connection, Params], Result], *args: Params.args, **kwargs: Params.kwargs
    ) -> Result:
        """Return `work(connection, ...)` on a read connection. If opened `for_run`, retry it during a server outage."""
        return self._run(self.reading, lambda connection: work(connection, *args, **kwargs))

    def write(
        self, work: Callable[Concatenate[Connection, Params], Result], *args: Params.args, **kwargs: Params.kwargs
    ) -> Result:
        """Return `work(connection, ...)` from a write transaction. If opened `for_run`, retry in a server outage.

        `work` must be idempotent, because the connection may break between a commit and its confirmation.
        """
        return self._run(self.writing, lambda connection: work(connection, *args, **kwargs))

    def fetch_all(self, query: Executable) -> Sequence[Row[*tuple[Any, ...]]]:
        return self.read(lambda connection: connection.execute(query).all())

    def call_with_retry(self, work: Callable[[], Result]) -> Result:
        """Return `work()`. If the store was opened `for_run` (to crawl or collect), retry it during a server outage."""
        return retry_on_outage(work) if self._for_run else work()

    def close(self) -> None:
        self._locks.close()
        self._engines.close()

    def _claim_folder(self) -> None:
        if not self._has_claimed_folder:
            self.has_new_folder = folder_owner.claim(self.folder, self.identity)
            self._has_claimed_folder = True

    def _run(
        self, transaction: Callable[[], AbstractContextManager[Connection]], work: Callable[[Connection], Result]
    ) -> Result:
        def attempt() -> Result:
            with transaction() as connection:
                return work(connection)

        return self.call_with_retry(attempt)

    @contextmanager
    def _connect(self, engine: Engine) -> Iterator[Connection]:
        with self._engines.translate_errors():
            try:
                with engine.connect() as connection:
                    yield connection
            except DBAPIError as error:
                raise error.orig or error from None

    def _ensure_schema(self) -> str:
        """Create or migrate the tables unless they are in the current format, and return the store's random id."""
        with self.reading() as connection:
            if identity := migrations.get_identity_if_current(connection):
                return identity
            is_upgrade = migrations.get_identity(connection) is not None
        if not (lock := self._locks.acquire("schema", wait=False)):  # Two first runs may start together.
            if is_upgrade:
                print_message(f"Waiting for another process, which is upgrading {self.folder.store_location}.")
            lock = self._locks.acquire("schema", wait=True)
        assert lock is not None
        try:
            check_format(self.folder, may_be_empty=True)  # The other process may have been of a newer release.
            with self.reading() as connection:
                if self._for_run:  # Refuse another store's folder before any table is created.
                    folder_owner.check(self.folder, migrations.get_identity(connection))
                return migrations.migrate(connection, self.folder)
        finally:
            lock.release()


def has_store(folder: DataFolder) -> bool:
    """Return whether a run has created the store of `folder`. Raise StorageError if that cannot be found out."""
    folder.check_access()
    if server := get_folder_server(folder):
        return bool(server.query_value(STORE_TABLE, f"SELECT format FROM {STORE_TABLE}"))
    return folder.has_sqlite_store


def acquire_lock(database: Database, name: str, *, wait: bool = False) -> Lock | None:
    """Acquire the store's lock called `name`, for the caller to release. Unless `wait`, return None if it is held."""
    return database.call_with_retry(lambda: database.locks.acquire(name, wait=wait))


class _SqliteEngines:
    """Holds the SQLAlchemy engine of a store in SQLite, which serves both readers and writers."""

    def __init__(self, path: Path) -> None:
        self.translate_errors = partial(translate_sqlite_errors, path)
        self.for_reading = self.for_writing = create_engine(
            URL.create("sqlite", database=str(path)), connect_args={"timeout": SQLITE_TIMEOUT, "isolation_level": None}
        )
        event.listen(self.for_writing, "connect", self._on_connect)

    def begin_write(self, connection: Connection) -> None:
        """Take SQLite's write lock at once, which waits for other writers. Taking it after a read would just fail."""
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def close(self) -> None:
        self.for_writing.dispose()

    @staticmethod
    def _on_connect(connection: sqlite3.Connection, _record: object) -> None:
        # With WAL, a power cut may then undo the last commits, but only whole ones and in order.
        connection.execute("PRAGMA synchronous = NORMAL")


class _ServerEngines:
    """Holds the two SQLAlchemy engines of a store on a server: one for readers and one for writers.

    The server disconnects an idle writer, because a frozen one blocks all others. A reader may idle, because an export
    can wait long for its consumer.
    """

    def __init__(self, server: DatabaseServer) -> None:
        self._server = server
        self.translate_errors = server.translate_errors
        create = partial(create_engine, f"{server.dialect}://", isolation_level="READ COMMITTED", pool_pre_ping=True)
        self.for_reading = create(creator=partial(server.connect, may_idle=True))
        self.for_writing = create(creator=partial(server.connect, may_idle=False))
        _POOL_LOGGER.addFilter(self._should_log)

    def begin_write(self, connection: Connection) -> None:
        """Wait until no other process writes, as in SQLite. So none deadlocks or races, and ids commit in order."""
        connection.execute(_LOCK_FOR_WRITING)

    def close(self) -> None:
        self.for_reading.dispose()
        self.for_writing.dispose()
        _POOL_LOGGER.removeFilter(self._should_log)

    def _should_log(self, record: logging.LogRecord) -> bool:
        """Return False for the error that SQLAlchemy logs when an outage stops it closing a cursor or a connection.

        A logged error fails the run. An outage must do so only if it lasts, which the next statement finds out.
        """
        return not (record.exc_info and self._server.is_outage(record.exc_info[1]))
