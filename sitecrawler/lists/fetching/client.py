"""Fetches URLs for one list: follows redirects and refreshes, and keeps credentials to the config's own sites."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from urllib.parse import urlsplit

from sitecrawler.config.certificates import CertificateError
from sitecrawler.config.origins import UrlMasker, apply_referrer_policy, may_receive_credentials
from sitecrawler.exceptions import HostBlockedError, LoginError, PageError, RedirectLoopError
from sitecrawler.extract.hosts import is_same_site
from sitecrawler.extract.keywords import has_login_path
from sitecrawler.extract.responses.file_types import ACCEPT_IMAGES
from sitecrawler.extract.urls import get_redirect_target, get_site, strip_origin
from sitecrawler.lists.adapter import (
    Adapter,
    HttpRequest,
    HttpResponse,
    InterstitialKind,
    ListRequestKind,
    PreparedRequest,
)
from sitecrawler.lists.browsing import read_pages
from sitecrawler.lists.fetching.guest_session import GuestSession
from sitecrawler.lists.fetching.session import ListSession
from sitecrawler.lists.parsing.interstitials import may_be_interstitial, parse_interstitial
from sitecrawler.lists.result import ListResult

_MAX_REDIRECTS = 20
_MAX_REFRESHES = 5
# Of the config's headers, only these are sent to other sites.
_PUBLIC_HEADERS = ("User-Agent", "Accept", "Accept-Language")


class HttpClient:
    """Sends the requests of one list through the adapter, with the cookies and login of the list's session."""

    def __init__(self, adapter: Adapter, session: ListSession, result: ListResult) -> None:
        self.adapter = adapter
        self.session = session
        self.result = result
        self.config = result.config
        self.run_in_sandbox = adapter.run_in_sandbox
        self._credential_urls = tuple(self.config.credential_urls)
        self._own_sites = set(map(get_site, self._credential_urls))
        self._own_hostnames = {urlsplit(url).hostname for url in self._credential_urls}
        self.url_masker = UrlMasker(self.config.secrets, self._credential_urls)
        # The site that most rows link to. It is not the list's own if, for example, the list comes from an API host.
        self.detail_site: str | None = None
        # The site that has served the list's pages. It is not the list's own if that redirects, as after a move.
        self.list_site: str | None = None
        self.list_has_wrong_encoding = False
        self._guest_session = GuestSession(self.config)

    def may_send_credentials(self, url: str) -> bool:
        """Return True if `url` is on a site that the config names, and is not http where the config has https."""
        return may_receive_credentials(url, self._credential_urls)

    def is_on_own_site(self, url: str) -> bool:
        """Return True if `url` is on a site that the config names, with either scheme."""
        return get_site(url) in self._own_sites

    def is_covered_by_config(self, url: str) -> bool:
        """Return True if `url` is on a site that the config names or redirects to, or that most rows link to.

        The config's detail selectors and encoding are meant only for those sites.
        """
        return get_site(url) in (self.detail_site, self.list_site) or self.is_on_own_site(url)

    async def fetch(self, request: HttpRequest, kind: ListRequestKind) -> HttpResponse:
        """Fetch a request in the list's session, and add any warning about its text to the list's result.

        An HTTP error is returned as `response.error`. Raises PageError if there is no response, and ListError if the
        login fails or the site blocks the crawler.
        """
        if kind is not ListRequestKind.IMAGE:
            self.result.requests += 1
        await self._guest_session.renew(self)
        response = await self.session.fetch(self, replace(request, url=self.url_masker.unmask(request.url)), kind)
        if response.may_be_garbled and not (response.error or response.is_file or kind.is_download):
            self.result.add_encoding_warning(request.url)
        if kind is ListRequestKind.LIST and response.has_wrong_encoding and not response.error:
            self.list_has_wrong_encoding = True
        if response.render_warning:
            self.result.add_note(f"{request.url} may lack text, as {response.render_warning}", "render")
        return response

    async def fetch_in_new_session(self, request: HttpRequest, kind: ListRequestKind) -> HttpResponse:
        """Fetch a request with an empty cookie jar, after repeating the config's `login` and `session`, if any."""
        session = ListSession(self.adapter, self.session.config)
        return await HttpClient(self.adapter, session, self.result).fetch(request, kind)

    async def navigate(self, request: HttpRequest, kind: ListRequestKind, cookie_jar: Hashable) -> HttpResponse:
        """Fetch a request with the given cookie jar, following HTTP redirects and page refreshes as a browser would.

        The response is marked if it looks like a login page or an outage notice. This method never logs in. Raises
        PageError for a redirect loop or no response, but returns an HTTP error as `response.error`.
        """
        first_url = request.url
        refreshed_urls: list[str] = []
        source_url = self._get_source_url(request)
        while True:
            response = await self._follow_redirects(request, kind, cookie_jar, source_url)
            if response.is_file or not may_be_interstitial(response.source):
                return response
            url = response.source.url
            page = await self.run_in_sandbox(parse_interstitial, response.source)
            # A page that refreshes to itself is reloaded only once, and only if it has set a cookie.
            may_reload = "set-cookie" in response.source.headers and url not in refreshed_urls
            if response.error or not page.redirect_url or (page.redirect_url == url and not may_reload):
                is_login_redirect = page.has_password_field and url != first_url and has_login_path(url)
                interstitial = InterstitialKind.LOGIN if is_login_redirect else page.kind
                return replace(response, interstitial=interstitial, has_password_field=page.has_password_field)
            if len(refreshed_urls) == _MAX_REFRESHES:
                raise RedirectLoopError(f"redirect loop: no page after {_MAX_REFRESHES} refreshes")
            refreshed_urls.append(url)
            source_url = url
            if page.redirect_url != request.url:
                request = HttpRequest(page.redirect_url, referrer=url)

    async def _follow_redirects(
        self, request: HttpRequest, kind: ListRequestKind, cookie_jar: Hashable, source_url: str | None
    ) -> HttpResponse:
        first_url = request.url
        for _ in range(_MAX_REDIRECTS):
            response = await self._send(self._prepare(request, kind, cookie_jar, source_url), first_url)
            location = response.source.headers.get("location", "").encode("latin-1")
            target = get_redirect_target(request.url, response.status, location)
            if not target:
                return response
            source_url = request.url
            # A redirect to https keeps the POST body too. Without it, a list would show page 1 every time.
            if response.status in (307, 308) or _differ_in_scheme_only(target, request.url):
                request = replace(request, url=target)
            else:
                request = HttpRequest(
                    target,
                    referrer=request.referrer,
                    fragment=request.fragment,
                    referrer_policy=request.referrer_policy,
                )
            if request.body and not self.may_send_credentials(target):
                error = LoginError if kind is ListRequestKind.LOGIN else PageError
                raise error(f"the site passes the form on to {get_site(target)}, and it is not sent to another site.")
        raise RedirectLoopError(f"redirect loop: no page after {_MAX_REDIRECTS} redirects")

    async def _send(self, prepared: PreparedRequest, first_url: str) -> HttpResponse:
        """Send one request of the redirect chain that began at `first_url`, and add context to any error.

        A ban by a site that only a few rows link to is raised as a transient PageError, and not as HostBlockedError.
        """
        url = prepared.request.url
        try:
            response = await self.adapter.send(self._guest_session.fill(prepared))
        except HostBlockedError as error:
            if self.is_covered_by_config(first_url) or prepared.kind in (ListRequestKind.LIST, ListRequestKind.LOGIN):
                raise
            # A block by a site that only a few rows link to fails those rows, and not the whole list.
            raise PageError(str(error).partition("\n")[0], transient=True) from error
        except CertificateError as error:
            raise CertificateError(error.fault, self.config.source.path) from error
        except PageError as error:
            if url == first_url:
                raise
            raise PageError(f"redirects to {url}: {error}", error.status, error.transient) from error
        # Cookies are recorded at every hop, because a session cookie often comes with a redirect.
        self.session.id_detector.record_cookies(response.source.headers.get("set-cookie", ""), url)
        return response

    def _get_source_url(self, request: HttpRequest) -> str | None:
        """Return a request's referrer, by default the list's URL, or None if the config names the sites of both."""
        referrer = request.referrer or self.config.base_url
        return None if self.is_on_own_site(request.url) and self.is_on_own_site(referrer) else referrer

    def _prepare(
        self, request: HttpRequest, kind: ListRequestKind, cookie_jar: Hashable, source_url: str | None
    ) -> PreparedRequest:
        """Apply the config to one request: choose its headers, cookie jar, encoding and download options."""
        config, url = self.config, request.url
        is_page = kind in (ListRequestKind.LIST, ListRequestKind.DETAIL)
        # The session covers the config's own sites, and other hosts that its login passes through. Every other site
        # gets a jar of its own, because cookie rules alone would let the session reach other ports and subdomains.
        is_login_provider = kind is ListRequestKind.LOGIN and urlsplit(url).hostname not in self._own_hostnames
        is_authenticated = config.login or "Cookie" in config.headers or "Authorization" in config.headers
        is_own = self.may_send_credentials(url) if is_authenticated else self.is_on_own_site(url)
        is_in_session = is_own or is_login_provider
        # robots.txt often forbids the login page, but this user has asked to log in.
        is_login = kind is ListRequestKind.LOGIN or (
            config.login and self.may_send_credentials(url) and has_login_path(url)
        )
        if config.login and is_in_session:
            # Behind a login, a 403 for a page that used to work may only mean that the session has expired.
            can_be_health_probe = url == config.login_url and not request.body
        else:
            can_be_health_probe = is_page
        encoding = config.encoding if kind in (ListRequestKind.LIST, ListRequestKind.LOGIN) else config.detail_encoding
        needs_browser = config.render if kind is ListRequestKind.LIST else config.needs_browser
        is_rendered = needs_browser and is_page and request.method == "GET"
        presses = config.pages.press if kind is ListRequestKind.LIST else None
        return PreparedRequest(
            request,
            kind,
            self._build_headers(request, kind),
            cookie_jar=(cookie_jar, None if is_in_session else get_site(url)),
            encoding=encoding if kind is ListRequestKind.LIST or self.is_covered_by_config(url) else None,
            delay=config.delay,
            obeys_robots=not is_login,
            insecure=config.insecure,
            credential_urls=self._credential_urls,
            source_url=source_url,
            ban_markers=config.ban_marker,
            can_be_health_probe=can_be_health_probe,
            proxy_session=cookie_jar if is_authenticated and is_in_session else None,
            prepare_subrequest=partial(self._prepare_subrequest, url, cookie_jar) if is_rendered else None,
            browse=partial(read_pages, presses) if presses else None,
        )

    def _build_headers(self, request: HttpRequest, kind: ListRequestKind) -> dict[str, str]:
        is_trusted = self.may_send_credentials(request.url)
        headers = {name: value for name, value in self.config.headers.items() if is_trusted or name in _PUBLIC_HEADERS}
        if kind is ListRequestKind.IMAGE:
            headers["Accept"] = ACCEPT_IMAGES
        if request.referrer and ("Referer" not in headers or kind.is_download):
            headers.pop("Referer", None)
            source = self.url_masker.unmask(request.referrer)
            if referrer := apply_referrer_policy(request.referrer_policy, source, request.url):
                headers["Referer"] = referrer
        if request.content_type and (kind is ListRequestKind.LOGIN or "Content-Type" not in headers):
            headers["Content-Type"] = request.content_type
        return headers | dict(request.conditions)

    def _prepare_subrequest(self, page_url: str, cookie_jar: Hashable, url: str) -> PreparedRequest:
        """Prepare a rendered page's request for `url`, with no credentials if the config does not trust `page_url`."""
        prepared = self._prepare(HttpRequest(url, referrer=page_url), ListRequestKind.SCRIPT, cookie_jar, page_url)
        page_site = get_site(page_url)
        if not self.may_send_credentials(page_url):
            # Another site's page must not use the credentials, not even in a request to the config's own site.
            headers = {name: value for name, value in prepared.headers.items() if name in _PUBLIC_HEADERS}
            return replace(
                prepared, headers=headers, cookie_jar=(cookie_jar, page_site), proxy_session=None, credential_urls=()
            )
        if self.is_on_own_site(url) or is_same_site(page_url, url):
            return prepared
        # A third party gets only the cookies that it has set on this site's pages.
        return replace(prepared, cookie_jar=(cookie_jar, page_site, get_site(url)))


def _differ_in_scheme_only(url: str, other: str) -> bool:
    return url != other and get_site(url) == get_site(other) and strip_origin(url) == strip_origin(other)
