"""Checks the store's schema version, and reads its id and the state of its index, through the database driver alone.

A search needs only these few values, and so need not import SQLAlchemy or upgrade the store.
"""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sitecrawler.config.folder import DataFolder
from sitecrawler.exceptions import DamagedFileError, StorageError
from sitecrawler.store.server import DatabaseServer, get_server

# Increase FORMAT, and add a migration, whenever the store's schema changes.
FORMAT = 5
OLDEST_FORMAT = 4
# During a migration, a store's format number is this plus the format that it is to get, so older releases refuse it.
MIGRATING = 1000
STORE_TABLE = "sitecrawler_store"
SQLITE_TIMEOUT = 60
_OLDEST_SQLITE = (3, 26)


@contextmanager
def translate_sqlite_errors(path: Path, damage_advice: str = "Restore it from a backup.") -> Iterator[None]:
    """Turn an SQLite error into a StorageError that tells the user what to do."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE or re.search("no such .*: (fts5|json_)", str(error)):
            raise StorageError(
                f"Cannot use {path}: {error}. This Python has SQLite {sqlite3.sqlite_version}. "
                f"Use one with SQLite {'.'.join(map(str, _OLDEST_SQLITE))} or later, built with FTS5 and JSON."
            ) from error
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise DamagedFileError(f"{path} is damaged: {error}. {damage_advice}") from error
        advice = {
            sqlite3.SQLITE_FULL: "Free some space, then run the same command again.",
            sqlite3.SQLITE_IOERR: "Check that the disk is not full, then run the same command again.",
            sqlite3.SQLITE_BUSY: "Another program is holding it; try again when that has finished.",
        }.get(code, "Check that the folder is writable and that the disk is not full.")
        raise StorageError(f"Cannot use {path}: {error}. {advice}") from error


def get_folder_server(folder: DataFolder) -> DatabaseServer | None:
    """Return the server that holds the folder's store, or None if the store is in SQLite."""
    return get_server(folder.database_url) if folder.database_url else None


def check_format(folder: DataFolder, *, may_be_empty: bool = False) -> None:
    """Raise StorageError if the store is too old or too new for this version, or is missing unless `may_be_empty`."""
    folder.check_access()
    found = _read_format(folder)
    setting, kind = ("SITECRAWLER_DATABASE", "database") if folder.database_url else ("SITECRAWLER_DATA", "folder")
    if found is None and not may_be_empty:
        raise StorageError(
            f"Nothing has been crawled into {folder.store_location}. "
            "Start with: sitecrawler crawl URL, or sitecrawler collect CONFIG\n"
            f"If your data is elsewhere, set {setting} to its {kind}."
        )
    if found and found > FORMAT:
        raise StorageError(
            f"{folder.store_location} was written by a newer version of sitecrawler (format {found}; this one knows "
            f"format {FORMAT}). Upgrade sitecrawler, or set {setting} to another {kind}."
        )
    if found and found < OLDEST_FORMAT:
        raise StorageError(
            f"{folder.store_location} was written by an early version of sitecrawler (format {found}), which this one "
            f"cannot upgrade. Set {setting} to another {kind}, and crawl again."
        )


def read_sqlite_identity(folder: DataFolder) -> str | None:
    """Return the random id of the folder's SQLite store, without upgrading that store."""
    with _connect_sqlite(folder) as database:
        row = database.execute(f"SELECT identity FROM {STORE_TABLE}").fetchone()
    return row[0] if row else None


def has_stamp(folder: DataFolder, stamp: str | None) -> bool:
    """Return True if the store still accepts `stamp`, the token of an index's last write. That index is in sync."""
    if server := get_folder_server(folder):
        return bool(server.query_value("index_stamps", "SELECT 1 FROM index_stamps WHERE stamp = %s", stamp))
    with _connect_sqlite(folder) as database:
        return bool(database.execute("SELECT 1 FROM index_stamps WHERE stamp = ?", (stamp,)).fetchone())


def count_pending_pages(folder: DataFolder) -> int:
    """Count the pages whose changes wait in the store's outbox, and so have yet to reach the index."""
    query = "SELECT COUNT(DISTINCT page_id) FROM outbox"
    if server := get_folder_server(folder):
        return int(server.query_value("outbox", query) or 0)
    with _connect_sqlite(folder) as database:
        return int(database.execute(query).fetchone()[0])


def _read_format(folder: DataFolder) -> int | None:
    """Return the store's schema version, None if there is no store, or 0 for an SQLite file with no tables yet.

    For a store whose migration has not ended, it is the version that the store is to get.
    """
    found: int | None = None
    if server := get_folder_server(folder):
        found = server.query_value(STORE_TABLE, f"SELECT format FROM {STORE_TABLE}")
    elif folder.store.exists():
        with _connect_sqlite(folder) as database:
            (found,) = database.execute("PRAGMA user_version").fetchone()
    return found and found % MIGRATING


@contextmanager
def _connect_sqlite(folder: DataFolder) -> Iterator[sqlite3.Connection]:
    with (
        translate_sqlite_errors(folder.store),
        closing(sqlite3.connect(folder.store, timeout=SQLITE_TIMEOUT)) as database,
    ):
        yield database
