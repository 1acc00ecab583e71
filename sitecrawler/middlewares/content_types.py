"""Lets only HTML, documents and wanted pictures through to the spider. It hangs up on the rest as soon as it shows."""

from weakref import WeakKeyDictionary

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadCancelledError, StopDownload
from scrapy.http import Headers, HtmlResponse, Response

from sitecrawler.component import CrawlComponent
from sitecrawler.crawl.scope import SkipReason
from sitecrawler.crawl.task import Lease
from sitecrawler.extract.documents.files import HEAD_BYTES, detect_format
from sitecrawler.extract.file_types import IMAGE_EXTENSIONS, has_file_signature, has_image_signature
from sitecrawler.extract.images import ALL_IMAGES
from sitecrawler.http import LEASE, RequestSkipped, get_lease, response_to_file
from sitecrawler.middlewares.compression import DECODERS, content_encodings

_LONGEST_NOTICE = 100_000


class ContentTypeMiddleware(CrawlComponent):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._sniffer = DocumentSniffer(crawler)
        crawler.signals.connect(self._headers_received, signals.headers_received)

    def process_response(self, request: Request, response: Response) -> Response:
        if LEASE not in request.meta or not 200 <= response.status < 300:
            return response
        lease = get_lease(request)
        if lease.task.is_image:
            return response
        if not _is_html(response):
            if self.job.config.documents and self._sniffer.is_a_document(response):
                return Response(response.url, response.status, response.headers, response.body, response.flags)
            is_whole = "download_stopped" not in response.flags
            if self._takes_pictures_from(lease) and (
                _names_a_picture(response.headers) or (is_whole and has_image_signature(response.body))
            ):
                lease.got_image_response = True
                return response
            raise RequestSkipped(SkipReason.NOT_A_PAGE)
        encoding = self.job.config.encoding
        if encoding or not isinstance(response, HtmlResponse):
            return response.replace(cls=HtmlResponse, encoding=encoding)
        return response

    def _headers_received(self, request: Request, headers: Headers, body_length: object) -> None:
        if LEASE not in request.meta or body_length == 0 or _may_be_html(headers):
            return
        if self.job.config.ban_marker and _may_be_a_notice(headers, body_length):
            return
        lease = get_lease(request)
        if (
            self.job.config.documents
            and not lease.task.is_image
            and self._sniffer.watches(request, headers, body_length)
        ):
            return
        is_wanted = self._takes_pictures_from(lease) and _names_a_picture(headers)
        if not (lease.task.is_image or (is_wanted and self.job.gallery.filter_missing([lease.task.url]))):
            # The status is not known here. The body goes, and the response carries on without it.
            raise StopDownload(fail=False)

    def _takes_pictures_from(self, lease: Lease) -> bool:
        return self.job.config.images == ALL_IMAGES and lease.task.depth > 0


def _names_a_picture(headers: Headers) -> bool:
    kind, _, subtype = (headers.get("Content-Type") or b"").decode("latin-1").lower().partition("/")
    return kind == "image" and subtype.startswith(tuple(IMAGE_EXTENSIONS))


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


# MERGED middlewares.sniffing: Tells from the first bytes of a download whether it is a document, since old sites'
# headers do not.


_NEVER_DOCUMENTS = (b"audio/", b"font/", b"image/", b"multipart/", b"video/", b"text/event-stream")


class DocumentSniffer:
    def __init__(self, crawler: Crawler) -> None:
        self._largest = crawler.settings.getint("DOWNLOAD_MAXSIZE")
        # Each download that is not yet judged, as far as it has come.
        self._begun: WeakKeyDictionary[Request, tuple[Response, bool]] = WeakKeyDictionary()
        crawler.signals.connect(self._bytes_received, signals.bytes_received)
        crawler.signals.connect(self._restore_the_limit, signals.request_left_downloader)

    def watches(self, request: Request, headers: Headers, body_length: object) -> bool:
        """Whether the body may be a document. If it then proves not to be, the download is stopped."""
        if (headers.get("Content-Type") or b"").lower().startswith(_NEVER_DOCUMENTS):
            return False
        if DECODERS.keys().isdisjoint(content_encodings(headers)):
            if is_too_large := isinstance(body_length, int) and 0 < self._largest < body_length:
                # Or Scrapy would refuse it unseen, and every film would be listed as a document that failed.
                request.meta["download_maxsize"] = 0
            self._begun[request] = Response(request.url, headers=headers), is_too_large
        return True

    def is_a_document(self, response: Response) -> bool:
        """Raises DownloadCancelledError for one that is too large."""
        if response.status == 204 or not detect_format(response_to_file(response)):
            return False
        if "download_stopped" in response.flags and response.body:
            raise DownloadCancelledError
        return "download_stopped" not in response.flags

    def _bytes_received(self, request: Request, data: bytes) -> None:
        if not (begun := self._begun.pop(request, None)):
            return
        so_far, is_too_large = begun[0].replace(body=begun[0].body + data[:HEAD_BYTES]), begun[1]
        if len(so_far.body) < HEAD_BYTES:
            self._begun[request] = so_far, is_too_large
        elif is_too_large or not detect_format(response_to_file(so_far)):
            raise StopDownload(fail=False)

    def _restore_the_limit(self, request: Request) -> None:
        if request.meta.get("download_maxsize") == 0:
            del request.meta["download_maxsize"]
