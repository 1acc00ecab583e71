"""Intercepts every network request of a page in the browser, and tracks which are pending and which have failed."""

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
from sitecrawler.extract.hosts import is_same_site
from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.extract.urls import get_site, join_url
from sitecrawler.http import RenderOptions, get_header, get_headers, http_error
from sitecrawler.lists.browsing import Exchange
from sitecrawler.middlewares.rendering.cookies import CookieBridge, would_send_cookies
from sitecrawler.middlewares.rendering.cors import CorsError, allows_origin
from sitecrawler.middlewares.rendering.fetcher import BrowserRequest, ResourceFetcher

_MAX_REQUESTS = 300
# A URL that returns the same body this many times in a row is being polled.
_MAX_IDENTICAL_RESPONSES = 3
# Matches the timestamps and random numbers that scripts add to URLs to defeat caches.
_CACHE_BUSTER = re.compile(r"\b1\d{9}(?:\d{3})?\b|\b0\.\d{6,}")
# The browser does not get these, because Scrapy keeps the cookies, and the body is already whole and decompressed.
_DROPPED_HEADERS = ("set-cookie", "content-encoding", "content-length", "transfer-encoding")
# Maps Python's names for encodings to those that browsers know, where they differ.
_BROWSER_CHARSETS = {"big5hkscs": "big5", "cp932": "shift_jis", "cp949": "euc-kr", "cp874": "windows-874"}


@dataclass(frozen=True, slots=True)
class FailedResource:
    """Describes a script or data that a page requested and did not get."""

    url: str
    error: PageError
    is_same_site: bool

    def __str__(self) -> str:
        return f"its request for {self.url.partition('?')[0]} failed: {self.error}"


class RequestRouter:
    """Answers the browser's requests for one page.

    It serves the page itself from the response that Scrapy already has, and downloads scripts and data. It answers
    stylesheets and frames with an empty body, and aborts everything else. For a page that is browsed, it downloads the
    frames of its site too, and records each request with its response.
    """

    def __init__(
        self, fetcher: ResourceFetcher, options: RenderOptions, document: HtmlResponse, cookies: CookieBridge
    ) -> None:
        self.url = f"{document.url}#{options.fragment}" if options.fragment else document.url
        self.redirect_url: str | None = None  # The URL that the page's scripts tried to navigate to.
        self.failures: list[FailedResource] = []  # Those on the page's own site come first.
        self.exchanges: list[Exchange] = []
        self.browse = options.browse
        self._fetcher = fetcher
        self._options = options
        self._document = document
        self._cookies = cookies
        self._has_served_document = False
        self._request_count = 0
        # The value is True if the download is the first for its URL path, and so cannot be a poll.
        self._pending: dict[asyncio.Task[None], bool] = {}
        self._fetched_paths: set[str] = set()
        # Holds the hashes of the response bodies so far, by URL and request body.
        self._body_hashes: dict[tuple[str, bytes | None], list[int]] = defaultdict(list)
        # This is an error that concerns more than one resource, such as a ban.
        self._fatal_error: Exception | None = None

    @property
    def has_pending_requests(self) -> bool:
        return bool(self._pending)

    @property
    def is_loading(self) -> bool:
        """Return True if the page is not open yet, or waits for a URL path that it has not fetched before."""
        return not self._has_served_document or any(self._pending.values())

    async def attach(self, page: Page) -> None:
        """Give the Playwright page its cookies, and start intercepting its requests."""
        self._page = page
        await self._cookies.set_marker(page.context)
        await self._cookies.copy_to_browser(page.context)
        request = BrowserRequest(self._document.url, "GET", {}, b"", is_script=False, with_cookies=True)
        self._record(request, self._document, is_document=True)
        await page.route("**", self._route)

    async def finish(self) -> list[str]:
        """Copy the cookies that the scripts set to Scrapy's jar, and return them as Set-Cookie headers.

        If a download met an error that concerns the whole page, such as a ban, this raises it instead.
        """
        if self._fatal_error:
            raise self._fatal_error
        await self._cookies.copy_from_browser(self._page.context)
        return self._cookies.set_cookie_headers

    def stop(self) -> None:
        """Cancel the pending downloads, and start no new ones."""
        self._request_count = _MAX_REQUESTS + 1
        for task in self._pending:
            task.cancel()

    async def _route(self, route: Route) -> None:
        with suppress(PlaywrightError):  # The page may have been closed.
            match route.request.resource_type:
                case "document":
                    await self._handle_navigation(route)
                case "script" | "xhr" | "fetch":
                    self._start_download(route)
                case "stylesheet":  # Some scripts wait for a stylesheet, and stop if it fails.
                    await route.fulfill(content_type="text/css", body="")
                case _:
                    await route.abort()

    async def _handle_navigation(self, route: Route) -> None:
        """Answer the first navigation with the page itself, a frame with an empty body, and any later one with a 204.

        That keeps the browser on the page. A later GET is recorded in `redirect_url`. The spider follows it and the
        frames.
        """
        request = route.request
        if request.frame.parent_frame:
            if self.browse and request.method == "GET" and is_same_site(request.url, self.url):
                self._start_download(route)
            else:
                await route.fulfill(content_type="text/html", body="")
        elif not self._has_served_document:
            self._has_served_document = True
            await route.fulfill(content_type=_build_content_type(self._document), body=self._document.body)
        else:
            if request.method == "GET":
                self.redirect_url = join_url(request.url, "")
            await route.fulfill(status=204)

    def _start_download(self, route: Route) -> None:
        """Start downloading a script or data for the browser, or leave the request unanswered.

        It is left if it got the same body three times in a row, or, as a failure, if the page made too many requests.
        """
        url = route.request.url
        body_hashes = self._body_hashes[_CACHE_BUSTER.sub("", url), route.request.post_data_buffer]
        latest = body_hashes[-_MAX_IDENTICAL_RESPONSES:]
        if len(latest) == _MAX_IDENTICAL_RESPONSES and len(set(latest)) == 1:
            return  # The poll is left unanswered, since an error might make the script clear the page.
        self._request_count += 1
        if self._request_count > _MAX_REQUESTS:
            self._record_failure(url, PageError(f"it made over {_MAX_REQUESTS} requests"))
            return
        task = asyncio.create_task(self._download_and_fulfill(route, body_hashes))
        self._pending[task] = url.partition("?")[0] not in self._fetched_paths
        task.add_done_callback(self._pending.pop)

    async def _download_and_fulfill(self, route: Route, body_hashes: list[int]) -> None:
        context = self._page.context
        with suppress(PlaywrightError):
            request = BrowserRequest(
                route.request.url,
                route.request.method,
                route.request.headers,
                route.request.post_data_buffer or b"",
                is_script=route.request.resource_type in ("script", "document"),  # CORS applies to neither.
                with_cookies=would_send_cookies(await route.request.header_value("cookie") or ""),
            )
            await self._cookies.copy_from_browser(context)
            response = await self._fetch(request)
            body_hashes.append(hash(None if response is None else response.body))
            self._fetched_paths.add(request.url.partition("?")[0])
            if response is None:
                await route.abort()
                return
            self._record(request, response, is_document=route.request.resource_type == "document")
            await self._cookies.copy_to_browser(context)
            names = (name.decode("latin-1").lower() for name in response.headers)
            headers = {name: get_header(response, name) for name in names if name not in _DROPPED_HEADERS}
            # If this header is missing, Playwright adds one that allows the page to read the response.
            headers.setdefault("access-control-allow-origin", "none")
            await route.fulfill(status=response.status, headers=headers, body=response.body)

    async def _fetch(self, request: BrowserRequest) -> Response | None:
        """Return the response to `request`, or None if fetching it raised.

        A PageError, an error status or a CORS refusal is added to `failures`. Any other error is kept for `finish`.
        """
        try:
            response = await self._fetcher.fetch(request, self._document.url, self._options)
        except PageError as error:
            self._record_failure(request.url, error)
            return None
        except Exception as error:
            self._fatal_error = error
            return None
        if response.status >= 400:
            self._record_failure(request.url, http_error(response.status))
        elif _is_blocked_by_cors(request, response):
            self._record_failure(request.url, CorsError())
        return response

    def _record(self, request: BrowserRequest, response: Response, *, is_document: bool) -> None:
        if self.browse and response.status == 200:
            page = response.replace(cls=HtmlResponse)
            source = PageSource(request.url, page.text, page.encoding, get_headers(page))
            self.exchanges.append(Exchange(request.method, request.headers, request.body, source, is_document))

    def _record_failure(self, url: str, error: PageError) -> None:
        is_same_site = get_site(url) == get_site(self._document.url)
        self.failures.append(FailedResource(url, error, is_same_site))
        self.failures.sort(key=lambda failure: not failure.is_same_site)


def _is_blocked_by_cors(request: BrowserRequest, response: Response) -> bool:
    """Return True if the request went to another origin, whose CORS headers do not let the script read the response."""
    origin = request.headers.get("origin")
    if origin is None or origin == get_origin(request.url):
        return False
    return not allows_origin(response, origin, with_cookies=request.with_cookies)


def _build_content_type(document: HtmlResponse) -> str:
    """Return the Content-Type with which the browser gets the page.

    It names the charset that a run without the browser would use. The browser decodes the page's scripts with it too.
    """
    is_xhtml = "xhtml" in get_header(document, "Content-Type").lower()
    media_type = "application/xhtml+xml" if is_xhtml else "text/html"
    is_plain_ascii = document.encoding == "cp1252" and document.body.isascii()
    encoding = "utf-8" if is_plain_ascii else document.encoding
    return f"{media_type}; charset={_BROWSER_CHARSETS.get(encoding, encoding.replace('_', '-'))}"
