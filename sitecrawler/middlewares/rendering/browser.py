"""The browser, through scrapy-playwright. Each page gets a context of its own, so that none can harm another."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib.resources import files
from itertools import count

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Page
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings
from scrapy_playwright.handler import ScrapyPlaywrightDownloadHandler

from sitecrawler.config.environment import find_chromium
from sitecrawler.exceptions import HostBlockedError, PageError
from sitecrawler.extract.page import STUB_CHARACTERS
from sitecrawler.http import RenderResult
from sitecrawler.middlewares.rendering.router import RequestRouter

_TABS = 4
_SECONDS_TO_CLOSE = 5
# Each context would load an address bar and a spare process, which doubles the CPU of a small page. This list
# replaces Playwright's, so its second half repeats what matters of that.
_FEATURES_OFF = """WebUIOmniboxPopup WebUIOmniboxAimPopup WebUIOmniboxFullPopup SpareRendererForSitePerProcess
    HttpsUpgrades HttpsFirstBalancedModeAutoEnable AvoidCorsURLLoaderRestartOnRedirect PaintHolding""".split()
_FLAGS = [
    # What is not routed, such as a WebSocket or Chromium's own traffic, reaches nothing. It holds for numbers too.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--js-flags=--max-old-space-size=512",
    f"--disable-features={','.join(_FEATURES_OFF)}",
]


class Tab:
    def __init__(self, traffic: RequestRouter, settings: BaseSettings) -> None:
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

    async def show(self, opening: Awaitable[object]) -> RenderResult:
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

    async def _read(self, opening: Awaitable[object]) -> RenderResult:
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
        return RenderResult(html, self._traffic.forward, cookies, next(iter(doubts), None))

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


class Chromium:
    def __init__(self, crawler: Crawler) -> None:
        self._handler = ScrapyPlaywrightDownloadHandler.from_crawler(crawler)
        self._path = find_chromium()
        self._handler.config.launch_options = {
            "executable_path": self._path,
            "args": _FLAGS,
            "chromium_sandbox": os.geteuid() != 0,  # as root, it does not start with one
            "handle_sigint": False,  # Scrapy does, and then closes the browser
        } | self._handler.config.launch_options
        self._handler.config.target_closed_max_retries = 0
        self._tabs = asyncio.Semaphore(_TABS)
        self._names = map(str, count())

    async def render(self, open_tab: Callable[[], Tab], agent: str) -> RenderResult:
        """Raises PageError or ShutOutError."""
        async with self._tabs:
            with suppress(PlaywrightError):  # another page may have taken the whole browser down
                return await self._render(open_tab(), agent)
            try:
                return await self._render(open_tab(), agent)
            except PlaywrightError as error:
                call, _, cause = error.message.partition("\n")[0].partition(": ")
                if call == "BrowserType.launch":
                    raise HostBlockedError(
                        f"Chromium does not start: {cause}\nTo see why, run: {self._path} --headless --dump-dom"
                    ) from None
                raise PageError(f"the browser failed on it: {cause or call}", transient=True) from None

    async def close(self) -> None:
        # If Playwright's own process is gone, it raises a bare Exception, and Chromium has gone with it.
        with suppress(Exception):
            await asyncio.wait_for(self._handler.close(), _SECONDS_TO_CLOSE)

    async def _render(self, tab: Tab, agent: str) -> RenderResult:
        name = next(self._names)
        meta = {
            "verbatim_url": True,
            "playwright": True,
            "playwright_context": name,
            "playwright_context_kwargs": {"user_agent": agent, "service_workers": "block", "accept_downloads": False},
            "playwright_page_init_callback": tab.prepare,
            "playwright_page_goto_kwargs": {"wait_until": "commit", "timeout": 0},
            "playwright_include_page": True,
        }
        try:
            return await tab.show(self._handler.download_request(Request(tab.url, meta=meta)))
        finally:
            if wrapper := self._handler.context_wrappers.get(name):
                with suppress(PlaywrightError, TimeoutError):
                    await asyncio.wait_for(wrapper.context.close(), _SECONDS_TO_CLOSE)


# MERGED rendering.tab: One page in the browser: waits until its scripts have settled, and takes what it then shows.


_WATCHER = files(__package__).joinpath("watcher.js").read_text("utf-8")
_SECONDS_BETWEEN_LOOKS = 0.1
_QUIET_LOOKS = 3
# In DOWNLOAD_TIMEOUTs: how long scripts may keep busy, and how long a page may wait for its requests.
_PATIENCE = 1 / 3
_MOST_WAITING = 10
