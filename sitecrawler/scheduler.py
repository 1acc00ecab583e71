"""Scrapy's scheduler, backed by the frontier."""

import asyncio
import time
from collections import deque

from scrapy import Request, Spider
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.utils.asyncio import create_looping_call

from sitecrawler.component import CrawlComponent
from sitecrawler.http import LEASE, NOT_BEFORE, TASK, build_headers, build_meta
from sitecrawler.middlewares.leases import LeaseMiddleware
from sitecrawler.store.shared_queue import POLL_SECONDS

COMMIT_SECONDS = 1


class LeasingScheduler(CrawlComponent, BaseScheduler):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        leases = crawler.get_spider_middleware(LeaseMiddleware)
        assert leases is not None
        self._leases = leases
        # Retries stay under their lease and out of the queue, as do the cookies and passwords that they carry.
        self._continued: deque[Request] = deque()
        self._parked: dict[Request, asyncio.TimerHandle] = {}
        self._polls = create_looping_call(self._poll)
        self._commits = create_looping_call(self.job.frontier.commit)

    def open(self, spider: Spider) -> None:
        self._callback = spider.parse
        self._commits.start(COMMIT_SECONDS, now=False)
        self._polls.start(POLL_SECONDS, now=False)

    def close(self, reason: str) -> None:
        self._commits.stop()
        self._polls.stop()
        for timer in self._parked.values():
            timer.cancel()

    def enqueue_request(self, request: Request) -> bool:
        self._parked.pop(request, None)
        if (wait := request.meta.pop(NOT_BEFORE, 0) - time.monotonic()) > 0:
            self._parked[request] = asyncio.get_running_loop().call_later(wait, self.crawler.engine.crawl, request)
        elif LEASE in request.meta:
            self._continued.append(request)
        else:
            self.job.frontier.enqueue(request.meta[TASK])
        return True

    def next_request(self) -> Request | None:
        if self._continued:
            return self._continued.popleft()
        while (lease := self.job.frontier.lease()) and lease.task.is_poison:
            self._leases.set_aside(lease)
        if lease is None:
            return None
        return Request(
            lease.task.url,
            callback=self._callback,
            errback=self._leases.download_failed,
            headers=build_headers(lease.task),
            meta=build_meta(lease),
        )

    def has_pending_requests(self) -> bool:
        # Asked only when nothing is in flight, and right after next_request() has looked everywhere.
        frontier = self.job.frontier
        return bool(self._continued or (self._parked and not frontier.has_stopped) or frontier.expects_more)

    def _poll(self) -> None:
        """Left alone, the engine would look only every five seconds for what other workers or sitemaps have given."""
        engine = self.crawler.engine
        if self.job.is_shared:
            self.job.frontier.refresh_hosts()
        if engine.needs_backout():
            return
        if request := self.next_request():
            engine.crawl(request)
        elif engine.spider_is_idle():
            self._closing = asyncio.ensure_future(engine.close_spider_async(reason="finished"))
