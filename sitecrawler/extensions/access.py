"""What the middlewares for limits, bans and proxies share: the turns, the proxies, and the sites that are given up."""

from copy import copy

from scrapy import Request
from scrapy.crawler import Crawler

from sitecrawler.access.proxy_pool import ProxyPool
from sitecrawler.component import Component
from sitecrawler.config.proxies import read_proxies
from sitecrawler.errors import ShutOutError, TurnedAwayError
from sitecrawler.extensions.witnesses import Witnesses
from sitecrawler.extract.urls import site_of
from sitecrawler.meta import PROXY, SENT_AT, again, is_a_helper, is_image
from sitecrawler.output.terminal import say
from sitecrawler.sharing.turns import open_turns


class Access(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.turns = open_turns(crawler.settings)
        self.proxies = ProxyPool(read_proxies(crawler.settings))
        self.witnesses = Witnesses(crawler)
        # By site, and by whether it is only the site's images.
        self._given_up: dict[tuple[str, bool], ShutOutError | TurnedAwayError] = {}

    def check(self, request: Request) -> None:
        """Raises what the request's site was given up with, if it was."""
        if self._given_up:
            site = site_of(request.url)
            if error := self._given_up.get((site, False)) or self._given_up.get((site, is_image(request))):
                raise copy(error)

    def give_up_for_a_limit(self, request: Request, message: str) -> Exception:
        """A site that has given no page is as good as down, and may be one that a single link leads to."""
        return self._give_up(request, message, fails_the_run=not is_image(request) and bool(self.witnesses.of(request)))

    def give_up_for_a_ban(self, request: Request, message: str) -> Exception:
        """A host that only serves pictures may do as it likes."""
        is_a_page = not (is_image(request) or is_a_helper(request))
        return self._give_up(request, message, fails_the_run=is_a_page or bool(self.witnesses.of(request)))

    def rest_proxy(self, request: Request, reason: str, *, is_dead: bool = False) -> Request:
        """Returns the request anew, for another proxy. Unless this one is dead, other sites still use it."""
        proxy, site = request.meta[PROXY], None if is_dead else site_of(request.url)
        if self.proxies.rest(proxy, site, reason, request.meta[SENT_AT]):
            self.tell(f"Resting the proxy {proxy.url}: {reason}.")
        return again(request)

    def tell(self, message: str) -> None:
        """Or a slow run looks like a hung one."""
        if self.crawler.settings.getbool("LOG_ENABLED"):
            say(message)

    def _give_up(self, request: Request, message: str, *, fails_the_run: bool) -> Exception:
        """Ask its site no more in this run. Returns the error to raise."""
        error = ShutOutError(message) if fails_the_run else TurnedAwayError(message.partition("\n")[0], transient=True)
        key = site_of(request.url), is_image(request) and not fails_the_run
        return copy(self._given_up.setdefault(key, error))


def access_of(crawler: Crawler) -> Access:
    access = crawler.get_extension(Access)
    assert access is not None
    return access
