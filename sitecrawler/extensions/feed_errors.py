"""Fails the run when a feed (`-o FILE`) cannot be written."""

import asyncio
import logging

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from sitecrawler.component import Component

# Scrapy reports such a failure nowhere but in these logs.
_LOGGERS = [logging.getLogger(name) for name in ("scrapy.utils.signal", "scrapy.extensions.feedexport", "asyncio")]


class FeedErrors(Component):
    """Extension that stops the crawl with one error when writing a feed fails.

    Scrapy alone would log a traceback for each item, and then exit with status 0.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if not crawler.settings.getdict("FEEDS"):
            raise NotConfigured
        self._stopping: asyncio.Future[None] | None = None
        for logger in _LOGGERS:
            logger.addFilter(self._filter_record)
        crawler.signals.connect(self._close, signals.engine_stopped)

    def _close(self) -> None:
        for logger in _LOGGERS:
            logger.removeFilter(self._filter_record)

    def _filter_record(self, record: logging.LogRecord) -> bool:
        """Log filter that stops and fails the crawl at the first logged OSError, and drops all records from then on."""
        error = record.exc_info[1] if record.exc_info else None
        if self._stopping is None and isinstance(error, OSError):
            feeds = ", ".join(map(str, self.crawler.settings.getdict("FEEDS")))
            self.job.add_error(
                f"Cannot write {feeds}: {error.strerror or error}. Pages that it lacks are in: sitecrawler export pages"
            )
            self._stopping = asyncio.ensure_future(self.crawler.stop_async())
        return self._stopping is None
