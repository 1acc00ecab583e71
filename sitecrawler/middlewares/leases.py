"""Marks a crawl's request as done in the queue once all work on it is finished, which no Scrapy signal reports."""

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

logger = logging.getLogger(__name__)


class LeaseMiddleware(CrawlComponent):
    """Spider middleware that marks a request done once its child requests are queued and its items left the pipelines.

    It does so by acknowledging the request's lease, its claim on a URL in the crawl's queue. It also records failed
    requests. It must be the outermost spider middleware, so that it sees all output.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._blocked_hosts: set[str] = set()
        crawler.signals.connect(self._item_finished, signals.item_scraped)
        crawler.signals.connect(self._item_dropped, signals.item_dropped)
        crawler.signals.connect(self._item_failed, signals.item_error)

    async def process_spider_output(self, response: Response, result: AsyncIterator[Any]) -> AsyncIterator[Any]:
        lease = get_lease(response.request)
        async for output in result:
            if isinstance(output, Request):
                # If it were yielded, it would reach the scheduler only after its parent had been acknowledged.
                self.crawler.engine.crawl(output)
            elif output is not None:
                lease.items_in_pipelines += 1
                yield output
        lease.is_request_done = True
        self._acknowledge_if_finished(lease)

    def process_spider_exception(self, response: Response, exception: Exception) -> Iterable[Any] | None:
        self.handle_error(get_lease(response.request), exception)
        # Any other exception is a bug, which Scrapy is left to log.
        return () if isinstance(exception, PageError | RequestSkipped | RequestInterrupted | OutageError) else None

    def errback(self, failure: TwistedFailure) -> None:
        """Handle a failed download. The scheduler sets this as the errback of every request."""
        assert failure.value is not None
        self.handle_error(get_lease(vars(failure)["request"]), failure.value)

    def handle_error(self, lease: Lease, error: BaseException) -> None:
        """End a request that raised `error`: record it as failed or skipped, or leave it pending for the next run.

        It stays pending after an interrupt, an outage of the database or Redis, which also stops the crawl, or a block
        by its host, which also stops that host and fails the run. A start page that is blocked or skipped fails.
        """
        if isinstance(error, HostBlockedError) or (isinstance(error, HostSkippedError) and lease.task.depth == 0):
            self.job.add_error(str(error))
            if lease.task.depth != 0:
                self._block_host(lease.host)
                return
            # A start page has to fail instead, since no site's links are followed until all start pages have ended.
            error = PageError(str(error).partition("\n")[0], transient=True)
        if isinstance(error, OutageError):  # Our database or Redis is down, which is no fault of the page.
            self.job.frontier.error = error
        if isinstance(error, RequestInterrupted | OutageError):
            lease.results.clear()
        elif isinstance(error, RequestSkipped) and lease.task.is_image:
            self.job.stats.images.forbidden += 1
            lease.record(TaskOutcome.SKIPPED)
        elif isinstance(error, RequestSkipped) and lease.task.depth > 0:
            self.job.stats.skipped[error.reason] += 1
            lease.record(TaskOutcome.SKIPPED)
        else:  # This includes a skipped start page, because the user asked for it by name.
            self._record_failure(lease, to_page_error(error, self.crawler.settings))
        lease.is_request_done = True
        self._acknowledge_if_finished(lease)

    def _item_finished(self, response: Response) -> None:
        lease = get_lease(response.request)
        lease.items_in_pipelines -= 1
        self._acknowledge_if_finished(lease)

    def _item_dropped(self, response: Response) -> None:
        self.job.stats.skipped[SkipReason.DROPPED] += 1
        self._item_finished(response)

    def _item_failed(self, response: Response, failure: TwistedFailure) -> None:
        error = PageError(f"a pipeline failed: {failure.value!r}", transient=True)
        self._record_failure(get_lease(response.request), error)
        self._item_finished(response)

    def _block_host(self, host: str) -> None:
        """Stop crawling a host, and have the crawl end once only such hosts remain.

        The host's requests are never marked as done, so the frontier issues no more and the next run retries them.
        """
        self._blocked_hosts.add(host)
        self.crawler.signals.connect(self._halt_if_only_blocked_hosts_remain, signals.scheduler_empty)
        self.crawler.signals.connect(self._requeue_temporary_redirects, signals.spider_closed)

    def _halt_if_only_blocked_hosts_remain(self) -> None:
        if all(lease.host in self._blocked_hosts for lease in self.job.frontier.leases):
            self.job.frontier.halt()

    def _requeue_temporary_redirects(self) -> None:
        """Have the next run retry temporary redirects, as a ban may have begun by redirecting pages to its notice."""
        self.job.frontier.commit()
        try:
            self.job.queue.requeue(TaskOutcome.TEMPORARY_REDIRECT)
        except LeasesLostError:  # The queue has now registered this worker again.
            self._requeue_temporary_redirects()
        except StorageError as error:
            self.job.frontier.error = error

    def _record_failure(self, lease: Lease, error: PageError) -> None:
        task = lease.task
        # A redirect loop has no last URL to blame, so it is listed under the URL that was linked to.
        url = task.via[0] if isinstance(error, RedirectLoopError) and task.via else task.url
        failure = Failure(url, self.job.config.secrets.redact(str(error)), error.status, task.referrer, error.transient)
        logger.info("Failed %s: %s", url, error)
        stats = self.job.stats.images if lease.is_image else self.job.stats
        stats.add_failure(failure)
        lease.record(TaskOutcome.TRANSIENT_FAILURE if error.transient else TaskOutcome.FAILED, failure=failure)

    def _acknowledge_if_finished(self, lease: Lease) -> None:
        if lease.is_request_done and not lease.items_in_pipelines and lease in self.job.frontier.leases:
            self.job.frontier.acknowledge(lease)
