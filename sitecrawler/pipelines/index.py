"""Keeps the search index level with the store while a crawl runs. Its failure holds up nothing."""

import asyncio
from contextlib import suppress

from scrapy.crawler import Crawler

from sitecrawler.component import Component
from sitecrawler.errors import StorageError
from sitecrawler.search.embedded import EmbeddedIndex
from sitecrawler.search.sync import sync

SYNC_SECONDS = 2


class IndexPipeline(Component):
    """Has no `process_item`: pages reach the index through the store's outbox."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._index = EmbeddedIndex(self.job.database.folder.index)
        self._closing = asyncio.Event()

    def open_spider(self) -> None:
        self._syncing = asyncio.ensure_future(self._sync_until_closing())

    async def close_spider(self) -> None:
        self._closing.set()
        await self._syncing
        store_error = self.job.commit()
        try:
            await asyncio.to_thread(sync, self.job.database, self._index)
        except StorageError as error:
            if store_error is None:  # else it is the same full disk again
                self.job.errors.append(
                    f"{error}\nThe pages are stored. Search finds them after the next run, or: sitecrawler index sync"
                )

    async def _sync_until_closing(self) -> None:
        while not self._closing.is_set():
            with suppress(StorageError):  # it may pass; if not, the last sync reports it
                await asyncio.to_thread(sync, self.job.database, self._index, wait=False)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), SYNC_SECONDS)
