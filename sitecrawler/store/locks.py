"""Locks that every process on one store respects. Each is freed when its process dies."""

from typing import Protocol

from sitecrawler.store.database import Database


class Lock(Protocol):
    def is_unbroken(self) -> bool:
        """Whether nobody else can have had it since it was taken. A server that restarts forgets its locks."""

    def release(self) -> None: ...


def take_lock(database: Database, name: str, *, wait: bool = False) -> Lock | None:
    """The lock, for the caller to release. None if another has it."""
    return database.outlasting(lambda: database.locks.take(name, wait=wait))
