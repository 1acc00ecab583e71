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

from sitecrawler.errors import PageError, ProxyLostError, RedirectLoopError, ShutOutError
from sitecrawler.extract.urls import absolute, host_of, redirect_target, site_of
from sitecrawler.meta import BAN_MARKERS, IS_IMAGE, LED_BY, OBEYS_ROBOTS, SENT_AT, RenderOrder
from sitecrawler.middlewares.reasons import explain
from sitecrawler.unanswered import Interrupted, NotYet

_MOST_REDIRECTS = 20
_REMEMBERED_SCRIPTS = 200
# Old pages name counters and libraries on hosts that are long dead. Each page would wait for them anew.
_SECONDS_TO_SPARE_A_DEAD_HOST = 300
_CHROMIUMS_OWN = ("cookie", "user-agent", "sec-", "accept-language", "accept-encoding")
_ACROSS_ORIGINS = ("accept", "content-type")


@dataclass(frozen=True, slots=True)
class Ask:
    """A request as the browser has made it."""

    url: str
    method: str
    headers: Mapping[str, str]
    body: bytes
    is_script: bool

    def redirected(self, target: str, status: int) -> "Ask":
        ask = replace(self, url=target) if status > 303 else replace(self, url=target, method="GET", body=b"")
        if absolute(target, "/") == absolute(self.url, "/"):
            return ask
        return replace(ask, headers={name: value for name, value in ask.headers.items() if name in _ACROSS_ORIGINS})


class Fetcher:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._timeout = crawler.settings.getfloat("DOWNLOAD_TIMEOUT")
        self._scripts: LocalCache[Hashable, Response] = LocalCache(_REMEMBERED_SCRIPTS)
        self._dead_until: dict[str, float] = {}

    async def fetch(self, ask: Ask, page_url: str, order: RenderOrder) -> Response:
        """Raises PageError, or what concerns more than this request."""
        # By the page's host and session too, since they decide what may be fetched, and as whom.
        key = ask.url, host_of(page_url), order.request_for(ask.url).meta.get("cookiejar")
        if ask.is_script and key in self._scripts:
            return self._scripts[key]
        response = await self._follow_redirects(ask, page_url, order)
        if ask.is_script and _may_be_kept(response):
            self._scripts[key] = response
        return response

    async def _follow_redirects(self, ask: Ask, page_url: str, order: RenderOrder) -> Response:
        """Here, since Playwright does not route the next step of a redirect."""
        led_by = page_url
        for _ in range(_MOST_REDIRECTS):
            response = await self._send(ask, order, led_by, is_own=site_of(ask.url) == site_of(page_url))
            if response.status not in (301, 302, 303, 307, 308) or not (location := response.headers.get("Location")):
                return response
            led_by, ask = ask.url, ask.redirected(redirect_target(ask.url, location, response.status), response.status)
        raise RedirectLoopError(f"redirect loop: no answer after {_MOST_REDIRECTS} redirects")

    async def _send(self, ask: Ask, order: RenderOrder, led_by: str, *, is_own: bool) -> Response:
        host = host_of(ask.url)
        if not is_own and time.monotonic() < self._dead_until.get(host, 0):
            raise PageError("its host timed out a moment ago", transient=True)
        while True:
            try:
                return await self._download(_request(ask, order, led_by), is_own=is_own)
            except NotYet as wait:
                if not is_own:
                    raise PageError("its host has asked for a pause", transient=True) from wait
                await asyncio.sleep(wait.seconds)
            except (Interrupted, ProxyLostError, ShutOutError):
                raise
            except Exception as error:
                if isinstance(error, DownloadTimeoutError):
                    self._dead_until[host] = time.monotonic() + _SECONDS_TO_SPARE_A_DEAD_HOST
                raise explain(error, self._crawler.settings) from error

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


def _request(ask: Ask, order: RenderOrder, led_by: str) -> Request:
    request = order.request_for(ask.url)
    for name, value in ask.headers.items():
        if not name.startswith(_CHROMIUMS_OWN) and not (name == "referer" and name in request.headers):
            request.headers[name] = value
    # It counts as an image does: giving up on it shuts no site.
    request.meta.update({"dont_redirect": True, OBEYS_ROBOTS: True, LED_BY: led_by, IS_IMAGE: True})
    if ask.is_script:
        request.meta[BAN_MARKERS] = ()  # it has the text of every notice that its site can show
    return request.replace(method=ask.method, body=ask.body, callback=NO_CALLBACK, errback=None)


def _may_be_kept(response: Response) -> bool:
    """A script may be data too, as JSONP is, and then depend on the page that asks."""
    rules = b",".join(response.headers.getlist("Cache-Control")).lower()
    is_a_file = any(name in response.headers for name in ("ETag", "Last-Modified")) or b"max-age" in rules
    is_static = is_a_file or response.url.partition("?")[0].endswith(".js")
    return response.status == 200 and is_static and b"no-store" not in rules
