"""Scrapy's HTTP handler, made to let go of slow downloads on Ctrl-C."""

from scrapy import Request
from scrapy.core.downloader.handlers.http11 import HTTP11DownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitecrawler.extensions.interrupt import interrupt_of


class InterruptibleHandler(HTTP11DownloadHandler):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._interrupt = interrupt_of(crawler)

    async def download_request(self, request: Request) -> Response:
        async with self._interrupt.may_cut_short():
            return await super().download_request(request)
