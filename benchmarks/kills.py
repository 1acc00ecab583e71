"""Kills a run at a chosen stage of its work, which it recognizes from outside, by the run's requests and files."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from random import Random
from subprocess import Popen

from sitecrawler.config.folder import DataFolder
from tests.support.site import Seen

_POLL_SECONDS = 0.002
_MAX_RUN_SECONDS = 300


class Moment(StrEnum):
    """Enumerates the stages at which a kill is aimed."""

    START = "at start-up"
    FETCHING = "while fetching"
    COMMIT = "at a commit"
    INDEX = "at an index write"
    SENDING = "while sending"
    CLOSE = "while closing"


@dataclass
class _Pace:
    """Holds how the last run of a command went, if it was not killed."""

    seconds_to_first_request: float = 0.5
    seconds_after_last_request: float = 0.1
    requests: int = 1


class Killer:
    """Follows one run at a time. `requests` is the log of the site that the runs visit."""

    def __init__(self, data: Path, requests: list[Seen], chance: Random) -> None:
        self._folder = DataFolder(data)
        self._requests = requests
        self._random = chance
        self._paces: dict[str, _Pace] = {}
        self._kill_on_message: Callable[[], None] | None = None
        self._requests_before = 0

    def follow(self, process: Popen, command: str, moment: Moment | None) -> None:
        """Wait until a run ends or reaches the `moment`, at which it is killed."""
        began, pace = time.monotonic(), self._paces.setdefault(command, _Pace())
        is_due = self._aim(moment, pace, began)
        self._kill_on_message = process.kill if moment is Moment.SENDING else None
        while process.poll() is None and not is_due():
            assert time.monotonic() < began + _MAX_RUN_SECONDS, f"{command} hangs"
            time.sleep(_POLL_SECONDS)
        if process.returncode == 0 and (seen := self._requests[self._requests_before :]):
            self._paces[command] = _Pace(seen[0].time - began, time.monotonic() - seen[-1].time, len(seen))
        process.kill()
        self._kill_on_message = None
        process.wait()
        self._requests_before = len(self._requests)

    def notice_message(self) -> None:
        """Kill a run that is to die while it sends. The receiver calls this before it answers."""
        if kill := self._kill_on_message:
            kill()

    def _aim(self, moment: Moment | None, pace: _Pace, began: float) -> Callable[[], bool]:
        """Return a function that tells whether the run has reached a random point of the stage."""
        share, requests = self._random.random(), self._requests

        def has_fetched(count: float = 0) -> bool:
            return len(requests) > self._requests_before + count

        match moment:
            case Moment.START:
                return lambda: time.monotonic() > began + share * pace.seconds_to_first_request
            case Moment.FETCHING:
                return lambda: has_fetched(int(share * pace.requests))
            case Moment.COMMIT:
                has_written = _watch_log(self._folder.store)
                return lambda: has_written() and has_fetched(int(share * pace.requests))
            case Moment.INDEX:
                has_written = _watch_log(self._folder.index)
                return lambda: has_written() and has_fetched()
            case Moment.CLOSE:
                pause = share * pace.seconds_after_last_request
                return lambda: has_fetched() and time.monotonic() > requests[-1].time + pause
        return lambda: False


def _watch_log(database: Path) -> Callable[[], bool]:
    """Return a function that tells whether SQLite has written to a database's log since the function's last call."""
    log, last_time = database.with_name(f"{database.name}-wal"), 0

    def has_written() -> bool:
        nonlocal last_time
        try:
            status = log.stat()
        except FileNotFoundError:
            return False
        is_newer, last_time = status.st_mtime_ns > last_time, status.st_mtime_ns
        return is_newer and status.st_size > 0

    return has_written
