"""Obeys robots.txt as RFC 9309 specifies.

Scrapy's own middleware lets requests through while the file is loading, and when it cannot be fetched.
"""

import asyncio
import re
import sys
import time
from contextlib import suppress
from copy import copy
from weakref import WeakKeyDictionary

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured, StopDownload
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK
from scrapy.robotstxt import RobotParser
from scrapy.utils.misc import build_from_crawler, load_object

from sitecrawler.component import Component
from sitecrawler.crawl.scope import SkipReason
from sitecrawler.exceptions import HostBlockedError, PageError, StorageError
from sitecrawler.extract.urls import escape_url_header, get_host, join_url
from sitecrawler.http import (
    BAN_MARKERS,
    OBEYS_ROBOTS,
    RequestInterrupted,
    RequestPostponed,
    RequestSkipped,
    get_inherited_meta,
    get_robots_url,
    http_error,
    is_subresource_request,
    to_page_error,
)
from sitecrawler.middlewares.compression import TRUNCATE_AT
from sitecrawler.middlewares.robots_parser import RobotsParser, get_robots_agent, remove_bom, truncate_rules
from sitecrawler.store import robots_cache

_SITEMAP_LINE = re.compile(rb"(?i)(?:^|[\r\n])[^\w#\r\n]*sitemap[ \t]*:[ \t]*([^\s#]+)")
# Old pages embed images from hosts that are long dead. For this long after such a host's robots.txt has failed, its
# images fail at once, instead of each waiting out the same timeouts.
_DEAD_HOST_SECONDS = 300
# RFC 9309 lets a copy be used for a day, and for longer while the file is unreachable.
_MAX_AGE_SECONDS = 24 * 3600
# Only the first 500 KiB are obeyed, but sitemaps are often listed at the end.
_MAX_DOWNLOAD_BYTES = 10 * 2**20


class RobotsMiddleware(Component):
    """Downloader middleware that holds each request until its robots.txt is loaded, and skips disallowed URLs.

    It applies only to requests with `meta[OBEYS_ROBOTS]`. It raises RequestSkipped for a disallowed URL, and PageError
    if the file is temporarily unreachable.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if not crawler.settings.getbool("ROBOTSTXT_OBEY"):
            raise NotConfigured
        self._agent = get_robots_agent(crawler.settings)
        self._parsers: dict[str, asyncio.Future[RobotParser]] = {}
        # Holds the time at which each loaded file is due to be read again.
        self._expiries: dict[str, float] = {}
        self._sitemap_urls: dict[str, list[str]] = {}
        self._downloader = _TruncatingDownloader(crawler)
        # Holds the latest error of each robots.txt that failed, with the time at which that error expires.
        self._failures: dict[str, tuple[float, PageError]] = {}

    async def process_request(self, request: Request) -> None:
        if not request.meta.get(OBEYS_ROBOTS):
            return
        parser = await self._get_parser(request)
        if not parser.allowed(request.url, self._agent):
            raise RequestSkipped(SkipReason.ROBOTS)

    async def get_sitemap_urls(self, url: str) -> list[str]:
        """Return the sitemap URLs that the robots.txt at `url` lists, loading the file if necessary."""
        await self._get_parser(Request(url))
        return self._sitemap_urls[url]

    async def _get_parser(self, request: Request) -> RobotParser:
        """Return the parsed robots.txt that applies to `request`. Concurrent callers share one download.

        Raises PageError if the file is temporarily unreachable. For five minutes, images then fail without a new try.
        """
        key = self._get_cache_key(request)
        if key in self._expiries and time.time() >= self._expiries[key]:
            del self._expiries[key]
            self._parsers[key] = asyncio.ensure_future(self._reload_parser(request, self._parsers[key]))
        elif key not in self._parsers:
            expires_at, error = self._failures.get(key, (0, None))
            if error and is_subresource_request(request) and time.monotonic() < expires_at:
                raise copy(error)
            self._parsers[key] = asyncio.ensure_future(self._load_first_parser(request))
        return await asyncio.shield(self._parsers[key])

    def _get_cache_key(self, request: Request) -> str:
        """Return the URL of the robots.txt for `request` as a cache key, with "#insecure" if no certificate is checked.

        A file fetched without a certificate check has its own key, so that it never applies to a checked request.
        """
        url = get_robots_url(request)
        return url if self.should_verify_certificate(request) else f"{url}#insecure"

    async def _load_first_parser(self, page_request: Request) -> RobotParser:
        key = self._get_cache_key(page_request)
        try:
            return await self._load_parser(page_request)
        except Exception as error:
            del self._parsers[key]  # The next page tries again.
            if isinstance(error, PageError):
                self._failures[key] = time.monotonic() + _DEAD_HOST_SECONDS, copy(error)
            raise

    async def _reload_parser(self, page_request: Request, old: asyncio.Future[RobotParser]) -> RobotParser:
        """Read an expired file again. While it is unreachable, keep the old rules, and try every five minutes."""
        key = self._get_cache_key(page_request)
        try:
            return await self._load_parser(page_request)
        except PageError:
            self._expiries[key] = time.time() + _DEAD_HOST_SECONDS
            return old.result()
        except Exception:
            self._parsers[key], self._expiries[key] = old, 0  # The next page tries again.
            raise

    async def _load_parser(self, page_request: Request) -> RobotParser:
        url, settings = get_robots_url(page_request), self.crawler.settings
        meta = {"download_slot": get_host(url), BAN_MARKERS: page_request.meta.get(BAN_MARKERS)}
        request = Request(url, callback=NO_CALLBACK, meta=meta | get_inherited_meta(page_request))
        body = await self._download(request)
        sitemap_urls = (join_url(url, escape_url_header(value)) for value in _SITEMAP_LINE.findall(body))
        self._sitemap_urls[url] = list(filter(None, sitemap_urls))
        parser_class = load_object(
            settings["ROBOTSTXT_PARSER"] if settings.getpriority("ROBOTSTXT_PARSER") else RobotsParser
        )
        parser: RobotParser = build_from_crawler(parser_class, self.crawler, truncate_rules(body))
        await self.crawler.signals.send_catch_log_async(signals.robots_parsed, robotparser=parser, request=request)
        self._expiries[self._get_cache_key(page_request)] = time.time() + _MAX_AGE_SECONDS
        return parser

    async def _download(self, request: Request) -> bytes:
        """Return the body of a robots.txt, or b"", which allows everything, after a permanent error such as a 404.

        Raises PageError if the file is temporarily unreachable, so that nothing on the host is fetched.
        """
        try:
            response = await self._downloader.download(request)
        except (RequestInterrupted, RequestPostponed, HostBlockedError):
            raise
        except Exception as error:
            cause = to_page_error(error, self.crawler.settings)
            if cause.transient:
                raise cause from error
            return b""
        cause = http_error(response.status)
        if cause.transient:
            reason = f"its robots.txt gave {cause} (if the site is yours, try -s ROBOTSTXT_OBEY=0)"
            raise PageError(reason, response.status, transient=True)
        return remove_bom(response.body) if response.status < 300 else b""


class CachedRobotsMiddleware(RobotsMiddleware):
    """Extends RobotsMiddleware to cache each robots.txt in the database, so that a list's later runs rarely fetch it.

    A file is dropped from the cache when it disallows a request. Storage errors are ignored here, because the list's
    next write reports them.
    """

    async def process_request(self, request: Request) -> None:
        try:
            await super().process_request(request)
        except RequestSkipped:
            # Drop the cached file, so that a site owner who lifts the rule need not wait a day for it to expire.
            with suppress(StorageError), self.job.database.writing() as connection:
                robots_cache.remove(connection, self._get_cache_key(request))
            raise

    async def _download(self, request: Request) -> bytes:
        key = self._get_cache_key(request)
        with suppress(StorageError), self.job.database.reading() as connection:
            if (body := robots_cache.find(connection, key)) is not None:
                return remove_bom(body)
        body = truncate_rules(await super()._download(request))
        with suppress(StorageError), self.job.database.writing() as connection:
            robots_cache.save(connection, key, body)
        return body


class _TruncatingDownloader:
    """Downloads the first 10 MiB of a file. Scrapy's size limit would refuse a larger one, and so lose its rules."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._download_count = 0
        self._sizes: WeakKeyDictionary[Request, int] = WeakKeyDictionary()

    async def download(self, request: Request) -> Response:
        request.meta.update({"download_maxsize": sys.maxsize, TRUNCATE_AT: _MAX_DOWNLOAD_BYTES})
        # The receiver is connected only while it is needed, because Scrapy calls it for each packet of every page.
        self._download_count += 1
        self._crawler.signals.connect(self._bytes_received, signals.bytes_received)
        try:
            return await self._crawler.engine.download_async(request)
        finally:
            self._download_count -= 1
            if not self._download_count:
                self._crawler.signals.disconnect(self._bytes_received, signals.bytes_received)

    def _bytes_received(self, request: Request, data: bytes) -> None:
        if limit := request.meta.get(TRUNCATE_AT):
            self._sizes[request] = self._sizes.get(request, 0) + len(data)
            if self._sizes[request] >= limit:
                raise StopDownload(fail=False)
