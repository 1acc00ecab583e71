"""Finds and fetches sitemaps, through the same middlewares as pages."""

import asyncio
import logging
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from sitecrawler.component import CrawlComponent
from sitecrawler.crawl.task import CrawlTask
from sitecrawler.exceptions import HostBlockedError, PageError
from sitecrawler.extensions.sandboxes import create_page_sandbox
from sitecrawler.extract.sitemaps import Sitemap, may_be_sitemap, parse_sitemap
from sitecrawler.extract.urls import get_host, join_url
from sitecrawler.http import (
    OBEYS_ROBOTS,
    SOURCE_URL,
    RequestInterrupted,
    RequestSkipped,
    http_error,
    retry_while_postponed,
    to_page_error,
)
from sitecrawler.items import Failure
from sitecrawler.middlewares.robots import RobotsMiddleware, get_robots_url

# A sitemap may be this many times as large, and as slow, as a page.
_ALLOWANCE = 5


@dataclass(frozen=True, slots=True)
class SitemapLocation:
    url: str
    named_by: str
    # Nothing says that there is a sitemap, so its absence is no failure.
    is_a_guess: bool = False


class SitemapFiles:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._sandbox = create_page_sandbox(crawler.settings)

    async def places(self, landing: str, is_in_a_folder: bool) -> list[SitemapLocation]:
        """Those that robots.txt names, or else the usual one."""
        named, url = list[str](), get_robots_url(Request(landing))
        if robots := self._crawler.get_downloader_middleware(RobotsMiddleware):
            with suppress(PageError):  # the guess then fails for the same reason, and is listed
                named = await retry_while_postponed(lambda: robots.get_sitemap_urls(url))
        usual = [join_url(landing, path) for path in ["/sitemap.xml"] * (not named) + ["sitemap.xml"] * is_in_a_folder]
        return [SitemapLocation(each, url) for each in named] + [
            SitemapLocation(each, landing, is_a_guess=True) for each in usual if each
        ]

    async def read(self, place: SitemapLocation) -> Sitemap | None:
        """Raises PageError."""
        try:
            body = await self._download(place)
        except PageError as error:
            is_absent = isinstance(error.__cause__, RequestSkipped) or (error.status and not error.transient)
            if place.is_a_guess and is_absent:
                return None
            raise
        if place.is_a_guess and not may_be_sitemap(body):
            return None
        return await self._sandbox.run(parse_sitemap, (place.url, body))

    async def close(self) -> None:
        await self._sandbox.close()

    async def _download(self, place: SitemapLocation) -> bytes:
        settings = self._crawler.settings
        meta = {OBEYS_ROBOTS: True, SOURCE_URL: place.named_by, "verbatim_url": True}
        meta["download_maxsize"] = settings.getint("DOWNLOAD_MAXSIZE") * _ALLOWANCE
        meta["download_timeout"] = settings.getfloat("DOWNLOAD_TIMEOUT") * _ALLOWANCE
        request = Request(place.url, meta=meta | {"download_slot": get_host(place.url)})
        try:
            response = await retry_while_postponed(lambda: self._crawler.engine.download_async(request.copy()))
        except (RequestInterrupted, HostBlockedError):
            raise
        except Exception as error:
            raise to_page_error(error, settings, _ALLOWANCE) from error
        if response.status >= 300:
            raise http_error(response.status)
        return response.body


# MERGED middlewares.sitemaps: Reads a crawl's sitemaps once its scope is fixed, and offers their URLs as links of a
# start page.
#
# Every run and every worker reads them itself, so nothing about them has to survive a kill.


logger = logging.getLogger(__name__)

_MOST_FILES = 5000
# Past this, pages are asked for though a sitemap might vouch for them.
_MOST_LASTMODS = 200_000
_SECONDS_TO_WAIT_FOR_LASTMODS = 5


class SitemapSeeder(CrawlComponent):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if not self.job.config.reads_sitemaps:
            raise NotConfigured
        self._files = SitemapFiles(crawler)
        self._lastmods: dict[str, str] = {}
        self._reading: asyncio.Task[None] | None = None
        self._deadline = 0.0
        self.job.frontier.scout = self._begin
        crawler.signals.connect(self._close, signals.spider_closed)

    async def lastmod_of(self, url: str) -> str | None:
        if self._reading and not self._reading.done() and (seconds := self._deadline - time.monotonic()) > 0:
            await asyncio.wait([self._reading], timeout=seconds)
        return self._lastmods.get(url)

    def _begin(self, landings: list[str]) -> asyncio.Task[None]:
        if self._reading:
            self._reading.cancel()
        self._deadline = time.monotonic() + _SECONDS_TO_WAIT_FOR_LASTMODS
        self._reading = asyncio.create_task(self._read_or_tell(landings))
        return self._reading

    async def _close(self) -> None:
        if self._reading:
            self._reading.cancel()
            await asyncio.wait([self._reading])
        await self._files.close()

    async def _read_or_tell(self, landings: list[str]) -> None:
        try:
            await self._read_all(landings)
        except RequestInterrupted:
            pass
        except HostBlockedError as error:
            self.job.add_error(str(error))
        except Exception:
            logger.exception("Unexpected error in reading sitemaps")

    async def _read_all(self, landings: list[str]) -> None:
        is_in_a_folder = self.job.config.scope == "path"
        waiting = deque([place for url in landings for place in await self._files.places(url, is_in_a_folder)])
        met: set[str] = set()
        while waiting:
            if (place := waiting.popleft()).url in met:
                continue
            if len(met) == _MOST_FILES:
                self._fail(place, PageError(f"a crawl reads no more than {_MOST_FILES:,} sitemaps"))
                return
            met.add(place.url)
            try:
                waiting += await self._read(place)
            except PageError as error:
                self._fail(place, error)

    async def _read(self, place: SitemapLocation) -> list[SitemapLocation]:
        """Returns the sitemaps that it names."""
        if not (sitemap := await self._files.read(place)):
            return []
        mask = self.job.keyring.mask
        pages = {mask(url): lastmod for url, lastmod in sitemap.pages.items()}
        if len(self._lastmods) < _MOST_LASTMODS:
            self._lastmods |= {url: lastmod for url, lastmod in pages.items() if lastmod}
        source, frontier = CrawlTask(mask(place.url)), self.job.frontier
        for url in self.job.follower.filter_links(source, pages):
            frontier.enqueue(source.follow_link(url))
        frontier.commit()
        if sitemap.is_truncated:
            self._fail(place, PageError("it is cut short, and was read as far as it goes"))
        return [SitemapLocation(url, place.url) for url in sitemap.sitemaps]

    def _fail(self, place: SitemapLocation, error: PageError) -> None:
        hide = self.job.config.secrets.redact
        reason = hide(f"sitemap: {error}")
        failure = Failure(hide(place.url), reason, error.status, hide(place.named_by), error.transient)
        self.job.stats.add_failure(failure)
        self.job.batch.add_failure(failure)
