"""What the middlewares for limits, bans and proxies share: the turns, the proxies, and the sites that are given up."""

from copy import copy

from scrapy import Request
from scrapy.crawler import Crawler

from sitecrawler.component import Component
from sitecrawler.config.environment import get_proxies
from sitecrawler.exceptions import HostBlockedError, HostSkippedError
from sitecrawler.extensions.health_probes import HealthProber
from sitecrawler.extensions.proxy_pool import ProxyPool
from sitecrawler.extract.urls import get_site
from sitecrawler.formatting import print_message
from sitecrawler.http import PROXY, SENT_AT, copy_for_resend, is_image_request, is_internal_request
from sitecrawler.store.rate_limiter import open_rate_limiter


class SiteAccess(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.rate_limiter = open_rate_limiter(crawler.settings)
        self.proxies = ProxyPool(get_proxies(crawler.settings))
        self.prober = HealthProber(crawler)
        # By site, and by whether it is only the site's images.
        self._given_up: dict[tuple[str, bool], HostBlockedError | HostSkippedError] = {}

    def check(self, request: Request) -> None:
        """Raises what the request's site was given up with, if it was."""
        if self._given_up:
            site = get_site(request.url)
            if error := self._given_up.get((site, False)) or self._given_up.get((site, is_image_request(request))):
                raise copy(error)

    def give_up_for_a_limit(self, request: Request, message: str) -> Exception:
        """A site that has given no page is as good as down, and may be one that a single link leads to."""
        return self._give_up(
            request, message, fails_the_run=not is_image_request(request) and bool(self.prober.of(request))
        )

    def give_up_for_a_ban(self, request: Request, message: str) -> Exception:
        """A host that only serves pictures may do as it likes."""
        is_a_page = not (is_image_request(request) or is_internal_request(request))
        return self._give_up(request, message, fails_the_run=is_a_page or bool(self.prober.of(request)))

    def rest_proxy(self, request: Request, reason: str, *, is_dead: bool = False) -> Request:
        """Returns the request anew, for another proxy. Unless this one is dead, other sites still use it."""
        proxy, site = request.meta[PROXY], None if is_dead else get_site(request.url)
        if self.proxies.start_cooldown(proxy, site, reason, request.meta[SENT_AT]):
            self.tell(f"Resting the proxy {proxy.url}: {reason}.")
        return copy_for_resend(request)

    def tell(self, message: str) -> None:
        """Or a slow run looks like a hung one."""
        if self.crawler.settings.getbool("LOG_ENABLED"):
            print_message(message)

    def _give_up(self, request: Request, message: str, *, fails_the_run: bool) -> Exception:
        """Ask its site no more in this run. Returns the error to raise."""
        error = (
            HostBlockedError(message) if fails_the_run else HostSkippedError(message.partition("\n")[0], transient=True)
        )
        key = get_site(request.url), is_image_request(request) and not fails_the_run
        return copy(self._given_up.setdefault(key, error))


def get_site_access(crawler: Crawler) -> SiteAccess:
    access = crawler.get_extension(SiteAccess)
    assert access is not None
    return access
