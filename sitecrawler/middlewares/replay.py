"""Answers the second request for a suspect page (a possible error page) from memory, to save a download.

The review at the end of a crawl requeues each suspect page that it accepts.
"""

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitecrawler.component import CrawlComponent
from sitecrawler.http import LEASE, SENT_AT, get_lease

# This flag marks a response that comes from memory.
REPLAYED = "replayed"
# A page that does not fit is simply downloaded again, as it is after a kill or on another worker.
_MAX_CACHE_BYTES = 50_000_000


class ReplayMiddleware(CrawlComponent):
    """Downloader middleware that answers a page's request from memory, once, if the spider has saved its response.

    The spider saves possible error pages, which are requested again if they turn out to be real.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._responses: dict[str, Response] = {}
        self._cached_bytes = 0

    def cache_response(self, url: str, response: Response) -> None:
        """Save `response` to answer the next request for `url`, unless the cache is full or pages are rendered."""
        if self._cached_bytes + len(response.body) <= _MAX_CACHE_BYTES and not self.job.config.render:
            headers = response.headers.copy()
            headers.pop("Set-Cookie", None)  # The site may set a newer cookie before the replay.
            self._responses[url] = response.replace(headers=headers, request=None, flags=[*response.flags, REPLAYED])
            self._cached_bytes += len(response.body)

    def process_request(self, request: Request) -> Response | None:
        if not self._responses or LEASE not in request.meta:
            return None
        task = get_lease(request).task
        if task.is_image or not (response := self._responses.pop(task.url, None)):
            return None
        self._cached_bytes -= len(response.body)
        request.meta.pop(SENT_AT, None)
        return response
