"""Waits for a server that has gone away in the middle of a run.

It blocks, since nothing can be stored or claimed meanwhile. Downloads that time out because of it are retried.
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
_SECONDS_BETWEEN_TRIES = 0.5

# Once set, the run is ending, and each of its last steps must not wait anew.
_has_given_up = threading.Event()


def retry_on_outage(work: Callable[[], Result]) -> Result:
    """Does `work` again for as long as it raises OutageError, so it must be harmless to do twice."""
    try:
        return work()
    except OutageError as error:
        outage = error
    deadline = time.monotonic() + MAX_WAIT_SECONDS
    if not _has_given_up.is_set() and _is_the_main_thread():
        print(f"{outage}\nWaiting up to {MAX_WAIT_SECONDS // 60} minutes for it.", file=sys.stderr, flush=True)
    with _giving_up_on_a_signal():
        while time.monotonic() < deadline and not _has_given_up.wait(_SECONDS_BETWEEN_TRIES):
            try:
                return work()
            except OutageError as error:
                outage = error
    _has_given_up.set()
    raise outage


@contextmanager
def _giving_up_on_a_signal() -> Iterator[None]:
    """Scrapy's handlers act through the event loop, which stands still meanwhile."""
    caught: list[int] = []

    def give_up(number: int, _frame: object) -> None:
        caught.append(number)
        _has_given_up.set()

    numbers = (signal.SIGINT, signal.SIGTERM) if _is_the_main_thread() else ()
    handlers = {number: signal.signal(number, give_up) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught[0])


def _is_the_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
