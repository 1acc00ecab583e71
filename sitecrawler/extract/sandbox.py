"""Runs parsers in a child process, so that no page can hang the crawl or exhaust its memory.

Under the HTML parsing rules, 20 kB of markup can build a tree of a gigabyte, and deep nesting takes quadratic time
inside a C call that Python cannot interrupt. Only the operating system can limit that.
"""

import asyncio
import os
import pickle
import signal
import sys
from asyncio.subprocess import PIPE
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from typing import TypeVar, cast

from sitecrawler.exceptions import PageError
from sitecrawler.extract import sandbox_worker

Argument = TypeVar("Argument")
Result = TypeVar("Result")

# While the child is busy, results are delivered in batches at this interval. Taking many pages through each step
# together keeps the processor's caches warm, which saves a tenth of a crawl's CPU time.
_BATCH_SECONDS = 0.1


class Sandbox:
    """Runs functions in a child process with a memory limit and a CPU time limit for each call.

    The child starts with the first call and is replaced if it dies. `work` names the activity in error messages.
    """

    def __init__(self, megabytes: int, cpu_seconds: float, work: str = "parsing") -> None:
        self._work = work
        self._megabytes = megabytes
        self._cpu_seconds = cpu_seconds
        # Calls are sent without waiting for earlier results, so that the child is not idle between pages.
        self._pending: deque[tuple[bytes, asyncio.Future[object]]] = deque()
        self._batch: list[tuple[asyncio.Future[object], object]] = []
        self._batch_timer: asyncio.TimerHandle | None = None
        self._child_stdin: asyncio.StreamWriter | None = None
        self._supervisor: asyncio.Task[None] | None = None

    async def run(self, function: Callable[[Argument], Result], argument: Argument) -> Result:
        """Return `function(argument)`, computed in the child. Raises PageError if it fails or exceeds a limit."""
        call, future = sandbox_worker.encode_message((function, argument)), asyncio.get_running_loop().create_future()
        self._pending.append((call, future))
        if self._child_stdin:
            self._child_stdin.write(call)
        elif self._supervisor is None or self._supervisor.done():
            self._supervisor = asyncio.create_task(self._supervise())
        if isinstance(result := await future, PageError):
            # Raising the original would form a reference cycle with this frame, and keep the page in memory.
            raise copy(result)
        return cast(Result, result)

    async def close(self) -> None:
        """Kill the child process, and wait for it to exit."""
        if self._supervisor:
            self._supervisor.cancel()
            await asyncio.wait([self._supervisor])

    async def _supervise(self) -> None:
        """Run children while calls are pending. When a child dies, its current call fails and the rest are resent."""
        while self._pending:
            try:
                failure = self._exit_status_to_error(await self._run_child())
            except OSError as error:
                failure = PageError(f"{self._work} could not be started: {error}", transient=True)
            if self._pending:
                self._complete_call(failure)

    async def _run_child(self) -> int:
        """Start a child, send it the pending calls, read results until it exits, and return its exit status."""
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", sandbox_worker.__name__, str(self._megabytes), str(self._cpu_seconds)),
            stdin=PIPE,
            stdout=PIPE,
            limit=sandbox_worker.PIPE_BYTES,
            # numpy would start a thread for each core, and each reserves memory that counts against the limit.
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # This keeps Ctrl-C from reaching the child, so that the parent handles it.
        )
        assert child.stdin is not None
        assert child.stdout is not None
        self._child_stdin = child.stdin
        try:
            for call, _ in self._pending:
                child.stdin.write(call)
            while True:
                prefix = await child.stdout.readexactly(sandbox_worker.LENGTH_PREFIX.size)
                (length,) = sandbox_worker.LENGTH_PREFIX.unpack(prefix)
                self._complete_call(pickle.loads(await child.stdout.readexactly(length)))
        except asyncio.IncompleteReadError:
            return await child.wait()
        except asyncio.CancelledError:
            with suppress(ProcessLookupError):
                child.kill()
            await child.communicate()
            raise
        finally:
            self._child_stdin = None

    def _complete_call(self, result: object) -> None:
        """Give `result` to the oldest pending call: at once if no other is pending, or else with the next batch."""
        _, future = self._pending.popleft()
        self._batch.append((future, result))
        if not self._pending:
            self._deliver_batch()
        elif self._batch_timer is None:
            self._batch_timer = asyncio.get_running_loop().call_later(_BATCH_SECONDS, self._deliver_batch)

    def _deliver_batch(self) -> None:
        if self._batch_timer:
            self._batch_timer.cancel()
        for future, result in self._batch:
            if not future.cancelled():
                future.set_result(result)
        self._batch, self._batch_timer = [], None

    def _exit_status_to_error(self, exit_status: int) -> PageError:
        if exit_status == -signal.SIGPROF:
            return PageError(f"{self._work} took more than {self._cpu_seconds:g} seconds")
        if exit_status == sandbox_worker.OUT_OF_MEMORY_STATUS:
            return PageError(f"{self._work} took more than {self._megabytes} MB")
        if exit_status == -signal.SIGABRT:  # C++ and Rust libraries abort when an allocation fails.
            return PageError(f"{self._work} crashed, or took more than {self._megabytes} MB", transient=True)
        return PageError(f"{self._work} crashed (status {exit_status})", transient=True)
