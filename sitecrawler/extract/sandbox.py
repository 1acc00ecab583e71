"""Runs parsers in a child process, so that no page can hang the crawl or exhaust its memory.

HTML's own parsing rules let 20 kB of markup build a tree of a gigabyte, and make deep nesting take quadratic
time inside a C call that nothing can interrupt. Only the operating system can put a limit on that.
"""

import asyncio
import os
import pickle
import signal
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, cast

from sitecrawler.errors import PageError
from sitecrawler.extract import worker

Argument = TypeVar("Argument")
Result = TypeVar("Result")


class Sandbox:
    def __init__(self, megabytes: int, cpu_seconds: float) -> None:
        self._megabytes = megabytes
        self._cpu_seconds = cpu_seconds
        self._turn = asyncio.Lock()
        self._child: Process | None = None

    async def run(self, function: Callable[[Argument], Result], argument: Argument) -> Result:
        """`function(argument)`, or a PageError that says why it did not finish."""
        async with self._turn:
            try:
                answer = await self._exchange(pickle.dumps((function, argument)))
            except (asyncio.IncompleteReadError, ConnectionError):
                assert self._child is not None
                child, self._child = self._child, None
                raise self._cause_of_death(await child.wait()) from None
            except asyncio.CancelledError:
                await self.close()  # or its answer would be taken for the next page's
                raise
        result = pickle.loads(answer)
        if isinstance(result, PageError):
            raise result
        return cast(Result, result)

    async def close(self) -> None:
        if self._child is not None:
            child, self._child = self._child, None
            with suppress(ProcessLookupError):
                child.kill()
            await child.communicate()

    async def _exchange(self, question: bytes) -> bytes:
        if self._child is None:
            self._child = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", worker.__name__, str(self._megabytes), str(self._cpu_seconds)),
                stdin=PIPE,
                stdout=PIPE,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,  # Ctrl-C is for the crawl to handle
            )
        assert self._child.stdin is not None
        assert self._child.stdout is not None
        self._child.stdin.write(worker.LENGTH.pack(len(question)) + question)
        (length,) = worker.LENGTH.unpack(await self._child.stdout.readexactly(worker.LENGTH.size))
        return await self._child.stdout.readexactly(length)

    def _cause_of_death(self, exit_status: int) -> PageError:
        if exit_status == -signal.SIGPROF:
            return PageError(f"parsing took more than {self._cpu_seconds:g} seconds")
        if exit_status == worker.OUT_OF_MEMORY:
            return PageError(f"parsing took more than {self._megabytes} MB")
        return PageError(f"the parser crashed (status {exit_status})", transient=True)
