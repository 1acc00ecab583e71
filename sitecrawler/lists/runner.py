"""Collects many lists at once. One that fails does so alone."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from sitecrawler.exceptions import StorageError, first_exception
from sitecrawler.lists.adapter import Adapter
from sitecrawler.lists.client import HttpClient
from sitecrawler.lists.list_run import ListRun
from sitecrawler.lists.page_buffer import PageBuffer
from sitecrawler.lists.result import ListResult
from sitecrawler.lists.session import ListSession

# Each list holds a file and some sockets open. The limit for one site keeps its lists from taking every place.
_CONFIGS_AT_ONCE = 50
_CONFIGS_AT_ONCE_ON_A_SITE = 4


class ListRunner:
    def __init__(
        self, services: Adapter, shelf: PageBuffer, sessions: list[list[ListResult]], *, is_full: bool
    ) -> None:
        self._places = asyncio.Semaphore(_CONFIGS_AT_ONCE)
        self._places_on: dict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(_CONFIGS_AT_ONCE_ON_A_SITE)
        )
        self._sessions: dict[ListSession, list[ListRun]] = {}
        for results in sessions:
            session = ListSession(services, results[0].config)
            visitors = (HttpClient(services, session, result) for result in results)
            self._sessions[session] = [ListRun(visitor, shelf, is_full=is_full) for visitor in visitors]

    async def run(self) -> None:
        """Fills in the results as it goes. Raises StorageError."""
        try:
            async with asyncio.TaskGroup() as group:
                await self._set_to_work(group)
        except* StorageError as errors:
            raise first_exception(errors) from None

    async def _set_to_work(self, group: asyncio.TaskGroup) -> None:
        for runs in self._sessions.values():
            group.create_task(self._collect_in_turn(runs))

    async def _collect_in_turn(self, runs: list[ListRun]) -> None:
        """Not side by side: a site may keep in the session which list and page it is showing."""
        async with self._place_for(runs[0]):
            for run in runs:
                async with run.failing_alone():
                    await run.collect()
                run.result.is_done = True

    @asynccontextmanager
    async def _place_for(self, run: ListRun) -> AsyncIterator[None]:
        async with self._places_on[run.config.site], self._places:
            yield
