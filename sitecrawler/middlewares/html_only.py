"""Lets only HTML through to the spider, and hangs up on anything else as soon as its headers show."""

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from scrapy.http import Headers, HtmlResponse, Response

from sitecrawler.component import LEASE, CrawlComponent, Skipped
from sitecrawler.extract.media import has_file_signature
from sitecrawler.frontier.scope import Refusal


class HtmlOnlyMiddleware(CrawlComponent):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        crawler.signals.connect(self._headers_received, signals.headers_received)

    def process_response(self, request: Request, response: Response) -> Response:
        if LEASE not in request.meta or not 200 <= response.status < 300:
            return response
        if not _is_html(response):
            raise Skipped(Refusal.NOT_A_PAGE)
        encoding = self.job.config.encoding
        if encoding or not isinstance(response, HtmlResponse):
            return response.replace(cls=HtmlResponse, encoding=encoding)
        return response

    def _headers_received(self, request: Request, headers: Headers, body_length: object) -> None:
        if LEASE in request.meta and body_length != 0 and not _may_be_html(headers):
            # The status is not known here. The body goes, and the response carries on without it.
            raise StopDownload(fail=False)


def _may_be_html(headers: Headers) -> bool:
    content_type = (headers.get("Content-Type") or b"").lower().partition(b";")[0]
    is_attachment = (headers.get("Content-Disposition") or b"").lower().startswith(b"attachment")
    return not is_attachment and (b"html" in content_type or b"/" not in content_type)


def _is_html(response: Response) -> bool:
    if response.status == 204 or not _may_be_html(response.headers) or has_file_signature(response.body):
        return False
    is_declared = b"html" in (response.headers.get("Content-Type") or b"").lower()
    return is_declared or isinstance(response, HtmlResponse) or response.body[:1024].lstrip().startswith(b"<")
