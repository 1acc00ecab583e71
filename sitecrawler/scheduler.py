"""Connects Scrapy's engine to the crawl's frontier, which hands out the URLs in the stored queue."""

import asyncio
import logging
import time
from collections import deque
from functools import partial

from scrapy import Request, Spider, signals
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, DontCloseSpider
from scrapy.http import Response
from scrapy.utils.asyncio import create_looping_call
from twisted.python.failure import Failure

from sitecrawler import compat
from sitecrawler.component import CrawlComponent, is_project_run
from sitecrawler.crawl.task import Lease
from sitecrawler.exceptions import ConfigError, PageError, StorageError
from sitecrawler.extensions.interrupt import get_interrupt_handler, stop_on_storage_error
from sitecrawler.http import IMAGE_REDIRECTS, NOT_BEFORE, PARENT, find_lease, get_header, get_lease, http_error
from sitecrawler.images.revalidation import Delivery
from sitecrawler.middlewares.leases import LeaseMiddleware
from sitecrawler.store.shared_queue import POISON_REASON, POLL_SECONDS
from sitecrawler.task_requests import TaskConverter

logger = logging.getLogger(__name__)


class LeasingScheduler(CrawlComponent, BaseScheduler):
    """Scheduler that puts new requests in the crawl's stored queue, and builds a request for each URL leased from it.

    A leased URL stays in the queue until it is acknowledged. Retries and postponed requests wait in memory.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        lease_middleware = crawler.get_spider_middleware(LeaseMiddleware)
        if lease_middleware is None:
            raise ConfigError('LeasingScheduler needs "sitecrawler.addon.ProjectAddon" in ADDONS.')
        self._lease_middleware = lease_middleware
        self._converter = TaskConverter(crawler, self.job, lease_middleware)
        # A retry keeps its lease and stays in memory, so its cookies and passwords never reach the stored queue.
        self._retries: deque[Request] = deque()
        self._postponed: dict[Request, asyncio.TimerHandle] = {}
        # These leases were open although nothing was in flight, at the last check and at the last poll.
        self._stranded: set[Lease] = set()
        self._stranded_at_last_poll: set[Lease] = set()
        self._has_new_tasks = False
        self._is_kept_open = False
        self._poll_loop = create_looping_call(self._poll)
        self._commit_loop = create_looping_call(self.job.frontier.commit)

    def open(self, spider: Spider) -> None:
        self._spider = spider
        if not is_project_run(self.crawler):  # A user's own spider has no progress display.
            logger.info("%s", self.job.opening_message)
        self._commit_loop.start(self.job.database.commit_seconds, now=False)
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
        elif PARENT not in request.meta and find_lease(request) in self.job.frontier.leases:
            self._retries.append(request)
        else:
            return self._enqueue_new(request)
        return True

    def next_request(self) -> Request | None:
        if self._retries:
            return self._retries.popleft()
        self._has_new_tasks = False
        while lease := self.job.frontier.lease():
            try:
                return self._build_request(lease)
            except PageError as error:
                self._lease_middleware.handle_error(lease, error)
        return None

    def has_pending_requests(self) -> bool:
        # Scrapy calls this only when nothing is in flight, after `next_request` has found no task. A handler of
        # `spider_idle` may have added one since.
        frontier = self.job.frontier
        if (
            self._retries
            or ((self._postponed or self._has_new_tasks) and not frontier.has_stopped)
            or frontier.expects_more
        ):
            return True
        self._stranded = set() if frontier.has_stopped else self._lease_middleware.get_unfinished_leases()
        return bool(self._stranded)

    def _enqueue_new(self, request: Request) -> bool:
        frontier = self.job.frontier
        if frontier.error:
            return False
        try:
            task = self._converter.to_task(request)
        except StorageError as error:
            frontier.error = error  # Nothing more is committed, so the page that made the request stays pending.
            return False
        if task:
            self._has_new_tasks = True
            (frontier.enqueue if PARENT in request.meta else frontier.enqueue_start_tasks)(task)
        return task is not None

    def _build_request(self, lease: Lease) -> Request:
        """Return the request for a leased task. Raises PageError if it must not or cannot be sent."""
        if lease.task.is_poison:
            raise PageError(POISON_REASON)
        try:
            request = self._converter.to_request(lease)
        except (LookupError, ValueError) as error:
            raise PageError(f"cannot be requested: {error}", transient=True) from error
        request.errback = self._lease_middleware.errback
        if lease.task.is_image:
            request.callback = self._save_image
            with stop_on_storage_error(self.job):
                request.headers.update(self.job.images.get_headers(lease.task))
        elif lease.task.is_page:
            request.callback = getattr(self._spider, "handle_response")  # noqa: B009 (Only GenericSpider has pages.)
        return request

    async def _save_image(self, response: Response) -> None:
        """Store a downloaded image. It is not yielded as an item, because pipelines and feeds are written for pages."""
        lease = get_lease(response.request)
        with stop_on_storage_error(self.job):
            if 200 <= response.status < 300:
                target = self.job.url_masker.mask(response.url) if IMAGE_REDIRECTS in response.meta else None
                delivery = Delivery.from_headers(partial(get_header, response), target)
                async with get_interrupt_handler(self.crawler).interruptible():
                    await self.job.images.save(lease, response.body, delivery)
            elif not self.job.images.record_status(lease, response.status):
                raise http_error(response.status)

    def _poll(self) -> None:
        """Give the engine a newly available request, or close an idle spider, sooner than its own 5 s poll."""
        engine = self.crawler.engine
        if self.job.is_shared:
            self.job.frontier.refresh_hosts()
        self._stranded = set()
        if engine.needs_backout():
            return
        if request := self.next_request():
            engine.crawl(request)
        elif compat.is_spider_idle(self.crawler) and not self._is_kept_open:
            self._close_unless_kept_open()
        # Nothing tells of a request that a middleware has filtered out, or has replaced with one that lacks its `meta`.
        for lease in self._stranded & self._stranded_at_last_poll:
            self._lease_middleware.acknowledge_dropped(lease)
        self._stranded_at_last_poll = self._stranded

    def _close_unless_kept_open(self) -> None:
        """Send `spider_idle` as the engine would. If a handler objects, leave all closing to the engine."""
        results = self.crawler.signals.send_catch_log(
            signals.spider_idle, spider=self._spider, dont_log=(DontCloseSpider, CloseSpider)
        )
        self._is_kept_open = any(isinstance(result, Failure) for _, result in results)
        if request := self.next_request():
            self.crawler.engine.crawl(request)
        elif not self._is_kept_open and compat.is_spider_idle(self.crawler):
            self._closing = asyncio.ensure_future(self.crawler.engine.close_spider_async(reason="finished"))
