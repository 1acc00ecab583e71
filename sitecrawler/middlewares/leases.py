"""Knows when a request is finished, which no one Scrapy signal says, and then settles its lease."""

import logging
from collections.abc import AsyncIterator, Iterable
from typing import Any

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from twisted.python.failure import Failure as TwistedFailure

from sitecrawler.component import CrawlComponent
from sitecrawler.crawl.scope import SkipReason
from sitecrawler.crawl.task import Lease, TaskOutcome
from sitecrawler.exceptions import (
    HostBlockedError,
    HostSkippedError,
    LeasesLostError,
    OutageError,
    PageError,
    RedirectLoopError,
    StorageError,
)
from sitecrawler.http import RequestInterrupted, RequestSkipped, get_lease, to_page_error
from sitecrawler.items import Failure
from sitecrawler.store.shared_queue import POISON_REASON

logger = logging.getLogger(__name__)


class LeaseMiddleware(CrawlComponent):
    """The outermost spider middleware."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        crawler.signals.connect(self._item_left, signals.item_scraped)
        crawler.signals.connect(self._item_dropped, signals.item_dropped)
        crawler.signals.connect(self._item_failed, signals.item_error)
        self._shut_hosts: set[str] = set()

    async def process_spider_output(self, response: Response, result: AsyncIterator[Any]) -> AsyncIterator[Any]:
        lease = get_lease(response.request)
        async for output in result:
            if isinstance(output, Request):
                # Passed on, it would reach the scheduler only after its parent had been settled.
                self.crawler.engine.crawl(output)
            elif output is not None:
                lease.items_in_pipelines += 1
                yield output
        self._answered(lease)

    def process_spider_exception(self, response: Response, exception: Exception) -> Iterable[Any] | None:
        self._fail(get_lease(response.request), exception)
        # Anything else is a bug, which Scrapy is left to log.
        return () if isinstance(exception, PageError | RequestSkipped | RequestInterrupted | OutageError) else None

    def download_failed(self, failure: TwistedFailure) -> None:
        """The errback of every request."""
        assert failure.value is not None
        self._fail(get_lease(vars(failure)["request"]), failure.value)

    def set_aside(self, lease: Lease) -> None:
        self._fail(lease, PageError(POISON_REASON))

    def _item_left(self, response: Response) -> None:
        lease = get_lease(response.request)
        lease.items_in_pipelines -= 1
        self._settle_if_finished(lease)

    def _item_dropped(self, response: Response) -> None:
        self.job.stats.skipped[SkipReason.DROPPED] += 1
        self._item_left(response)

    def _item_failed(self, response: Response, failure: TwistedFailure) -> None:
        self._record(get_lease(response.request), PageError(f"a pipeline failed: {failure.value!r}", transient=True))
        self._item_left(response)

    def _fail(self, lease: Lease, error: BaseException) -> None:
        if isinstance(error, HostBlockedError) or (isinstance(error, HostSkippedError) and lease.task.depth == 0):
            self.job.add_error(str(error))
            if lease.task.depth != 0:
                self._shut(lease.host)
                return
            # No link is followed until every start page has an outcome, and other sites should go on.
            error = PageError(str(error).partition("\n")[0], transient=True)
        if isinstance(error, OutageError):  # of a server of ours, and no fault of the page
            self.job.frontier.error = error
        if isinstance(error, RequestInterrupted | OutageError):
            lease.results.clear()
        elif isinstance(error, RequestSkipped) and lease.task.is_image:
            self.job.stats.images.forbidden += 1
            lease.record(TaskOutcome.SKIPPED)
        elif isinstance(error, RequestSkipped) and lease.task.depth > 0:  # the user asked for a start page by name
            self.job.stats.skipped[error.reason] += 1
            lease.record(TaskOutcome.SKIPPED)
        else:
            self._record(lease, to_page_error(error, self.crawler.settings))
        self._answered(lease)

    def _shut(self, host: str) -> None:
        """Its leases are left open: so their pages stay owed, and the frontier hands out no more of the host's."""
        self._shut_hosts.add(host)
        self.crawler.signals.connect(self._halt_if_the_rest_is_done, signals.scheduler_empty)
        self.crawler.signals.connect(self._owe_the_detours, signals.spider_closed)

    def _halt_if_the_rest_is_done(self) -> None:
        if all(lease.host in self._shut_hosts for lease in self.job.frontier.leases):
            self.job.frontier.halt()

    def _owe_the_detours(self) -> None:
        """A ban may have begun by sending pages on to its notice."""
        self.job.frontier.commit()
        try:
            self.job.queue.requeue(TaskOutcome.TEMPORARY_REDIRECT)
        except LeasesLostError:  # it is in step again now
            self._owe_the_detours()
        except StorageError as error:
            self.job.frontier.error = error

    def _record(self, lease: Lease, error: PageError) -> None:
        task = lease.task
        # A loop has no last URL to blame, so it is listed under the one that was linked to.
        url = task.via[0] if isinstance(error, RedirectLoopError) and task.via else task.url
        failure = Failure(url, self.job.config.secrets.redact(str(error)), error.status, task.referrer, error.transient)
        logger.info("Failed %s: %s", url, error)
        (self.job.stats.images if lease.is_image else self.job.stats).add_failure(failure)
        lease.record(TaskOutcome.TRANSIENT_FAILURE if error.transient else TaskOutcome.FAILED, failure=failure)

    def _answered(self, lease: Lease) -> None:
        lease.is_request_done = True
        self._settle_if_finished(lease)

    def _settle_if_finished(self, lease: Lease) -> None:
        if lease.is_request_done and not lease.items_in_pipelines and lease in self.job.frontier.leases:
            self.job.frontier.acknowledge(lease)
