"""Fails the job when `-o FILE` cannot be written. Scrapy would log a traceback for each item and exit 0."""

import asyncio
import logging

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from sitecrawler.component import Component

# Scrapy reports such a failure nowhere but in these logs.
_LOGGERS = [logging.getLogger(name) for name in ("scrapy.utils.signal", "scrapy.extensions.feedexport", "asyncio")]


class FeedErrors(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if not crawler.settings.getdict("FEEDS"):
            raise NotConfigured
        self._stopping: asyncio.Future[None] | None = None
        for logger in _LOGGERS:
            logger.addFilter(self._is_for_the_log)
        crawler.signals.connect(self._close, signals.engine_stopped)

    def _close(self) -> None:
        for logger in _LOGGERS:
            logger.removeFilter(self._is_for_the_log)

    def _is_for_the_log(self, record: logging.LogRecord) -> bool:
        error = record.exc_info[1] if record.exc_info else None
        if self._stopping is None and isinstance(error, OSError):
            feeds = ", ".join(map(str, self.crawler.settings.getdict("FEEDS")))
            self.job.errors.append(
                f"Cannot write {feeds}: {error.strerror or error}. Pages that it lacks are in: sitecrawler export pages"
            )
            self._stopping = asyncio.ensure_future(self.crawler.stop_async())
        return self._stopping is None
