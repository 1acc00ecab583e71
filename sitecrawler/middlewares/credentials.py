"""Keeps the cookies, tokens and keys in DEFAULT_REQUEST_HEADERS from reaching sites that the user did not name."""

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Headers

from sitecrawler.component import Component
from sitecrawler.config.origins import may_receive_credentials
from sitecrawler.credentials import is_public_header
from sitecrawler.http import CREDENTIAL_URLS


class CredentialsMiddleware(Component):
    """Downloader middleware that removes possibly secret default headers from requests to sites the user did not name.

    The named sites are those of `meta[CREDENTIAL_URLS]`, or else of the start URLs. It runs after Scrapy has added
    DEFAULT_REQUEST_HEADERS, and also catches those that a redirect has copied.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        defaults = crawler.settings.getdict("DEFAULT_REQUEST_HEADERS")
        self._private_headers = Headers({name: value for name, value in defaults.items() if not is_public_header(name)})
        if not self._private_headers:
            raise NotConfigured

    def process_request(self, request: Request) -> None:
        credential_urls = request.meta.get(CREDENTIAL_URLS, self.crawl_job.config.start if self.crawl_job else ())
        if not may_receive_credentials(request.url, credential_urls):
            for name in self._private_headers:
                if request.headers.getlist(name) == self._private_headers.getlist(name):
                    request.headers.pop(name, None)
