"""The data folder: where each file lives, and whether this version may open them."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from sitecrawler.errors import DamagedFileError, StorageError

# Raise it, with a migration, whenever the store's schema changes.
FORMAT = 3
BUSY_SECONDS = 60


@dataclass(frozen=True, slots=True)
class DataFolder:
    path: Path

    @property
    def store(self) -> Path:
        return self.path / "store.sqlite"

    @property
    def index(self) -> Path:
        return self.path / "index.sqlite"

    @property
    def files(self) -> Path:
        return self.path / "files"

    @property
    def images(self) -> Path:
        return self.path / "images"

    @property
    def configs(self) -> Path:
        return self.path / "configs"

    @property
    def partial_picture(self) -> Path:
        """Outside `images`, which holds whole files only."""
        return self.path / ".partial"

    def lock(self, name: str) -> Path:
        return self.path / "locks" / f"{name}.lock"

    def check(self) -> None:
        """Raise unless the folder holds a store in a format that this version knows."""
        if not self.store.exists():
            raise StorageError(
                f"Nothing has been crawled into {self.path}. "
                "Start with: sitecrawler crawl URL, or sitecrawler collect CONFIG\n"
                "If your data is elsewhere, set SITECRAWLER_DATA to its folder."
            )
        with self._read_store() as database:
            (found,) = database.execute("PRAGMA user_version").fetchone()
        if found > FORMAT:
            raise StorageError(
                f"{self.path} was written by a newer version of sitecrawler (format {found}; this one knows "
                f"format {FORMAT}). Upgrade sitecrawler, or set SITECRAWLER_DATA to another folder."
            )

    def knows_stamp(self, stamp: str | None) -> bool:
        """See store/stamps.py. It is asked here so that a search need not import the store."""
        with self._read_store() as database:
            return bool(database.execute("SELECT 1 FROM index_stamps WHERE stamp = ?", (stamp,)).fetchone())

    @contextmanager
    def _read_store(self) -> Iterator[sqlite3.Connection]:
        with sqlite_errors(self.store), closing(sqlite3.connect(self.store, timeout=BUSY_SECONDS)) as database:
            yield database


@contextmanager
def file_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(f"Cannot write {error.filename or path}: {error.strerror}.") from error


@contextmanager
def sqlite_errors(path: Path, cure_for_damage: str = "Restore it from a backup.") -> Iterator[None]:
    """Turn a failure of SQLite into an error that says what to do."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise DamagedFileError(f"{path} is damaged: {error}. {cure_for_damage}") from error
        cure = {
            sqlite3.SQLITE_FULL: "Free some space, then run the same command again.",
            sqlite3.SQLITE_IOERR: "Check that the disk is not full, then run the same command again.",
            sqlite3.SQLITE_BUSY: "Another program is holding it; try again when that has finished.",
        }.get(code, "Check that the folder is writable and that the disk is not full.")
        raise StorageError(f"Cannot use {path}: {error}. {cure}") from error
