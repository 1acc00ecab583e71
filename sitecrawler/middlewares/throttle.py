"""Spaces out the requests to each site, by our own delay and its Crawl-delay, and holds them back in a pause."""

import asyncio
import math
import time
from dataclasses import dataclass, field

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.robotstxt import RobotParser
from scrapy.utils.httpobj import urlparse_cached

from sitecrawler.component import Component
from sitecrawler.extensions.access import get_site_access
from sitecrawler.extensions.interrupt import get_interrupt_handler
from sitecrawler.extract.hosts import is_loopback_host
from sitecrawler.extract.urls import get_site
from sitecrawler.http import (
    DELAY,
    EFFECTIVE_DELAY,
    IGNORES_PAUSE,
    LEASE,
    NOT_BEFORE,
    SENT_AT,
    RequestPostponed,
    copy_for_resend,
)
from sitecrawler.middlewares.robots import get_robots_agent

DEFAULT_DELAY = 0.25
_PAUSE_WORTH_TELLING = 5


@dataclass(slots=True)
class _SiteThrottle:
    delay: float
    crawl_delay: float = 0
    # Of this worker. It only spares the turns a question whose answer is known.
    last_request: float = -math.inf
    told_of_a_pause_until: float = -math.inf
    line: asyncio.Lock = field(default_factory=asyncio.Lock)

    def gap(self, delay: float | None) -> float:
        """A `delay` from a list's config stands in for ours, but not for the site's."""
        return max(self.delay if delay is None else delay, self.crawl_delay)


class ThrottleMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._interrupt = get_interrupt_handler(crawler)
        self._access = get_site_access(crawler)
        self._hosts: dict[str, _SiteThrottle] = {}
        crawler.signals.connect(self._robots_parsed, signals.robots_parsed)

    async def process_request(self, request: Request) -> None:
        host = self._host(request)
        gap = request.meta[EFFECTIVE_DELAY] = host.gap(request.meta.get(DELAY))
        if request.meta.get(IGNORES_PAUSE):
            async with self._interrupt.interruptible():
                await asyncio.sleep(gap)
        elif host.line.locked() or self._try_for_a_turn(request, host, gap):
            async with self._interrupt.interruptible(), host.line:
                while wait := self._try_for_a_turn(request, host, gap):
                    await asyncio.sleep(wait)
        request.meta[SENT_AT] = time.monotonic()

    def process_exception(self, request: Request, exception: Exception) -> Request | None:
        """A list's requests wait in its transport, and a robots.txt is asked for anew by the pages that need it."""
        if not isinstance(exception, RequestPostponed) or LEASE not in request.meta:
            return None
        later = copy_for_resend(request)
        later.meta[NOT_BEFORE] = time.monotonic() + exception.seconds
        return later

    def _try_for_a_turn(self, request: Request, host: _SiteThrottle, gap: float) -> float:
        """The seconds to wait, or 0 if the request may go."""
        self._access.check(request)
        site, now = get_site(request.url), time.monotonic()
        if (wait := host.last_request + gap - now) > 0:
            return wait
        if not (wait := self._access.rate_limiter.acquire(site, gap)):
            host.last_request = time.monotonic()
        elif wait > gap:
            if wait >= _PAUSE_WORTH_TELLING and now >= host.told_of_a_pause_until:
                host.told_of_a_pause_until = now + wait
                self._access.tell(f"{site} is busy, or limits its visitors. Pausing it for {wait:.0f} s.")
            raise RequestPostponed(wait)
        return wait

    def _robots_parsed(self, robotparser: RobotParser, request: Request) -> None:
        host, asked = self._host(request), robotparser.crawl_delay(get_robots_agent(self.crawler.settings))
        if asked and asked > host.crawl_delay:
            host.crawl_delay = asked
            if asked > host.delay:
                self._access.tell(f"{request.url} asks for {asked:g} s between requests.")

    def _host(self, request: Request) -> _SiteThrottle:
        site = get_site(request.url)
        if site not in self._hosts:
            settings, url = self.crawler.settings, urlparse_cached(request)
            is_ours_to_choose = not settings.getpriority("DOWNLOAD_DELAY") and not is_loopback_host(url.hostname or "")
            self._hosts[site] = _SiteThrottle(
                DEFAULT_DELAY if is_ours_to_choose else settings.getfloat("DOWNLOAD_DELAY")
            )
        return self._hosts[site]
