"""Retries an operation while a database server or Redis is down in a run, or while another process writes to SQLite.

The wait blocks the event loop, since nothing can be stored or leased meanwhile. Downloads that time out are retried.
"""

import signal
import sqlite3
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from sitecrawler.exceptions import OutageError
from sitecrawler.formatting import print_message
from sitecrawler.store.format_check import SQLITE_TIMEOUT

Result = TypeVar("Result")

MAX_WAIT_SECONDS = 600
_RETRY_SECONDS = 0.5
_ANNOUNCE_AFTER_SECONDS = 3

# Once this is set the run is ending, and its remaining steps fail at once instead of each waiting again.
_stopped_waiting = threading.Event()
# A wait for each of these files has timed out. None is waited for again before a write to it has succeeded.
_stuck_files: set[Path] = set()


def retry_on_outage(work: Callable[[], Result]) -> Result:
    """Return `work()`, which must be idempotent, and retry it on OutageError for up to MAX_WAIT_SECONDS.

    The wait blocks, and is announced on stderr. Once one has timed out or been ended by a signal, no later call waits.
    """
    try:
        return work()
    except OutageError as error:
        outage = error
    deadline = time.monotonic() + MAX_WAIT_SECONDS
    if not _stopped_waiting.is_set() and _is_main_thread():
        print(f"{outage}\nWaiting up to {MAX_WAIT_SECONDS // 60} minutes for it.", file=sys.stderr, flush=True)
    with _stop_waiting_on_signal():
        while time.monotonic() < deadline and not _stopped_waiting.wait(_RETRY_SECONDS):
            try:
                return work()
            except OutageError as error:
                outage = error
    _stopped_waiting.set()
    raise outage


def begin_when_free(connection: sqlite3.Connection, path: Path) -> None:
    """Begin a write transaction on the file at `path`, after a wait of up to SQLITE_TIMEOUT for another writer.

    SQLite waits only briefly at a time, since no signal can end its own wait. Raise its error if the wait is given up.
    """
    started_at, is_announced = time.monotonic(), False
    connection.execute(f"PRAGMA busy_timeout = {_RETRY_SECONDS * 1000:.0f}")
    try:
        if error := _try_to_begin(connection):
            with _stop_waiting_on_signal():
                while error:
                    if (seconds := time.monotonic() - started_at) > SQLITE_TIMEOUT:
                        _stuck_files.add(path)
                    if path in _stuck_files or _stopped_waiting.is_set():
                        raise error
                    if seconds > _ANNOUNCE_AFTER_SECONDS and not is_announced:
                        print_message(f"Waiting up to {SQLITE_TIMEOUT} s for another process, which writes to {path}.")
                        is_announced = True
                    error = _try_to_begin(connection)
        _stuck_files.discard(path)
    finally:
        connection.execute(f"PRAGMA busy_timeout = {SQLITE_TIMEOUT * 1000:.0f}")


def _try_to_begin(connection: sqlite3.Connection) -> sqlite3.OperationalError | None:
    """Take the write lock and return None, or return the error if another writer has it."""
    try:
        connection.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
            raise
        return error
    return None


@contextmanager
def _stop_waiting_on_signal() -> Iterator[None]:
    """End the wait on SIGINT or SIGTERM, then pass the signal on. Scrapy's own handlers need the blocked event loop."""
    caught: list[int] = []

    def handle(number: int, _frame: object) -> None:
        caught.append(number)
        _stopped_waiting.set()

    numbers = (signal.SIGINT, signal.SIGTERM) if _is_main_thread() else ()
    previous_handlers = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught[0])


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
