"""The base of the spiders whose work is one coroutine that awaits its responses."""

import asyncio
import logging
from collections.abc import AsyncIterator
from typing import Any

from scrapy import Spider

from sitecrawler.collector.services import Services
from sitecrawler.config.catalog import Catalog
from sitecrawler.config.secrets import HideSecrets
from sitecrawler.spiders.delivery import Delivery
from sitecrawler.spiders.reader import sandbox_for
from sitecrawler.spiders.transport import Transport


class ErrandSpider(Spider):
    def __init__(self, catalog: Catalog, **attributes: Any) -> None:
        super().__init__(**attributes)
        self.catalog = catalog
        self._working: asyncio.Task[None] | None = None

    async def work(self, services: Services) -> None:
        raise NotImplementedError

    async def start(self) -> AsyncIterator[Any]:
        for handler in logging.root.handlers:
            handler.addFilter(HideSecrets(self.catalog.secrets))
        self._working = asyncio.create_task(self._work_in_a_sandbox())
        await self._working
        return
        yield  # Scrapy wants a generator

    async def closed(self, reason: str) -> None:
        if self._working:
            self._working.cancel()
            await asyncio.wait([self._working])

    async def _work_in_a_sandbox(self) -> None:
        sandbox = sandbox_for(self.settings)
        try:
            await self.work(Services(Transport(self.crawler).send, sandbox.run, Delivery(self.crawler).deliver))
        finally:
            await sandbox.close()
