"""Opens the store, and hands out its transactions."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from filelock import FileLock
from sqlalchemy import URL, Connection, Table, create_engine, event
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import DBAPIError

from sitecrawler.folder import BUSY_SECONDS, FORMAT, DataFolder, file_errors, sqlite_errors
from sitecrawler.store import schema


class Database:
    def __init__(self, folder: DataFolder) -> None:
        """Open the store in `folder`, which must have one."""
        folder.check()
        self.folder = folder
        self._engine = create_engine(
            URL.create("sqlite", database=str(folder.store)),
            connect_args={"timeout": BUSY_SECONDS, "isolation_level": None},
            json_serializer=json.JSONEncoder(separators=(",", ":")).encode,
        )
        event.listen(self._engine, "connect", _tune)
        if self._is_behind():
            self._bring_up_to_date()

    @classmethod
    def open_or_create(cls, folder: DataFolder) -> Self:
        with file_errors(folder.path):
            folder.path.mkdir(parents=True, exist_ok=True)
            folder.store.touch()
        return cls(folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with sqlite_errors(self.folder.store):
            try:
                with self._engine.connect() as connection:
                    yield connection
            except DBAPIError as error:
                raise error.orig or error from None

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self.reading() as connection:
            # Taking the lock first waits for other writers; taking it after a read would fail at once.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    identity = property(lambda self: str(self.folder.path.resolve()))  # STUB

    def close(self) -> None:
        self._engine.dispose()

    def _is_behind(self) -> bool:
        with self.reading() as connection:
            return bool(connection.exec_driver_sql("PRAGMA user_version").scalar_one() < FORMAT)

    def _bring_up_to_date(self) -> None:
        """Each format so far only adds tables, so that creating what is missing serves all."""
        # Two first crawls may start together, and SQLite does not wait its turn to switch to WAL.
        with file_errors(self.folder.path), FileLock(self.folder.lock("schema")):
            if not self._is_behind():
                return
            with self.reading() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            with self.writing() as connection:
                schema.metadata.create_all(connection)
                connection.exec_driver_sql(f"PRAGMA user_version = {FORMAT}")


def upsert(table: Table, keep: tuple[str, ...] = ()) -> sqlite.Insert:
    """Insert a row, or overwrite the one with its `key`, except for the columns to `keep`."""
    statement = sqlite.insert(table)
    names = [column.name for column in table.c if column.name not in ("id", "key", *keep)]
    return statement.on_conflict_do_update(["key"], set_={name: statement.excluded[name] for name in names})


def _tune(connection: sqlite3.Connection, _record: object) -> None:
    # With WAL, a power cut may then undo the last commits, but only whole and in order.
    connection.execute("PRAGMA synchronous = NORMAL")
