"""Handles a crawl's redirects as links that add no depth, so that each target is scoped and fetched only once."""

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitecrawler import compat
from sitecrawler.component import CrawlComponent
from sitecrawler.crawl.scope import SkipReason, is_denied
from sitecrawler.crawl.task import REDIRECT_OUTCOMES, TaskOutcome
from sitecrawler.exceptions import RedirectLoopError
from sitecrawler.extract.urls import REDIRECT_STATUSES, get_redirect_target, normalize_url
from sitecrawler.http import (
    CALLBACK,
    CREDENTIAL_URLS,
    ERRBACK,
    IMAGE_REDIRECTS,
    LEASE,
    PERMANENT_REDIRECT_STATUSES,
    SOURCE_URL,
    RequestSkipped,
    build_headers,
    build_meta,
    get_lease,
    get_user_meta,
)
from sitecrawler.items import Outlinks


class CrawlRedirectMiddleware(CrawlComponent):
    """Downloader middleware that records a page's redirect instead of following it, so the spider enqueues the target.

    It follows at once only the redirects of images and of internal requests, as for robots.txt, and those that may be a
    loop. It raises RedirectLoopError after REDIRECT_MAX_TIMES redirects.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._scrapy_middleware = compat.build_redirect_middleware(crawler)
        self._max_redirects = crawler.settings.getint("REDIRECT_MAX_TIMES")

    def process_request(self, request: Request) -> None:
        if LEASE in request.meta and len(get_lease(request).task.via) > self._max_redirects:
            raise RedirectLoopError(f"redirect loop: no page after {self._max_redirects} redirects")

    def process_response(self, request: Request, response: Response) -> Request | Response:
        if response.status not in REDIRECT_STATUSES or not response.headers.get("Location"):
            return response
        if LEASE not in request.meta:  # This is an internal request, as for robots.txt, or has a callback of its own.
            return self._scrapy_middleware.process_response(request, response)

        target = get_redirect_target(request.url, response.status, response.headers.get("Location"))
        assert target is not None
        lease, url = get_lease(request), normalize_url(target)
        if lease.task.is_image:
            return self._follow_image_redirect(request, target)
        outcome = (
            TaskOutcome.REDIRECT if response.status in PERMANENT_REDIRECT_STATUSES else TaskOutcome.TEMPORARY_REDIRECT
        )
        lease.record(outcome, Outlinks(redirects=(url,)))
        if url not in lease.task.via and self.job.frontier.get_outcome(url) not in REDIRECT_OUTCOMES:
            self.job.stats.redirected += 1
            return response
        # The target has itself redirected, so the queue would drop it as seen. Only following it tells a loop from a
        # page that needed a cookie to be set first.
        lease.task = lease.task.follow_redirect(url)
        lease.results.pop(url, None)
        meta = get_user_meta(request) if lease.task.custom else {}
        meta |= {key: request.meta[key] for key in (CALLBACK, ERRBACK, CREDENTIAL_URLS) if key in request.meta}
        return request.replace(url=target, headers=None, cookies={}, meta=meta | build_meta(lease))

    def _follow_image_redirect(self, request: Request, target: str) -> Request:
        """Return the request for `target` as part of the same task, since an image is stored under its original URL.

        Raises RedirectLoopError after too many redirects, and RequestSkipped if `target` matches a `deny` pattern.
        """
        lease, redirects = get_lease(request), request.meta.get(IMAGE_REDIRECTS, 0) + 1
        if redirects > self._max_redirects:
            raise RedirectLoopError(f"redirect loop: no picture after {self._max_redirects} redirects")
        if is_denied(self.job.config, target):
            raise RequestSkipped(SkipReason.DENIED)
        meta = build_meta(lease) | {SOURCE_URL: request.url, IMAGE_REDIRECTS: redirects}
        headers = build_headers(lease.task, target) | self.job.images.get_headers(lease.task, target)
        return request.replace(url=target, headers=headers, meta=meta)
