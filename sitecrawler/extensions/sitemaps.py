"""Reads a crawl's sitemaps once all start URLs have answered, and enqueues their URLs as links of a start page.

Every run and every worker reads the sitemaps itself, so nothing about them has to survive a kill.
"""

import asyncio
import logging
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from sitecrawler import http
from sitecrawler.component import CrawlComponent
from sitecrawler.crawl.task import CrawlTask
from sitecrawler.exceptions import HostBlockedError, PageError, StorageError
from sitecrawler.extensions.sandboxes import create_page_sandbox
from sitecrawler.extract.links.sitemaps import Sitemap, may_be_sitemap, parse_sitemap
from sitecrawler.extract.urls import get_host, join_url
from sitecrawler.items import Failure

logger = logging.getLogger(__name__)

_MAX_SITEMAPS = 5000
# A sitemap may be this many times as large, and as slow, as a page.
_LIMIT_FACTOR = 5
# Beyond this many, pages are requested even if their lastmod would show that they are unchanged.
_MAX_LASTMODS = 200_000
_LASTMOD_WAIT_SECONDS = 5


@dataclass(frozen=True, slots=True)
class SitemapLocation:
    """Holds the URL of a sitemap, and the URL of the robots.txt, sitemap index or start page that led to it."""

    url: str
    source_url: str
    # A guessed URL is only the usual place for a sitemap, so finding none there is no failure.
    is_guess: bool = False


@runtime_checkable
class RobotsReader(Protocol):
    """Names what the seeder needs of RobotsMiddleware, which an extension may not import."""

    async def get_sitemap_urls(self, url: str) -> list[str]: ...


class SitemapSeeder(CrawlComponent):
    """Extension that fetches sitemaps through the same middlewares as pages, and enqueues the URLs in them."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if not self.job.config.reads_sitemaps:
            raise NotConfigured
        self._sandbox = create_page_sandbox(crawler.settings)
        self._lastmods: dict[str, str] = {}
        self._lastmod_deadline = 0.0
        self._seeding: asyncio.Task[None] | None = None
        self.job.frontier.seeder = self._start
        crawler.signals.connect(self._close, signals.spider_closed)

    async def get_lastmod(self, url: str) -> str | None:
        """Return the lastmod that a sitemap gives for `url`, or None. At first, wait a few seconds for the sitemaps."""
        seconds_left = self._lastmod_deadline - time.monotonic()
        if self._seeding and not self._seeding.done() and seconds_left > 0:
            await asyncio.wait([self._seeding], timeout=seconds_left)
        return self._lastmods.get(url)

    def _start(self, landing_urls: list[str]) -> asyncio.Task[None]:
        if self._seeding:
            self._seeding.cancel()
        self._lastmod_deadline = time.monotonic() + _LASTMOD_WAIT_SECONDS
        self._seeding = asyncio.create_task(self._seed(landing_urls))
        return self._seeding

    async def _close(self) -> None:
        if self._seeding:
            self._seeding.cancel()
            await asyncio.wait([self._seeding])
        await self._sandbox.close()

    async def _seed(self, landing_urls: list[str]) -> None:
        try:
            await self._read_all(deque([location for url in landing_urls for location in await self._locate(url)]))
        except http.RequestInterrupted:
            pass
        except HostBlockedError as error:
            self.job.add_error(str(error))
        except StorageError as error:
            self.job.frontier.error = error
        except Exception:
            logger.exception("Unexpected error in reading sitemaps")

    async def _locate(self, landing_url: str) -> list[SitemapLocation]:
        """Return the sitemaps that robots.txt lists for a start page's final URL, or else a guess at /sitemap.xml.

        If the crawl is limited to a path, also guess at the sitemap.xml in that page's folder.
        """
        robots_url = http.get_robots_url(Request(landing_url))
        declared: list[str] = []
        if robots := self.crawler.get_downloader_middleware(RobotsReader):  # type: ignore[type-abstract]
            with suppress(PageError):  # /sitemap.xml then fails for the same reason, and is reported.
                declared = await http.retry_while_postponed(lambda: robots.get_sitemap_urls(robots_url))
        guesses = [] if declared else [join_url(landing_url, "/sitemap.xml")]
        if self.job.config.scope == "path":
            guesses.append(join_url(landing_url, "sitemap.xml"))
        locations = [SitemapLocation(url, robots_url) for url in declared]
        return locations + [SitemapLocation(url, landing_url, is_guess=True) for url in guesses if url]

    async def _read_all(self, locations: deque[SitemapLocation]) -> None:
        """Fetch these sitemaps and those that they list, once each, enqueuing their pages and recording failures."""
        seen: set[str] = set()
        while locations:
            location = locations.popleft()
            if location.url in seen:
                continue
            if len(seen) == _MAX_SITEMAPS:
                self._record_failure(location, PageError(f"a crawl reads no more than {_MAX_SITEMAPS:,} sitemaps"))
                return
            seen.add(location.url)
            try:
                sitemap = await self._fetch(location)
            except PageError as error:
                self._record_failure(location, error)
                continue
            if sitemap:
                self._enqueue_pages(location, sitemap)
                locations += [SitemapLocation(url, location.url) for url in sitemap.sitemaps]

    async def _fetch(self, location: SitemapLocation) -> Sitemap | None:
        """Download and parse a sitemap, or raise PageError. Return None if the URL was only a guess and has none."""
        try:
            body = await self._download(location)
        except PageError as error:
            is_absent = isinstance(error.__cause__, http.RequestSkipped) or (error.status and not error.transient)
            if location.is_guess and is_absent:
                return None
            raise
        if location.is_guess and not may_be_sitemap(body):
            return None
        return await self._sandbox.run(parse_sitemap, (location.url, body))

    async def _download(self, location: SitemapLocation) -> bytes:
        settings = self.crawler.settings
        meta = {
            http.OBEYS_ROBOTS: True,
            http.SOURCE_URL: location.source_url,
            "verbatim_url": True,
            "download_maxsize": settings.getint("DOWNLOAD_MAXSIZE") * _LIMIT_FACTOR,
            "download_timeout": settings.getfloat("DOWNLOAD_TIMEOUT") * _LIMIT_FACTOR,
            "download_slot": get_host(location.url),
        }
        request = Request(location.url, meta=meta)
        try:
            response = await http.retry_while_postponed(lambda: self.crawler.engine.download_async(request.copy()))
        except (http.RequestInterrupted, HostBlockedError):
            raise
        except Exception as error:
            raise http.to_page_error(error, settings, _LIMIT_FACTOR) from error
        if response.status >= 300:
            raise http.http_error(response.status)
        return response.body

    def _enqueue_pages(self, location: SitemapLocation, sitemap: Sitemap) -> None:
        """Enqueue the sitemap's new pages in scope at depth 1, and keep their lastmods. Report it if it is cut off."""
        mask = self.job.url_masker.mask
        pages = {mask(url): lastmod for url, lastmod in sitemap.pages.items()}
        if len(self._lastmods) < _MAX_LASTMODS:
            self._lastmods |= {url: lastmod for url, lastmod in pages.items() if lastmod}
        source = CrawlTask(mask(location.url))
        self.job.frontier.enqueue(*map(source.follow_link, self.job.follower.filter_links(source, pages)))
        self.job.frontier.commit()
        if sitemap.is_truncated:
            self._record_failure(location, PageError("it is cut short, and was read as far as it goes"))

    def _record_failure(self, location: SitemapLocation, error: PageError) -> None:
        redact = self.job.config.secrets.redact
        reason = redact(f"sitemap: {error}")
        failure = Failure(redact(location.url), reason, error.status, redact(location.source_url), error.transient)
        self.job.stats.add_failure(failure)
        self.job.batch.add_failure(failure)
