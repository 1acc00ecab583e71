"""Keeps a crawl logged in: it finds out whether its session has ended, and logs in again, once for all requests."""

import asyncio
import time
from collections.abc import Hashable
from copy import copy
from dataclasses import dataclass
from typing import Any, cast

from scrapy import Request
from scrapy.crawler import Crawler

from sitecrawler import http
from sitecrawler.component import CrawlComponent
from sitecrawler.config.services import Endpoint
from sitecrawler.crawl.login_signs import LACKS_OK_TEXT, LoginSign, Strength
from sitecrawler.exceptions import HostBlockedError, LoginError
from sitecrawler.extensions.access import get_site_access
from sitecrawler.extract.urls import get_site
from sitecrawler.middlewares.cookies import CookiesMiddleware
from sitecrawler.middlewares.logins.signs import SignReader

# This `meta` key holds the number of logins before a request got its cookies.
LOGIN_COUNT = "sitecrawler.login_count"
# After this many logins in a row that changed nothing, only a page that has stopped being served causes another.
_MAX_USELESS_LOGINS = 2
# A page is asked for after this many logins at most. It may itself end the session, or another worker's login may.
_MAX_LOGINS_PER_PAGE = 2


@dataclass(frozen=True, slots=True)
class ServedPage:
    """Describes a page that the site has served, which can be fetched again to check the session."""

    url: str
    # This is None if there is no `login.ok` text, or the response was no HTML.
    has_ok_text: bool | None
    # After a 304 it is unknown whether the page always has a login box or the like.
    was_read: bool = True


class CrawlSession(CrawlComponent):
    """Holds the state of a crawl's login. Requests wait while it logs in or checks the session.

    One refusal proves nothing, since a page may be only for administrators. The session has ended if a page that was
    served is now refused, or if a new login makes the refused page appear.
    """

    def __init__(self, crawler: Crawler, reader: SignReader) -> None:
        super().__init__(crawler)
        self._login = self.job.config.login
        self._reader = reader
        self._lock = asyncio.Lock()
        self.login_count = 0
        self.is_logged_in = not self._login.form
        # Sites end a session if its IP address changes, so its requests all have this key, and so one proxy.
        self.proxy_session: Hashable = object()
        self._proxy: Endpoint | None = None
        cookie_file = None if self._login.form else self._login.cookie_file
        expired = [url for url in self._login.urls if cookie_file and cookie_file.has_only_expired(url)]
        self._errors = {get_site(url): HostBlockedError(self._login.advise(url)) for url in expired}
        self._useless_logins = 0
        # For each site, the pages to check the session with: the first, the latest, and one known to be private.
        self._served: dict[str, dict[str, ServedPage]] = {}
        self._checked_at: dict[str, float] = {}
        # How many more pages have had the `login.ok` text than have lacked it.
        self._ok_text_lead = 0

    async def wait_until_ready(self, url: str) -> None:
        """Return when a request for `url` may be sent, after logging in if need be. Raises HostBlockedError."""
        async with self._lock:
            self._raise_if_given_up(url)
            if not self.is_logged_in:
                await self._log_in()

    def is_current(self, request: Request) -> bool:
        """Return True unless the session that a request was tied to is lost or replaced."""
        return self.is_logged_in and bool(request.meta[LOGIN_COUNT] == self.login_count)

    def judge_ok_text(self, *, has_ok_text: bool | None) -> LoginSign | None:
        """Return a sign for a page that lacks the `login.ok` text, if most pages have it."""
        return LACKS_OK_TEXT if has_ok_text is False and self._ok_text_lead > 0 else None

    def add_served(self, page: ServedPage, sign: LoginSign | None) -> None:
        """Note a page that was served. One with no sign at all can later show whether the session has ended."""
        if page.has_ok_text is not None:
            self._ok_text_lead += 1 if page.has_ok_text else -1
        if sign is None:
            served = self._served.setdefault(get_site(page.url), {})
            served["latest"] = page
            served.setdefault("first", page)

    async def should_resend(self, request: Request, sign: LoginSign) -> bool:
        """Return True if a request must be sent again in a new session, or False if `sign` is its page's own answer.

        Raises HostBlockedError if the session has ended and cannot be renewed.
        """
        url, noticed_at = request.url, time.monotonic()
        async with self._lock:
            self._raise_if_given_up(url)
            if not self.is_current(request):
                return True
            self._proxy = request.meta.get(http.PROXY)
            is_checked = self._checked_at.get(get_site(url), 0) > noticed_at
            if not self._is_worth_a_login(sign) and (is_checked or not await self._has_ended(url)):
                return False
            if not self._login.form:
                message = (
                    f"The login at {get_site(url)} has ended: {url} {sign.description}.\n{self._login.advise(url)}"
                )
                raise copy(self._errors.setdefault(get_site(url), HostBlockedError(message)))
            await self._renew(request, sign)
            return True

    def _is_worth_a_login(self, sign: LoginSign) -> bool:
        """Return True if a sign calls for a login without a check first. A check may refetch only public pages."""
        if not self._login.form or sign.strength is Strength.HINT or self._useless_logins >= _MAX_USELESS_LOGINS:
            return False
        return bool(self._served or self._login.form.ok)  # Otherwise the password may be wrong.

    async def _renew(self, request: Request, sign: LoginSign) -> None:
        """Log in again, and ask for the request's page. If it still gives `sign`, note that in the request's `meta`."""
        url = request.url
        for _ in range(_MAX_LOGINS_PER_PAGE):
            await self._log_in()
            self.job.frontier.schedule_redirect_retry()
            if (new_sign := await self._probe(url, had_ok_text=sign == LACKS_OK_TEXT)) != sign:
                self._useless_logins = 0
                if new_sign is None and http.LEASE in request.meta:
                    self._served.setdefault(get_site(url), {})["private"] = ServedPage(url, sign == LACKS_OK_TEXT)
                return
            self.is_logged_in = not await self._has_ended(url)
            if self.is_logged_in:
                break
        self._useless_logins += 1
        request.meta[http.OWN_SIGN] = sign

    async def _has_ended(self, url: str) -> bool:
        """Refetch pages that the site of `url` has served, and return True if one now suggests a lost login."""
        site, started_at = get_site(url), time.monotonic()
        served = self._served.get(site, {})
        for page in dict.fromkeys([served["private"]] if "private" in served else served.values()):
            sign = await self._probe(page.url, had_ok_text=bool(page.has_ok_text))
            if sign and (page.was_read or sign.strength > Strength.HINT):
                return True
        self._checked_at[site] = started_at
        return False

    async def _probe(self, url: str, *, had_ok_text: bool) -> LoginSign | None:
        """Fetch a page in the session, and return its sign. A failed download has none."""
        prober, probe = get_site_access(self.crawler).prober, Request(url, meta={"verbatim_url": True})
        meta: dict[str, object] = {http.IS_SESSION_CHECK: True}
        response = await http.retry_while_postponed(lambda: prober.probe(probe, self._proxy, **meta))
        if response is None or response.request is None:
            return None
        sign = self._reader.read_head(response) or await self._reader.read_body(response.request, response)
        lacks_ok_text = had_ok_text and self._reader.has_ok_text(response.request, response) is False
        return sign or (LACKS_OK_TEXT if lacks_ok_text else None)

    async def _log_in(self) -> None:
        """Have the spider log in, and make its new cookies the crawl's. A failure is final: it raises for all pages."""
        self.is_logged_in = False
        try:
            session = await cast(Any, self.crawler.spider).submit_login()
        except (LoginError, HostBlockedError) as error:
            self._errors = dict.fromkeys(map(get_site, self._login.urls), HostBlockedError(str(error)))
            raise HostBlockedError(str(error)) from error
        cookies = self.crawler.get_downloader_middleware(CookiesMiddleware)
        assert cookies is not None
        cookies.adopt_jar(session.cookie_jar)
        self.proxy_session, self._proxy = session.proxy_session, session.proxy
        self.login_count += 1
        self.is_logged_in = True

    def _raise_if_given_up(self, url: str) -> None:
        if error := self._errors.get(get_site(url)):
            raise copy(error)
