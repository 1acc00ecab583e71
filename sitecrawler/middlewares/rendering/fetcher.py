"""Downloads the scripts and data of rendered pages through Scrapy, so that all the middlewares apply to them too.

It also enforces the parts of CORS that Chromium cannot: Playwright approves every preflight itself, and Chromium does
not see the redirects that the crawler follows for it.
"""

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
from sitecrawler.extract.urls import get_host, get_redirect_target, get_site
from sitecrawler.http import (
    BAN_MARKERS,
    IS_SUBRESOURCE,
    OBEYS_ROBOTS,
    SENT_AT,
    SOURCE_URL,
    RenderOptions,
    RequestInterrupted,
    RequestPostponed,
    http_error,
    to_page_error,
)
from sitecrawler.middlewares.rendering.cors import CorsError, allows_origin, build_preflight_headers, passes_preflight

_MAX_REDIRECTS = 20
_MAX_CACHED_SCRIPTS = 200
# Old pages load counters and libraries from hosts that are long dead. For this long after such a host has timed out,
# requests to it fail at once, instead of delaying every page.
_DEAD_HOST_SECONDS = 300
# Chromium's values for the headers with these prefixes are dropped, so that the crawler's own apply.
_DROPPED_HEADER_PREFIXES = ("cookie", "user-agent", "sec-", "accept-language", "accept-encoding")
_HEADERS_KEPT_ACROSS_ORIGINS = ("accept", "content-type", "referer")


@dataclass(frozen=True, slots=True)
class BrowserRequest:
    """Holds a request for a script or for data, as the browser made it."""

    url: str
    method: str
    headers: Mapping[str, str]
    body: bytes
    is_script: bool
    # True if it may carry the cookies of the page's site. A third party has a separate cookie jar for each site.
    with_cookies: bool

    def follow_redirect(self, target: str, status: int, page_origin: str) -> "BrowserRequest":
        """Return the request that a browser would send to `target` after a redirect with this status."""
        request = replace(self, url=target)
        if status <= 303:
            headers = {name: value for name, value in self.headers.items() if name != "content-type"}
            request = replace(request, method="GET", body=b"", headers=headers)
        if get_origin(target) == get_origin(self.url):
            return request
        headers = {name: value for name, value in request.headers.items() if name in _HEADERS_KEPT_ACROSS_ORIGINS}
        if self.is_script:
            return replace(request, headers=headers)
        # By default, a request for data carries cookies only as long as it stays at the page's origin.
        with_cookies = self.with_cookies and get_origin(self.url) != page_origin
        return replace(request, headers=headers | {"origin": page_origin}, with_cookies=with_cookies)


class ResourceFetcher:
    """Downloads what the browser requests, with redirects and CORS preflights, and caches static scripts."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._timeout = crawler.settings.getfloat("DOWNLOAD_TIMEOUT")
        self._script_cache: LocalCache[Hashable, Response] = LocalCache(_MAX_CACHED_SCRIPTS)
        self._dead_until: dict[str, float] = {}

    async def fetch(self, request: BrowserRequest, page_url: str, options: RenderOptions) -> Response:
        """Return the final response to a request that the page at `page_url` made. A static script may be cached.

        Raises PageError if only this request failed or CORS forbids it. Any other exception, such as a ban, concerns
        the whole page.
        """
        # The page's origin and cookie jar are part of the key, since they decide what may be fetched and as which user.
        cookie_jar = options.build_request(request.url).meta.get("cookiejar")
        key = request.url, request.with_cookies, get_origin(page_url), cookie_jar
        if request.is_script and key in self._script_cache:
            return self._script_cache[key]
        response = await self._follow_redirects(request, page_url, options)
        if request.is_script and _is_cacheable(response):
            self._script_cache[key] = response
        return response

    async def _follow_redirects(self, request: BrowserRequest, page_url: str, options: RenderOptions) -> Response:
        """Send the request, follow its redirects with CORS enforced, and return the final response.

        Playwright does not route a redirect's next hop. Raises CorsError if a preflight is refused, or if a redirect
        leads to another origin that does not let the page read the response, and RedirectLoopError after 20 hops.
        """
        source_url, origin = page_url, get_origin(page_url)
        began_same_origin = get_origin(request.url) == origin
        for _ in range(_MAX_REDIRECTS):
            needs_cors = get_origin(request.url) != origin and not request.is_script
            if needs_cors:
                await self._send_preflight(request, page_url, options, source_url)
            response = await self._send(request, page_url, options, source_url)
            target = get_redirect_target(request.url, response.status, response.headers.get("Location"))
            if target is None:
                # Chromium has seen no redirect, so it would treat this response as one from the page's own origin.
                is_unchecked = needs_cors and began_same_origin
                if is_unchecked and not allows_origin(response, origin, with_cookies=request.with_cookies):
                    raise CorsError
                return response
            source_url, request = request.url, request.follow_redirect(target, response.status, origin)
        raise RedirectLoopError(f"redirect loop: no response after {_MAX_REDIRECTS} redirects")

    async def _send_preflight(
        self, request: BrowserRequest, page_url: str, options: RenderOptions, source_url: str
    ) -> None:
        """Send a request's CORS preflight if it needs one. Raises CorsError if refused, or PageError if it fails."""
        if headers := build_preflight_headers(get_origin(page_url), request.method, request.headers):
            preflight = BrowserRequest(request.url, "OPTIONS", headers, b"", is_script=False, with_cookies=False)
            response = await self._send(preflight, page_url, options, source_url)
            error = http_error(response.status)
            if error.transient and response.status != 501:  # A 501 means that the server does not support OPTIONS.
                raise error
            if not passes_preflight(response, headers, with_cookies=request.with_cookies):
                raise CorsError

    async def _send(self, request: BrowserRequest, page_url: str, options: RenderOptions, source_url: str) -> Response:
        """Send one request without following redirects, and raise PageError if the download fails.

        It waits out a rate-limit pause of the page's own site. A request to another site fails at once if that site is
        paused, or if its host timed out in the last five minutes.
        """
        host, is_own_site = get_host(request.url), get_site(request.url) == get_site(page_url)
        if not is_own_site and time.monotonic() < self._dead_until.get(host, 0):
            raise PageError("its host timed out a moment ago", transient=True)
        while True:
            try:
                scrapy_request = _build_scrapy_request(request, page_url, options, source_url)
                return await self._download(scrapy_request, is_own_site=is_own_site)
            except RequestPostponed as postponed:
                if not is_own_site:
                    raise PageError("its host has asked for a pause", transient=True) from postponed
                await asyncio.sleep(postponed.seconds)
            except (RequestInterrupted, ProxyLostError, HostBlockedError):
                raise
            except Exception as error:
                if isinstance(error, DownloadTimeoutError):
                    self._dead_until[host] = time.monotonic() + _DEAD_HOST_SECONDS
                raise to_page_error(error, self._crawler.settings) from error

    async def _download(self, request: Request, *, is_own_site: bool) -> Response:
        """Download `request` within one DOWNLOAD_TIMEOUT, retries included, or raise DownloadTimeoutError.

        On the page's own site, the time that the request spends waiting in the throttle does not count.
        """
        download, started_at = asyncio.create_task(self._crawler.engine.download_async(request)), time.monotonic()
        try:
            while not download.done():
                now = time.monotonic()
                remaining = request.meta.get(SENT_AT, now if is_own_site else started_at) + self._timeout - now
                if remaining <= 0:
                    raise DownloadTimeoutError
                await asyncio.wait([download], timeout=remaining)
            return download.result()
        finally:
            download.cancel()


def _build_scrapy_request(original: BrowserRequest, page_url: str, options: RenderOptions, source_url: str) -> Request:
    request = options.build_request(original.url)
    for name, value in original.headers.items():
        if name == "referer":  # A page's referrer policy could make the browser send its whole URL anywhere.
            request.headers.setdefault(name, get_referrer(value, original.url))
        elif not name.startswith(_DROPPED_HEADER_PREFIXES):
            request.headers[name] = value
    if not original.with_cookies and is_same_site(page_url, original.url):
        request.meta["dont_merge_cookies"] = True
    # It is marked as a subresource, so that a rate limit on it does not stop the crawl of the site's pages.
    request.meta.update({"dont_redirect": True, OBEYS_ROBOTS: True, SOURCE_URL: source_url, IS_SUBRESOURCE: True})
    if original.is_script:
        request.meta[BAN_MARKERS] = ()  # A script contains the text of every notice that its site can show.
    return request.replace(method=original.method, body=original.body, callback=NO_CALLBACK, errback=None)


def _is_cacheable(response: Response) -> bool:
    """Return True if a script looks static: a 200 with a validator, a max-age or a .js path, and without no-store.

    Other scripts, such as JSONP, may depend on the page that asks.
    """
    cache_control = b",".join(response.headers.getlist("Cache-Control")).lower()
    has_validator = "ETag" in response.headers or "Last-Modified" in response.headers
    is_static = has_validator or b"max-age" in cache_control or response.url.partition("?")[0].endswith(".js")
    return response.status == 200 and is_static and b"no-store" not in cache_control
