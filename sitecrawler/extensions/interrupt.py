"""Makes a run stop within seconds of Ctrl-C. Scrapy alone would wait for every request in flight, however slow."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.utils.asyncio import create_looping_call

from sitecrawler.compat import is_stopping
from sitecrawler.component import Component
from sitecrawler.exceptions import StorageError
from sitecrawler.http import RequestInterrupted
from sitecrawler.runs.crawl_job import CrawlJob

GRACE_SECONDS = 1


class InterruptHandler(Component):
    """Extension that cancels every `interruptible` block shortly after the crawler begins to shut down."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._deadline: float | None = None
        self._timeouts: set[asyncio.Timeout] = set()
        # Scrapy sends no signal when a shutdown begins, so the crawler is polled.
        self._timer = create_looping_call(self._check_for_shutdown)
        crawler.signals.connect(self._open, signals.spider_opened)
        crawler.signals.connect(self._close, signals.spider_closed)

    @asynccontextmanager
    async def interruptible(self) -> AsyncIterator[None]:
        """Cancel the enclosed block and raise RequestInterrupted if it outlasts a shutdown by GRACE_SECONDS."""
        timeout = asyncio.timeout_at(self._deadline)
        try:
            async with timeout:
                self._timeouts.add(timeout)
                yield
        except TimeoutError:
            if timeout.expired():
                raise RequestInterrupted from None
            raise
        finally:
            self._timeouts.discard(timeout)

    def _open(self) -> None:
        self._timer.start(0.2, now=False)

    def _close(self) -> None:
        self._timer.stop()

    def _check_for_shutdown(self) -> None:
        if self._deadline is None and is_stopping(self.crawler):
            self._deadline = asyncio.get_running_loop().time() + GRACE_SECONDS
            for timeout in self._timeouts:
                timeout.reschedule(self._deadline)


def get_interrupt_handler(crawler: Crawler) -> InterruptHandler:
    handler = crawler.get_extension(InterruptHandler)
    assert handler is not None
    return handler


@contextmanager
def stop_on_storage_error(job: CrawlJob) -> Iterator[None]:
    """Stop the crawl if the enclosed block raises StorageError, and raise RequestInterrupted in its place.

    The current request stays pending for the next run.
    """
    try:
        yield
    except StorageError as error:
        job.frontier.error = error
        raise RequestInterrupted from error
