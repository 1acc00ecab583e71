"""Tells a busy holder of a lock file from a frozen one, so that a wait may outlast a rebuild, but is never endless.

The holder sets the file's access time every second. Its modification time would not do, since some versions of
`filelock` set that whenever a waiter tries the lock.
"""

import os
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sitecrawler.exceptions import StorageError
from sitecrawler.formatting import print_message

MAX_SILENT_SECONDS = 30
_BEAT_SECONDS = 1
_ANNOUNCE_AFTER_SECONDS = 3


@dataclass(slots=True)
class _Wait:
    started_at: float
    last_beat: int
    last_beat_seen_at: float
    is_announced: bool = False


class LockHeartbeats:
    """Shows that this process is alive on the lock files that it holds, and watches those that it waits for."""

    def __init__(self) -> None:
        self._held: set[Path] = set()
        self._waits: dict[Path, _Wait] = {}
        self._closed = threading.Event()
        self._mutex = threading.Lock()
        self._thread = threading.Thread(target=self._beat, daemon=True)

    def start(self, path: Path) -> None:
        """Begin the heartbeat of a lock that this process has just acquired."""
        with self._mutex:
            self._held.add(path)
            self._waits.pop(path, None)
            if self._thread.ident is None:
                self._thread.start()
        _touch(path)

    def stop(self, path: Path) -> None:
        with self._mutex:
            self._held.discard(path)

    def check(self, path: Path) -> None:
        """Raise StorageError if the holder of the lock has been silent for too long, or if `close` has been called.

        A waiter calls this after each attempt. A wait of some seconds is announced.
        """
        if self._closed.is_set():  # A waiting thread would otherwise keep the process from exiting on a signal.
            raise StorageError(f"The store was closed during the wait for {path}.")
        now, beat = time.monotonic(), _read_beat(path)
        wait = self._waits.setdefault(path, _Wait(now, beat, now))
        if beat != wait.last_beat:
            wait.last_beat, wait.last_beat_seen_at = beat, now
        elif now - wait.last_beat_seen_at > MAX_SILENT_SECONDS:
            raise StorageError(
                f"Another process holds {path}, and has been frozen for {MAX_SILENT_SECONDS} s. "
                "Resume it or end it, and run the same command again."
            )
        if not wait.is_announced and now - wait.started_at > _ANNOUNCE_AFTER_SECONDS:
            wait.is_announced = True
            print_message(f"Waiting for another process, which holds {path}.")

    def close(self) -> None:
        self._closed.set()

    def _beat(self) -> None:
        while not self._closed.wait(_BEAT_SECONDS):
            with self._mutex:
                paths = list(self._held)
            for path in paths:
                _touch(path)


def _touch(path: Path) -> None:
    with suppress(OSError):  # The data folder may have been deleted.
        os.utime(path)


def _read_beat(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_atime_ns
    return 0
