"""Holds the state that the throttle, backoff, ban and proxy middlewares share."""

from copy import copy

from scrapy import Request
from scrapy.crawler import Crawler

from sitecrawler.component import Component, announce
from sitecrawler.config.environment import get_proxies
from sitecrawler.exceptions import HostBlockedError, HostSkippedError
from sitecrawler.extensions.health_probes import HealthProber
from sitecrawler.extensions.proxy_pool import ProxyPool
from sitecrawler.extract.urls import get_site
from sitecrawler.http import PROXY, SENT_AT, copy_for_resend, is_internal_request, is_subresource_request
from sitecrawler.store.rate_limiter import open_rate_limiter


class SiteAccess(Component):
    """Extension that holds what decides access to sites: the rate limiter, proxies, health prober and blocked sites."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.rate_limiter = open_rate_limiter(crawler.settings)
        self.proxies = ProxyPool(get_proxies(crawler.settings))
        self.prober = HealthProber(crawler)
        # The key is the site, and True if only its images are blocked.
        self._blocks: dict[tuple[str, bool], HostBlockedError | HostSkippedError] = {}

    def raise_if_blocked(self, request: Request) -> None:
        """Raise the recorded error if the run has given up the request's site, or its images if this is an image."""
        if self._blocks:
            site = get_site(request.url)
            if error := self._blocks.get((site, False)) or self._blocks.get((site, is_subresource_request(request))):
                raise copy(error)

    def mark_rate_limited(self, request: Request, message: str) -> Exception:
        """Stop sending requests to a site that keeps answering 429 or 503, and return the error to raise.

        For an image, only the site's images are stopped. The error fails the run only if the request is no image and
        the site has served a page. Any other site may just be down, with one link leading to it.
        """
        fails_run = not is_subresource_request(request) and bool(self.prober.get_targets(request))
        return self._mark_blocked(request, message, fails_run=fails_run)

    def mark_banned(self, request: Request, message: str) -> Exception:
        """Stop sending requests to a site that has banned us, and return the error to raise.

        The error fails the run, unless the site has served no page and the request was for an image, which stops only
        the site's images, or was internal, as for robots.txt.
        """
        is_page = not (is_subresource_request(request) or is_internal_request(request))
        return self._mark_blocked(request, message, fails_run=is_page or bool(self.prober.get_targets(request)))

    def switch_proxy(self, request: Request, reason: str, *, is_dead: bool = False) -> Request:
        """Put the request's proxy in cooldown, and return a copy of the request to send through another.

        The cooldown applies to the request's site only, or to all sites if the proxy `is_dead`.
        """
        proxy = request.meta[PROXY]
        site = None if is_dead else get_site(request.url)
        if self.proxies.start_cooldown(proxy, site, reason, request.meta[SENT_AT]):
            self.print_notice(f"Starting a cooldown for the proxy {proxy.url}: {reason}.")
        return copy_for_resend(request)

    def print_notice(self, message: str) -> None:
        """Tell the user why the run is waiting, so that it does not look hung, unless logging is off."""
        if self.crawler.settings.getbool("LOG_ENABLED"):
            announce(self.crawler.settings, message)

    def _mark_blocked(self, request: Request, message: str, *, fails_run: bool) -> Exception:
        """Block the request's site for the rest of the run, and return the error to raise, which is the first recorded.

        It is a HostBlockedError if `fails_run`. Otherwise it is a HostSkippedError, and an image blocks only images.
        """
        error = HostBlockedError(message) if fails_run else HostSkippedError(message.partition("\n")[0], transient=True)
        images_only = is_subresource_request(request) and not fails_run
        return copy(self._blocks.setdefault((get_site(request.url), images_only), error))


def get_site_access(crawler: Crawler) -> SiteAccess:
    """Return the crawler's SiteAccess extension."""
    access = crawler.get_extension(SiteAccess)
    assert access is not None
    return access
