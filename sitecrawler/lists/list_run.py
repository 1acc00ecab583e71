"""One list in one run: its walk, its owed rows, and the record of how they went."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cached_property

from sitecrawler.exceptions import ConfigMismatchError, ListError, LoginError, PageError, StorageError, first_exception
from sitecrawler.items import Failure
from sitecrawler.lists.client import HttpClient
from sitecrawler.lists.guard import stored_soft_errors
from sitecrawler.lists.page_buffer import PageBuffer
from sitecrawler.lists.page_fetcher import ListPageFetcher
from sitecrawler.lists.paginator import Paginator
from sitecrawler.lists.row_outcomes import OwedRows
from sitecrawler.lists.row_queue import RowQueue
from sitecrawler.lists.stop_reasons import StopReason
from sitecrawler.store.database import acquire_lock
from sitecrawler.store.locks import Lock

logger = logging.getLogger(__name__)

_MOST_WALKS = 3
_SECONDS_BETWEEN_TRIES = 0.2


class ListRun:
    def __init__(self, visitor: HttpClient, shelf: PageBuffer, *, is_full: bool) -> None:
        self.config = visitor.config
        self.result = visitor.result
        self.browser = visitor.browser
        self.pages = ListPageFetcher(visitor, lambda url: self.ledger.has(url))
        self._visitor = visitor
        self._shelf = shelf
        self._is_full = is_full

    @cached_property
    def ledger(self) -> RowQueue:
        return RowQueue(self._shelf.database, self.config, has_a_webhook=self._shelf.has_a_webhook)

    @cached_property
    def rows(self) -> OwedRows:
        return OwedRows(self._visitor, self.ledger, self._shelf)

    @asynccontextmanager
    async def failing_alone(self) -> AsyncIterator[None]:
        try:
            yield
        except* StorageError:
            raise
        except* Exception as errors:
            logger.exception("Unexpected error in list %s", self.config.name)
            self.result.add_problem(f"Unexpected error: {first_exception(errors)!r}")

    async def collect(self, patience: float = 0) -> None:
        """All of it, in this process."""
        if lock := await self.take_lock(patience):
            try:
                if await self.walk():
                    await self.rows.collect()
                self.close()
            finally:
                lock.release()

    async def take_lock(self, patience: float) -> Lock | None:
        database, deadline = self._shelf.database, time.monotonic() + patience
        while not (lock := acquire_lock(database, self.config.list_id)) and time.monotonic() < deadline:
            await asyncio.sleep(_SECONDS_BETWEEN_TRIES)
        if not lock:
            self.result.add_problem(f"Another process is collecting this list into {database.folder.store_location}.")
        return lock

    async def walk(self) -> bool:
        """Returns whether to fetch what is owed. With the site out of reach, that would only use up its attempts."""
        config, pages = self.config, self.pages
        self.ledger.begin(is_full=self._is_full)
        if self._is_full:
            self.ledger.refetch_articles(stored_soft_errors)
        failure, is_logged_in = None, True
        try:
            await self._walk()
        except (ListError, PageError) as error:
            self.result.add_problem(pages.describe_error(error))
            self.result.config_mismatches += isinstance(error, ConfigMismatchError)
            is_logged_in = not isinstance(error, LoginError)
            failure = Failure(
                config.redact(pages.url), config.redact(str(error)), error.status, None, is_transient=True
            )
        self.ledger.note_walk(failure)
        return pages.has_found_rows and is_logged_in

    def close(self) -> None:
        result = self.result
        result.judge_new_rows(self.ledger.have_the_last_failed)
        result.failing_rows = self.ledger.close("\n".join(result.problems) or None)

    async def _walk(self) -> None:
        result = self.result
        for _ in range(_MOST_WALKS):
            walk = Paginator(self.config, self.pages.fetch, self.ledger)
            try:
                stop = await walk.run()
            finally:
                result.pages = max(result.pages, walk.visited.pages)
                for note in walk.notes.values():
                    result.add_note(note)
                for problem in walk.problems:
                    result.add_problem(problem)
            if stop is not StopReason.MOVED:
                break
        result.stop_reason = stop
        if (stop.is_finished or stop is StopReason.UNSURE) and not walk.problems:
            self.ledger.end_walk(is_sure=stop.is_finished, is_oldest_first=walk.is_oldest_first)
        elif stop is StopReason.ONLY_PAGE:
            self.ledger.end_at_the_only_page()
