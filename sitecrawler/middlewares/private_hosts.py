"""Keeps a page on a public host from sending the crawler into the user's own network."""

import asyncio
import ipaddress
from typing import Any
from urllib.parse import urlsplit

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import CannotResolveHostError, IgnoreRequest, NotConfigured
from scrapy.utils.httpobj import urlparse_cached

from sitecrawler.component import Component
from sitecrawler.config.environment import allows_private_hosts
from sitecrawler.extensions.access import get_site_access
from sitecrawler.extensions.interrupt import get_interrupt_handler
from sitecrawler.extract.hosts import is_loopback_host, is_private_address
from sitecrawler.http import SOURCE_URL


class PrivateHostsMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if allows_private_hosts(crawler.settings):
            raise NotConfigured
        self._interrupt = get_interrupt_handler(crawler)
        self._has_proxies = bool(get_site_access(crawler).proxies)
        self._answers: dict[str, asyncio.Future[list[str]]] = {}

    async def process_request(self, request: Request) -> None:
        # Scrapy follows the redirects of a robots.txt itself.
        led_by = request.meta.get("redirect_urls", [request.meta.get(SOURCE_URL)])[-1]
        if not led_by or (source := urlsplit(led_by).hostname) == (target := urlparse_cached(request).hostname):
            return
        assert source is not None
        assert target is not None
        async with self._interrupt.interruptible():
            addresses = await self._addresses_of(target, is_needed=not (self._has_proxies or request.meta.get("proxy")))
            private = next(filter(is_private_address, addresses), None)
            if private and not (await self._is_all_private(source)):
                where = target if target == private else f"{target} ({private})"
                raise IgnoreRequest(
                    f"the public host {source} leads to the private address {where}; "
                    "to allow that, set SITECRAWLER_ALLOW_PRIVATE=1"
                )

    async def _is_all_private(self, host: str) -> bool:
        addresses = await self._addresses_of(host, is_needed=False)
        return bool(addresses) and all(map(is_private_address, addresses))

    async def _addresses_of(self, host: str, *, is_needed: bool) -> list[str]:
        """A name that is not known here may be known to a proxy."""
        if host not in self._answers:
            self._answers[host] = resolve(host)
        if not (addresses := await asyncio.shield(self._answers[host])) and is_needed:
            self._answers.pop(host, None)
            # Left to ask again, the download might get an answer that nobody has judged.
            raise CannotResolveHostError(host)
        return addresses


# MERGED middlewares.resolver: Asks the reactor's resolver, whose cache then gives a download the very same address.


def resolve(host: str) -> asyncio.Future[list[str]]:
    """No addresses if the name is unknown."""
    from twisted.internet import reactor

    answer: asyncio.Future[list[str]] = asyncio.get_running_loop().create_future()
    try:
        answer.set_result([str(ipaddress.ip_address(host))])
    except ValueError:
        if is_loopback_host(host):
            answer.set_result(["127.0.0.1"])
        else:
            reactor.nameResolver.resolveHostName(_Receiver(answer), host)
    return answer


class _Receiver:
    """Twisted's IResolutionReceiver."""

    def __init__(self, answer: asyncio.Future[list[str]]) -> None:
        self._answer = answer
        self._addresses: list[str] = []

    def resolutionBegan(self, resolution: object) -> None:  # noqa: N802
        pass

    def addressResolved(self, address: Any) -> None:  # noqa: N802
        self._addresses.append(address.host)

    def resolutionComplete(self) -> None:  # noqa: N802
        self._answer.set_result(self._addresses)
