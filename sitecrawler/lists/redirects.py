"""Fetches as a browser would, along redirects and refreshes, and keeps a config's credentials to its own site."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from urllib.parse import urlsplit

from sitecrawler.config.certificates import CertificateError
from sitecrawler.config.lists import ListConfig
from sitecrawler.config.origins import Keyring, get_referrer, may_receive_credentials
from sitecrawler.exceptions import HostBlockedError, LoginError, PageError, RedirectLoopError
from sitecrawler.extract.file_types import ACCEPT_IMAGES
from sitecrawler.extract.hosts import is_same_site
from sitecrawler.extract.keywords import LOGIN_URL
from sitecrawler.extract.urls import get_site, redirect_target, strip_origin
from sitecrawler.lists.adapter import Adapter, PreparedRequest, RequestKind
from sitecrawler.lists.interstitials import may_be_interstitial, parse_interstitial
from sitecrawler.lists.messages import HttpRequest, HttpResponse, InterstitialKind

_MOST_REDIRECTS = 20
_MOST_REFRESHES = 5
_HARMLESS_HEADERS = ("User-Agent", "Accept", "Accept-Language")


class Browser:
    def __init__(self, services: Adapter, config: ListConfig) -> None:
        self._services = services
        self._config = config
        self._own = tuple(config.credential_urls)
        self.keyring = Keyring(config.secrets, self._own)
        self._own_hostnames = {urlsplit(url).hostname for url in config.credential_urls}
        # The sites, besides the config's own, whose pages it describes.
        self.described: set[str] = set()
        self.got_cookies = False

    def is_own(self, url: str) -> bool:
        """What is given as https is not the same site over http."""
        return may_receive_credentials(url, self._own)

    def is_described(self, url: str) -> bool:
        return get_site(url) in self.described or self.is_on_own_site(url)

    async def fetch(self, call: HttpRequest, purpose: RequestKind, cookie_jar: Hashable) -> HttpResponse:
        asked, refreshed = call.url, list[str]()
        led_by = self._who_named(call)
        while True:
            reply = await self._follow_redirects(call, purpose, cookie_jar, led_by)
            if reply.is_file or not may_be_interstitial(reply.source):
                return reply
            gate, here = await self._services.run_in_sandbox(parse_interstitial, reply.source), reply.source.url
            # A page that reloads itself is worth it once, and only for a cookie.
            is_reload = gate.redirect_url == here and ("set-cookie" not in reply.source.headers or here in refreshed)
            if reply.error or not gate.redirect_url or is_reload:
                is_sent_to_log_in = gate.has_password_field and here != asked and LOGIN_URL.search(urlsplit(here).path)
                obstacle = InterstitialKind.LOGIN if is_sent_to_log_in else gate.obstacle
                return replace(reply, interstitial=obstacle, has_password_field=gate.has_password_field)
            if len(refreshed) == _MOST_REFRESHES:
                raise RedirectLoopError(f"redirect loop: no page after {_MOST_REFRESHES} refreshes")
            refreshed.append(here)
            led_by = here
            call = call if gate.redirect_url == call.url else HttpRequest(gate.redirect_url, referrer=here)

    async def _follow_redirects(
        self, call: HttpRequest, purpose: RequestKind, cookie_jar: Hashable, led_by: str | None
    ) -> HttpResponse:
        asked = call.url
        for _ in range(_MOST_REDIRECTS):
            try:
                reply = await self._services.send(self._errand(call, purpose, cookie_jar, led_by))
            except HostBlockedError as cause:
                if self.is_described(asked) or purpose in (RequestKind.LIST, RequestKind.LOGIN):
                    raise
                # A site that a few rows lead to must not hold up the rest.
                raise PageError(str(cause).partition("\n")[0], transient=True) from cause
            except CertificateError as cause:
                raise CertificateError(cause.fault, self._config.source.path) from cause
            except PageError as cause:
                if call.url == asked:
                    raise
                raise PageError(f"redirects to {call.url}: {cause}", cause.status, cause.transient) from cause
            self.got_cookies |= "set-cookie" in reply.source.headers
            location = reply.source.headers.get("location")
            if reply.status not in (301, 302, 303, 307, 308) or not location:
                return reply
            target = redirect_target(call.url, location.encode("latin-1"), reply.status)
            # Moved to https, a list would lose its page number with its body, and show page 1 every time.
            is_same_resource = target != call.url and _but_for_the_scheme(target) == _but_for_the_scheme(call.url)
            led_by = call.url
            call = (
                replace(call, url=target)
                if reply.status > 303 or is_same_resource
                else HttpRequest(target, referrer=call.referrer, fragment=call.fragment)
            )
            if call.body and not self.is_own(target):
                error = LoginError if purpose is RequestKind.LOGIN else PageError
                raise error(f"the site passes the form on to {get_site(target)}, and it is not sent to another site.")
        raise RedirectLoopError(f"redirect loop: no page after {_MOST_REDIRECTS} redirects")

    def is_on_own_site(self, url: str) -> bool:
        return get_site(url) in map(get_site, self._own)

    def _who_named(self, call: HttpRequest) -> str | None:
        """Among the sites that a config names, links are the user's own doing."""
        referrer = call.referrer or self._config.base_url
        return None if self.is_on_own_site(call.url) and self.is_on_own_site(referrer) else referrer

    def _errand(
        self, call: HttpRequest, purpose: RequestKind, cookie_jar: Hashable, led_by: str | None
    ) -> PreparedRequest:
        config, is_own = self._config, self.is_own(call.url)
        headers = {name: value for name, value in config.headers.items() if is_own or name in _HARMLESS_HEADERS}
        if purpose is RequestKind.IMAGE:
            headers["Accept"] = ACCEPT_IMAGES
        is_download = purpose in (RequestKind.FILE, RequestKind.IMAGE)
        if call.referrer and ("Referer" not in headers or is_download):
            headers["Referer"] = get_referrer(self.keyring.unmask(call.referrer), call.url)
        if call.content_type and (purpose is RequestKind.LOGIN or "Content-Type" not in headers):
            headers["Content-Type"] = call.content_type
        # The session is for the config's own sites, and for those that its login passes through. Cookies alone
        # would reach other ports and subdomains too.
        is_passed_through = purpose is RequestKind.LOGIN and urlsplit(call.url).hostname not in self._own_hostnames
        other_site = None if self.is_on_own_site(call.url) or is_passed_through else get_site(call.url)
        encoding = config.encoding if purpose in (RequestKind.LIST, RequestKind.LOGIN) else config.detail_encoding
        # Sites keep crawlers off their login page, but this user has asked to log in.
        is_login = purpose is RequestKind.LOGIN or (
            config.login and is_own and LOGIN_URL.search(urlsplit(call.url).path)
        )
        # Behind a login, a 403 for a page that was good may only mean that the session has expired.
        is_witness = (
            call.url == config.login_url and not call.body
            if config.login and not other_site
            else purpose in (RequestKind.LIST, RequestKind.DETAIL)
        )
        is_logged_in = config.login or config.headers.keys() & {"Cookie", "Authorization"}
        is_rendered = config.render and purpose in (RequestKind.LIST, RequestKind.DETAIL) and call.method == "GET"
        return PreparedRequest(
            call,
            purpose,
            headers,
            cookie_jar=(cookie_jar, other_site),
            encoding=encoding if purpose is RequestKind.LIST or self.is_described(call.url) else None,
            delay=config.delay,
            obeys_robots=not is_login,
            insecure=config.insecure,
            own_addresses=self._own,
            source_url=led_by,
            ban_markers=config.ban_marker,
            can_be_health_probe=is_witness,
            proxy_session=cookie_jar if is_logged_in and not other_site else None,
            prepare_subrequest=partial(self._for_script, call.url, cookie_jar) if is_rendered else None,
        )

    def _for_script(self, page: str, cookie_jar: Hashable, url: str) -> PreparedRequest:
        errand = self._errand(HttpRequest(url, referrer=page), RequestKind.SCRIPT, cookie_jar, page)
        if self.is_own(page):
            if self.is_on_own_site(url) or is_same_site(page, url):
                return errand
            # A third party gets only the cookies that it has given to this site's pages.
            return replace(errand, cookie_jar=(cookie_jar, get_site(page), get_site(url)))
        # Another site's page gets no use of the credentials, not even at the config's own site.
        headers = {name: value for name, value in errand.headers.items() if name in _HARMLESS_HEADERS}
        return replace(
            errand, headers=headers, cookie_jar=(cookie_jar, get_site(page)), proxy_session=None, own_addresses=()
        )


def _but_for_the_scheme(url: str) -> tuple[str, str]:
    return get_site(url), strip_origin(url)
