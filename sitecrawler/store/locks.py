"""Locks that every process on one store respects. Each is freed when its process dies."""

import hashlib
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

from filelock import FileLock, Timeout

from sitecrawler.config.folder import DataFolder, translate_file_errors
from sitecrawler.exceptions import OutageError, StorageError
from sitecrawler.store.server import DatabaseServer, fetch_value


class Lock(Protocol):
    def is_still_held(self) -> bool:
        """Whether nobody else can have had it since it was taken. A server that restarts forgets its locks."""

    def release(self) -> None: ...


# MERGED store.file_locks: The locks of a store in SQLite: files in the data folder.


class HeldFileLock:
    def __init__(self, lock: FileLock) -> None:
        self._lock = lock

    def is_still_held(self) -> bool:
        return True

    def release(self) -> None:
        self._lock.release()


class FileLocks:
    def __init__(self, folder: DataFolder) -> None:
        self._folder = folder

    def acquire(self, name: str, *, wait: bool) -> HeldFileLock | None:
        lock = FileLock(self._folder.get_lock_path(name), timeout=-1 if wait else 0)
        with translate_file_errors(self._folder.path):
            try:
                lock.acquire()
            except Timeout:
                return None
        return HeldFileLock(lock)

    def close(self) -> None:
        """Each lock has its own file, which closes with it."""


# MERGED store.server_locks: The locks of a store on a server: advisory locks, all on one connection however many
# there are.
#
# They end with that connection. A thread keeps it from falling silent, and after a restart takes them again.


_SECONDS_BETWEEN_TRIES = 0.05
_SECONDS_BETWEEN_BEATS = 1


@dataclass(slots=True, eq=False)
class HeldServerLock:
    locks: "ServerLocks"
    number: int
    # The one on which it was first taken.
    connection: Any

    def is_still_held(self) -> bool:
        return self.locks.is_alive(self.connection)

    def release(self) -> None:
        self.locks.release(self)


class ServerLocks:
    def __init__(self, server: DatabaseServer) -> None:
        self._server = server
        self._connection: Any = None
        self._held: dict[int, HeldServerLock] = {}
        # Those of the held that the present connection has yet to get back.
        self._lost: set[int] = set()
        self._one_thread = threading.RLock()
        self._is_closed = threading.Event()
        self._heart = threading.Thread(target=self._beat, daemon=True)

    def acquire(self, name: str, *, wait: bool) -> HeldServerLock | None:
        # MySQL's locks are of the whole server.
        digest = hashlib.blake2b(f"{self._server.address.name} {name}".encode(), digest_size=8).digest()
        while not (lock := self._try(int.from_bytes(digest, signed=True))) and wait:
            time.sleep(_SECONDS_BETWEEN_TRIES)
        return lock

    def is_alive(self, connection: Any) -> bool:
        with self._one_thread, suppress(OutageError):
            return connection is not None and connection is self._connection and bool(self._ask("SELECT 1"))
        return False

    def release(self, lock: HeldServerLock) -> None:
        with self._one_thread, suppress(StorageError):  # it has then ended with the connection
            if self._held.get(lock.number) is lock:
                del self._held[lock.number]
                if lock.number in self._lost:
                    self._lost.remove(lock.number)
                else:
                    self._ask(self._server.unlock, lock.number)

    def close(self) -> None:
        self._is_closed.set()
        with self._one_thread:
            # A server may take a moment to notice that a connection has ended.
            for lock in list(self._held.values()):
                self.release(lock)
            self._hang_up()

    def _try(self, number: int) -> HeldServerLock | None:
        with self._one_thread:
            # The server would grant a lock twice to one connection.
            if number in self._held:
                return None
            if not self._ask(self._server.try_lock, number):
                return None
            if self._heart.ident is None:
                self._heart.start()
            self._held[number] = HeldServerLock(self, number, self._connection)
            return self._held[number]

    def _beat(self) -> None:
        while not self._is_closed.wait(_SECONDS_BETWEEN_BEATS):
            with self._one_thread, suppress(StorageError):
                self.is_alive(self._connection)
                for number in list(self._lost):
                    if self._ask(self._server.try_lock, number):
                        self._lost.remove(number)

    def _ask(self, query: str, *values: object) -> Any:
        try:
            with self._server.translate_errors():
                self._connection = self._connection or self._server.connect(may_idle=False, autocommit=True)
                return fetch_value(self._connection, query, *values)
        except StorageError:
            self._hang_up()
            raise

    def _hang_up(self) -> None:
        connection, self._connection, self._lost = self._connection, None, set(self._held)
        if connection:
            with suppress(self._server.failure):
                connection.close()
