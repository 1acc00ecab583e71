"""The cookies that a config's lists share, and the login that fills them."""

import asyncio
import html
import re
from dataclasses import replace
from functools import partial
from urllib.parse import urlsplit

from sitecrawler.config.lists import ListConfig, Login
from sitecrawler.exceptions import LoginError, PageError, ProxyLostError
from sitecrawler.extract.session_detector import SessionIdDetector
from sitecrawler.extract.urls import get_site
from sitecrawler.lists.adapter import Adapter, RequestKind
from sitecrawler.lists.forms import HtmlForm, find_login_form
from sitecrawler.lists.messages import HttpRequest, HttpResponse, InterstitialKind
from sitecrawler.lists.page_requests import PageRequestBuilder
from sitecrawler.lists.redirects import Browser
from sitecrawler.lists.templates import build_form_request

_TURNED_AWAY = (401, 403, 419, 440)
_MOST_VAIN_LOGINS = 2
# Loose, since a wrong guess costs one login.
_SPEAKS_OF_LOGIN = re.compile(
    r"(?:log|logged|sign|signed)[ -]?[io]n|(?<!退出)登[录陆]|unauthori|expired|权限", re.IGNORECASE
)
_LONGEST_REFUSAL = 3000


class ListSession:
    def __init__(self, services: Adapter, config: ListConfig) -> None:
        self._services = services
        self._config = config
        self._cookie_jar = object()
        self._is_logged_in = False
        # Tried again by every list, a wrong password would lock the account.
        self._refusal: LoginError | None = None
        # One request at a time: a page that is refused right after a login is then refused for good.
        self._turn = asyncio.Lock()
        self._refused_in_a_row = 0
        self._shows_the_mark: set[RequestKind] = set()
        self._always_asks: set[RequestKind] = set()
        self.ids = SessionIdDetector()
        self.ids.record_cookies(config.headers.get("Cookie", ""))

    async def fetch_as_new_visitor(self, browser: Browser, call: HttpRequest, purpose: RequestKind) -> HttpResponse:
        """Fetch with an empty cookie jar, after a login of its own if the config has one."""
        return await ListSession(self._services, self._config).fetch(browser, call, purpose)

    async def fetch(self, browser: Browser, call: HttpRequest, purpose: RequestKind) -> HttpResponse:
        """Raises ListError, or PageError if there is no response."""
        while True:
            try:
                return await self._fetch(browser, call, purpose)
            except ProxyLostError:
                self._is_logged_in = False  # sites end a session, or lock its account, if it changes its address

    async def _fetch(self, browser: Browser, call: HttpRequest, purpose: RequestKind) -> HttpResponse:
        if not (login := self._config.login) or not browser.is_on_own_site(call.url):
            return await browser.fetch(call, purpose, self._cookie_jar)
        async with self._turn:
            if self._is_logged_in:
                reply = await browser.fetch(call, purpose, self._cookie_jar)
                if not self._seems_expired(login, call, reply, purpose):
                    return reply
            await self._log_in(browser, login)
            reply = await browser.fetch(call, purpose, self._cookie_jar)
            self._refused_in_a_row = self._refused_in_a_row + 1 if reply.status == 403 else 0
            if self._is_the_login_page(login, call, reply):
                return replace(reply, interstitial=InterstitialKind.LOGIN)
            if self._seems_expired(login, call, reply, purpose) and not (reply.error or reply.interstitial):
                # So this is how such pages look when logged in.
                self._shows_the_mark.discard(purpose)
                self._always_asks.add(purpose)
            return reply

    def _seems_expired(self, login: Login, call: HttpRequest, reply: HttpResponse, purpose: RequestKind) -> bool:
        if reply.status == 403 and self._refused_in_a_row >= _MOST_VAIN_LOGINS:
            return False  # some pages are not for this account
        if reply.status in _TURNED_AWAY or self._is_the_login_page(login, call, reply):
            return True
        if reply.is_file or reply.error:
            return False
        if _shows(login.ok, reply):
            self._shows_the_mark.add(purpose)
            return False
        is_sent_home = urlsplit(reply.source.url).path == "/" != urlsplit(call.url).path
        text = reply.source.text
        speaks_of_it = reply.has_password_field or (len(text) < _LONGEST_REFUSAL and _SPEAKS_OF_LOGIN.search(text))
        asks = bool(speaks_of_it and purpose not in self._always_asks) or is_sent_home
        return (
            asks
            or reply.interstitial == InterstitialKind.LOGIN
            or purpose in self._shows_the_mark
            or purpose is RequestKind.FILE
        )

    def _is_the_login_page(self, login: Login, call: HttpRequest, reply: HttpResponse) -> bool:
        """By its address, where the login has a path of its own."""
        wanted, asked, reached = (urlsplit(url).path for url in (self._config.login_url, call.url, reply.source.url))
        return reached == wanted != asked and not _shows(login.ok, reply)

    async def _log_in(self, browser: Browser, login: Login) -> None:
        self._is_logged_in, self._cookie_jar = False, object()
        if self._refusal is None:
            try:
                await self._submit(browser, login)
            except (LoginError, PageError) as error:
                self._refusal = LoginError(f"The login at {self._config.login_url} failed: {str(error).rstrip('.')}.")
        if self._refusal:
            raise self._refusal
        self._is_logged_in = True

    async def _submit(self, browser: Browser, login: Login) -> None:
        url = self._config.login_url
        page = await browser.fetch(HttpRequest(url), RequestKind.LOGIN, self._cookie_jar)
        # An address that only takes a POST has no form, and may answer a GET with any error.
        form = await self._services.run_in_sandbox(
            partial(find_login_form, names=list(login.form)), page.source
        ) or HtmlForm(url)
        if not browser.is_own(form.action):
            raise LoginError(
                f"its form goes to {get_site(form.action)}, and the credentials are not sent to another site, or "
                f"from https to http. If you trust it, log in at {form.action.partition('?')[0]}"
            )
        call = build_form_request(
            form.action, form.fill(login.form), self._config.encoding or page.source.form_encoding, url
        )
        reply = await browser.fetch(call, RequestKind.LOGIN, self._cookie_jar)
        if _shows(login.ok, reply):
            return
        if reply.error:
            raise reply.error
        if not login.ok:
            if reply.has_password_field:
                raise LoginError("the site asked for the password again. Check the name and the password")
        # A reply with nothing to read, as a script would get, leaves it to the list's first page to tell.
        elif reply.has_password_field or not _shows(login.ok, await self._first_page(browser)):
            raise LoginError(f'"{login.ok}" does not show after it. Check the name, the password and that text')

    async def _first_page(self, browser: Browser) -> HttpResponse:
        return await browser.fetch(
            PageRequestBuilder(self._config).build_first().request, RequestKind.LIST, self._cookie_jar
        )


def _shows(mark: str | None, reply: HttpResponse) -> bool:
    text = reply.source.text
    escaped = (mark or "").encode("unicode_escape").decode()  # as JSON has it
    return bool(mark) and (str(mark) in text or escaped in text or str(mark) in html.unescape(text))
