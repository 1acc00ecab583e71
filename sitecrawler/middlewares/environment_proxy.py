"""Scrapy's middleware for `http_proxy`, but a host that `no_proxy` exempts costs one look at the environment."""

from functools import lru_cache
from urllib.request import proxy_bypass

from scrapy import Request
from scrapy.downloadermiddlewares.httpproxy import HttpProxyMiddleware
from scrapy.utils.httpobj import urlparse_cached

_is_exempt = lru_cache(maxsize=4096)(proxy_bypass)


class EnvironmentProxyMiddleware(HttpProxyMiddleware):
    def process_request(self, request: Request) -> None:  # type: ignore[override]
        if "proxy" in request.meta or not (self.proxies and _is_exempt(urlparse_cached(request).hostname or "")):
            super().process_request(request)
