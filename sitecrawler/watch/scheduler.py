"""Runs rounds as child processes when a timetable says that they are due, for `watch` and for `--every`.

Each round is a process of its own, so that a crash cannot end the scheduler and no memory builds up in it.
"""

import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Generic, Protocol, TypeVar

from sitecrawler.config import refused_logins

# A round is killed if it takes longer than this to stop. That loses nothing, as a few pages are only fetched again.
STOP_TIMEOUT_SECONDS = 10
_KEPT_OUTPUT_BYTES = 20_000


class Round:
    """Runs one command as a child process, ends it at its time limit, and holds how it has ended."""

    def __init__(self, command: Sequence[str], time_limit: float | None = None, *, keeps_output: bool = False) -> None:
        """Set up a round. With `keeps_output`, capture the last 20 kB of its stdout and stderr in `output`."""
        self.command = command
        self.time_limit = time_limit
        # This is None until the round has ended, and negative for a signal.
        self.status: int | None = None
        self.start_error: str | None = None
        self.has_timed_out = False
        self.was_stopped = False
        self.output = ""
        self._keeps_output = keeps_output
        self._events: SimpleQueue[None] = SimpleQueue()

    def stop(self) -> None:
        """Interrupt the round, and kill it if it does not end soon. This returns at once."""
        if not self.was_stopped:
            self.was_stopped = True
            self._events.put(None)

    def run(self, variables: Mapping[str, str] | None = None) -> None:
        """Start the child with these added `variables`, and return when it and all that it has started have ended."""
        try:
            # A file, unlike a pipe, lets the child run to its end if this process is killed.
            with tempfile.TemporaryFile() as log:
                status = self._run_child(log if self._keeps_output else None, {**os.environ, **(variables or {})})
                log.seek(max(log.seek(0, os.SEEK_END) - _KEPT_OUTPUT_BYTES, 0))
                self.output = log.read().decode(errors="replace").strip()
        except (OSError, ValueError) as error:
            self.start_error, status = f"Cannot start {self.command[0]}: {getattr(error, 'strerror', error)}.", 1
        self.status = status

    def describe_exit(self) -> str:
        """Return how the round has ended, as a sentence without its full stop."""
        assert self.status is not None
        if self.start_error:
            return self.start_error.removesuffix(".")
        if self.has_timed_out:
            return f"The round was stopped at its time limit of {self.time_limit:g} seconds"
        if self.status < 0:
            return f"The round was killed by signal {-self.status}"
        return f"The round failed with status {self.status}" if self.status else "The round is done"

    def _run_child(self, log: IO[bytes] | None, environment: Mapping[str, str]) -> int:
        # In the terminal's session the child would get one Ctrl-C twice, which makes Scrapy skip its clean shutdown.
        child = subprocess.Popen(self.command, stdout=log, stderr=log, env=environment, start_new_session=True)

        def wait() -> None:
            child.wait()
            self._events.put(None)

        waiter = threading.Thread(target=wait, daemon=True)
        waiter.start()
        try:
            self._events.get(timeout=self.time_limit)
        except Empty:
            self.has_timed_out = True
        child.terminate()
        waiter.join(STOP_TIMEOUT_SECONDS)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        return child.wait()


RoundT = TypeVar("RoundT", bound=Round)


class Timetable(Protocol[RoundT]):
    """Tells the scheduler which rounds to start, and learns how they have ended."""

    def take_due(self, running: Sequence[RoundT]) -> Iterable[RoundT]:
        """Return the rounds to start now, beside those that are running."""

    def finish(self, ended: RoundT) -> None: ...

    def get_pause(self, running: Sequence[RoundT]) -> float | None:
        """Return the seconds until `take_due` is to be called again, or None for when a round has ended."""


class Scheduler(Generic[RoundT]):
    """Starts a timetable's rounds until it is stopped, and then interrupts those that are running."""

    def __init__(self) -> None:
        self.is_stopping = False
        self._running: list[RoundT] = []
        # Unlike an Event, this queue may be used from a signal handler.
        self._events: SimpleQueue[RoundT | None] = SimpleQueue()

    def wake(self) -> None:
        """Have the timetable asked again at once. Any thread may call this."""
        self._events.put(None)

    def stop(self) -> None:
        self.is_stopping = True
        self.wake()

    def stop_on_signals(self) -> None:
        """Stop at SIGINT, at SIGTERM, and at SIGHUP unless `nohup` has disabled it."""
        numbers = [signal.SIGINT, signal.SIGTERM]
        if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
            numbers.append(signal.SIGHUP)
        for number in numbers:
            signal.signal(number, lambda *_: self.stop())

    def run(self, timetable: Timetable[RoundT]) -> None:
        with tempfile.TemporaryDirectory(prefix="sitecrawler-", ignore_cleanup_errors=True) as folder:
            self._run_rounds(timetable, {refused_logins.FOLDER_VARIABLE: folder})

    def _run_rounds(self, timetable: Timetable[RoundT], variables: Mapping[str, str]) -> None:
        try:
            while not self.is_stopping:
                for due in timetable.take_due(self._running):
                    self._running.append(due)
                    threading.Thread(target=self._run_round, args=(due, variables), daemon=True).start()
                self._wait(timetable.get_pause(self._running), timetable.finish)
        finally:
            for running in self._running:
                running.stop()
            while self._running:
                self._wait(None, timetable.finish)

    def _run_round(self, due: RoundT, variables: Mapping[str, str]) -> None:
        try:
            due.run(variables)
        finally:
            self._events.put(due)

    def _wait(self, seconds: float | None, finish: Callable[[RoundT], None]) -> None:
        with suppress(Empty):
            if ended := self._events.get(timeout=seconds):
                self._running.remove(ended)
                finish(ended)
