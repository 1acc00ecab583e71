"""Drives Chromium through scrapy-playwright: opens a page, waits for its scripts to finish, and reads its HTML."""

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

from sitecrawler.config.chromium import find_chromium
from sitecrawler.exceptions import HostBlockedError, PageError
from sitecrawler.extract.page import STUB_CHARACTERS
from sitecrawler.http import RenderResult
from sitecrawler.middlewares.rendering.controls import PageControls
from sitecrawler.middlewares.rendering.processes import MAX_PAGE_MEMORY, BrowserProcesses
from sitecrawler.middlewares.rendering.router import RequestRouter

_MAX_TABS = 4
_CLOSE_TIMEOUT_SECONDS = 5
# Each context would load an address bar and a spare process, which doubles the CPU time of a small page. This list
# replaces Playwright's own, so its second line repeats the entries of that list that matter here.
_DISABLED_FEATURES = """WebUIOmniboxPopup WebUIOmniboxAimPopup WebUIOmniboxFullPopup SpareRendererForSitePerProcess
    HttpsUpgrades HttpsFirstBalancedModeAutoEnable AvoidCorsURLLoaderRestartOnRedirect PaintHolding""".split()
_CHROMIUM_FLAGS = [
    # Traffic that is not routed to Scrapy, such as WebSockets or Chromium's own, reaches no host and no IP address.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--js-flags=--max-old-space-size=512",
    f"--disable-features={','.join(_DISABLED_FEATURES)}",
]

_WATCHER_SCRIPT = files(__package__).joinpath("watcher.js").read_text("utf-8")
_POLL_SECONDS = 0.1
_IDLE_POLLS_NEEDED = 3
# These are multiples of DOWNLOAD_TIMEOUT: how long scripts may stay busy, and how long a page may wait for downloads.
_MAX_BUSY_FACTOR = 1 / 3
_MAX_WAIT_FACTOR = 10


class _DriverLostError(PlaywrightError):
    """Raised when Playwright's own process has ended while a page was being rendered."""


class Chromium:
    """Renders a few pages at a time in one browser, each in a context of its own so that none affects another."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._path = find_chromium()
        # Playwright starts with the first page that needs it, and again if its process is killed.
        self._handler: ScrapyPlaywrightDownloadHandler | None = None
        self._processes: BrowserProcesses | None = None
        self._start_lock = asyncio.Lock()
        self._tab_slots = asyncio.Semaphore(_MAX_TABS)
        self._context_names = map(str, count())

    async def render(self, create_tab: Callable[[], "Tab"], user_agent: str) -> RenderResult:
        """Render a page in a new tab, and retry once if the browser fails, since another page may have crashed it.

        Raises PageError if the page cannot be rendered, and HostBlockedError if Chromium does not start or last.
        """
        async with self._tab_slots:
            with suppress(PlaywrightError):
                return await self._render_once(create_tab(), user_agent)
            try:
                return await self._render_once(create_tab(), user_agent)
            except PlaywrightError as error:
                failed_call, _, cause = error.message.partition("\n")[0].partition(": ")
                if isinstance(error, _DriverLostError):
                    raise HostBlockedError(f"{error.message} twice. The machine may be out of memory.") from None
                if failed_call == "BrowserType.launch":
                    raise HostBlockedError(
                        f"Chromium does not start: {cause}\nTo see why, run: {self._path} --headless --dump-dom"
                    ) from None
                raise PageError(f"the browser failed on it: {cause or failed_call}", transient=True) from None

    async def close(self) -> None:
        # Playwright raises a bare Exception if its own process is gone, and then Chromium is gone too.
        with suppress(Exception):
            if self._handler:
                await asyncio.wait_for(self._handler.close(), _CLOSE_TIMEOUT_SECONDS)

    async def _start(self) -> tuple[ScrapyPlaywrightDownloadHandler, BrowserProcesses]:
        """Start Playwright unless it is running, and return its handler and its processes."""
        async with self._start_lock:
            if not (self._handler and self._processes and self._processes.is_driver_alive):
                handler = ScrapyPlaywrightDownloadHandler.from_crawler(self._crawler)
                handler.config.launch_options = {
                    "executable_path": self._path,
                    "args": _CHROMIUM_FLAGS,
                    "chromium_sandbox": os.geteuid() != 0,  # Chromium does not start as root with its sandbox on.
                    "handle_sigint": False,  # Scrapy handles Ctrl-C, and then closes the browser.
                } | handler.config.launch_options
                handler.config.target_closed_max_retries = 0
                handler.browser_provider = handler.browser_provider_cls(handler.config)
                self._handler = handler
                await handler.browser_provider.start()
                self._processes = BrowserProcesses()
            return self._handler, self._processes

    async def _render_once(self, tab: "Tab", user_agent: str) -> RenderResult:
        handler, processes = await self._start()
        kills_before = processes.kill_count
        context_name = next(self._context_names)
        context_options = {"user_agent": user_agent, "service_workers": "block", "accept_downloads": False}
        meta = {
            "verbatim_url": True,
            "playwright": True,
            "playwright_context": context_name,
            "playwright_context_kwargs": context_options,
            "playwright_page_init_callback": tab.prepare,
            "playwright_page_goto_kwargs": {"wait_until": "commit", "timeout": 0},
            "playwright_include_page": True,
        }
        try:
            return await tab.render(handler.download_request(Request(tab.url, meta=meta)), processes)
        except Exception as error:
            if not processes.is_driver_alive or "while reading from the driver" in str(error):
                raise _DriverLostError("Playwright, which drives Chromium, was killed") from None
            if tab.has_crashed and processes.kill_count > kills_before:
                raise PageError(f"its scripts took over {MAX_PAGE_MEMORY // 2**20:,} MB of memory") from None
            raise
        finally:
            if processes.is_driver_alive and (wrapper := handler.context_wrappers.get(context_name)):
                with suppress(Exception):
                    await asyncio.wait_for(wrapper.context.close(), _CLOSE_TIMEOUT_SECONDS)


class Tab:
    """Waits until the scripts of one page in the browser are idle, and then reads the page's HTML."""

    def __init__(self, router: RequestRouter, settings: BaseSettings) -> None:
        self.url = router.url
        self._router = router
        self._timeout = settings.getfloat("DOWNLOAD_TIMEOUT")
        self._max_size = settings.getint("DOWNLOAD_MAXSIZE")
        self._page: Page | None = None
        self._started_at = time.monotonic()
        self._busy_seconds = 0.0
        self.has_crashed = False

    async def prepare(self, page: Page, request: Request) -> None:
        """Install watcher.js and the request router on the Playwright page, before it navigates."""
        self._page = page
        page.on("crash", lambda _: setattr(self, "has_crashed", True))
        await page.add_init_script(_WATCHER_SCRIPT)
        await self._router.attach(page)

    async def render(self, navigation: Awaitable[object], processes: BrowserProcesses) -> RenderResult:
        """Await the page's `navigation`, wait for its scripts, and return the rendered page.

        Raises PageError if the scripts hang, the HTML is too large, or a transient failure of a script or data left
        next to no text. The time is measured here, outside the task that talks to the browser, because a hung page
        never responds.
        """
        task = asyncio.create_task(self._read_page(navigation))
        try:
            while not task.done():
                before = time.monotonic()
                await asyncio.wait([task], timeout=_POLL_SECONDS)
                processes.limit_memory()
                if self.has_crashed or not processes.is_driver_alive:
                    raise PlaywrightError("Page crashed")
                now = time.monotonic()
                # Time spent waiting for the browser or the throttle does not count against the page, up to a limit.
                if not self._router.is_loading or now - self._started_at > _MAX_WAIT_FACTOR * self._timeout:
                    self._busy_seconds += now - before
                if self._busy_seconds > self._timeout:
                    raise PageError(f"its scripts hung for {self._timeout:g} s (DOWNLOAD_TIMEOUT)", transient=True)
            return task.result()
        finally:
            task.cancel()
            task.add_done_callback(lambda done: done.cancelled() or done.exception())  # Else asyncio would log it.
            self._router.stop()

    async def _read_page(self, navigation: Awaitable[object]) -> RenderResult:
        await navigation
        assert self._page is not None
        is_idle = await self._wait_until_idle(self._page)
        html, text_length = await self._page.evaluate("limit => sitecrawler.snapshot(limit)", self._max_size)
        cookies = await self._router.finish()
        if html is None:
            raise PageError(f"larger than {self._max_size:,} bytes once rendered (DOWNLOAD_MAXSIZE)")
        failures, redirect_url = self._router.failures, self._router.redirect_url
        for failure in failures:
            # If such an empty shell were stored, it would overwrite the text that an earlier run got.
            min_length = STUB_CHARACTERS if failure.is_same_site else 1
            if failure.error.transient and text_length < min_length and not redirect_url:
                raise PageError(f"it has next to no text, and {failure}", transient=True) from failure.error
        warning = None
        if failures:
            warning = str(failures[0])
        elif not is_idle:
            warning = "its scripts were still running when their time was up"
        browse = None if redirect_url else self._router.browse
        if browse and (
            read := await browse(PageControls(self._page, self._router, self._wait_after_action, self._max_size))
        ):
            html, warning = read[0], read[1] or (str(failures[0]) if failures else warning)
        return RenderResult(html, redirect_url, cookies, warning)

    async def _wait_after_action(self) -> None:
        """Wait until the page is idle again after a click or a scroll. The time limits start again."""
        assert self._page is not None
        self._started_at, self._busy_seconds = time.monotonic(), 0.0
        await self._wait_until_idle(self._page)
        self._busy_seconds = 0.0

    async def _wait_until_idle(self, page: Page) -> bool:
        """Wait until the page has no pending timers or requests and has stopped changing, or tries to navigate away.

        Returns True then, or False once its scripts have been busy for a third of DOWNLOAD_TIMEOUT.
        """
        # Only a size that was not seen before counts as a change, because a clock or a carousel repeats its sizes.
        seen_sizes: set[int] = set()
        idle_polls = 0
        while idle_polls < _IDLE_POLLS_NEEDED and not self._router.redirect_url:
            if self._busy_seconds > _MAX_BUSY_FACTOR * self._timeout:
                return False
            await asyncio.sleep(_POLL_SECONDS)
            is_busy, size = await page.evaluate("sitecrawler.poll()")
            for frame in page.frames[1:] if self._router.browse else ():
                with suppress(PlaywrightError):  # A frame may be loading, or gone.
                    is_frame_busy, frame_size = await frame.evaluate("sitecrawler.poll()") if frame.url else (False, 0)
                    is_busy, size = is_busy or is_frame_busy, size + frame_size
            if is_busy or size not in seen_sizes or self._router.has_pending_requests:
                idle_polls = 0
            else:
                idle_polls += 1
            seen_sizes.add(size)
        return True
