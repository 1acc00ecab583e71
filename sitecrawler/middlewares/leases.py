"""Marks a crawl's request as done in the queue once all work on it is finished, which no Scrapy signal reports."""

import logging
from collections.abc import AsyncIterator, Iterable
from typing import Any, cast

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import HtmlResponse, Response
from scrapy.spidermiddlewares.httperror import HttpErrorMiddleware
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
    PipelineError,
    RedirectLoopError,
    StorageError,
)
from sitecrawler.http import (
    ERRBACK,
    IS_START,
    PARENT,
    RequestInterrupted,
    RequestSkipped,
    find_lease,
    iterate_output,
    to_page_error,
)
from sitecrawler.items import Failure

logger = logging.getLogger(__name__)

# A larger image or document holds up its host's next download, so that such files do not pile up in memory.
_MAX_WAITING_FILE_BYTES = 500_000


class LeaseMiddleware(CrawlComponent):
    """Spider middleware that marks a request done once its child requests are queued and its items left the pipelines.

    It does so by acknowledging the request's lease, its claim on a URL in the crawl's queue. It also records failed
    requests. It must be the outermost spider middleware, so that it sees all output.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._blocked_hosts: set[str] = set()
        spider = self.job.config.spider
        is_generic = spider is None or spider.is_generic
        # The generic spider runs without Scrapy's own, which only the requests of a user's code need.
        self._http_errors = HttpErrorMiddleware.from_crawler(crawler) if is_generic else None
        self.job.frontier.is_starting = is_generic and self.job.follower.is_customized
        crawler.signals.connect(self._item_finished, signals.item_scraped)
        crawler.signals.connect(self._item_dropped, signals.item_dropped)
        crawler.signals.connect(self._item_failed, signals.item_error)

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        try:
            async for output in start:
                if isinstance(output, Request):
                    output.meta[IS_START] = True
                yield output
        finally:
            self.job.frontier.is_starting = False

    def process_spider_input(self, response: Response) -> None:
        """Raise HttpError for an error status if a user's code has made the request, which sends it to the errback."""
        lease = _get_lease(response)
        lease.has_response = True
        if isinstance(response, HtmlResponse) or len(response.body) <= _MAX_WAITING_FILE_BYTES:
            self.job.frontier.end_download(lease)
        wants_errors = lease.task.has_callback or (response.status >= 400 and response.meta.get(ERRBACK))
        if self._http_errors and wants_errors:
            self._http_errors.process_spider_input(response)

    async def process_spider_output(
        self, response: Response | TwistedFailure, result: AsyncIterator[Any]
    ) -> AsyncIterator[Any]:
        lease = _get_lease(response)
        async for output in result:
            if isinstance(output, Request):
                # If it were yielded, it would reach the scheduler only after its parent had been acknowledged.
                output.meta[PARENT] = lease.task
                self.crawler.engine.crawl(output)
            elif output is not None:
                lease.items_in_pipelines += 1
                yield output
        if not (lease.is_request_done or lease.task.url in lease.results):  # A user's callback has had the response.
            lease.record(TaskOutcome.PAGE)
        self._finish_request(lease)

    def process_spider_exception(self, response: Response, exception: Exception) -> Iterable[Any] | None:
        lease = _get_lease(response)
        if isinstance(exception, CloseSpider):
            if lease.task.url not in lease.results:
                lease.record(TaskOutcome.PAGE)
            self._finish_request(lease)
            return None
        self.handle_error(lease, exception)
        # Any other exception is a bug, which Scrapy is left to log.
        return () if isinstance(exception, PageError | RequestSkipped | RequestInterrupted | OutageError) else None

    async def errback(self, failure: TwistedFailure) -> AsyncIterator[Any]:
        """Handle a failed request, and run the user's errback, if any. The scheduler sets this on every request."""
        request, error = vars(failure)["request"], failure.value
        assert error is not None
        lease, user_errback = _get_lease(failure), request.meta.get(ERRBACK)
        if not user_errback or isinstance(error, RequestInterrupted | OutageError | HostBlockedError):
            self.handle_error(lease, error)
            return
        lease.is_in_errback = True
        try:
            self.handle_error(lease, error)
            outputs = iterate_output(user_errback(failure))
            # After a failed download, Scrapy passes the output through no spider middleware.
            async for output in outputs if lease.has_response else self.process_spider_output(failure, outputs):
                yield output
        finally:
            lease.is_in_errback = False
            self._acknowledge_if_finished(lease)

    def get_unfinished_leases(self) -> set[Lease]:
        """Return the open leases, except those that are left open because their host is blocked."""
        return {lease for lease in self.job.frontier.leases if lease.host not in self._blocked_hosts}

    def acknowledge_dropped(self, lease: Lease) -> None:
        """End a request that a middleware has filtered out, so that neither its callback nor its errback has run."""
        self.job.stats.skipped[SkipReason.IGNORED] += 1
        lease.record(TaskOutcome.SKIPPED)
        self.job.frontier.acknowledge(lease)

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
        self._finish_request(lease)

    def _finish_request(self, lease: Lease) -> None:
        lease.is_request_done = True
        self._acknowledge_if_finished(lease)

    def _item_finished(self, response: Response | TwistedFailure | None) -> None:
        if response is not None:  # An item from `start()` has no request.
            lease = _get_lease(response)
            lease.items_in_pipelines -= 1
            self._acknowledge_if_finished(lease)

    def _item_dropped(self, response: Response | TwistedFailure | None) -> None:
        self.job.stats.skipped[SkipReason.DROPPED] += 1
        self._item_finished(response)

    def _item_failed(self, response: Response | TwistedFailure | None, failure: TwistedFailure) -> None:
        error = PipelineError(failure.value)
        if error.is_bug:
            self.job.stats.pipeline_bugs += 1
        if response is not None:
            self._record_failure(_get_lease(response), error)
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
        if not (error.is_gone and url in self.job.reviewer.retried_urls):
            stats.add_failure(failure)
        lease.record(TaskOutcome.TRANSIENT_FAILURE if error.transient else TaskOutcome.FAILED, failure=failure)

    def _acknowledge_if_finished(self, lease: Lease) -> None:
        is_busy = lease.items_in_pipelines or lease.is_in_errback
        if lease.is_request_done and not is_busy and lease in self.job.frontier.leases:
            self.job.frontier.acknowledge(lease)


def _get_lease(result: Response | TwistedFailure) -> Lease:
    """Return the lease of the request that has led to a response or to a failure."""
    request = result.request if isinstance(result, Response) else vars(result)["request"]
    return cast(Lease, find_lease(cast(Request, request)))
