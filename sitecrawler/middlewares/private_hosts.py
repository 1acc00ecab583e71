"""Keeps a page on a public host from sending the crawler into the user's own network."""

import asyncio
from urllib.parse import urlsplit

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import CannotResolveHostError, IgnoreRequest, NotConfigured
from scrapy.utils.httpobj import urlparse_cached

from sitecrawler.component import Component
from sitecrawler.config.environment import allows_private_hosts
from sitecrawler.extensions.access import access_of
from sitecrawler.extensions.interrupt import interrupt_of
from sitecrawler.extract.addresses import is_private
from sitecrawler.meta import LED_BY
from sitecrawler.middlewares.resolver import resolve


class PrivateHostsMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if allows_private_hosts(crawler.settings):
            raise NotConfigured
        self._interrupt = interrupt_of(crawler)
        self._has_proxies = bool(access_of(crawler).proxies)
        self._answers: dict[str, asyncio.Future[list[str]]] = {}

    async def process_request(self, request: Request) -> None:
        # Scrapy follows the redirects of a robots.txt itself.
        led_by = request.meta.get("redirect_urls", [request.meta.get(LED_BY)])[-1]
        if not led_by or (source := urlsplit(led_by).hostname) == (target := urlparse_cached(request).hostname):
            return
        assert source is not None
        assert target is not None
        async with self._interrupt.may_cut_short():
            addresses = await self._addresses_of(target, is_needed=not (self._has_proxies or request.meta.get("proxy")))
            private = next(filter(is_private, addresses), None)
            if private and not (await self._is_all_private(source)):
                where = target if target == private else f"{target} ({private})"
                raise IgnoreRequest(
                    f"the public host {source} leads to the private address {where}; "
                    "to allow that, set SITECRAWLER_ALLOW_PRIVATE=1"
                )

    async def _is_all_private(self, host: str) -> bool:
        addresses = await self._addresses_of(host, is_needed=False)
        return bool(addresses) and all(map(is_private, addresses))

    async def _addresses_of(self, host: str, *, is_needed: bool) -> list[str]:
        """A name that is not known here may be known to a proxy."""
        if host not in self._answers:
            self._answers[host] = resolve(host)
        if not (addresses := await asyncio.shield(self._answers[host])) and is_needed:
            self._answers.pop(host, None)
            # Left to ask again, the download might get an answer that nobody has judged.
            raise CannotResolveHostError(host)
        return addresses
