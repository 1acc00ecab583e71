"""Keeps a Cookie, an Authorization or a key in DEFAULT_REQUEST_HEADERS to the sites that the user named."""

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Headers

from sitecrawler.component import Component
from sitecrawler.config.origins import may_receive_credentials
from sitecrawler.http import CREDENTIAL_URLS

# How the names begin of the headers that describe the client. Any other may hold a secret.
_PUBLIC = (
    "accept",
    "cache-control",
    "connection",
    "dnt",
    "from",
    "pragma",
    "proxy-",
    "sec-",
    "upgrade-insecure-requests",
    "user-agent",
)


class CredentialsMiddleware(Component):
    """Takes them off a request to another site, after Scrapy has added them or a redirect has copied them."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        defaults = crawler.settings.getdict("DEFAULT_REQUEST_HEADERS")
        self._private = Headers(
            {name: value for name, value in defaults.items() if not name.lower().startswith(_PUBLIC)}
        )
        if not self._private:
            raise NotConfigured

    def process_request(self, request: Request) -> None:
        own_addresses = request.meta.get(CREDENTIAL_URLS, self.crawl_job.config.start if self.crawl_job else ())
        if not may_receive_credentials(request.url, own_addresses):
            for name in self._private:
                if request.headers.getlist(name) == self._private.getlist(name):
                    request.headers.pop(name, None)
