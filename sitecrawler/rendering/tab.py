"""One page in the browser: waits until its scripts have settled, and takes what it then shows."""

import asyncio
import time
from collections.abc import Awaitable
from importlib.resources import files

from playwright.async_api import Page
from scrapy import Request
from scrapy.settings import BaseSettings

from sitecrawler.errors import PageError
from sitecrawler.extract.page import STUB_CHARACTERS
from sitecrawler.meta import Rendering
from sitecrawler.rendering.traffic import Traffic

_WATCHER = files(__package__).joinpath("watcher.js").read_text("utf-8")
_SECONDS_BETWEEN_LOOKS = 0.1
_QUIET_LOOKS = 3
# In DOWNLOAD_TIMEOUTs: how long scripts may keep busy, and how long a page may wait for its requests.
_PATIENCE = 1 / 3
_MOST_WAITING = 10


class Tab:
    def __init__(self, traffic: Traffic, settings: BaseSettings) -> None:
        self.url = traffic.url
        self._traffic = traffic
        self._timeout = settings.getfloat("DOWNLOAD_TIMEOUT")
        self._largest = settings.getint("DOWNLOAD_MAXSIZE")
        self._page: Page | None = None
        self._began = time.monotonic()
        self._seconds_busy = 0.0

    async def prepare(self, page: Page, request: Request) -> None:
        self._page = page
        await page.add_init_script(_WATCHER)
        await self._traffic.take_over(page)

    async def show(self, opening: Awaitable[object]) -> Rendering:
        """The clock is kept out here, since a page that hangs answers nothing."""
        reading = asyncio.create_task(self._read(opening))
        try:
            while not reading.done():
                before = time.monotonic()
                await asyncio.wait([reading], timeout=_SECONDS_BETWEEN_LOOKS)
                # Waiting for the browser or the throttle is not the page's fault.
                if not self._traffic.is_awaited or self._has_waited_too_long:
                    self._seconds_busy += time.monotonic() - before
                if self._seconds_busy > self._timeout:
                    raise PageError(f"its scripts hung for {self._timeout:g} s (DOWNLOAD_TIMEOUT)", transient=True)
            return reading.result()
        finally:
            reading.cancel()
            self._traffic.stop()

    @property
    def _has_waited_too_long(self) -> bool:
        return time.monotonic() - self._began > _MOST_WAITING * self._timeout

    async def _read(self, opening: Awaitable[object]) -> Rendering:
        await opening
        assert self._page is not None
        has_settled = await self._settle(self._page)
        html, characters = await self._page.evaluate("limit => sitecrawler.take(limit)", self._largest)
        cookies = await self._traffic.finish()
        if html is None:
            raise PageError(f"larger than {self._largest:,} bytes once rendered (DOWNLOAD_MAXSIZE)")
        lacks = self._traffic.lacks
        # Stored, the empty shell would take the place of the text that an earlier run got.
        for lack in lacks:
            is_needed = characters < (STUB_CHARACTERS if lack.is_own else 1) and not self._traffic.forward
            if is_needed and lack.is_transient:
                raise PageError(f"it has next to no text, and {lack}", transient=True)
        doubts = [*map(str, lacks), *["its scripts were still at work when their time was up"] * (not has_settled)]
        return Rendering(html, self._traffic.forward, cookies, next(iter(doubts), None))

    async def _settle(self, page: Page) -> bool:
        sizes: set[int] = set()  # a clock or a carousel soon has no new one
        quiet_looks = 0
        while quiet_looks < _QUIET_LOOKS and not self._traffic.forward:
            if self._seconds_busy > _PATIENCE * self._timeout:
                return False
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            is_at_work, size = await page.evaluate("sitecrawler.look()")
            quiet_looks = 0 if is_at_work or size not in sizes or self._traffic.is_busy else quiet_looks + 1
            sizes.add(size)
        return True
