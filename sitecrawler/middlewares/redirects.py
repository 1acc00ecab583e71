"""Makes a redirect a link that costs no click, so that its target is checked and fetched once like any other."""

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.redirect import RedirectMiddleware
from scrapy.http import Response

from sitecrawler.component import CrawlComponent
from sitecrawler.crawl.scope import SkipReason, is_denied
from sitecrawler.crawl.task import REDIRECT_OUTCOMES, TaskOutcome
from sitecrawler.exceptions import RedirectLoopError
from sitecrawler.extract.urls import normalize_url, redirect_target
from sitecrawler.http import IMAGE_REDIRECTS, LEASE, SOURCE_URL, RequestSkipped, build_headers, build_meta, get_lease
from sitecrawler.items import Outlinks

_OUTCOMES = dict.fromkeys((301, 308), TaskOutcome.REDIRECT) | dict.fromkeys(
    (302, 303, 307), TaskOutcome.TEMPORARY_REDIRECT
)


class CrawlRedirectMiddleware(CrawlComponent):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        # For requests that are not pages, such as robots.txt.
        self._stock = RedirectMiddleware(crawler.settings)
        self._stock.crawler = crawler
        self._most = self._stock.max_redirect_times

    def process_request(self, request: Request) -> None:
        if LEASE in request.meta and len(get_lease(request).task.via) > self._most:
            raise RedirectLoopError(f"redirect loop: no page after {self._most} redirects")

    def process_response(self, request: Request, response: Response) -> Request | Response:
        if response.status not in _OUTCOMES or not (location := response.headers.get("Location")):
            return response
        if LEASE not in request.meta:
            return self._stock.process_response(request, response)

        target = redirect_target(request.url, location, response.status)
        lease, url = get_lease(request), normalize_url(target)
        if lease.task.is_image:
            return self._follow_image(request, target)
        lease.record(_OUTCOMES[response.status], Outlinks(redirects=(url,)))
        if url not in lease.task.via and self.job.frontier.get_outcome(url) not in REDIRECT_OUTCOMES:
            self.job.stats.redirected += 1
            return response
        # The queue would drop this target as seen. It is a loop, or a page that first wanted a cookie set,
        # and only following it tells which.
        lease.task = lease.task.follow_redirect(url)
        lease.results.pop(url, None)
        return request.replace(url=target, headers=None, meta=build_meta(lease))

    def _follow_image(self, request: Request, target: str) -> Request:
        """On the spot: an image is known by the URL that its pages name."""
        lease, count = get_lease(request), request.meta.get(IMAGE_REDIRECTS, 0) + 1
        if count > self._most:
            raise RedirectLoopError(f"redirect loop: no picture after {self._most} redirects")
        if is_denied(self.job.config, target):
            raise RequestSkipped(SkipReason.DENIED)
        meta = build_meta(lease) | {SOURCE_URL: request.url, IMAGE_REDIRECTS: count}
        return request.replace(url=target, headers=build_headers(lease.task, target), meta=meta)
