"""Provides named locks that exclude other processes on the same store. A lock is freed when its process dies."""

import hashlib
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from filelock import FileLock, Timeout

from sitecrawler.config.folder import DataFolder, translate_file_errors
from sitecrawler.exceptions import OutageError, StorageError
from sitecrawler.store.lock_heartbeats import LockHeartbeats
from sitecrawler.store.server import DatabaseServer, fetch_value

_POLL_SECONDS = 0.05
_HEARTBEAT_SECONDS = 1


class Lock(Protocol):
    """Describes a named lock that this process has acquired, which excludes other processes on the store."""

    def is_still_held(self) -> bool:
        """Return False if another process may have had the lock since, because a restarted server loses its locks."""

    def release(self) -> None: ...


@dataclass(slots=True)
class _HeldFileLock:
    file_lock: FileLock
    heartbeats: LockHeartbeats
    path: Path

    def is_still_held(self) -> bool:
        return True

    def release(self) -> None:
        self.heartbeats.stop(self.path)
        self.file_lock.release()


class FileLocks:
    """Provides the locks of a store in SQLite, as lock files in the data folder."""

    def __init__(self, folder: DataFolder) -> None:
        self._folder = folder
        self._heartbeats = LockHeartbeats()

    def acquire(self, name: str, *, wait: bool) -> Lock | None:
        """Acquire the lock called `name`. If it is held, return None, or with `wait` raise if its holder is frozen."""
        while not (lock := self._try_acquire(name)) and wait:
            self.check_holder(name)
            time.sleep(_POLL_SECONDS)
        return lock

    def check_holder(self, name: str) -> None:
        """Raise StorageError if the holder of a lock is frozen. A waiter calls this after each attempt."""
        self._heartbeats.check(self._folder.get_lock_path(name))

    def close(self) -> None:
        """End the heartbeats, and the wait of any other thread. Each lock closes its own file when it is released."""
        self._heartbeats.close()

    def _try_acquire(self, name: str) -> Lock | None:
        file_lock = FileLock(path := self._folder.get_lock_path(name), timeout=0)
        with translate_file_errors(self._folder.path):
            try:
                file_lock.acquire()
            except Timeout:
                return None
        self._heartbeats.start(path)
        return _HeldFileLock(file_lock, self._heartbeats, path)


@dataclass(slots=True, eq=False)
class _HeldServerLock:
    locks: "ServerLocks"
    lock_id: int
    original_connection: Any

    def is_still_held(self) -> bool:
        return self.locks.ping(self.original_connection)

    def release(self) -> None:
        self.locks.release(self)


class ServerLocks:
    """Provides the locks of a store on a server, as advisory locks that all share one connection.

    The locks end with that connection. A heartbeat thread keeps it alive, and reacquires them after a server restart.
    """

    def __init__(self, server: DatabaseServer) -> None:
        self._server = server
        self._connection: Any = None
        self._held: dict[int, _HeldServerLock] = {}
        self._ids_to_reacquire: set[int] = set()
        self._mutex = threading.RLock()
        self._closed = threading.Event()
        self._heartbeat = threading.Thread(target=self._run_heartbeat, daemon=True)

    def acquire(self, name: str, *, wait: bool) -> Lock | None:
        """Acquire the lock called `name`. Unless `wait`, return None if it is already held."""
        # The id includes the database's name, because MySQL's locks are server-wide.
        digest = hashlib.blake2b(f"{self._server.address.name} {name}".encode(), digest_size=8).digest()
        while not (lock := self._try_acquire(int.from_bytes(digest, signed=True))) and wait:
            time.sleep(_POLL_SECONDS)
        return lock

    def check_holder(self, name: str) -> None:
        """Do nothing, since the server disconnects a frozen holder, which frees its locks."""

    def ping(self, connection: Any) -> bool:
        """Return True if `connection` is still the one that holds the locks, and the server answers on it."""
        with self._mutex, suppress(OutageError):
            return connection is not None and connection is self._connection and bool(self._query("SELECT 1"))
        return False

    def release(self, lock: _HeldServerLock) -> None:
        with self._mutex, suppress(StorageError):  # After an error the lock has ended with the connection.
            if self._held.get(lock.lock_id) is lock:
                del self._held[lock.lock_id]
                if lock.lock_id in self._ids_to_reacquire:
                    self._ids_to_reacquire.remove(lock.lock_id)
                else:
                    self._query(self._server.unlock_sql, lock.lock_id)

    def close(self) -> None:
        """Release every lock explicitly, since a server may be slow to notice a disconnection, and then disconnect."""
        self._closed.set()
        with self._mutex:
            for lock in list(self._held.values()):
                self.release(lock)
            self._disconnect()

    def _try_acquire(self, lock_id: int) -> _HeldServerLock | None:
        with self._mutex:
            # Check `_held` first, because the server would grant a lock twice to the same connection.
            if lock_id in self._held or not self._query(self._server.try_lock_sql, lock_id):
                return None
            if self._heartbeat.ident is None:
                self._heartbeat.start()
            self._held[lock_id] = _HeldServerLock(self, lock_id, self._connection)
            return self._held[lock_id]

    def _run_heartbeat(self) -> None:
        while not self._closed.wait(_HEARTBEAT_SECONDS):
            with self._mutex, suppress(StorageError):
                self.ping(self._connection)
                for lock_id in list(self._ids_to_reacquire):
                    if self._query(self._server.try_lock_sql, lock_id):
                        self._ids_to_reacquire.remove(lock_id)

    def _query(self, query: str, *values: object) -> Any:
        try:
            with self._server.translate_errors():
                self._connection = self._connection or self._server.connect(may_idle=False, autocommit=True)
                return fetch_value(self._connection, query, *values)
        except StorageError:
            self._disconnect()
            raise

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        self._ids_to_reacquire = set(self._held)
        if connection:
            with suppress(self._server.driver_error):
                connection.close()
