"""Retries an operation while a database server or Redis is down in the middle of a run.

The wait blocks the event loop, since nothing can be stored or leased meanwhile. Downloads that time out are retried.
"""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from sitecrawler.exceptions import OutageError

Result = TypeVar("Result")

MAX_WAIT_SECONDS = 600
_RETRY_SECONDS = 0.5

# Once this is set the run is ending, and its remaining steps fail at once instead of each waiting again.
_stopped_waiting = threading.Event()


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
