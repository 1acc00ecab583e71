"""Opens the store, and provides its transactions and locks."""

import logging
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, cast

from sqlalchemy import URL, Connection, Executable, Row, create_engine, event, inspect
from sqlalchemy.exc import DBAPIError, DisconnectionError

from sitecrawler.config.folder import DataFolder, translate_file_errors
from sitecrawler.formatting import print_message
from sitecrawler.store import folder_owner, migrations, statement_buffer
from sitecrawler.store.format_check import (
    SQLITE_TIMEOUT,
    STORE_TABLE,
    check_format,
    get_folder_server,
    translate_sqlite_errors,
)
from sitecrawler.store.locks import FileLocks, Lock, ServerLocks
from sitecrawler.store.retry import begin_when_free, retry_on_outage
from sitecrawler.store.server import DatabaseServer, fetch_value

Params = ParamSpec("Params")
Result = TypeVar("Result")

_LOCK_FOR_WRITING = f"SELECT format FROM {STORE_TABLE} FOR UPDATE"
# A pooled connection that was idle for longer is tested before its use. A busy run so spares that round trip.
_MAX_UNTESTED_IDLE_SECONDS = 1
# A killed run refetches what it had not committed: at most a batch of pages, and those in flight.
BATCH_SIZE, DISTANT_BATCH_SIZE = 64, 512
_DISTANT_SECONDS = 0.005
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
        folder.check_access()
        server = get_folder_server(folder)
        self._engine = _ServerEngine(server) if server else _SqliteEngine(folder.store)
        self._locks = ServerLocks(server) if server else FileLocks(folder)
        try:
            # The identity is a random id, made with the store and the same for every process that opens it.
            self.identity = self._open()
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

    @property
    def is_on_server(self) -> bool:
        return bool(self.folder.database_url)

    @cached_property
    def is_distant(self) -> bool:
        """Return True if the store is on a server to which each round trip is slow."""

        def is_slow(connection: Connection) -> bool:
            started_at = time.monotonic()
            connection.exec_driver_sql("SELECT 1")
            return time.monotonic() - started_at > _DISTANT_SECONDS

        return self.is_on_server and self.read(is_slow) and self.read(is_slow)

    @property
    def batch_size(self) -> int:
        """Return how many pages or rows a run may commit at once."""
        return DISTANT_BATCH_SIZE if self.is_distant else BATCH_SIZE

    @property
    def commit_seconds(self) -> int:
        """Return how long a run may keep a batch that is not full."""
        return 5 if self.is_distant else 1

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Open a connection for reading."""
        with self._engine.translate_errors():
            try:
                with self._engine.connect() as connection:
                    yield connection
            except DBAPIError as error:
                raise error.orig or error from None

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Open a write transaction, after any other has ended, and commit it when the block exits without an error.

        On a server, the wait comes with the first query: see `statement_buffer.py`. Raise ConfigError if another store
        uses the data folder.
        """
        self._claim_folder()
        with self.reading() as connection:
            self._engine.begin_write(connection)
            yield connection
            statement_buffer.commit(connection)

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
        self._engine.close()

    def _open(self) -> str:
        """Check, create or migrate the store, and return its identity."""
        if not self.is_on_server:  # On a server this opens another connection, which a current store does not need.
            check_format(self.folder, may_be_empty=self._for_run)
            if self._for_run:
                self.folder.create()
                folder_owner.check(self.folder, None)
                with translate_file_errors(self.folder.path):
                    self.folder.store.touch()
        with self.reading() as connection:
            if identity := migrations.get_identity_if_current(connection):
                return identity
        if not self._for_run:
            check_format(self.folder)
        return self._ensure_schema()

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

    def _ensure_schema(self) -> str:
        """Create or migrate the tables unless they are in the current format, and return the store's random id."""
        if not (lock := self._locks.acquire("schema", wait=False)):  # Two first runs may start together.
            if self.read(migrations.get_identity):
                print_message(f"Waiting for another process, which is upgrading {self.folder.store_location}.")
            lock = self._locks.acquire("schema", wait=True)
        assert lock is not None
        try:
            with self.reading() as connection:
                if has_table := inspect(connection).has_table(STORE_TABLE):
                    check_format(self.folder, may_be_empty=True)  # The other process may have been of a newer release.
                if self._for_run:  # Refuse another store's folder before any table is created.
                    self.folder.create()
                    folder_owner.check(self.folder, migrations.get_identity(connection) if has_table else None)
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


class _SqliteEngine:
    """Wraps the SQLAlchemy engine of a store in SQLite."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.translate_errors = partial(translate_sqlite_errors, path)
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)), connect_args={"timeout": SQLITE_TIMEOUT, "isolation_level": None}
        )
        self.connect = self._engine.connect
        event.listen(self._engine, "connect", self._on_connect)

    def begin_write(self, connection: Connection) -> None:
        """Take SQLite's write lock at once, which waits for other writers. Taking it after a read would just fail."""
        connection.begin()  # This sends nothing, but makes SQLAlchemy commit at the end.
        begin_when_free(cast(sqlite3.Connection, connection.connection.driver_connection), self._path)

    def close(self) -> None:
        self._engine.dispose()

    @staticmethod
    def _on_connect(connection: sqlite3.Connection, _record: object) -> None:
        # With WAL, a power cut may then undo the last commits, but only whole ones and in order.
        connection.execute("PRAGMA synchronous = NORMAL")


class _ServerEngine:
    """Wraps the SQLAlchemy engine of a store on a server, which it uses with as few round trips as it can.

    A read needs no transaction, and so takes one. The server disconnects an idle writer, because a frozen one blocks
    all others. A reader may idle, because an export can wait long for its consumer.
    """

    def __init__(self, server: DatabaseServer) -> None:
        self._server = server
        self.translate_errors = server.translate_errors
        self._engine = create_engine(
            f"{server.dialect}://",
            creator=partial(server.connect, may_idle=True, autocommit=True),
            skip_autocommit_rollback=True,
            pool_use_lifo=True,
            **server.engine_options,
        )
        statement_buffer.install(self._engine, server)
        event.listen(self._engine, "checkin", self._on_checkin)
        event.listen(self._engine, "checkout", self._on_checkout)
        _POOL_LOGGER.addFilter(self._should_log)

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """Lend a connection. After an error in a transaction it is closed, which rolls that back."""
        with self._engine.connect() as connection:
            try:
                yield connection
                if statement_buffer.is_in_transaction(connection):  # A stream has begun it.
                    statement_buffer.commit(connection)
            finally:
                if statement_buffer.is_in_transaction(connection):
                    connection.invalidate()

    def begin_write(self, connection: Connection) -> None:
        """Have all statements wait for other writers, as in SQLite. So none deadlocks, and ids commit in order."""
        statement_buffer.begin(connection, _LOCK_FOR_WRITING, may_idle=False)

    def close(self) -> None:
        self._engine.dispose()
        _POOL_LOGGER.removeFilter(self._should_log)

    def _on_checkin(self, _driver_connection: Any, record: Any) -> None:
        record.info["idle_since"] = time.monotonic()

    def _on_checkout(self, driver_connection: Any, record: Any, _proxy: object) -> None:
        """Have the pool replace a connection that the server or a firewall has closed while it was idle."""
        idle_since = record.info.get("idle_since")
        if idle_since and time.monotonic() - idle_since > _MAX_UNTESTED_IDLE_SECONDS:
            try:
                fetch_value(driver_connection, "SELECT 1")
            except self._server.driver_error as error:
                raise DisconnectionError from error

    def _should_log(self, record: logging.LogRecord) -> bool:
        """Return False for the error that SQLAlchemy logs when an outage stops it closing a cursor or a connection.

        A logged error fails the run. An outage must do so only if it lasts, which the next statement finds out.
        """
        return not (record.exc_info and self._server.is_outage(record.exc_info[1]))
