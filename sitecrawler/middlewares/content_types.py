"""Lets only HTML pages, documents and wanted images reach the spider, and aborts other downloads early."""

from dataclasses import dataclass
from typing import NoReturn
from weakref import WeakKeyDictionary

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadCancelledError, StopDownload
from scrapy.http import Headers, HtmlResponse, Response

from sitecrawler.component import CrawlComponent
from sitecrawler.crawl.scope import SkipReason
from sitecrawler.crawl.task import Lease
from sitecrawler.extract.documents.files import (
    BINARY_EXTENSIONS,
    HEAD_BYTES,
    DocumentFormat,
    detect_format,
    get_name_extension,
    list_first_members,
)
from sitecrawler.extract.links.images import ALL_IMAGES
from sitecrawler.extract.responses.file_types import (
    ATTACHMENT_EXTENSIONS,
    IMAGE_EXTENSIONS,
    BodyType,
    classify_body,
    has_image_signature,
)
from sitecrawler.http import LEASE, RequestSkipped, get_lease, response_to_file
from sitecrawler.middlewares.compression import DECODERS, get_content_encodings

_MAX_BLOCK_PAGE_BYTES = 100_000
_BLOCK_PAGE_TYPES = ("text/plain", "application/json")
_NON_DOCUMENT_TYPES = ("audio/", "font/", "image/", "multipart/", "video/", "text/event-stream")
# A zip up to this size is downloaded whole, whatever its first files are.
_SMALL_ARCHIVE_BYTES = 1024 * 1024
_IMAGE_TYPES = tuple(f"image/{extension}" for extension in IMAGE_EXTENSIONS)


class ContentTypeMiddleware(CrawlComponent):
    """Downloader middleware that raises RequestSkipped for a crawl's 2xx that is no page, document or wanted image.

    It aborts such a download as soon as it can tell. The spider gets a page as an HtmlResponse in the configured
    encoding, and a document, such as a PDF, as a plain Response.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._sniffer = DocumentSniffer(crawler)
        crawler.signals.connect(self._headers_received, signals.headers_received)

    def process_response(self, request: Request, response: Response) -> Response:
        if LEASE not in request.meta or not 200 <= response.status < 300:
            return response
        lease, config = get_lease(request), self.job.config
        if lease.task.is_image:
            return response
        if _is_html(response):
            if config.encoding or not isinstance(response, HtmlResponse):
                return response.replace(cls=HtmlResponse, encoding=config.encoding)
            return response
        if config.documents and self._sniffer.is_document(response):
            return Response(response.url, response.status, response.headers, response.body, response.flags)
        if self._accepts_linked_image(lease) and _is_image(response):
            lease.got_image_response = True
            return response
        raise RequestSkipped(SkipReason.NOT_A_PAGE)

    def _headers_received(self, request: Request, headers: Headers, body_length: object) -> None:
        if LEASE in request.meta and body_length != 0 and not self._needs_body(request, headers, body_length):
            # The status is not known yet. So only the body is dropped, and the response continues without it.
            raise StopDownload(fail=False)

    def _needs_body(self, request: Request, headers: Headers, body_length: object) -> bool:
        """Return True if the headers suggest a page, a wanted document or image, or a notice that we are banned.

        For a possible document, this also starts checking the first bytes of the download.
        """
        lease = get_lease(request)
        if lease.task.is_image or _classify(headers).may_be_html:
            return True
        if self.job.config.ban_marker and _may_be_block_page(headers, body_length):
            return True
        if self.job.config.documents and self._sniffer.start_sniffing(request, headers, body_length):
            return True
        if self._accepts_linked_image(lease) and _get_content_type(headers).startswith(_IMAGE_TYPES):
            return bool(self.job.gallery.filter_missing([lease.task.url]))
        return False

    def _accepts_linked_image(self, lease: Lease) -> bool:
        """Return True if a link that leads to an image is kept: the crawl wants all images, and it is no start URL."""
        return self.job.config.images == ALL_IMAGES and lease.task.depth > 0


@dataclass(slots=True)
class _Download:
    """Holds the first bytes of a download that may yet be stopped, and its size as declared and as received so far."""

    partial: Response
    declared_size: int
    received_size: int = 0
    may_be_software: bool = False


class DocumentSniffer:
    """Stops downloads whose first bytes are not a document's, such as a PDF's. Old sites' headers are unreliable."""

    def __init__(self, crawler: Crawler) -> None:
        self._max_size = crawler.settings.getint("DOWNLOAD_MAXSIZE")
        self._undecided: WeakKeyDictionary[Request, _Download] = WeakKeyDictionary()
        crawler.signals.connect(self._bytes_received, signals.bytes_received)
        crawler.signals.connect(self._restore_size_limit, signals.request_left_downloader)

    def start_sniffing(self, request: Request, headers: Headers, body_length: object) -> bool:
        """Watch a download, to stop it if its first bytes are not a document's or its declared size is too large.

        Returns False if the Content-Type already rules a document out, and otherwise True. A compressed body is not
        watched, but downloaded whole.
        """
        if _get_content_type(headers).startswith(_NON_DOCUMENT_TYPES):
            return False
        if DECODERS.keys().isdisjoint(get_content_encodings(headers)):
            declared_size = body_length if isinstance(body_length, int) else 0
            if self._is_too_large(declared_size):
                # Otherwise Scrapy would cancel it before any byte arrives, and every video would count as a failure.
                request.meta["download_maxsize"] = 0
            self._undecided[request] = _Download(Response(request.url, headers=headers), declared_size)
        return True

    def is_document(self, response: Response) -> bool:
        """Return True if the response holds a whole document or zip. Raises DownloadCancelledError if it was too large.

        A zip that was stopped is an error only if it begins with a document, since most large ones hold software.
        """
        if response.status == 204 or not (kind := detect_format(response_to_file(response))):
            return False
        if "download_stopped" not in response.flags:
            return True
        if response.body and (kind is not DocumentFormat.ARCHIVE or _begins_with(response.body, BINARY_EXTENSIONS)):
            raise DownloadCancelledError
        return False

    def _bytes_received(self, request: Request, data: bytes) -> None:
        if not (download := self._undecided.get(request)):
            return
        download.received_size += len(data)
        if not download.may_be_software:
            download.partial = partial = download.partial.replace(body=download.partial.body + data[:HEAD_BYTES])
            if len(partial.body) < HEAD_BYTES:
                return
            kind = detect_format(response_to_file(partial))
            if not kind or self._is_too_large(download.declared_size):
                self._stop(request)
            download.may_be_software = kind is DocumentFormat.ARCHIVE and _begins_like_software(partial.body)
        if not download.may_be_software:
            del self._undecided[request]
        elif max(download.declared_size, download.received_size) > _SMALL_ARCHIVE_BYTES:
            self._stop(request)

    def _stop(self, request: Request) -> NoReturn:
        del self._undecided[request]
        raise StopDownload(fail=False)

    def _is_too_large(self, size: int) -> bool:
        return 0 < self._max_size < size

    def _restore_size_limit(self, request: Request) -> None:
        if request.meta.get("download_maxsize") == 0:
            del request.meta["download_maxsize"]


def _begins_with(archive: bytes, extensions: frozenset[str]) -> bool:
    """Return whether one of a zip's first files has one of these extensions, or a name that is not ASCII.

    Programmers name their files in ASCII, so any other name suggests documents.
    """
    return any(not path.isascii() or get_name_extension(path) in extensions for path in list_first_members(archive))


def _begins_like_software(archive: bytes) -> bool:
    """Return whether a zip's first files are seen, and are not of the kinds that come with documents."""
    return bool(list_first_members(archive)) and not _begins_with(archive, ATTACHMENT_EXTENSIONS | IMAGE_EXTENSIONS)


def _is_html(response: Response) -> bool:
    if response.status == 204:
        return False
    body_type = _classify(response.headers, response.body)
    if body_type is BodyType.UNDECLARED:
        return isinstance(response, HtmlResponse) or response.body[:1024].lstrip().startswith(b"<")
    return body_type is BodyType.HTML


def _is_image(response: Response) -> bool:
    if _get_content_type(response.headers).startswith(_IMAGE_TYPES):
        return True
    return "download_stopped" not in response.flags and has_image_signature(response.body)


def _may_be_block_page(headers: Headers, body_length: object) -> bool:
    """Return True for plain text or JSON that is not declared to be long, since it may say that we are banned."""
    is_long = isinstance(body_length, int) and body_length > _MAX_BLOCK_PAGE_BYTES
    return not is_long and _get_content_type(headers).startswith(_BLOCK_PAGE_TYPES)


def _classify(headers: Headers, body: bytes = b"") -> BodyType:
    disposition = (headers.get("Content-Disposition") or b"").decode("latin-1")
    return classify_body(_get_content_type(headers), disposition, body)


def _get_content_type(headers: Headers) -> str:
    return (headers.get("Content-Type") or b"").decode("latin-1").lower()
