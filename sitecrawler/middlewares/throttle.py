"""Spaces out the requests to each host: by our own delay, its Crawl-delay, and its Retry-After."""

import asyncio
import math
import time
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.robotstxt import RobotParser
from scrapy.utils.httpobj import urlparse_cached

from sitecrawler.component import DELAY, IS_IMAGE, Component, robots_agent
from sitecrawler.errors import PageError
from sitecrawler.extensions.interrupt import interrupt_of
from sitecrawler.extract.addresses import is_loopback
from sitecrawler.extract.urls import site_of
from sitecrawler.output.terminal import say

DEFAULT_DELAY = 0.25
# A host that asks for a longer pause is left alone, and its pages fail for this run.
LONGEST_PAUSE = 300
_LONG_PAUSE = "the site asked for a long pause (Retry-After)"


@dataclass(slots=True)
class Host:
    delay: float
    crawl_delay: float = 0
    last_request: float = -math.inf
    paused_until: float = -math.inf
    # A long pause that an image was told of. Pages go on until one of them is told too.
    no_images_until: float = -math.inf
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    def wait(self, delay: float | None) -> float:
        """A `delay` from a list's config stands in for ours, but not for the site's."""
        gap = max(self.delay if delay is None else delay, self.crawl_delay)
        return max(self.last_request + gap, self.paused_until) - time.monotonic()


class ThrottleMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._interrupt = interrupt_of(crawler)
        self._hosts: dict[str, Host] = {}
        crawler.signals.connect(self._robots_parsed, signals.robots_parsed)

    async def process_request(self, request: Request) -> None:
        host, delay = self._host(request), request.meta.get(DELAY)
        if request.meta.get(IS_IMAGE) and time.monotonic() < host.no_images_until:
            raise PageError(_LONG_PAUSE, transient=True)
        if host.wait(delay) > 0 or host.turn.locked():
            async with self._interrupt.may_cut_short(), host.turn:
                while host.wait(delay) > 0:
                    if host.paused_until - time.monotonic() > LONGEST_PAUSE:
                        raise PageError(_LONG_PAUSE, transient=True)
                    await asyncio.sleep(host.wait(delay))
        host.last_request = time.monotonic()

    def process_response(self, request: Request, response: Response) -> Response:
        if response.status in (429, 503) and (value := response.headers.get("Retry-After")):
            host, seconds = self._host(request), _seconds(value.decode("latin-1"))
            if request.meta.get(IS_IMAGE) and seconds > LONGEST_PAUSE:
                host.no_images_until = time.monotonic() + seconds
            else:
                host.paused_until = max(host.paused_until, time.monotonic() + seconds)
        return response

    def _robots_parsed(self, robotparser: RobotParser, request: Request) -> None:
        settings, host = self.crawler.settings, self._host(request)
        asked = robotparser.crawl_delay(robots_agent(settings))
        if asked and asked > host.crawl_delay:
            host.crawl_delay = asked
            if asked > host.delay and settings.getbool("LOG_ENABLED"):  # or a slow crawl looks like a hung one
                say(f"{request.url} asks for {asked:g} s between requests.")

    def _host(self, request: Request) -> Host:
        site = site_of(request.url)
        if site not in self._hosts:
            settings, url = self.crawler.settings, urlparse_cached(request)
            is_ours_to_choose = not settings.getpriority("DOWNLOAD_DELAY") and not is_loopback(url.hostname or "")
            self._hosts[site] = Host(DEFAULT_DELAY if is_ours_to_choose else settings.getfloat("DOWNLOAD_DELAY"))
        return self._hosts[site]


def _seconds(retry_after: str) -> float:
    if retry_after.strip().isdecimal():
        return float(retry_after)
    moment = parsedate_tz(retry_after)
    return mktime_tz(moment) - time.time() if moment and moment[0] < 10_000 else 0
