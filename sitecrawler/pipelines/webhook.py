"""Sends new list items to the webhook while lists are being collected."""

from contextlib import suppress

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from sitecrawler.alerts import outbox
from sitecrawler.alerts.delivery import WebhookDelivery
from sitecrawler.alerts.webhook import WebhookClient
from sitecrawler.config.environment import get_webhook
from sitecrawler.exceptions import StorageError
from sitecrawler.extensions.interrupt import get_interrupt_handler
from sitecrawler.formatting import pluralize
from sitecrawler.pipelines.outbox import DRAIN_INTERVAL_SECONDS, OutboxPipeline


class WebhookPipeline(OutboxPipeline):
    """Item pipeline that posts new list items to SITECRAWLER_WEBHOOK. The run fails if some are unsent at its end."""

    first_delay_seconds = DRAIN_INTERVAL_SECONDS
    max_backoff_seconds = 60
    interrupted_message = (
        "The run was interrupted before the webhook had taken every item. The next run sends what waits."
    )

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        settings = crawler.settings
        if not (webhook := get_webhook(settings)):
            raise NotConfigured
        self._client = WebhookClient(webhook, settings["USER_AGENT"], settings.getfloat("DOWNLOAD_TIMEOUT") / 2)

    async def _drain(self) -> str | None:
        delivery = WebhookDelivery(self.job.database, self._client)
        problem = await delivery.run()
        if delivery.is_rate_limited:
            # The wait counts as part of the failed drain, so that a run that ends meanwhile sends no further request.
            await self._sleep_unless_closing(self.max_backoff_seconds)
        return problem

    async def _finish(self) -> None:
        async with get_interrupt_handler(self.crawler).interruptible():
            problem = await self._worker or await self._try_drain()
        if problem:
            self.job.add_error(problem)
            with suppress(StorageError):
                pending = pluralize(self.job.database.read(outbox.count_pending, self._client.webhook.key), "item")
                self.job.errors.append(f"Waiting for the webhook: {pending}. The next run sends what waits.")
