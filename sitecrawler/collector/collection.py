"""Collects many lists at once. One that fails does so alone."""

import asyncio
import logging
from collections import defaultdict

from sitecrawler.collector.list_pages import ListPages
from sitecrawler.collector.owed_rows import OwedRows
from sitecrawler.collector.result import ListResult
from sitecrawler.collector.services import Services
from sitecrawler.collector.session import Session
from sitecrawler.collector.shelf import Shelf
from sitecrawler.collector.visitor import Visitor
from sitecrawler.errors import ListError, LoginError, PageError, StorageError
from sitecrawler.items import Failure
from sitecrawler.lists.endings import Stop
from sitecrawler.lists.walk import Walk
from sitecrawler.store.ledger import Ledger
from sitecrawler.store.locks import take_lock

logger = logging.getLogger(__name__)

# Each list holds a file and some sockets open. The limit for one site keeps its lists from taking every place.
_CONFIGS_AT_ONCE = 50
_CONFIGS_AT_ONCE_ON_A_SITE = 4
_MOST_WALKS = 3


class Collection:
    def __init__(self, services: Services, shelf: Shelf, *, is_full: bool) -> None:
        self._services = services
        self._shelf = shelf
        self._is_full = is_full
        self._places = asyncio.Semaphore(_CONFIGS_AT_ONCE)
        self._places_on: dict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(_CONFIGS_AT_ONCE_ON_A_SITE)
        )

    async def run(self, sessions: list[list[ListResult]]) -> None:
        """Fills in the results as it goes. Raises StorageError."""
        try:
            async with asyncio.TaskGroup() as group:
                for sharing in sessions:
                    group.create_task(self._collect_in_turn(sharing))
        except* StorageError as errors:
            raise _first_of(errors) from None

    async def _collect_in_turn(self, results: list[ListResult]) -> None:
        """Not side by side: a site may keep in the session which list and page it is showing."""
        session = Session(self._services, results[0].config)
        async with self._places_on[results[0].config.site], self._places:
            for result in results:
                try:
                    await self._collect_alone(Visitor(self._services, session, result))
                except* StorageError:
                    raise
                except* Exception as errors:
                    logger.exception("Unexpected error in list %s", result.config.name)
                    result.add_problem(f"Unexpected error: {_first_of(errors)!r}")
                result.is_done = True

    async def _collect_alone(self, visitor: Visitor) -> None:
        folder = self._shelf.database.folder
        if not (lock := take_lock(folder, visitor.config.list_id)):
            visitor.result.add_problem(f"Another process is collecting this list into {folder.path}.")
            return
        try:
            await self._collect(visitor)
        finally:
            lock.release()

    async def _collect(self, visitor: Visitor) -> None:
        config, result = visitor.config, visitor.result
        ledger = Ledger(self._shelf.database, config, is_full=self._is_full)
        pages = ListPages(visitor, ledger.has)
        failure, is_logged_in = None, True
        try:
            await _walk(pages, ledger, result)
        except (ListError, PageError) as error:
            result.add_problem(pages.explain(error))
            is_logged_in = not isinstance(error, LoginError)
            failure = Failure(config.hide(pages.url), config.hide(str(error)), error.status, None, is_transient=True)
        # With the site out of reach, fetching what is owed would only use up its attempts.
        if pages.has_found_rows and is_logged_in:
            await OwedRows(visitor, ledger, self._shelf).collect()
        if config.asked_in_vain:
            result.add_note(f"No effect in this version: {', '.join(config.asked_in_vain)}.")
        result.troubled = ledger.close("\n".join(result.problems) or None, failure)


async def _walk(pages: ListPages, ledger: Ledger, result: ListResult) -> None:
    for _ in range(_MOST_WALKS):
        walk = Walk(result.config, pages.read, ledger)
        try:
            stop = await walk.run()
        finally:
            result.pages = max(result.pages, walk.trail.pages)
            for note in walk.notes.values():
                result.add_note(note)
            for problem in walk.problems:
                result.add_problem(problem)
        if stop is not Stop.MOVED:
            break
    result.stop = stop
    if (stop.is_finished or stop is Stop.UNSURE) and not walk.problems:
        ledger.end_walk(is_sure=stop.is_finished, is_oldest_first=walk.is_oldest_first)


def _first_of(error: BaseException) -> BaseException:
    return _first_of(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
