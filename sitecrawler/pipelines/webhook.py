"""Sends new list items to the webhook while lists are collected. Its failure holds up nothing."""

import asyncio
from contextlib import suppress

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from sitecrawler.alerts import outbox
from sitecrawler.alerts.delivery import WebhookDelivery
from sitecrawler.alerts.webhook import WebhookClient
from sitecrawler.component import Component
from sitecrawler.config.environment import get_webhook
from sitecrawler.exceptions import StorageError
from sitecrawler.extensions.interrupt import get_interrupt_handler
from sitecrawler.formatting import pluralize
from sitecrawler.http import RequestInterrupted

_SEND_SECONDS = 2
_LONGEST_PAUSE = 60
_CUT_SHORT = "The run was interrupted before the webhook had taken every item. The next run sends what waits."


class WebhookPipeline(Component):
    """Has no `process_item`: pages reach the receiver through the store's announcements."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        settings = crawler.settings
        if not (address := get_webhook(settings)):
            raise NotConfigured
        self._receiver = WebhookClient(address, settings["USER_AGENT"], settings.getfloat("DOWNLOAD_TIMEOUT") / 2)
        self._closing = asyncio.Event()

    def open_spider(self) -> None:
        self._sending = asyncio.ensure_future(self._send_until_closing())

    async def close_spider(self) -> None:
        self._closing.set()
        # Noted beforehand: on a signal that comes now, Scrapy ends the job without waiting for its pipelines.
        self.job.errors.append(_CUT_SHORT)
        with suppress(RequestInterrupted):
            async with get_interrupt_handler(self.crawler).interruptible():
                problem = await self._sending
            self.job.errors.remove(_CUT_SHORT)
            if problem:
                self._report(problem)

    async def _send_until_closing(self) -> str | None:
        pause = _SEND_SECONDS
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), pause)
            is_last = self._closing.is_set()
            sending = WebhookDelivery(self.job.database, self._receiver)
            try:
                problem = await sending.run()
            except StorageError as error:
                problem = str(error)
            if sending.is_rate_limited:  # then not even the end of the run is a reason to ask sooner
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._closing.wait(), _LONGEST_PAUSE)
            if is_last or (problem and self._closing.is_set()):
                return problem
            pause = min(2 * pause, _LONGEST_PAUSE) if problem else _SEND_SECONDS

    def _report(self, problem: str) -> None:
        self.job.add_error(problem)
        with suppress(StorageError):
            waiting = pluralize(self.job.database.read(outbox.count_pending), "item")
            self.job.errors.append(f"Waiting for the webhook: {waiting}. The next run sends what waits.")
