"""Keeps the search index level with the store while a crawl runs. Its failure holds up nothing."""

import asyncio
from contextlib import suppress

from scrapy.crawler import Crawler

from sitecrawler.component import Component
from sitecrawler.exceptions import OutageError, StorageError
from sitecrawler.formatting import pluralize, print_message
from sitecrawler.search.sync import sync_index
from sitecrawler.store import outbox

SYNC_SECONDS = 2
_LONGEST_PAUSE = 30
_CUT_SHORT = "The run was interrupted while it brought the index level. To finish that: sitecrawler index sync"
_OUTAGES_OUTLASTED = 3


class IndexPipeline(Component):
    """Has no `process_item`: pages reach the index through the store's outbox."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._closing = asyncio.Event()

    def open_spider(self) -> None:
        self._syncing = asyncio.ensure_future(self._sync_until_closing())

    async def close_spider(self) -> None:
        # Noted beforehand: on a signal that comes now, Scrapy ends the job without waiting for its pipelines.
        self.job.errors.append(_CUT_SHORT)
        self._closing.set()
        await self._syncing
        store_error = self.job.commit()
        try:
            await self._sync_for_the_last_time()
        except StorageError as error:
            if store_error is None:  # else it is the same full disk again
                self._report(error)
        self.job.errors.remove(_CUT_SHORT)

    async def _sync_for_the_last_time(self) -> None:
        database = self.job.database
        for _ in range(_OUTAGES_OUTLASTED):
            try:
                await asyncio.to_thread(sync_index, database, self.job.index, print_message)
                return
            except OutageError:
                database.read(outbox.count_pages)  # waits for the server on this thread, which hears Ctrl-C
        await asyncio.to_thread(sync_index, database, self.job.index, print_message)

    async def _sync_until_closing(self) -> None:
        pause = SYNC_SECONDS
        while not self._closing.is_set():
            try:
                await asyncio.to_thread(sync_index, self.job.database, self.job.index, print_message, wait=False)
                pause = SYNC_SECONDS
            except StorageError:  # it may pass; if not, the last sync reports it
                pause = min(2 * pause, _LONGEST_PAUSE)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), pause)

    def _report(self, error: StorageError) -> None:
        self.job.errors.append(str(error))
        with suppress(StorageError), self.job.database.reading() as connection:
            # An index that has to be built lacks more than is in the outbox.
            waiting = outbox.count_pages(connection)
            stored = f", with at least {pluralize(waiting, 'page')} waiting for the index" * bool(waiting)
            self.job.errors.append(f"All is stored{stored}. The next run catches up, or: sitecrawler index sync")
