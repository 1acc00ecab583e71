"""Lets only HTML, documents and wanted pictures through to the spider. It hangs up on the rest as soon as it shows."""

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from scrapy.http import Headers, HtmlResponse, Response

from sitecrawler.component import CrawlComponent
from sitecrawler.extract.media import PICTURES, has_file_signature, has_picture_signature
from sitecrawler.extract.pictures import ALL
from sitecrawler.frontier.scope import Refusal
from sitecrawler.frontier.task import Lease
from sitecrawler.meta import LEASE, lease_of
from sitecrawler.middlewares.sniffing import Sniffer
from sitecrawler.unanswered import Skipped

_LONGEST_NOTICE = 100_000


class WantedTypesMiddleware(CrawlComponent):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._sniffer = Sniffer(crawler)
        crawler.signals.connect(self._headers_received, signals.headers_received)

    def process_response(self, request: Request, response: Response) -> Response:
        if LEASE not in request.meta or not 200 <= response.status < 300:
            return response
        lease = lease_of(request)
        if lease.task.is_image:
            return response
        if not _is_html(response):
            if self.job.config.documents and self._sniffer.is_a_document(response):
                return Response(response.url, response.status, response.headers, response.body, response.flags)
            is_whole = "download_stopped" not in response.flags
            if self._takes_pictures_from(lease) and (
                _names_a_picture(response.headers) or (is_whole and has_picture_signature(response.body))
            ):
                lease.gave_a_picture = True
                return response
            raise Skipped(Refusal.NOT_A_PAGE)
        encoding = self.job.config.encoding
        if encoding or not isinstance(response, HtmlResponse):
            return response.replace(cls=HtmlResponse, encoding=encoding)
        return response

    def _headers_received(self, request: Request, headers: Headers, body_length: object) -> None:
        if LEASE not in request.meta or body_length == 0 or _may_be_html(headers):
            return
        if self.job.config.ban_marker and _may_be_a_notice(headers, body_length):
            return
        lease = lease_of(request)
        if (
            self.job.config.documents
            and not lease.task.is_image
            and self._sniffer.watches(request, headers, body_length)
        ):
            return
        is_wanted = self._takes_pictures_from(lease) and _names_a_picture(headers)
        if not (lease.task.is_image or (is_wanted and self.job.gallery.lacking([lease.task.url]))):
            # The status is not known here. The body goes, and the response carries on without it.
            raise StopDownload(fail=False)

    def _takes_pictures_from(self, lease: Lease) -> bool:
        return self.job.config.images == ALL and lease.task.depth > 0


def _names_a_picture(headers: Headers) -> bool:
    kind, _, subtype = (headers.get("Content-Type") or b"").decode("latin-1").lower().partition("/")
    return kind == "image" and subtype.startswith(tuple(PICTURES))


def _may_be_a_notice(headers: Headers, body_length: object) -> bool:
    is_long = isinstance(body_length, int) and body_length > _LONGEST_NOTICE
    return not is_long and (headers.get("Content-Type") or b"").lower().startswith((b"text/plain", b"application/json"))


def _may_be_html(headers: Headers) -> bool:
    content_type = (headers.get("Content-Type") or b"").lower().partition(b";")[0]
    is_attachment = (headers.get("Content-Disposition") or b"").lower().startswith(b"attachment")
    return not is_attachment and (b"html" in content_type or b"/" not in content_type)


def _is_html(response: Response) -> bool:
    if response.status == 204 or not _may_be_html(response.headers) or has_file_signature(response.body):
        return False
    is_declared = b"html" in (response.headers.get("Content-Type") or b"").lower()
    return is_declared or isinstance(response, HtmlResponse) or response.body[:1024].lstrip().startswith(b"<")
