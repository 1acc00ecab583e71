"""Sends health probes, which request a page again that its site has already served.

A 403, a 503 or a timeout can be the fault of one page, of the whole site or of a proxy. If the probe succeeds, the
fault was the page's.
"""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Container, Hashable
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
from sitecrawler.http import (
    CALLBACK_LEASE,
    IS_PROBE,
    LEASE,
    OBEYS_ROBOTS,
    PROXY,
    PROXY_SESSION,
    RequestInterrupted,
    RequestPostponed,
)
from sitecrawler.store import pages

_MAX_TARGETS_PER_SITE = 50
_MAX_PROXIES_PROBED = 8


class HealthProber(Component):
    """Keeps the requests for the latest pages that each site served, and repeats them to test the site or a proxy."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._targets: dict[str, deque[Request]] = {}
        self._locks: dict[Hashable, asyncio.Lock] = defaultdict(asyncio.Lock)
        # Holds the start time and the result of the latest check with each key.
        self._results: dict[Hashable, tuple[float, bool | None]] = {}

    def add_target(self, request: Request) -> None:
        """Remember a request that returned a page and is safe to repeat, to test its site with later."""
        site = get_site(request.url)
        if site not in self._targets:
            self._targets[site] = deque(maxlen=_MAX_TARGETS_PER_SITE)
        self._targets[site].appendleft(request)

    def get_targets(self, request: Request) -> list[Request]:
        """Return repeatable requests for the pages that the site of `request` has served, the latest first.

        A resumed or shared crawl that has none yet loads them from the store.
        """
        site = get_site(request.url)
        if site not in self._targets:
            self._targets[site] = deque(self._load_stored_targets(site), _MAX_TARGETS_PER_SITE)
        return list(self._targets[site])

    def find_nearest_target(self, request: Request) -> Request | None:
        """Return the request for the served page that shares the longest path with `request`, or None if there is none.

        That page is the most likely to be served by the same application.
        """
        targets = self.get_targets(request)
        return max(targets, key=lambda target: len(commonpath([target.url, request.url])), default=None)

    def find_stored_target(self, url: str, excluded: Container[str]) -> Request | None:
        """Return a request for a stored page that this crawl has fetched, in the folder of `url` if there is one.

        One application may fail while the rest of its site works, and the latest responses may all be of that rest.
        With no such page outside `excluded`, this returns the nearest target.
        """
        if not (nearest := self.find_nearest_target(Request(url))):
            return None
        for prefix in (url.partition("?")[0].rpartition("/")[0] + "/", ""):
            if urls := [each for each in self._find_fetched_urls(get_site(url), prefix) if each not in excluded]:
                chosen = nearest.url if nearest.url in urls else urls[0]
                return nearest.replace(url=chosen, meta=nearest.meta | {"verbatim_url": True})  # This keeps its proxy.
        return nearest

    async def probe(self, request: Request, proxy: Endpoint | None, **meta: object) -> Response | None:
        """Send `request` once through `proxy`, and return the response, or None if the download fails.

        `meta` is added to its own. It is not retried, redirected or cached, ignores robots.txt by default, and triggers
        no backoff or ban. RequestPostponed, RequestInterrupted and HostBlockedError propagate.
        """
        inherited = {
            key: value for key, value in request.meta.items() if key not in (LEASE, CALLBACK_LEASE, PROXY_SESSION)
        }
        probe = request.replace(callback=NO_CALLBACK, errback=None, cookies={}, meta=inherited)
        probe.meta.update({IS_PROBE: True, PROXY: proxy, OBEYS_ROBOTS: False} | meta)
        probe.meta.update(dont_retry=True, dont_redirect=True, dont_cache=True)
        try:
            return await self.crawler.engine.download_async(probe)
        except (RequestPostponed, RequestInterrupted, HostBlockedError):
            raise
        except Exception:
            return None

    def has_session(self, request: Request) -> bool:
        """Return True if a request may carry the cookies of a login."""
        is_crawl_logged_in = self.crawl_job and self.crawl_job.config.login.has_credentials
        return bool(is_crawl_logged_in or request.meta.get(PROXY_SESSION))

    async def succeeds_through_any(
        self, request: Request, proxies: list[Endpoint], is_success: Callable[[Response | None], bool]
    ) -> bool:
        """Send `request` through up to eight of `proxies`, and return True if `is_success` accepts any response.

        The first proxy is tried alone, since it usually succeeds. The rest are tried together, since all may hang. A
        failed download is passed to `is_success` as None. A login's cookies are left out, since sites end a session, or
        even lock its account, if it comes from a second IP address.
        """
        if self.has_session(request):
            request = request.replace(meta=request.meta | {"dont_merge_cookies": True})
            request.headers.pop("Cookie", None)
        for batch in (proxies[:1], proxies[1:_MAX_PROXIES_PROBED]):
            responses = await asyncio.gather(*(self.probe(request, proxy) for proxy in batch))
            if any(map(is_success, responses)):
                return True
        return False

    async def run_shared_check(self, key: Hashable, check: Callable[[], Awaitable[bool | None]]) -> bool | None:
        """Return the result of `check()`, running it only once for all the callers that wait with the same `key`.

        A caller never gets the result of a check that began before its own call.
        """
        called_at = time.monotonic()
        async with self._locks[key]:
            if key not in self._results or self._results[key][0] < called_at:
                self._results[key] = time.monotonic(), await check()
            return self._results[key][1]

    def _load_stored_targets(self, site: str) -> list[Request]:
        """Return requests for the pages of `site` that this crawl fetched before a resume, or on another worker."""
        job = self.crawl_job
        urls = self._find_fetched_urls(site) if job and (job.is_resumed or job.is_shared) else []
        return [Request(url, meta={"verbatim_url": True}) for url in urls]

    def _find_fetched_urls(self, site: str, prefix: str = "") -> list[str]:
        """Return the URLs of the latest stored pages that start with `prefix`, and that this crawl has fetched."""
        if job := self.crawl_job:
            with suppress(StorageError):  # The next commit reports the error.
                latest = job.database.read(pages.get_latest_urls, site, _MAX_TARGETS_PER_SITE, prefix)
                return [url for url in latest if job.frontier.get_outcome(url) is TaskOutcome.PAGE]
        return []
