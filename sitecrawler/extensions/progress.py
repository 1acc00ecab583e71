"""Shows the progress of a run on standard error."""

import time
from collections import deque
from contextlib import suppress

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.utils.asyncio import create_looping_call

from sitecrawler.component import Component, announce
from sitecrawler.exceptions import StorageError
from sitecrawler.formatting import ProgressLine


class ProgressDisplay(Component):
    """Extension that prints the job's opening message, and then its counts and recent speed at regular intervals."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if not crawler.settings.getbool("LOG_ENABLED"):
            raise NotConfigured
        self._display = ProgressLine()
        # These (time, pages stored) pairs give the recent speed.
        self._samples = deque([(time.monotonic(), 0)], maxlen=20 if self._display.is_live else 2)
        self._timer = create_looping_call(self._show)
        crawler.signals.connect(self._open, signals.spider_opened)
        crawler.signals.connect(self._close, signals.spider_closed)

    def _open(self) -> None:
        announce(self.crawler.settings, self.job.opening_message)
        self._timer.start(self._display.interval_seconds, now=False)

    def _close(self) -> None:
        self._timer.stop()
        self._display.erase()

    def _show(self) -> None:
        with suppress(StorageError):  # The job meets the same error, and reports it.
            self._display.show(self._format_line())

    def _format_line(self) -> str:
        done, line = self.job.get_progress()
        self._samples.append((time.monotonic(), done))
        (oldest_time, oldest_done), (now, _) = self._samples[0], self._samples[-1]
        rate = (done - oldest_done) / (now - oldest_time)
        return f"{line}, {rate:,.1f} pages/s"
