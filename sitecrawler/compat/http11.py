"""Extends Scrapy's HTTP/1.1 client to read the malformed responses that Chromium reads.

Neither Scrapy nor Twisted has an option for this. A page that is cut short remains an error.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

from OpenSSL import SSL
from scrapy.core.downloader.handlers import http11
from scrapy.crawler import Crawler
from twisted.internet.error import ConnectionLost
from twisted.internet.interfaces import ISSLTransport
from twisted.internet.protocol import connectionDone
from twisted.internet.ssl import TLSVersion
from twisted.python.failure import Failure
from twisted.web import http
from twisted.web._newclient import BODY, STATUS
from twisted.web.http_headers import InvalidHeaderName

from sitecrawler.extract.urls import REDIRECT_STATUSES

# Chromium skips up to four bytes before "HTTP", such as a byte order mark.
_STATUS_LINE = re.compile(rb"(?is).{0,4}?http(?:/(\d)\.(\d))?\S*\s*(\d{1,9})?\s*(.*)")
_CHUNK_SIZE_LINE = re.compile(rb"[ \t]*([0-9a-fA-F]+)[ \t]*(?:;[^\n]*)?\r?\n")
_CHUNK_SIZE_START = re.compile(rb"[ \t]*[0-9a-fA-F]+[ \t]*(?:[;\r\n]|$)")
_LENGTH = re.compile(rb"\d{1,18}")
# A server and its application may both send one of these headers, whose values form no list.
_SINGLE_HEADERS = (b"Location", b"Refresh", b"Content-Type", b"Content-Disposition")


class LenientDownloadHandler(http11.HTTP11DownloadHandler):
    """Scrapy's HTTP/1.1 download handler, extended to accept malformed responses and a custom TLS policy."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        # Neither Scrapy nor Twisted has a public way to choose the response parser. Scrapy installs its own this way.
        self._pool._factory = _ClientFactory

    def get_tls_context_builder(self, *, allow_old_versions: bool) -> Callable[[], SSL.Context]:
        """Return a function that builds a TLS context with the configured ciphers and versions, and no verification.

        With `allow_old_versions`, the minimum version defaults to TLS 1.0. DOWNLOAD_TLS_MIN_VERSION would lower it for
        every handler. This uses `_contextFactory`, so call it before `set_tls_policy`.
        """
        factory = cast(Any, self._contextFactory)
        if allow_old_versions and not self._crawler.settings["DOWNLOAD_TLS_MIN_VERSION"]:
            factory.tls_min_version = TLSVersion.TLSv1_0
        return cast(Callable[[], SSL.Context], factory.getContext)

    def set_tls_policy(self, policy: object) -> None:
        """Open this handler's HTTPS connections through `policy`, which implements Twisted's IPolicyForHTTPS.

        This sets `_contextFactory`, because Scrapy's settings give all handlers of a run the same policy.
        """
        self._contextFactory = cast(Any, policy)


class _ClientFactory(http11._LenientHTTP11ClientFactory):
    """Extends Scrapy's private connection factory to build `_ClientProtocol`."""

    def buildProtocol(self, addr: Any) -> "_ClientProtocol":  # noqa: N802
        return _ClientProtocol(self._quiescentCallback)  # type: ignore[no-untyped-call]


class _ClientProtocol(http11._LenientHTTP11ClientProtocol):
    """Extends Scrapy's private HTTP protocol to parse each response with `_ResponseParser`."""

    def request(self, request: Any) -> Any:
        response = super().request(request)
        self._parser.__class__ = _ResponseParser
        return response

    def connectionLost(self, reason: Failure = connectionDone) -> None:  # noqa: N802
        """Make a reset connection fail a body that has no stated length, which Twisted would pass on as it is.

        Over TLS, Twisted reports a reset and a close without TLS's closing alert alike, and browsers accept the latter.
        """
        decoder = self._parser and self._parser.bodyDecoder
        is_unframed = isinstance(decoder, http._IdentityTransferDecoder) and decoder.contentLength is None
        if is_unframed and isinstance(reason.value, ConnectionLost) and not ISSLTransport.providedBy(self.transport):
            cast(Any, decoder).contentLength = 1  # The decoder now finds a byte missing.
        super().connectionLost(reason)  # type: ignore[no-untyped-call]


class _ChunkedDecoder(http._ChunkedTransferDecoder):
    """Extends Twisted's private decoder to accept spaces around a chunk's size, any extension, and LF for CRLF.

    Each method mends the line at the start of the buffer before Twisted reads it.
    """

    def _dataReceived_CHUNK_LENGTH(self) -> bool:  # noqa: N802
        if line := _CHUNK_SIZE_LINE.match(self._buffer):
            self._buffer[: line.end()] = line[1] + b"\r\n"
            self._start = 0
        return super()._dataReceived_CHUNK_LENGTH()

    def _dataReceived_CRLF(self) -> bool:  # noqa: N802
        self._mend_line_ending()
        return super()._dataReceived_CRLF()

    def _dataReceived_TRAILER(self) -> bool:  # noqa: N802
        self._mend_line_ending()
        return super()._dataReceived_TRAILER()

    def _mend_line_ending(self) -> None:
        end = self._buffer.find(b"\n")
        if end >= 0 and not self._buffer.endswith(b"\r", 0, end):
            self._buffer[end:end] = b"\r"


class _ResponseParser(http11._LenientHTTPClientParser):
    """Extends Scrapy's private response parser to mend the status line and the headers before Twisted acts on them."""

    MAX_LENGTH = 256 * 1024
    _transferDecoders = {b"chunked": _ChunkedDecoder}  # noqa: N815, RUF012
    _is_redirect = False
    # HTTP/1.0 has no chunks, but an old proxy may pass the header on, either with or without them.
    _may_lack_chunks = False

    def lineReceived(self, line: bytes) -> None:  # noqa: N802
        if self.state == STATUS:
            if not line.strip():
                return
        elif self._partialHeader is None:
            line = line.lstrip()  # The first header cannot continue another.
        super().lineReceived(line)

    def statusReceived(self, status: bytes) -> None:  # noqa: N802
        """Read a sloppy status line. As in Chromium, a missing version is 1.0, and a missing status is 200."""
        if not (line := _STATUS_LINE.fullmatch(status)):
            raise ValueError(f"the response is not HTTP, but begins with {status[:40]!r}")
        mended = b"HTTP/%b.%b %b %b" % (line[1] or b"1", line[2] or b"0", line[3] or b"200", line[4])
        super().statusReceived(mended)  # type: ignore[no-untyped-call]

    def headerReceived(self, name: bytes, value: bytes) -> None:  # noqa: N802
        """Mend or skip an invalid name, as in "Cache-Control : no-cache", which would fail every page of its site."""
        with suppress(InvalidHeaderName):
            super().headerReceived(name.strip(), value)  # type: ignore[no-untyped-call]

    def allHeadersReceived(self) -> None:  # noqa: N802
        for name in _SINGLE_HEADERS:
            if len(values := self.headers.getRawHeaders(name, ())) > 1:
                self.headers.setRawHeaders(name, list(dict.fromkeys(values)))
        if self.response.code in REDIRECT_STATUSES:
            targets = self.headers.getRawHeaders(b"Location", ())
            if len(targets) > 1:
                raise ValueError("the redirect has several Location headers that differ")
            self._is_redirect = any(targets)
        self._mend_connection_headers()
        super().allHeadersReceived()  # type: ignore[no-untyped-call]

    def rawDataReceived(self, data: bytes) -> None:  # noqa: N802
        if self._may_lack_chunks:
            self._may_lack_chunks = False
            if not _CHUNK_SIZE_START.match(data):
                decoder_class = cast(Any, http._IdentityTransferDecoder)
                self.bodyDecoder = decoder_class(self._get_length(), self.response._bodyDataReceived, self._finished)
        super().rawDataReceived(data)  # type: ignore[no-untyped-call]

    def connectionLost(self, reason: Failure | None = None) -> None:  # noqa: N802
        if self._is_redirect and self.state == BODY:
            self.response._bodyDataFinished()  # Browsers never read a redirect's body, so it may well be broken.
        else:
            super().connectionLost(reason)

    def _mend_connection_headers(self) -> None:
        """Rewrite the headers that say where the body ends, and whether the connection stays open, in standard form."""
        headers, codings, options = (
            self.connHeaders,
            self._get_list(b"Transfer-Encoding"),
            self._get_list(b"Connection"),
        )
        is_http_10 = self.response.version[1:] < (1, 1)
        if b"close" in options or (is_http_10 and b"keep-alive" not in options):
            headers.setRawHeaders(b"Connection", [b"close"])
        if b"gzip" in codings and not self.headers.hasHeader(b"Content-Encoding"):
            self.headers.setRawHeaders(b"Content-Encoding", [b"gzip"])
        if b"chunked" in codings:
            headers.setRawHeaders(b"Transfer-Encoding", [b"chunked"])
            self._may_lack_chunks = is_http_10
            return
        headers.removeHeader(b"Transfer-Encoding")
        if self.response.code in self.NO_BODY_CODES or self._get_length() is not None:
            return
        headers.removeHeader(b"Content-Length")
        if self._is_redirect:  # Its body ends when the server hangs up, which it may never do.
            headers.setRawHeaders(b"Content-Length", [b"0"])
            headers.setRawHeaders(b"Connection", [b"close"])

    def _get_length(self) -> int | None:
        """Return the Content-Length, or None if it is missing or no number. Raises ValueError if there are several."""
        lengths = self._get_list(b"Content-Length")
        if len(lengths) > 1:
            raise ValueError("the response has several Content-Length values that differ")
        return next((int(length) for length in lengths if _LENGTH.fullmatch(length)), None)

    def _get_list(self, name: bytes) -> set[bytes]:
        """Return the comma-separated values of a connection header, in lower case."""
        lines = self.connHeaders.getRawHeaders(name, ())
        return {value.strip().lower() for line in lines for value in line.split(b",")}
