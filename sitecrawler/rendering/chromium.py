"""The browser, through scrapy-playwright. Each page gets a context of its own, so that none can harm another."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from itertools import count

from playwright.async_api import Error as PlaywrightError
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy_playwright.handler import ScrapyPlaywrightDownloadHandler

from sitecrawler.config.chromium import find_chromium
from sitecrawler.errors import PageError, ShutOutError
from sitecrawler.meta import Rendering
from sitecrawler.rendering.tab import Tab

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

    async def render(self, open_tab: Callable[[], Tab], agent: str) -> Rendering:
        """Raises PageError or ShutOutError."""
        async with self._tabs:
            with suppress(PlaywrightError):  # another page may have taken the whole browser down
                return await self._render(open_tab(), agent)
            try:
                return await self._render(open_tab(), agent)
            except PlaywrightError as error:
                call, _, cause = error.message.partition("\n")[0].partition(": ")
                if call == "BrowserType.launch":
                    raise ShutOutError(
                        f"Chromium does not start: {cause}\nTo see why, run: {self._path} --headless --dump-dom"
                    ) from None
                raise PageError(f"the browser failed on it: {cause or call}", transient=True) from None

    async def close(self) -> None:
        # If Playwright's own process is gone, it raises a bare Exception, and Chromium has gone with it.
        with suppress(Exception):
            await asyncio.wait_for(self._handler.close(), _SECONDS_TO_CLOSE)

    async def _render(self, tab: Tab, agent: str) -> Rendering:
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
