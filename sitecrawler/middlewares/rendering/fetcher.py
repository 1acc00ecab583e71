"""Fetches pages' scripts and data through Scrapy, so that every rule for a request holds for them too."""

import asyncio
import time
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadTimeoutError
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK
from scrapy.utils.datatypes import LocalCache

from sitecrawler.config.origins import get_origin, get_referrer
from sitecrawler.exceptions import HostBlockedError, PageError, ProxyLostError, RedirectLoopError
from sitecrawler.extract.hosts import is_same_site
from sitecrawler.extract.urls import get_host, get_site, redirect_target
from sitecrawler.http import (
    BAN_MARKERS,
    IS_IMAGE,
    OBEYS_ROBOTS,
    SENT_AT,
    SOURCE_URL,
    RenderOptions,
    RequestInterrupted,
    RequestPostponed,
    http_error,
    to_page_error,
)
from sitecrawler.middlewares.rendering.cors import CorsError, may_read, passes_preflight, preflight_headers

_MOST_REDIRECTS = 20
_REMEMBERED_SCRIPTS = 200
# Old pages name counters and libraries on hosts that are long dead. Each page would wait for them anew.
_SECONDS_TO_SPARE_A_DEAD_HOST = 300
_CHROMIUMS_OWN = ("cookie", "user-agent", "sec-", "accept-language", "accept-encoding")
_ACROSS_ORIGINS = ("accept", "content-type", "referer")


@dataclass(frozen=True, slots=True)
class BrowserRequest:
    """A request as the browser has made it."""

    url: str
    method: str
    headers: Mapping[str, str]
    body: bytes
    is_script: bool
    # Whether it may carry the cookies of the page's site. A third party has a jar of its own for each site.
    with_cookies: bool

    def redirected(self, target: str, status: int, page_origin: str) -> "BrowserRequest":
        ask = replace(self, url=target)
        if status <= 303:
            headers = {name: value for name, value in self.headers.items() if name != "content-type"}
            ask = replace(ask, method="GET", body=b"", headers=headers)
        if get_origin(target) == get_origin(self.url):
            return ask
        headers = {name: value for name, value in ask.headers.items() if name in _ACROSS_ORIGINS}
        if self.is_script:
            return replace(ask, headers=headers)
        # By default, a request for data has its cookies only as long as it stays at the page's origin.
        with_cookies = self.with_cookies and get_origin(self.url) != page_origin
        return replace(ask, headers=headers | {"origin": page_origin}, with_cookies=with_cookies)


class ResourceFetcher:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._timeout = crawler.settings.getfloat("DOWNLOAD_TIMEOUT")
        self._scripts: LocalCache[Hashable, Response] = LocalCache(_REMEMBERED_SCRIPTS)
        self._dead_until: dict[str, float] = {}

    async def fetch(self, ask: BrowserRequest, page_url: str, order: RenderOptions) -> Response:
        """Raises PageError, or what concerns more than this request."""
        # By the page's origin and session too, since they decide what may be fetched, and as whom.
        key = ask.url, ask.with_cookies, get_origin(page_url), order.build_request(ask.url).meta.get("cookiejar")
        if ask.is_script and key in self._scripts:
            return self._scripts[key]
        response = await self._follow_redirects(ask, page_url, order)
        if ask.is_script and _may_be_kept(response):
            self._scripts[key] = response
        return response

    async def _follow_redirects(self, ask: BrowserRequest, page_url: str, order: RenderOptions) -> Response:
        """Here, since Playwright does not route the next step of a redirect."""
        led_by, origin = page_url, get_origin(page_url)
        began_at_home = get_origin(ask.url) == origin
        for _ in range(_MOST_REDIRECTS):
            is_cross_origin = get_origin(ask.url) != origin and not ask.is_script
            if is_cross_origin:
                await self._preflight(ask, page_url, order, led_by)
            response = await self._send(ask, page_url, order, led_by)
            if response.status not in (301, 302, 303, 307, 308) or not (location := response.headers.get("Location")):
                # Chromium would take this response for one of the page's own origin.
                if is_cross_origin and began_at_home and not may_read(response, origin, with_cookies=ask.with_cookies):
                    raise CorsError
                return response
            target = redirect_target(ask.url, location, response.status)
            led_by, ask = ask.url, ask.redirected(target, response.status, origin)
        raise RedirectLoopError(f"redirect loop: no answer after {_MOST_REDIRECTS} redirects")

    async def _preflight(self, ask: BrowserRequest, page_url: str, order: RenderOptions, led_by: str) -> None:
        """Ask another origin's permission for a request that a plain form could not make. Raises PageError."""
        if headers := preflight_headers(get_origin(page_url), ask.method, ask.headers):
            question = BrowserRequest(ask.url, "OPTIONS", headers, b"", is_script=False, with_cookies=False)
            response = await self._send(question, page_url, order, led_by)
            if (error := http_error(response.status)).transient and response.status != 501:
                raise error
            if not passes_preflight(response, headers, with_cookies=ask.with_cookies):
                raise CorsError

    async def _send(self, ask: BrowserRequest, page_url: str, order: RenderOptions, led_by: str) -> Response:
        host, is_own = get_host(ask.url), get_site(ask.url) == get_site(page_url)
        if not is_own and time.monotonic() < self._dead_until.get(host, 0):
            raise PageError("its host timed out a moment ago", transient=True)
        while True:
            try:
                return await self._download(_request(ask, page_url, order, led_by), is_own=is_own)
            except RequestPostponed as wait:
                if not is_own:
                    raise PageError("its host has asked for a pause", transient=True) from wait
                await asyncio.sleep(wait.seconds)
            except (RequestInterrupted, ProxyLostError, HostBlockedError):
                raise
            except Exception as error:
                if isinstance(error, DownloadTimeoutError):
                    self._dead_until[host] = time.monotonic() + _SECONDS_TO_SPARE_A_DEAD_HOST
                raise to_page_error(error, self._crawler.settings) from error

    async def _download(self, request: Request, *, is_own: bool) -> Response:
        """Within one timeout, retries and all. At the page's own site, that runs from the request's turn."""
        download, asked_at = asyncio.create_task(self._crawler.engine.download_async(request)), time.monotonic()
        try:
            while not download.done():
                now = time.monotonic()
                if (left := request.meta.get(SENT_AT, now if is_own else asked_at) + self._timeout - now) <= 0:
                    raise DownloadTimeoutError
                await asyncio.wait([download], timeout=left)
            return download.result()
        finally:
            download.cancel()


def _request(ask: BrowserRequest, page_url: str, order: RenderOptions, led_by: str) -> Request:
    request = order.build_request(ask.url)
    for name, value in ask.headers.items():
        if name == "referer":  # a page may ask the browser to send its whole URL anywhere
            request.headers.setdefault(name, get_referrer(value, ask.url))
        elif not name.startswith(_CHROMIUMS_OWN):
            request.headers[name] = value
    if not ask.with_cookies and is_same_site(page_url, ask.url):
        request.meta["dont_merge_cookies"] = True
    # It counts as an image does: giving up on it shuts no site.
    request.meta.update({"dont_redirect": True, OBEYS_ROBOTS: True, SOURCE_URL: led_by, IS_IMAGE: True})
    if ask.is_script:
        request.meta[BAN_MARKERS] = ()  # it has the text of every notice that its site can show
    return request.replace(method=ask.method, body=ask.body, callback=NO_CALLBACK, errback=None)


def _may_be_kept(response: Response) -> bool:
    """A script may be data too, as JSONP is, and then depend on the page that asks."""
    rules = b",".join(response.headers.getlist("Cache-Control")).lower()
    is_a_file = any(name in response.headers for name in ("ETag", "Last-Modified")) or b"max-age" in rules
    is_static = is_a_file or response.url.partition("?")[0].endswith(".js")
    return response.status == 200 and is_static and b"no-store" not in rules
