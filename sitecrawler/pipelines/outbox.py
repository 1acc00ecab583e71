"""Defines the background worker that the index and webhook pipelines share."""

import asyncio
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any

from scrapy.crawler import Crawler

from sitecrawler.component import Component, find_job
from sitecrawler.exceptions import StorageError
from sitecrawler.http import RequestInterrupted

DRAIN_INTERVAL_SECONDS = 2


class OutboxPipeline(Component, ABC):
    """Base item pipeline that delivers an outbox (a table of unsent entries) every few seconds, and again at close.

    Pages enter the outbox in the transaction that stores them, so an outage of the destination holds up no crawl and
    loses nothing. After a failed drain, the interval backs off exponentially.
    """

    first_delay_seconds: int
    max_backoff_seconds: int
    # The run fails with this error if it is interrupted during the final drain.
    interrupted_message: str

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._closing = asyncio.Event()
        self._is_awake = False

    def open_spider(self) -> None:
        self._wake()

    def process_item(self, item: Any) -> Any:
        self._wake()
        return item

    def _wake(self) -> None:
        """Start the background worker once the store is open, which for a user's own spider is at its first page."""
        if not self._is_awake and find_job(self.crawler):
            self._is_awake = True
            self._worker = asyncio.ensure_future(self._drain_until_closing())

    async def close_spider(self) -> None:
        self._wake()
        if not self._is_awake:
            return
        # The error is added in advance, because on a signal Scrapy ends the job without waiting for its pipelines.
        self.job.errors.append(self.interrupted_message)
        self._closing.set()
        with suppress(RequestInterrupted):
            await self._finish()
            self.job.errors.remove(self.interrupted_message)

    @abstractmethod
    async def _drain(self) -> str | None:
        """Deliver the outbox's entries. Return the reason why some are left, or None. May raise StorageError."""

    @abstractmethod
    async def _finish(self) -> None:
        """Wait for the background worker, drain the outbox for the last time, and add any error to the job."""

    async def _drain_until_closing(self) -> str | None:
        """Deliver the outbox repeatedly until the spider closes, backing off after each failure.

        Return the error message if a delivery that was under way at the close has failed, and otherwise None.
        """
        delay = DRAIN_INTERVAL_SECONDS
        await self._sleep_unless_closing(self.first_delay_seconds)
        while not self._closing.is_set():
            problem = await self._try_drain()
            if problem and self._closing.is_set():
                return problem
            delay = min(2 * delay, self.max_backoff_seconds) if problem else DRAIN_INTERVAL_SECONDS
            await self._sleep_unless_closing(delay)
        return None

    async def _try_drain(self) -> str | None:
        try:
            return await self._drain()
        except StorageError as error:
            return str(error)

    async def _sleep_unless_closing(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._closing.wait()
