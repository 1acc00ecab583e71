"""The base of the spiders whose work is one coroutine that awaits its responses."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from scrapy import Spider


class CoroutineSpider(Spider):
    _working: asyncio.Task[None] | None = None

    async def work(self) -> None:
        raise NotImplementedError

    async def start(self) -> AsyncIterator[Any]:
        self._working = asyncio.create_task(self.work())
        await self._working
        return
        yield  # Scrapy wants a generator

    async def closed(self, reason: str) -> None:
        if self._working:
            self._working.cancel()
            await asyncio.wait([self._working])
