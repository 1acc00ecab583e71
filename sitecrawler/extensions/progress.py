"""Shows how a run is going: one live line on a terminal, a plain line now and then elsewhere."""

import shutil
import sys
import time
from collections import deque
from contextlib import suppress

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.utils.asyncio import create_looping_call

from sitecrawler.component import Component
from sitecrawler.errors import StorageError
from sitecrawler.output.terminal import say

LIVE_SECONDS = 0.25
PLAIN_SECONDS = 10
_ERASE_LINE = "\x1b[K"


class Progress(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if not crawler.settings.getbool("LOG_ENABLED"):
            raise NotConfigured
        self._is_live = sys.stderr.isatty()
        self._samples = deque([(time.monotonic(), 0)], maxlen=20 if self._is_live else 2)
        self._ticks = create_looping_call(self._show)
        crawler.signals.connect(self._open, signals.spider_opened)
        crawler.signals.connect(self._close, signals.spider_closed)

    def _open(self) -> None:
        say(self.job.opening)
        self._ticks.start(LIVE_SECONDS if self._is_live else PLAIN_SECONDS, now=False)

    def _close(self) -> None:
        self._ticks.stop()
        if self._is_live:
            print(_ERASE_LINE, end="", file=sys.stderr, flush=True)

    def _show(self) -> None:
        with suppress(StorageError):  # the job meets the same error, and reports it
            line = self._line()
            if self._is_live:
                # The cursor waits at the start of the line, so that a log message overwrites it.
                width = shutil.get_terminal_size().columns - 1
                print(f"{line[:width]}{_ERASE_LINE}", end="\r", file=sys.stderr, flush=True)
            else:
                say(line)

    def _line(self) -> str:
        done, line = self.job.progress()
        self._samples.append((time.monotonic(), done))
        (then, done_then), (now, _) = self._samples[0], self._samples[-1]
        rate = (done - done_then) / (now - then)
        return f"{line}, {rate:,.1f} pages/s"
