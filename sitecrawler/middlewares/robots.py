"""Obeys robots.txt by RFC 9309. Scrapy's own middleware lets requests by while the file loads, or if it fails."""

import asyncio
import re
import time
from contextlib import suppress
from copy import copy

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http.request import NO_CALLBACK
from scrapy.robotstxt import RobotParser
from scrapy.settings import BaseSettings
from scrapy.utils.misc import build_from_crawler, load_object

from sitecrawler.component import CertificatePolicy, Component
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
    http_error,
    is_image_request,
    to_page_error,
)
from sitecrawler.store import robots_cache

_SITEMAP = re.compile(rb"(?i)(?:^|[\r\n])[^\w#\r\n]*sitemap[ \t]*:[ \t]*([^\s#]+)")
# Old pages name picture hosts that are long dead. Each of their images would wait out the same timeouts.
_SECONDS_TO_SPARE_A_DEAD_HOST = 300


class RobotsMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if not crawler.settings.getbool("ROBOTSTXT_OBEY"):
            raise NotConfigured
        self._agent = get_robots_agent(crawler.settings)
        self._certificates = CertificatePolicy(crawler)
        self._rules: dict[str, asyncio.Future[RobotParser]] = {}
        self._sitemaps: dict[str, list[str]] = {}
        self._failures: dict[str, tuple[float, PageError]] = {}

    async def process_request(self, request: Request) -> None:
        if not request.meta.get(OBEYS_ROBOTS):
            return
        key = self.cache_key(request)
        if key not in self._rules:
            until, error = self._failures.get(key, (0, None))
            if error and is_image_request(request) and time.monotonic() < until:
                raise copy(error)
            self._rules[key] = asyncio.ensure_future(self._load(request))
        if not (await asyncio.shield(self._rules[key])).allowed(request.url, self._agent):
            raise RequestSkipped(SkipReason.ROBOTS)

    async def get_sitemap_urls(self, url: str) -> list[str]:
        """Those that the robots.txt at `url` names."""
        request = Request(url)
        if (key := self.cache_key(request)) not in self._rules:
            self._rules[key] = asyncio.ensure_future(self._load(request))
        await asyncio.shield(self._rules[key])
        return self._sitemaps[url]

    def cache_key(self, request: Request) -> str:
        """Name the robots.txt for `request`. One that came with no certificate check serves no checked request."""
        url = get_robots_url(request)
        return url if self._certificates.should_verify(request) else f"{url}#insecure"

    async def _load(self, page: Request) -> RobotParser:
        url, key = get_robots_url(page), self.cache_key(page)
        meta = {"download_slot": get_host(url), BAN_MARKERS: page.meta.get(BAN_MARKERS)} | get_inherited_meta(page)
        request = Request(url, callback=NO_CALLBACK, meta=meta)
        try:
            body = await self.download(request)
        except Exception as error:
            del self._rules[key]  # the next page asks again
            if isinstance(error, PageError):
                self._failures[key] = time.monotonic() + _SECONDS_TO_SPARE_A_DEAD_HOST, copy(error)
            raise
        named = (join_url(url, escape_url_header(each)) for each in _SITEMAP.findall(body))
        self._sitemaps[url] = list(filter(None, named))
        rules: RobotParser = build_from_crawler(
            load_object(self.crawler.settings["ROBOTSTXT_PARSER"]), self.crawler, body
        )
        await self.crawler.signals.send_catch_log_async(signals.robots_parsed, robotparser=rules, request=request)
        return rules

    async def download(self, request: Request) -> bytes:
        """A file that is not there allows everything. One that cannot be reached allows nothing."""
        try:
            response = await self.crawler.engine.download_async(request)
        except (RequestInterrupted, RequestPostponed, HostBlockedError):
            raise
        except Exception as error:
            cause = to_page_error(error, self.crawler.settings)
            if cause.transient:
                raise cause from error
            return b""
        if (cause := http_error(response.status)).transient:
            reason = f"its robots.txt gave {cause} (if the site is yours, try -s ROBOTSTXT_OBEY=0)"
            raise PageError(reason, response.status, transient=True)
        return response.body if response.status < 300 else b""


def get_robots_url(request: Request) -> str:
    url = join_url(request.url, "/robots.txt")
    assert url is not None
    return url


def get_robots_agent(settings: BaseSettings) -> str:
    """The name to look for in robots.txt."""
    return str(settings["ROBOTSTXT_USER_AGENT"] or settings["USER_AGENT"])


# MERGED middlewares.kept_robots: Spares a watched site the request for its robots.txt on every run.


class CachedRobotsMiddleware(RobotsMiddleware):
    """A store that fails is left for the ledger to report."""

    async def process_request(self, request: Request) -> None:
        try:
            await super().process_request(request)
        except RequestSkipped:
            # Whoever lifts the ban should not have to wait a day.
            with suppress(StorageError), self.job.database.writing() as connection:
                robots_cache.remove(connection, self.cache_key(request))
            raise

    async def download(self, request: Request) -> bytes:
        with suppress(StorageError), self.job.database.reading() as connection:
            if (body := robots_cache.find(connection, self.cache_key(request))) is not None:
                return body
        body = await super().download(request)
        with suppress(StorageError), self.job.database.writing() as connection:
            robots_cache.save(connection, self.cache_key(request), body)
        return body
