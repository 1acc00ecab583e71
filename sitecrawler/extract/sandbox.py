"""Runs parsers in a child process, so that no page can hang the crawl or exhaust its memory.

HTML's own parsing rules let 20 kB of markup build a tree of a gigabyte, and make deep nesting take quadratic
time inside a C call that nothing can interrupt. Only the operating system can put a limit on that.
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

# While the child is busy, answers are handed over in groups. Taking many pages through each step in turn keeps the
# processor's caches warm, which saves a crawl a tenth of its CPU.
_GROUP_SECONDS = 0.1


class Sandbox:
    def __init__(self, megabytes: int, cpu_seconds: float, work: str = "parsing") -> None:
        self._work = work
        self._megabytes = megabytes
        self._cpu_seconds = cpu_seconds
        # Calls are sent without waiting for answers, so that the child need not idle between pages.
        self._unanswered: deque[tuple[bytes, asyncio.Future[object]]] = deque()
        self._group: list[tuple[asyncio.Future[object], object]] = []
        self._group_timer: asyncio.TimerHandle | None = None
        self._to_child: asyncio.StreamWriter | None = None
        self._serving: asyncio.Task[None] | None = None

    async def run(self, function: Callable[[Argument], Result], argument: Argument) -> Result:
        """`function(argument)`, or a PageError that says why it did not finish."""
        call, answer = sandbox_worker.encode_message((function, argument)), asyncio.get_running_loop().create_future()
        self._unanswered.append((call, answer))
        if self._to_child:
            self._to_child.write(call)
        elif self._serving is None or self._serving.done():
            self._serving = asyncio.create_task(self._serve())
        if isinstance(result := await answer, PageError):
            raise copy(result)  # the original would form a cycle with this frame, and keep the page in memory
        return cast(Result, result)

    async def close(self) -> None:
        if self._serving:
            self._serving.cancel()
            await asyncio.wait([self._serving])

    async def _serve(self) -> None:
        """A child that dies takes one call with it, and the next child gets the rest."""
        while self._unanswered:
            try:
                cause = self._cause_of_death(await self._run_child())
            except OSError as error:
                cause = PageError(f"{self._work} could not be started: {error}", transient=True)
            if self._unanswered:
                self._answer(cause)

    async def _run_child(self) -> int:
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", sandbox_worker.__name__, str(self._megabytes), str(self._cpu_seconds)),
            stdin=PIPE,
            stdout=PIPE,
            # numpy would start a thread for each core, and each reserves memory that counts against the limit.
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is for the crawl to handle
        )
        assert child.stdin is not None
        assert child.stdout is not None
        self._to_child = child.stdin
        try:
            for call, _ in self._unanswered:
                child.stdin.write(call)
            while True:
                (length,) = sandbox_worker.LENGTH.unpack(await child.stdout.readexactly(sandbox_worker.LENGTH.size))
                self._answer(pickle.loads(await child.stdout.readexactly(length)))
        except asyncio.IncompleteReadError:
            return await child.wait()
        except asyncio.CancelledError:
            with suppress(ProcessLookupError):
                child.kill()
            await child.communicate()
            raise
        finally:
            self._to_child = None

    def _answer(self, result: object) -> None:
        _, answer = self._unanswered.popleft()
        self._group.append((answer, result))
        if not self._unanswered:
            self._hand_over()
        elif self._group_timer is None:
            self._group_timer = asyncio.get_running_loop().call_later(_GROUP_SECONDS, self._hand_over)

    def _hand_over(self) -> None:
        if self._group_timer:
            self._group_timer.cancel()
        for answer, result in self._group:
            if not answer.cancelled():
                answer.set_result(result)
        self._group, self._group_timer = [], None

    def _cause_of_death(self, exit_status: int) -> PageError:
        if exit_status == -signal.SIGPROF:
            return PageError(f"{self._work} took more than {self._cpu_seconds:g} seconds")
        if exit_status == sandbox_worker.OUT_OF_MEMORY:
            return PageError(f"{self._work} took more than {self._megabytes} MB")
        if exit_status == -signal.SIGABRT:  # how C++ and Rust end when they get no more memory
            return PageError(f"{self._work} crashed, or took more than {self._megabytes} MB", transient=True)
        return PageError(f"{self._work} crashed (status {exit_status})", transient=True)
