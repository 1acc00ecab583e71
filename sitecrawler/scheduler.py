"""Connects Scrapy's engine to the crawl's frontier, which hands out the URLs in the stored queue."""

import asyncio
import time
from collections import deque

from scrapy import Request, Spider
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.utils.asyncio import create_looping_call

from sitecrawler import compat
from sitecrawler.component import CrawlComponent
from sitecrawler.exceptions import PageError
from sitecrawler.http import LEASE, NOT_BEFORE, TASK, build_headers, build_meta
from sitecrawler.middlewares.leases import LeaseMiddleware
from sitecrawler.store.shared_queue import POISON_REASON, POLL_SECONDS

COMMIT_SECONDS = 1


class LeasingScheduler(CrawlComponent, BaseScheduler):
    """Scheduler that puts new requests in the crawl's stored queue, and builds a request for each URL leased from it.

    A leased URL stays in the queue until it is acknowledged. Retries and postponed requests wait in memory.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        lease_middleware = crawler.get_spider_middleware(LeaseMiddleware)
        assert lease_middleware is not None
        self._lease_middleware = lease_middleware
        # A retry keeps its lease and stays in memory, so its cookies and passwords never reach the stored queue.
        self._retries: deque[Request] = deque()
        self._postponed: dict[Request, asyncio.TimerHandle] = {}
        self._poll_loop = create_looping_call(self._poll)
        self._commit_loop = create_looping_call(self.job.frontier.commit)

    def open(self, spider: Spider) -> None:
        self._callback = spider.parse
        self._commit_loop.start(COMMIT_SECONDS, now=False)
        self._poll_loop.start(POLL_SECONDS, now=False)

    def close(self, reason: str) -> None:
        self._commit_loop.stop()
        self._poll_loop.stop()
        for timer in self._postponed.values():
            timer.cancel()

    def enqueue_request(self, request: Request) -> bool:
        self._postponed.pop(request, None)
        if (wait := request.meta.pop(NOT_BEFORE, 0) - time.monotonic()) > 0:
            self._postponed[request] = asyncio.get_running_loop().call_later(wait, self.crawler.engine.crawl, request)
        elif LEASE in request.meta:
            self._retries.append(request)
        else:
            self.job.frontier.enqueue(request.meta[TASK])
        return True

    def next_request(self) -> Request | None:
        if self._retries:
            return self._retries.popleft()
        while (lease := self.job.frontier.lease()) and lease.task.is_poison:
            self._lease_middleware.handle_error(lease, PageError(POISON_REASON))
        if lease is None:
            return None
        return Request(
            lease.task.url,
            callback=self._callback,
            errback=self._lease_middleware.errback,
            headers=build_headers(lease.task),
            meta=build_meta(lease),
        )

    def has_pending_requests(self) -> bool:
        # Scrapy calls this only when nothing is in flight, right after `next_request` has found no task.
        frontier = self.job.frontier
        return bool(self._retries or (self._postponed and not frontier.has_stopped) or frontier.expects_more)

    def _poll(self) -> None:
        """Give the engine a newly available request, or close an idle spider, sooner than its own 5 s poll."""
        engine = self.crawler.engine
        if self.job.is_shared:
            self.job.frontier.refresh_hosts()
        if engine.needs_backout():
            return
        if request := self.next_request():
            engine.crawl(request)
        elif compat.is_spider_idle(self.crawler):
            self._closing = asyncio.ensure_future(engine.close_spider_async(reason="finished"))
