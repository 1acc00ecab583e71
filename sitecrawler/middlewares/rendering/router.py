"""Answers all that one page asks of the network, and knows what it still waits for."""

import asyncio
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Page, Route
from scrapy.http import HtmlResponse, Response

from sitecrawler.config.origins import get_origin
from sitecrawler.exceptions import PageError
from sitecrawler.extract.urls import get_site, join_url
from sitecrawler.http import RenderOptions, get_header, http_error
from sitecrawler.middlewares.rendering.cookies import CookieBridge, would_send_cookies
from sitecrawler.middlewares.rendering.cors import CorsError, may_read
from sitecrawler.middlewares.rendering.fetcher import BrowserRequest, ResourceFetcher

_MOST_REQUESTS = 300
# An address that gives the same answer so many times in a row is being polled.
_SAME_ANSWERS = 3
_TIME_OR_RANDOM_NUMBER = re.compile(r"\b1\d{9}(?:\d{3})?\b|\b0\.\d{6,}")
# Cookies are kept by Scrapy, and bodies are whole and decompressed.
_SPENT_HEADERS = ("set-cookie", "content-encoding", "content-length", "transfer-encoding")
# Where Python's name for an encoding is none of a browser's.
_LABELS = {"big5hkscs": "big5", "cp932": "shift_jis", "cp949": "euc-kr", "cp874": "windows-874"}


@dataclass(frozen=True, slots=True)
class FailedResource:
    """A script or data that the page asked for in vain."""

    url: str
    reason: str
    is_transient: bool
    is_own: bool

    def __str__(self) -> str:
        return f"its request for {self.url.partition('?')[0]} failed: {self.reason}"


class RequestRouter:
    def __init__(
        self, fetcher: ResourceFetcher, order: RenderOptions, document: HtmlResponse, cookies: CookieBridge
    ) -> None:
        self.url = f"{document.url}#{order.fragment}" if order.fragment else document.url
        # Where the page has tried to send the browser.
        self.forward: str | None = None
        self.lacks: list[FailedResource] = []
        self._fetcher = fetcher
        self._order = order
        self._document = document
        self._cookies = cookies
        self._is_served = False
        self._requests = 0
        # Each with whether it is the first for its path.
        self._pending: dict[asyncio.Task[None], bool] = {}
        self._answered_paths: set[str] = set()
        self._answers: dict[tuple[str, bytes | None], list[int]] = defaultdict(list)
        # What concerns more than this page, such as a ban.
        self._error: Exception | None = None

    @property
    def is_busy(self) -> bool:
        return bool(self._pending)

    @property
    def is_awaited(self) -> bool:
        """Whether the page is yet to be opened, or a request is under way that cannot be a poll."""
        return not self._is_served or any(self._pending.values())

    async def take_over(self, page: Page) -> None:
        self._page = page
        await self._cookies.set_marker(page.context)
        await self._cookies.lend(page.context)
        await page.route("**", self._route)

    async def finish(self) -> list[str]:
        """Returns the cookies that the scripts have set."""
        if self._error:
            raise self._error
        await self._cookies.take_back(self._page.context)
        return self._cookies.written

    def stop(self) -> None:
        self._requests = _MOST_REQUESTS + 1
        for task in self._pending:
            task.cancel()

    async def _route(self, route: Route) -> None:
        with suppress(PlaywrightError):  # the page has been closed
            match route.request.resource_type:
                case "document":
                    await self._navigate(route)
                case "script" | "xhr" | "fetch":
                    await self._pass_on(route)
                case "stylesheet":  # some scripts wait for theirs, and give up if it fails
                    await route.fulfill(content_type="text/css", body="")
                case _:
                    await route.abort()

    async def _navigate(self, route: Route) -> None:
        """The browser stays on the page. Where that leads is for the spider to follow, as are its frames."""
        request = route.request
        if request.frame.parent_frame:
            await route.fulfill(content_type="text/html", body="")
        elif not self._is_served:
            self._is_served = True
            await route.fulfill(content_type=_content_type_of(self._document), body=self._document.body)
        else:
            if request.method == "GET":
                self.forward = join_url(request.url, "")
            await route.fulfill(status=204)

    async def _pass_on(self, route: Route) -> None:
        url = route.request.url
        answers = self._answers[_TIME_OR_RANDOM_NUMBER.sub("", url), route.request.post_data_buffer]
        if answers and answers[-_SAME_ANSWERS:] == answers[-1:] * _SAME_ANSWERS:
            return  # left unanswered, since an error might wipe the page
        self._requests += 1
        if self._requests > _MOST_REQUESTS:
            self._note(url, PageError(f"it made over {_MOST_REQUESTS} requests"))
            return
        task = asyncio.create_task(self._answer(route, answers))
        self._pending[task] = url.partition("?")[0] not in self._answered_paths
        task.add_done_callback(self._pending.pop)

    async def _answer(self, route: Route, answers: list[int]) -> None:
        request, context = route.request, self._page.context
        is_script = request.resource_type == "script"
        with suppress(PlaywrightError):
            with_cookies = would_send_cookies(await request.header_value("cookie") or "")
            body = request.post_data_buffer or b""
            ask = BrowserRequest(request.url, request.method, request.headers, body, is_script, with_cookies)
            await self._cookies.take_back(context)
            response = await self._fetch(ask)
            answers.append(hash(response and response.body))
            self._answered_paths.add(ask.url.partition("?")[0])
            if response is None:
                await route.abort()
                return
            await self._cookies.lend(context)
            headers = {name.decode().lower(): get_header(response, name.decode()) for name in response.headers}
            kept = {name: value for name, value in headers.items() if name not in _SPENT_HEADERS}
            # Where this header is missing, Playwright adds one that allows the page to read the response.
            kept.setdefault("access-control-allow-origin", "none")
            await route.fulfill(status=response.status, headers=kept, body=response.body)

    async def _fetch(self, ask: BrowserRequest) -> Response | None:
        try:
            response = await self._fetcher.fetch(ask, self._document.url, self._order)
        except PageError as error:
            self._note(ask.url, error)
            return None
        except Exception as error:
            self._error = error
            return None
        if response.status >= 400:
            self._note(ask.url, http_error(response.status))
        elif _is_withheld(ask, response):
            self._note(ask.url, CorsError())
        return response

    def _note(self, url: str, error: PageError) -> None:
        self.lacks.append(
            FailedResource(url, str(error), error.transient, get_site(url) == get_site(self._document.url))
        )
        self.lacks.sort(key=lambda lack: not lack.is_own)


def _is_withheld(ask: BrowserRequest, response: Response) -> bool:
    """Tell whether Chromium will keep the response from the script that asked for it."""
    origin = ask.headers.get("origin")
    if origin is None or origin == get_origin(ask.url):
        return False
    return not may_read(response, origin, with_cookies=ask.with_cookies)


def _content_type_of(document: HtmlResponse) -> str:
    """With the encoding that a run without the browser would use. The page's scripts are read in it too."""
    kind = "application/xhtml+xml" if "xhtml" in get_header(document, "Content-Type").lower() else "text/html"
    is_plain_ascii = document.encoding == "cp1252" and document.body.isascii()
    encoding = "utf-8" if is_plain_ascii else document.encoding
    return f"{kind}; charset={_LABELS.get(encoding, encoding.replace('_', '-'))}"
