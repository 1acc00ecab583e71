"""Opens the store, and hands out its transactions."""

import logging
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from sqlalchemy import URL, Connection, Engine, Executable, Row, create_engine, event, inspect, select
from sqlalchemy.exc import DBAPIError

from sitecrawler.config.folder import DataFolder, translate_file_errors
from sitecrawler.store import folder_owner, migrations
from sitecrawler.store.format_check import SQLITE_TIMEOUT, check_format, get_folder_server, translate_sqlite_errors
from sitecrawler.store.locks import FileLocks, Lock, ServerLocks
from sitecrawler.store.retry import retry_on_outage
from sitecrawler.store.schema import store_info
from sitecrawler.store.server import DatabaseServer

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Database:
    """A run goes through `read` and `write`, which outlast a restart of the server. `reading` and `writing` do not."""

    def __init__(self, folder: DataFolder, *, for_run: bool = False) -> None:
        """Open the store of `folder`. Only a run makes one, or waits for a server that has gone away."""
        self.folder = folder
        self._is_for_a_run = for_run
        self._has_claimed_folder = False
        # Whether the store has so far kept its files in another folder.
        self.has_new_folder = False
        if for_run:
            folder.create()
            if not folder.database_url:
                folder_owner.check(folder, None)
                with translate_file_errors(folder.path):
                    folder.store.touch()
        check_format(folder, may_be_empty=for_run)
        server = get_folder_server(folder)
        self._engines = ServerEngines(server) if server else SqliteEngines(folder.store)
        self._locks = ServerLocks(server) if server else FileLocks(folder)
        try:
            # Random, and the same for every process that writes to this store.
            self.identity: str = self._bring_up_to_date()
            if for_run:
                self._claim_folder()
        except BaseException:
            self.close()
            raise

    @classmethod
    def open_or_create(cls, folder: DataFolder) -> Self:
        return cls(folder, for_run=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def locks(self) -> ServerLocks | FileLocks:
        """The store's locks. Only writers take them, so this raises ConfigError in the folder of another store."""
        self._claim_folder()
        return self._locks

    def reading(self) -> AbstractContextManager[Connection]:
        return self._connected(self._engines.for_reading)

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        self._claim_folder()
        with self._connected(self._engines.for_writing) as connection:
            self._engines.take_turn(connection)
            yield connection
            connection.commit()

    def read(
        self,
        work: Callable[Concatenate[Connection, Arguments], Result],
        *arguments: Arguments.args,
        **named: Arguments.kwargs,
    ) -> Result:
        return self._within(self.reading, lambda connection: work(connection, *arguments, **named))

    def write(
        self,
        work: Callable[Concatenate[Connection, Arguments], Result],
        *arguments: Arguments.args,
        **named: Arguments.kwargs,
    ) -> Result:
        """`work` must be harmless to do twice: a server may go away after a commit, and before it has said so."""
        return self._within(self.writing, lambda connection: work(connection, *arguments, **named))

    def fetch_all(self, query: Executable) -> Sequence[Row[*tuple[Any, ...]]]:
        return self.read(lambda connection: connection.execute(query).all())

    def call_with_retry(self, work: Callable[[], Result]) -> Result:
        return retry_on_outage(work) if self._is_for_a_run else work()

    def close(self) -> None:
        self._locks.close()
        self._engines.close()

    def _claim_folder(self) -> None:
        if not self._has_claimed_folder:
            self.has_new_folder = folder_owner.claim(self.folder, self.identity)
            self._has_claimed_folder = True

    def _within(
        self, transaction: Callable[[], AbstractContextManager[Connection]], work: Callable[[Connection], Result]
    ) -> Result:
        def once() -> Result:
            with transaction() as connection:
                return work(connection)

        return self.call_with_retry(once)

    @contextmanager
    def _connected(self, engine: Engine) -> Iterator[Connection]:
        with self._engines.explained():
            try:
                with engine.connect() as connection:
                    yield connection
            except DBAPIError as error:
                raise error.orig or error from None

    def _bring_up_to_date(self) -> str:
        with self.reading() as connection:
            if identity := migrations.identity_if_current(connection):
                return identity
        # Two first runs may start together.
        lock = self._locks.acquire("schema", wait=True)
        assert lock is not None
        try:
            with self.reading() as connection:
                if self._is_for_a_run:  # before any table is made
                    has_tables = inspect(connection).has_table(store_info.name)
                    folder_owner.check(
                        self.folder, connection.scalar(select(store_info.c.identity)) if has_tables else None
                    )
                return migrations.identity_if_current(connection) or migrations.make_current(connection, self.folder)
        finally:
            lock.release()


# MERGED store.engines: How SQLAlchemy reaches the store, and how a writer waits for its turn there.


_TURN = select(store_info.c.format).with_for_update()
_POOL_LOGGER = logging.getLogger("sqlalchemy.pool.impl.QueuePool")


class SqliteEngines:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.for_reading = self.for_writing = create_engine(
            URL.create("sqlite", database=str(path)), connect_args={"timeout": SQLITE_TIMEOUT, "isolation_level": None}
        )
        event.listen(self.for_writing, "connect", _tune)

    def explained(self) -> AbstractContextManager[None]:
        return translate_sqlite_errors(self._path)

    def take_turn(self, connection: Connection) -> None:
        # Taking the lock first waits for other writers; taking it after a read would fail at once.
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def close(self) -> None:
        self.for_writing.dispose()


class ServerEngines:
    def __init__(self, server: DatabaseServer) -> None:
        self._server = server
        self.explained = server.translate_errors
        # An export may wait long for whoever reads it. A writer that falls silent holds up all the others.
        self.for_reading, self.for_writing = (
            create_engine(
                f"{server.dialect}://",
                creator=partial(server.connect, may_idle=may_idle),
                isolation_level="READ COMMITTED",
                pool_pre_ping=True,
            )
            for may_idle in (True, False)
        )
        _POOL_LOGGER.addFilter(self._is_worth_logging)

    def take_turn(self, connection: Connection) -> None:
        """One writer at a time, as in SQLite: none deadlocks or races another for a key, and ids commit in order."""
        connection.execute(_TURN)

    def close(self) -> None:
        self.for_reading.dispose()
        self.for_writing.dispose()
        _POOL_LOGGER.removeFilter(self._is_worth_logging)

    def _is_worth_logging(self, record: logging.LogRecord) -> bool:
        """Drop what SQLAlchemy logs when it cannot close a cursor or reset a connection because the server is away.

        A logged error fails the run. An outage must do so only if it lasts, which the next statement finds out.
        """
        return not (record.exc_info and self._server.is_outage(record.exc_info[1]))


def _tune(connection: sqlite3.Connection, _record: object) -> None:
    # With WAL, a power cut may then undo the last commits, but only whole and in order.
    connection.execute("PRAGMA synchronous = NORMAL")


def acquire_lock(database: Database, name: str, *, wait: bool = False) -> Lock | None:
    """The lock, for the caller to release. None if another has it."""
    return database.call_with_retry(lambda: database.locks.acquire(name, wait=wait))
