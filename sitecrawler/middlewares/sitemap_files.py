"""Finds and fetches sitemaps, through the same middlewares as pages."""

from contextlib import suppress
from dataclasses import dataclass

from scrapy import Request
from scrapy.crawler import Crawler

from sitecrawler.errors import PageError, ShutOutError
from sitecrawler.extract.sitemaps import Sitemap, may_be_a_sitemap, read_sitemap
from sitecrawler.extract.urls import absolute, host_of
from sitecrawler.meta import LED_BY, OBEYS_ROBOTS
from sitecrawler.middlewares.reasons import explain, http_error
from sitecrawler.middlewares.robots import RobotsMiddleware, robots_url
from sitecrawler.parsing import sandbox_for
from sitecrawler.unanswered import Interrupted, Skipped, after_any_pause

# A sitemap may be this many times as large, and as slow, as a page.
_ALLOWANCE = 5


@dataclass(frozen=True, slots=True)
class Place:
    url: str
    named_by: str
    # Nothing says that there is a sitemap, so its absence is no failure.
    is_a_guess: bool = False


class SitemapFiles:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._sandbox = sandbox_for(crawler.settings)

    async def places(self, landing: str, is_in_a_folder: bool) -> list[Place]:
        """Those that robots.txt names, or else the usual one."""
        named, url = list[str](), robots_url(Request(landing))
        if robots := self._crawler.get_downloader_middleware(RobotsMiddleware):
            with suppress(PageError):  # the guess then fails for the same reason, and is listed
                named = await after_any_pause(lambda: robots.sitemaps(url))
        usual = [absolute(landing, path) for path in ["/sitemap.xml"] * (not named) + ["sitemap.xml"] * is_in_a_folder]
        return [Place(each, url) for each in named] + [Place(each, landing, is_a_guess=True) for each in usual if each]

    async def read(self, place: Place) -> Sitemap | None:
        """Raises PageError."""
        try:
            body = await self._download(place)
        except PageError as error:
            is_absent = isinstance(error.__cause__, Skipped) or (error.status and not error.transient)
            if place.is_a_guess and is_absent:
                return None
            raise
        if place.is_a_guess and not may_be_a_sitemap(body):
            return None
        return await self._sandbox.run(read_sitemap, (place.url, body))

    async def close(self) -> None:
        await self._sandbox.close()

    async def _download(self, place: Place) -> bytes:
        settings = self._crawler.settings
        meta = {OBEYS_ROBOTS: True, LED_BY: place.named_by, "verbatim_url": True}
        meta["download_maxsize"] = settings.getint("DOWNLOAD_MAXSIZE") * _ALLOWANCE
        meta["download_timeout"] = settings.getfloat("DOWNLOAD_TIMEOUT") * _ALLOWANCE
        request = Request(place.url, meta=meta | {"download_slot": host_of(place.url)})
        try:
            response = await after_any_pause(lambda: self._crawler.engine.download_async(request.copy()))
        except (Interrupted, ShutOutError):
            raise
        except Exception as error:
            raise explain(error, settings, _ALLOWANCE) from error
        if response.status >= 300:
            raise http_error(response.status)
        return response.body
