"""Scrapy's HTTP handler, made to let go of slow downloads on Ctrl-C and to forgive headers as browsers do."""

from contextlib import suppress
from typing import Any

from scrapy import Request
from scrapy.core.downloader.handlers import http11
from scrapy.crawler import Crawler
from scrapy.http import Response
from twisted.web.http_headers import InvalidHeaderName

from sitecrawler.extensions.interrupt import interrupt_of


class HttpHandler(http11.HTTP11DownloadHandler):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._interrupt = interrupt_of(crawler)
        # Neither Scrapy nor Twisted has a public way to choose the parser. This is how Scrapy installs its own.
        self._pool._factory = _Factory

    async def download_request(self, request: Request) -> Response:
        async with self._interrupt.may_cut_short():
            return await super().download_request(request)


class _Parser(http11._LenientHTTPClientParser):
    """One header such as "Cache-Control : no-cache" would otherwise fail every page of its site."""

    MAX_LENGTH = 256 * 1024

    def headerReceived(self, name: bytes, value: bytes) -> None:  # noqa: N802
        with suppress(InvalidHeaderName):
            super().headerReceived(name.strip(), value)  # type: ignore[no-untyped-call]


class _Protocol(http11._LenientHTTP11ClientProtocol):
    def request(self, request: Any) -> Any:
        response = super().request(request)
        self._parser.__class__ = _Parser
        return response


class _Factory(http11._LenientHTTP11ClientFactory):
    def buildProtocol(self, addr: Any) -> _Protocol:  # noqa: N802
        return _Protocol(self._quiescentCallback)  # type: ignore[no-untyped-call]
