"""How SQLAlchemy reaches the store, and how a writer waits for its turn there."""

import sqlite3
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, event, select

from sitecrawler.databases.server import Server
from sitecrawler.folder import BUSY_SECONDS, sqlite_errors
from sitecrawler.store.schema import store

_TURN = select(store.c.format).with_for_update()


class FileEngines:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.for_reading = self.for_writing = create_engine(
            URL.create("sqlite", database=str(path)), connect_args={"timeout": BUSY_SECONDS, "isolation_level": None}
        )
        event.listen(self.for_writing, "connect", _tune)

    def explained(self) -> AbstractContextManager[None]:
        return sqlite_errors(self._path)

    def take_turn(self, connection: Connection) -> None:
        # Taking the lock first waits for other writers; taking it after a read would fail at once.
        connection.exec_driver_sql("BEGIN IMMEDIATE")


class ServerEngines:
    def __init__(self, server: Server) -> None:
        self.explained = server.explained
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

    def take_turn(self, connection: Connection) -> None:
        """One writer at a time, as in SQLite: none deadlocks or races another for a key, and ids commit in order."""
        connection.execute(_TURN)


def _tune(connection: sqlite3.Connection, _record: object) -> None:
    # With WAL, a power cut may then undo the last commits, but only whole and in order.
    connection.execute("PRAGMA synchronous = NORMAL")
