"""Answers the second request for a suspect page from memory, so that a page which the guard clears is fetched once."""

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitecrawler.component import CrawlComponent
from sitecrawler.http import LEASE, SENT_AT, get_lease

# The flag of a response that comes from memory.
REPLAYED = "replayed"
# Past this, and after a kill or on another worker, a cleared page is simply fetched again.
_MOST_BYTES = 50_000_000


class ReplayMiddleware(CrawlComponent):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._responses: dict[str, Response] = {}
        self._bytes = 0

    def keep(self, url: str, response: Response) -> None:
        if self._bytes + len(response.body) <= _MOST_BYTES and not self.job.config.render:
            headers = response.headers.copy()
            headers.pop("Set-Cookie", None)  # the site may have set a later one since
            self._responses[url] = response.replace(headers=headers, request=None, flags=[*response.flags, REPLAYED])
            self._bytes += len(response.body)

    def process_request(self, request: Request) -> Response | None:
        if not self._responses or LEASE not in request.meta:
            return None
        task = get_lease(request).task
        if task.is_image or not (response := self._responses.pop(task.url, None)):
            return None
        self._bytes -= len(response.body)
        request.meta.pop(SENT_AT, None)
        return response
