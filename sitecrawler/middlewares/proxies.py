"""Sends every request through one of SITECRAWLER_PROXIES, and judges whether a failure is the proxy's."""

import time
from functools import lru_cache
from urllib.request import proxy_bypass

from scrapy import Request, exceptions
from scrapy.core.downloader.handlers.http11 import TunnelError
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.httpproxy import HttpProxyMiddleware
from scrapy.http import Response
from scrapy.utils.httpobj import urlparse_cached
from twisted.internet.error import ConnectError, ConnectionClosed

from sitecrawler.component import Component
from sitecrawler.config.services import Endpoint
from sitecrawler.exceptions import HostBlockedError
from sitecrawler.extensions.access import get_site_access
from sitecrawler.extract.urls import get_site
from sitecrawler.http import (
    IS_PROBE,
    PROXY,
    PROXY_SESSION,
    SENT_AT,
    RequestPostponed,
    copy_for_resend,
    http_error,
    to_page_error,
)

# Only the proxy is looked up and connected to.
_OF_THE_PROXY = (exceptions.DownloadConnectionRefusedError, exceptions.CannotResolveHostError, ConnectError)
_OF_EITHER = (
    exceptions.DownloadTimeoutError,
    exceptions.DownloadFailedError,
    exceptions.ResponseDataLossError,
    ConnectionClosed,
    TunnelError,
)
# What a proxy answers for a site that it cannot reach, and a site for itself.
_GATEWAY_ERRORS = (500, 502, 503, 504)
_WRONG_PASSWORD = "it answers HTTP 407: check its user name and password"
_SECONDS_BETWEEN_LOOKS = 0.25
_SECONDS_WORTH_A_LAST_TRY = 10
_MOST_LINES = 5


class ProxyPoolMiddleware(Component):
    """The last before the download, so that it overrules `http_proxy`, `no_proxy` and any other middleware."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._access = get_site_access(crawler)
        self._pool = self._access.proxies
        if not self._pool:
            raise exceptions.NotConfigured

    def process_request(self, request: Request) -> None:
        proxy = request.meta[PROXY] = request.meta[PROXY] if IS_PROBE in request.meta else self._choose(request)
        request.meta["proxy"] = proxy.url
        request.headers.pop("Proxy-Authorization", None)
        if proxy.authorization:
            request.headers["Proxy-Authorization"] = proxy.authorization

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        if IS_PROBE in request.meta or PROXY not in request.meta:
            return response
        may_be_its_own = request.url.startswith("http:")  # whatever comes through a tunnel is the site's
        if may_be_its_own and response.status == 407:
            return self._access.rest_proxy(request, _WRONG_PASSWORD, is_dead=True)
        self._pool.record_success(request.meta[PROXY], None, request.meta[SENT_AT])
        if may_be_its_own and response.status in _GATEWAY_ERRORS and "Retry-After" not in response.headers:
            return await self._judge(request, str(http_error(response.status))) or response
        return response

    async def process_exception(self, request: Request, exception: Exception) -> Request | None:
        if IS_PROBE in request.meta or PROXY not in request.meta:
            return None
        if isinstance(exception, TunnelError) and "'status': 407" in str(exception):
            return self._access.rest_proxy(request, _WRONG_PASSWORD, is_dead=True)
        reason = str(to_page_error(exception, self.crawler.settings))
        if isinstance(exception, _OF_THE_PROXY):
            return self._access.rest_proxy(request, reason, is_dead=True)
        return await self._judge(request, reason) if isinstance(exception, _OF_EITHER) else None

    def _choose(self, request: Request) -> Endpoint:
        site = get_site(request.url)
        if proxy := self._pool.acquire(site, request.meta.get(PROXY_SESSION)):
            return proxy
        if reasons := self._pool.describe_exhaustion(None):
            raise HostBlockedError(_none_left("No proxy is left", reasons))
        if reasons := self._pool.describe_exhaustion(site):
            raise self._access.give_up_for_a_ban(request, _none_left(f"No proxy is left for {site}", reasons))
        raise RequestPostponed(_SECONDS_BETWEEN_LOOKS)

    async def _judge(self, request: Request, reason: str) -> Request | None:
        """The request anew if the proxy is to blame."""
        proxy, site = request.meta[PROXY], get_site(request.url)
        try:
            is_to_blame = await self._access.prober.find_out(
                ("proxy", site, proxy), lambda: self._fails_where_another_does_not(request)
            )
        except RequestPostponed:
            return copy_for_resend(request)
        if is_to_blame:
            return self._access.rest_proxy(request, f"it does not reach {site} ({reason})")
        self._pool.record_success(proxy, site, request.meta[SENT_AT])
        return None

    async def _fails_where_another_does_not(self, request: Request) -> bool:
        proxy, witnesses = request.meta[PROXY], self._access.prober
        others = self._pool.others(proxy, get_site(request.url))
        witness = next(iter(witnesses.of(request)), request)
        if not others or (witness is request and request.body):  # a form is not sent for the sake of a question
            return False
        if witness is not request and _has_got_through(await witnesses.probe(witness, proxy)):
            return False
        if not await witnesses.does_another_get(witness, others, _has_got_through):
            return False
        # The site may have come back just now. But another timeout would take too long.
        is_slow = time.monotonic() - request.meta[SENT_AT] > _SECONDS_WORTH_A_LAST_TRY
        return is_slow or not _has_got_through(await witnesses.probe(witness, proxy))


def _has_got_through(response: Response | None) -> bool:
    return response is not None and response.status not in (403, 407, *_GATEWAY_ERRORS)


def _none_left(headline: str, reasons: list[str]) -> str:
    more = [f"and {len(reasons) - _MOST_LINES:,} more"] * (len(reasons) > _MOST_LINES)
    advice = "Check SITECRAWLER_PROXIES, or try again later."
    return "\n".join([f"{headline}, and nothing is fetched without one.", *reasons[:_MOST_LINES], *more, advice])


# MERGED middlewares.environment_proxy: Scrapy's middleware for `http_proxy`, but a host that `no_proxy` exempts costs
# one look at the environment.


_is_exempt = lru_cache(maxsize=4096)(proxy_bypass)


class EnvironmentProxyMiddleware(HttpProxyMiddleware):
    def process_request(self, request: Request) -> None:  # type: ignore[override]
        if "proxy" in request.meta or not (self.proxies and _is_exempt(urlparse_cached(request).hostname or "")):
            super().process_request(request)
