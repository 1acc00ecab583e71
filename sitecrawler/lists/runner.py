"""Collects many lists concurrently in one process. An error in one list does not stop the others."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, asynccontextmanager

from sitecrawler.exceptions import StorageError, first_exception
from sitecrawler.lists.adapter import Adapter
from sitecrawler.lists.fetching.client import HttpClient
from sitecrawler.lists.fetching.session import ListSession
from sitecrawler.lists.list_run import CollectContext, ListLease, ListRun
from sitecrawler.lists.result import ListResult
from sitecrawler.store import runs
from sitecrawler.store.database import acquire_lock
from sitecrawler.store.locks import Lock

logger = logging.getLogger(__name__)

# Carries out the steps for one list. It is the spider's `collect_list`.
CollectList = Callable[[ListRun], Awaitable[None]]

# Each list keeps a file and some sockets open. The limit per site keeps one site's lists from taking every slot.
_CONCURRENT_LISTS = 50
_CONCURRENT_LISTS_PER_SITE = 4
# A worker that was presumed dead, as all may be after an outage of Redis, can still hold its list's lock. So the
# worker that takes over the lease waits for that lock.
_LEASED_LOCK_WAIT_SECONDS = 600
_LOCK_POLL_SECONDS = 0.2


class ListRunner:
    """Runs `collect_list` for every list, within the concurrency limits and under each list's lock in the store.

    `groups` has a result with its source for each list, to be filled in, grouped by the lists that share a session.
    """

    def __init__(
        self, adapter: Adapter, context: CollectContext, groups: list[list[ListResult]], collect_list: CollectList
    ) -> None:
        self._adapter = adapter
        self._context = context
        self._collect_list = collect_list
        self._sessions = {ListSession(adapter, results[0].config): results for results in groups}
        self._slots = asyncio.Semaphore(_CONCURRENT_LISTS)
        self._site_slots: dict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(_CONCURRENT_LISTS_PER_SITE)
        )

    async def run(self) -> None:
        """Collect all lists, and fill in their results along the way. Raises StorageError, which stops them all."""
        try:
            async with asyncio.TaskGroup() as group:
                await self._schedule(group)
        except* StorageError as errors:
            raise first_exception(errors) from None

    async def _schedule(self, group: asyncio.TaskGroup) -> None:
        for session, results in self._sessions.items():
            group.create_task(self._collect_session(session, results))

    async def _collect_session(self, session: ListSession, results: list[ListResult]) -> None:
        """Collect a session's lists one after another, as a site may keep the current list and page in the session."""
        async with self._take_slot(results[0].config.site):
            for result in results:
                await self._collect(session, result)
                result.is_done = True

    @asynccontextmanager
    async def _take_slot(self, site: str) -> AsyncIterator[None]:
        async with self._site_slots[site], self._slots:
            yield

    async def _collect(self, session: ListSession, result: ListResult, lease: ListLease | None = None) -> None:
        """Collect one list under its lock. Any error but a StorageError is logged, and fails only this list.

        If another process has the lock, the list fails. With a `lease` from Redis, the lock is waited for first.
        """
        try:
            with ExitStack() as locked:
                if lock := await self._lock_list(result, _LEASED_LOCK_WAIT_SECONDS if lease else 0):
                    locked.callback(lock.release)
                    # A leased list gives up its lock after pagination, so that a frozen worker does not block the one
                    # that takes over. A list with a login keeps it, as many sites allow one session per account.
                    on_paginated = locked.close if lease and not result.config.login else None
                    client = HttpClient(self._adapter, session, result)
                    run = ListRun(client, self._context, lease or ListLease(), on_paginated)
                    await self._collect_list(run)
                    if not (lease and lease.is_lost):
                        run.finish()
        except* StorageError:
            raise
        except* Exception as errors:
            logger.exception("Unexpected error in list %s", result.config.name)
            result.add_problem(f"Unexpected error: {first_exception(errors)!r}")
            if not (lease and lease.is_lost):
                self._record_failure(result)

    def _record_failure(self, result: ListResult) -> None:
        """Store that a list is broken by the problems in its result, when it has no run that could do so."""
        assert result.source is not None
        self._context.buffer.database.write(runs.record_failed_run, result.source.id, "\n".join(result.problems))

    async def _lock_list(self, result: ListResult, wait_seconds: float) -> Lock | None:
        """Take and return a list's lock in the store.

        If another process still holds it after the wait, fail the list and return None.
        """
        database, deadline = self._context.buffer.database, time.monotonic() + wait_seconds
        while not (lock := acquire_lock(database, result.source_key)) and time.monotonic() < deadline:
            await asyncio.sleep(_LOCK_POLL_SECONDS)
        if not lock:
            result.add_problem(f"Another process is collecting this list into {database.folder.store_location}.")
        return lock
