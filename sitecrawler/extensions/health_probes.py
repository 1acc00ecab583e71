"""Tells a page's own trouble from its site's or its proxy's, by asking again for a page that was good."""

import asyncio
import math
import time
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Hashable
from contextlib import suppress
from os.path import commonpath

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from sitecrawler.component import Component
from sitecrawler.config.services import Endpoint
from sitecrawler.crawl.task import TaskOutcome
from sitecrawler.exceptions import HostBlockedError, StorageError
from sitecrawler.extract.urls import get_site
from sitecrawler.http import IS_PROBE, LEASE, OBEYS_ROBOTS, PROXY, PROXY_SESSION, RequestInterrupted, RequestPostponed
from sitecrawler.store import pages

_REMEMBERED_PAGES = 50
# So many proxies are asked for a second opinion.
_MOST_OTHERS = 8


class HealthProber(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._good: dict[str, deque[Request]] = {}
        self._turns: dict[Hashable, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._findings: dict[Hashable, tuple[float, bool | None]] = {}

    def note(self, request: Request) -> None:
        """It was answered with a page, and may be made again."""
        site = get_site(request.url)
        if site not in self._good:
            self._good[site] = deque(maxlen=_REMEMBERED_PAGES)
        self._good[site].appendleft(request)

    def of(self, request: Request) -> list[Request]:
        """The pages that its site has given, the latest first."""
        site = get_site(request.url)
        if site not in self._good:
            self._good[site] = deque(self._of_earlier_runs(site), _REMEMBERED_PAGES)
        return list(self._good[site])

    def find_nearest_target(self, request: Request) -> Request | None:
        """The likeliest to be served by the same program."""
        return max(self.of(request), key=lambda good: len(commonpath([good.url, request.url])), default=None)

    async def find_out(self, question: Hashable, inquire: Callable[[], Awaitable[bool | None]]) -> bool | None:
        """Those who wait together share one inquiry, but none that began before they asked."""
        asked_at = time.monotonic()
        async with self._turns[question]:
            if self._findings.get(question, (-math.inf,))[0] < asked_at:
                self._findings[question] = time.monotonic(), await inquire()
            return self._findings[question][1]

    async def probe(self, request: Request, proxy: Endpoint | None, **meta: object) -> Response | None:
        """Once, with nothing made of the answer. None if there is none. Raises NotYet."""
        own = {IS_PROBE: True, PROXY: proxy, OBEYS_ROBOTS: False, "dont_retry": True, "dont_redirect": True}
        probe = _detached(request)
        probe.meta.update(own | meta, dont_cache=True)
        try:
            return await self.crawler.engine.download_async(probe)
        except (RequestPostponed, RequestInterrupted, HostBlockedError):
            raise
        except Exception:
            return None

    async def does_another_get(
        self, request: Request, others: list[Endpoint], is_good: Callable[[Response | None], bool]
    ) -> bool:
        """Whether one of the `others` proxies does. The first mostly settles it, and the rest may all hang."""
        for proxies in (others[:1], others[1:_MOST_OTHERS]):
            if any(map(is_good, await asyncio.gather(*(self.probe(request, proxy) for proxy in proxies)))):
                return True
        return False

    def _of_earlier_runs(self, site: str) -> list[Request]:
        job, urls = self.crawl_job, list[str]()
        if job and (job.is_resumed or job.is_shared):
            with suppress(StorageError):  # the next commit reports it
                latest = job.database.read(pages.get_latest_urls, site, _REMEMBERED_PAGES)
                urls = [url for url in latest if job.frontier.get_outcome(url) is TaskOutcome.PAGE]
        return [Request(url, meta={"verbatim_url": True}) for url in urls]


def _detached(request: Request) -> Request:
    meta = {key: value for key, value in request.meta.items() if key not in (LEASE, PROXY_SESSION)}
    return request.replace(callback=NO_CALLBACK, errback=None, cookies={}, meta=meta)
