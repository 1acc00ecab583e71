"""Makes Ctrl-C take seconds. Scrapy would wait for every request in flight, however slow."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.utils.asyncio import create_looping_call

from sitecrawler.component import Component
from sitecrawler.exceptions import StorageError
from sitecrawler.http import RequestInterrupted
from sitecrawler.runs.crawl_job import CrawlJob

GRACE_SECONDS = 1


class InterruptHandler(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._deadline: float | None = None
        self._waits: set[asyncio.Timeout] = set()
        # Scrapy sends no signal when a shutdown begins.
        self._watch = create_looping_call(self._check)
        crawler.signals.connect(self._open, signals.spider_opened)
        crawler.signals.connect(self._close, signals.spider_closed)

    @asynccontextmanager
    async def interruptible(self) -> AsyncIterator[None]:
        wait = asyncio.timeout_at(self._deadline)
        try:
            async with wait:
                self._waits.add(wait)
                yield
        except TimeoutError:
            if wait.expired():
                raise RequestInterrupted from None
            raise
        finally:
            self._waits.discard(wait)

    def _open(self) -> None:
        self._watch.start(0.2, now=False)

    def _close(self) -> None:
        self._watch.stop()

    def _check(self) -> None:
        if self._deadline is None and not self.crawler.crawling:
            self._deadline = asyncio.get_running_loop().time() + GRACE_SECONDS
            for wait in self._waits:
                wait.reschedule(self._deadline)


def get_interrupt_handler(crawler: Crawler) -> InterruptHandler:
    interrupt = crawler.get_extension(InterruptHandler)
    assert interrupt is not None
    return interrupt


@contextmanager
def stop_on_storage_error(job: CrawlJob) -> Iterator[None]:
    """If the store fails. The request stays owed."""
    try:
        yield
    except StorageError as error:
        job.frontier.error = error
        raise RequestInterrupted from error
