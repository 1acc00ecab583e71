"""Spaces out the requests to each site, and holds them back while the site is paused."""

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
    NOT_BEFORE,
    SENT_AT,
    RequestPostponed,
    copy_for_resend,
    find_lease,
)
from sitecrawler.middlewares.robots_parser import get_robots_agent

# This applies to every host but the local machine, unless the user sets DOWNLOAD_DELAY.
_DEFAULT_DELAY_SECONDS = 0.25
_MIN_ANNOUNCED_PAUSE_SECONDS = 5


@dataclass(slots=True)
class _SiteThrottle:
    """Holds this worker's throttling state for one site."""

    delay: float
    crawl_delay: float = 0  # The Crawl-delay of the site's robots.txt.
    # When this worker last sent a request. It saves a call to the rate limiter when it is clearly too early.
    last_request: float = -math.inf
    announced_pause_ends_at: float = -math.inf
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)  # Waiting requests queue up on it in order.

    def get_effective_delay(self, list_delay: float | None) -> float:
        """Return the seconds between requests: `list_delay`, or else the site's delay, but at least its Crawl-delay."""
        return max(self.delay if list_delay is None else list_delay, self.crawl_delay)


class ThrottleMiddleware(Component):
    """Downloader middleware that makes each request wait for its site's delay, or postpones it during a pause.

    A site is paused after a 429 or 503. A request to a site that has been given up raises that site's error.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._interrupt = get_interrupt_handler(crawler)
        self._access = get_site_access(crawler)
        self._throttles: dict[str, _SiteThrottle] = {}
        crawler.signals.connect(self._robots_parsed, signals.robots_parsed)

    async def process_request(self, request: Request) -> None:
        throttle = self._get_throttle(request)
        delay = request.meta[EFFECTIVE_DELAY] = throttle.get_effective_delay(request.meta.get(DELAY))
        if request.meta.get(IGNORES_PAUSE):
            async with self._interrupt.interruptible():
                await asyncio.sleep(delay)
        elif throttle.lock.locked() or self._try_acquire(request, throttle, delay) > 0:
            async with self._interrupt.interruptible(), throttle.lock:
                while wait := self._try_acquire(request, throttle, delay):
                    await asyncio.sleep(wait)
        request.meta[SENT_AT] = time.monotonic()

    def process_exception(self, request: Request, exception: Exception) -> Request | None:
        """Return a copy of a crawl's request that raised RequestPostponed, which the scheduler holds until it is due.

        Returns None for any other. A list's requests wait in `list_adapter.py`, and a robots.txt is requested again by
        the pages that need it.
        """
        if not isinstance(exception, RequestPostponed) or not find_lease(request):
            return None
        postponed = copy_for_resend(request)
        postponed.meta[NOT_BEFORE] = time.monotonic() + exception.seconds
        return postponed

    def _try_acquire(self, request: Request, throttle: _SiteThrottle, delay: float) -> float:
        """Reserve the site's next request and return 0 if it may be sent now, or else return the seconds to wait.

        Raises RequestPostponed if the wait is longer than `delay`, which means that the site is paused. If the site has
        been given up, raises its error.
        """
        self._access.raise_if_blocked(request)
        site, now = get_site(request.url), time.monotonic()
        wait = throttle.last_request + delay - now
        if wait > 0:
            return wait
        wait = self._access.rate_limiter.acquire(site, delay)
        if not wait:
            throttle.last_request = time.monotonic()
        elif wait > delay:
            if wait >= _MIN_ANNOUNCED_PAUSE_SECONDS and now >= throttle.announced_pause_ends_at:
                throttle.announced_pause_ends_at = now + wait
                self._access.print_notice(f"{site} is busy, or has a rate limit. Pausing it for {wait:.0f} s.")
            raise RequestPostponed(wait)
        return wait

    def _robots_parsed(self, robotparser: RobotParser, request: Request) -> None:
        throttle = self._get_throttle(request)
        crawl_delay = robotparser.crawl_delay(get_robots_agent(self.crawler.settings))
        if crawl_delay and crawl_delay > throttle.crawl_delay:
            throttle.crawl_delay = crawl_delay
            if crawl_delay > throttle.delay:
                self._access.print_notice(f"{request.url} asks for {crawl_delay:g} s between requests.")

    def _get_throttle(self, request: Request) -> _SiteThrottle:
        site = get_site(request.url)
        if site not in self._throttles:
            settings = self.crawler.settings
            if settings.getpriority("DOWNLOAD_DELAY") or is_loopback_host(urlparse_cached(request).hostname or ""):
                self._throttles[site] = _SiteThrottle(settings.getfloat("DOWNLOAD_DELAY"))
            else:
                self._throttles[site] = _SiteThrottle(_DEFAULT_DELAY_SECONDS)
        return self._throttles[site]
