"""Logs in to a site, keeps the session's cookies, and logs in again when the session expires."""

import asyncio
import html
import json
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from sitecrawler.config import refused_logins
from sitecrawler.config.lists import ListConfig, Login
from sitecrawler.exceptions import LoginError, PageError, ProxyLostError, WrongPasswordError
from sitecrawler.extract.keywords import LOGIN_HINT, WRONG_PASSWORD
from sitecrawler.extract.sessions.detector import SessionIdDetector
from sitecrawler.extract.urls import get_site
from sitecrawler.lists.adapter import Adapter, HttpRequest, HttpResponse, InterstitialKind, ListRequestKind
from sitecrawler.lists.fetching.templates import build_form_request
from sitecrawler.lists.paging.page_requests import PageRequestBuilder
from sitecrawler.lists.parsing.forms import HtmlForm, find_login_form

if TYPE_CHECKING:
    from sitecrawler.lists.fetching.client import HttpClient

_EXPIRED_SESSION_STATUSES = (401, 403, 419, 440)
# After this many consecutive logins that were each followed by a 403, a 403 no longer causes a login.
_MAX_USELESS_LOGINS = 2
# Only pages shorter than this are searched for words that ask the user to log in. A false match costs one login.
_MAX_PROMPT_LENGTH = 3000


class ListSession:
    """Holds the cookies and login that lists of one config file and site share, and logs in again when that expires."""

    def __init__(self, adapter: Adapter, config: ListConfig) -> None:
        self._adapter = adapter
        self.config = config
        # The adapter stores the cookies, and this is their key. A new key gives an empty jar.
        self._cookie_jar = object()
        self._is_logged_in = False
        # True from a login until the next request, whose response cannot mean that the session has expired.
        self._is_login_unused = False
        # A failed login is not repeated for the other lists, because a wrong password could lock the account.
        self._login_error: LoginError | None = None
        # Requests go one at a time, so that a refusal right after a login cannot be due to an expired session.
        self._lock = asyncio.Lock()
        self._useless_logins = 0
        # The kinds of page that have shown the config's `login.ok` text. If it disappears, the session has expired.
        self._kinds_with_ok_text: set[ListRequestKind] = set()
        # The kinds of page that mention logging in even when the user is logged in.
        self._kinds_with_login_prompt: set[ListRequestKind] = set()
        self.id_detector = SessionIdDetector()
        self.id_detector.record_cookies(config.headers.get("Cookie", ""))

    async def log_in(self, client: "HttpClient") -> None:
        """Submit the config's login form, unless there is none or the session is logged in. Raises LoginError."""
        while self.config.login and not self._is_logged_in:
            if self._login_error:
                raise self._login_error
            self._cookie_jar = object()
            attempt = f"{self.config.login_url} {self.config.login.model_dump_json()}"
            try:
                if refused_logins.was_refused(attempt):
                    raise LoginError(
                        "the site refused the name or the password in an earlier round. So that the account is not "
                        f"locked, they are tried only every {refused_logins.RETRY_HOURS} hours, or after a restart"
                    )
                await self._submit_form(client, self.config.login)
            except ProxyLostError:
                continue  # The login starts again through another proxy.
            except (LoginError, PageError) as error:
                if isinstance(error, WrongPasswordError):
                    refused_logins.record_refusal(attempt)
                reason = str(error).rstrip(".")
                self._login_error = LoginError(f"The login at {self.config.login_url} failed: {reason}.")
            else:
                self._is_logged_in = self._is_login_unused = True

    async def fetch(self, client: "HttpClient", request: HttpRequest, kind: ListRequestKind) -> HttpResponse:
        """Fetch a request with the session's cookies. If the session has expired, log in and fetch it again.

        Raises ListError if the login fails or the site blocks the crawler, and PageError if there is no response.
        """
        while True:
            try:
                if not (self.config.login and client.is_on_own_site(request.url)):
                    return await client.navigate(request, kind, self._cookie_jar)
                async with self._lock:
                    return await self._fetch_logged_in(client, request, kind)
            except ProxyLostError:
                # Sites end a session, or even lock its account, if its IP address changes.
                self._is_logged_in = False

    async def _fetch_logged_in(self, client: "HttpClient", request: HttpRequest, kind: ListRequestKind) -> HttpResponse:
        if self._is_logged_in and not self._is_login_unused:
            response = await client.navigate(request, kind, self._cookie_jar)
            if not self._check_expired(request, response, kind):
                return response
            self._is_logged_in = False
        await self.log_in(client)
        self._is_login_unused = False
        response = await client.navigate(request, kind, self._cookie_jar)
        self._useless_logins = self._useless_logins + 1 if response.status == 403 else 0
        if self._is_redirect_to_login(request, response):
            return replace(response, interstitial=InterstitialKind.LOGIN)
        if self._check_expired(request, response, kind) and not (response.error or response.interstitial):
            # The login is fresh, so this is how pages of this kind look to a user who is logged in.
            self._kinds_with_ok_text.discard(kind)
            self._kinds_with_login_prompt.add(kind)
        return response

    def _check_expired(self, request: HttpRequest, response: HttpResponse, kind: ListRequestKind) -> bool:
        """Return True if a response suggests that the login has expired, by its status, a redirect or a login prompt.

        So does the loss of the config's `login.ok` text, so this also records which kinds of request have shown that
        text.
        """
        if response.status == 403 and self._useless_logins >= _MAX_USELESS_LOGINS:
            return False  # The account has no access to these pages.
        if response.status in _EXPIRED_SESSION_STATUSES or self._is_redirect_to_login(request, response):
            return True
        if response.is_file or response.error:
            return False
        if self._has_ok_text(response):
            self._kinds_with_ok_text.add(kind)
            return False
        text = response.source.text
        has_prompt = response.has_password_field or (len(text) < _MAX_PROMPT_LENGTH and LOGIN_HINT.search(text))
        if has_prompt and kind not in self._kinds_with_login_prompt:
            return True
        is_redirect_to_home = urlsplit(response.source.url).path == "/" and urlsplit(request.url).path != "/"
        return (
            is_redirect_to_home
            or response.interstitial is InterstitialKind.LOGIN
            or kind in self._kinds_with_ok_text
            or kind is ListRequestKind.FILE  # A page came in place of the file.
        )

    def _is_redirect_to_login(self, request: HttpRequest, response: HttpResponse) -> bool:
        """Return True if a request for another path ended at the path of the login URL, with no `login.ok` text."""
        login_path = urlsplit(self.config.login_url).path
        is_redirected = urlsplit(response.source.url).path == login_path and urlsplit(request.url).path != login_path
        return is_redirected and not self._has_ok_text(response)

    def _has_ok_text(self, response: HttpResponse) -> bool:
        """Return True if a response has the config's `login.ok` text, either plain or escaped for JSON or HTML."""
        if not (self.config.login and self.config.login.ok):
            return False
        ok_text, text = self.config.login.ok, response.source.text
        return ok_text in text or ok_text.encode("unicode_escape").decode() in text or ok_text in html.unescape(text)

    async def _submit_form(self, client: "HttpClient", login: Login) -> None:
        """Fetch the login form, fill it in and post it. Raises LoginError or PageError unless the login succeeds."""
        url = self.config.login_url
        page = await client.navigate(HttpRequest(url), ListRequestKind.LOGIN, self._cookie_jar)
        # A URL that only takes a POST has no form, and may answer this GET with any error.
        form = await self._adapter.run_in_sandbox(partial(find_login_form, names=list(login.form)), page.source)
        form = form or HtmlForm(url)
        if not client.may_send_credentials(form.action):
            raise LoginError(
                f"its form goes to {get_site(form.action)}, and the credentials are not sent to another site, or "
                f"from https to http. If you trust it, log in at {form.action.partition('?')[0]}"
            )
        encoding = self.config.encoding or page.source.form_encoding
        request = build_form_request(form.action, form.fill(login.form), encoding, url)
        response = await client.navigate(request, ListRequestKind.LOGIN, self._cookie_jar)
        if self._has_ok_text(response):
            return
        if response.status == 401 or (not response.has_password_field and _says_wrong_password(response)):
            raise WrongPasswordError("the site refused it. Check the name and the password")
        if response.error:
            raise response.error
        if not login.ok:
            if response.has_password_field:
                raise WrongPasswordError("the site asked for the password again. Check the name and the password")
            return
        if not response.has_password_field:
            # A login that is meant for scripts gives an empty response, so the list's first page is checked instead.
            first_page = PageRequestBuilder(self.config).build_first().request
            if self._has_ok_text(await client.navigate(first_page, ListRequestKind.LIST, self._cookie_jar)):
                return
        error = WrongPasswordError if response.has_password_field else LoginError
        raise error(f'"{login.ok}" does not show after it. Check the name, the password and that text')


def _says_wrong_password(response: HttpResponse) -> bool:
    """Return True if the response to a login is a short message, in HTML or JSON, that the password is wrong."""
    text = response.source.text
    if len(text) >= _MAX_PROMPT_LENGTH:
        return False
    with suppress(ValueError, RecursionError):
        text = json.dumps(json.loads(text), ensure_ascii=False)
    return bool(WRONG_PASSWORD.search(text))
