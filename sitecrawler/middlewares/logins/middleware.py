"""Defines the two middlewares that watch a crawl's responses for a login page, and keep it out of the store.

A status or a redirect must be judged before other middlewares take it for a ban or a move, and a page after it has been
decoded and rendered. So `LoginMiddleware` is near the downloader, and `LoginPageMiddleware` near the engine.
"""

from functools import cached_property

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from sitecrawler import http
from sitecrawler.component import CrawlComponent
from sitecrawler.crawl.login_signs import (
    FORBIDDEN,
    LOGIN_ALERT,
    LOGIN_FORM,
    UNAUTHORIZED,
    LoginSign,
    Strength,
    WallCounter,
    is_form_url,
)
from sitecrawler.crawl.scope import SkipReason
from sitecrawler.crawl.task import CrawlTask
from sitecrawler.exceptions import ConfigError, HostBlockedError, PageError, ProxyLostError
from sitecrawler.extensions.access import get_site_access
from sitecrawler.extensions.interrupt import get_interrupt_handler
from sitecrawler.extract.responses.logins import (
    has_password_input,
    is_login_url,
    is_logout_url,
    may_be_login_alert,
    may_be_login_redirect,
)
from sitecrawler.extract.urls import get_site, normalize_url
from sitecrawler.middlewares.logins.session import LOGIN_COUNT, CrawlSession, ServedPage
from sitecrawler.middlewares.logins.signs import SignReader

_RESENDS = "sitecrawler.login_resends"
_MAX_RESENDS = 30
# Once an anonymous crawl has been served this many pages, its site is public, and no page is searched for a login.
_PUBLIC_SITE_PAGES = 20


class LoginMiddleware(CrawlComponent):
    """Downloader middleware that drops requests that would log out, and acts on responses that ask for a login.

    With credentials, such a request is resent in a new session, or fails. Without any, only a start page fails. If most
    pages ask for a login, the run fails.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        config = self.job.config
        self._login = config.login
        if config.spider and not self._login.has_credentials:  # A user's spider may log in by itself.
            raise NotConfigured
        has_cookies = self._login.form or self._login.cookie_file or "Cookie" in self._login.headers
        if has_cookies and not crawler.settings.getbool("COOKIES_ENABLED"):
            raise ConfigError("A login needs cookies. Remove the setting COOKIES_ENABLED.")
        self._reader = SignReader(crawler)
        self._session = CrawlSession(crawler, self._reader)
        self._counter = WallCounter()
        crawler.signals.connect(self._report_wall, signals.spider_closed)

    def process_request(self, request: Request) -> Request | None:
        """Send a request back if the session whose cookies it has was lost while it waited for its turn."""
        if LOGIN_COUNT in request.meta and _is_watched(request) and not self._session.is_current(request):
            return http.copy_for_resend(request)
        return None

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        if LOGIN_COUNT in request.meta and not self._session.is_current(request):
            response.headers.pop("Set-Cookie", None)  # A cookie for the old session would replace the new one.
        if not _is_watched(request) or not (sign := self._reader.read_head(response)):
            return response
        if sign == FORBIDDEN and not self._login.form and get_site_access(self.crawler).proxies:
            return response  # It may be a ban of one proxy.
        return await self._handle_sign(request, sign) or response

    def process_exception(self, request: Request, exception: Exception) -> Request | None:
        if isinstance(exception, ProxyLostError) and LOGIN_COUNT in request.meta:
            if self._login.form and self._session.is_current(request):
                self._session.is_logged_in = False
            return http.copy_for_resend(request)
        task = _find_task(request)
        if isinstance(exception, http.RequestSkipped) and task and _is_start_at_login_url(task):
            raise self._describe_start_wall(task, LOGIN_FORM)  # robots.txt often forbids the login page.
        return None

    async def admit(self, request: Request) -> None:
        """Hold a request back until the crawl is logged in, and tie it to that session.

        Raises RequestSkipped if it would log out, and HostBlockedError if the crawl cannot log in.
        """
        if not self._is_in_session(request):
            request.meta.pop(LOGIN_COUNT, None)
            return
        is_logout = is_logout_url(request.url) or normalize_url(request.url) in self.job.logout_urls
        if is_logout and request.url not in self.job.config.start:
            raise http.RequestSkipped(SkipReason.LOGOUT)
        if _is_watched(request):
            async with get_interrupt_handler(self.crawler).interruptible():
                await self._session.wait_until_ready(request.url)
        request.meta[LOGIN_COUNT] = self._session.login_count
        request.meta[http.PROXY_SESSION] = self._session.proxy_session

    async def check_page(self, request: Request, response: Response) -> Request | None:
        """Judge a response by its body. Return its request if that must be sent again, and raise if it has failed."""
        task, is_in_session = _find_task(request), LOGIN_COUNT in request.meta
        if http.IS_PROBE in request.meta or (http.is_subresource_request(request) and not task):
            return None
        is_searched = is_in_session or (task and self._may_be_wall(request, response, task))
        # This also finds the logout links of a start page that is fetched again for its cookies.
        sign = await self._reader.read_body(request, response) if is_searched else None
        if not _is_watched(request) or not (200 <= response.status < 300 or response.status == 304):
            return None
        has_ok_text = self._reader.has_ok_text(request, response) if task and task.is_page else None
        sign = sign or self._session.judge_ok_text(has_ok_text=has_ok_text)
        if task and _is_start_at_login_url(task) and not sign and self._is_script_shell(request, response):
            sign = LOGIN_FORM
        if sign and (resent := await self._handle_sign(request, sign)):
            return resent
        if task and task.is_page and not (sign and sign.strength > Strength.HINT) and not is_login_url(task.url):
            if task.depth > 0 and not (sign and sign.target):
                self._counter.served += 1
            if is_in_session:
                self._session.add_served(ServedPage(task.url, has_ok_text, response.status != 304), sign)
        return None

    async def _handle_sign(self, request: Request, sign: LoginSign) -> Request | None:
        """Return the request to send in a new session, or None to pass its response on.

        Raises RequestSkipped for the login page itself, PageError for a page that this account may not read, and
        HostBlockedError if the whole site is closed to the crawl.
        """
        task, is_in_session = _find_task(request), LOGIN_COUNT in request.meta
        if task and task.depth > 0 and is_login_url(task.url):
            if is_in_session and sign == LOGIN_FORM:
                raise http.RequestSkipped(SkipReason.LOGIN)
            return None
        is_hint_for_file = sign.strength is Strength.HINT and not (task and task.is_page)
        if is_in_session and not is_hint_for_file and request.meta.get(http.OWN_SIGN) != sign:
            async with get_interrupt_handler(self.crawler).interruptible():
                if await self._session.should_resend(request, sign):
                    return _resend(request)
        is_counted = task and task.depth > 0 and task.is_page and not task.is_unlinked
        if is_counted and sign.target:
            self._counter.add_redirect(sign.target)
        if not task or not (sign.strength is Strength.LOGIN_PAGE or sign == UNAUTHORIZED):
            return None
        if task.depth == 0:
            # A redirect is followed, since a single sign-on may lead straight back.
            if sign == UNAUTHORIZED or (sign in (LOGIN_FORM, LOGIN_ALERT) and not self.job.config.accept_changes):
                raise self._describe_start_wall(task, sign)
            return None
        is_link_to_form = self._login.form and not task.via and is_form_url(task.url, self._login.form_url)
        if is_counted and sign == LOGIN_FORM:
            # The guard judges the forms that a guest gets in place of pages, since it knows which the user accepted.
            self._counter.add_login_form(task.url, is_refusal=is_in_session and not is_link_to_form)
        elif is_counted and not is_link_to_form:
            self._counter.add_refused(task.url, sign)
        if is_in_session and is_link_to_form:
            raise http.RequestSkipped(SkipReason.LOGIN)
        if is_in_session and sign != UNAUTHORIZED:
            raise PageError(f"it {sign.description}, although the crawl has a login")
        return None

    def _is_in_session(self, request: Request) -> bool:
        """Return True if a request carries the crawl's credentials, and is not a step of the login itself."""
        login = self._login
        return login.has_credentials and http.IS_LOGIN not in request.meta and login.covers(request.url)

    def _may_be_wall(self, request: Request, response: Response, task: CrawlTask) -> bool:
        """Return True if a page that was fetched without credentials is worth searching for a login form."""
        if task.is_image or (task.depth > 0 and self._counter.served >= _PUBLIC_SITE_PAGES):
            return False
        source = self._reader.get_source(request, response)
        checks = has_password_input, may_be_login_redirect, may_be_login_alert
        return bool(source and any(check(source.html) for check in checks))

    def _is_script_shell(self, request: Request, response: Response) -> bool:
        source = self._reader.get_source(request, response)
        return bool(source and "<script" in source.html and "<a " not in source.html)

    def _describe_start_wall(self, task: CrawlTask, sign: LoginSign) -> HostBlockedError:
        """Return the error that fails the run because a start URL asks for a login."""
        start, place = (*task.via, task.url)[0], task.url.partition("?")[0]
        fault = f"redirects to the login page {place}" if task.via and sign == LOGIN_FORM else sign.description
        problem = "has refused the login" if self._login.has_credentials else "needs a login"
        return HostBlockedError(f"{get_site(start)} {problem}: {start} {fault}.\n{self._login.advise(start)}")

    def _report_wall(self) -> None:
        counter, job = self._counter, self.job
        if job.config.accept_changes:
            return
        is_whole_crawl = not (job.is_resumed or job.is_shared)
        is_wall = counter.is_wall(has_credentials=self._login.has_credentials, is_whole_crawl=is_whole_crawl)
        if is_wall and counter.example and (self._login.has_credentials or counter.served < _PUBLIC_SITE_PAGES):
            url, sign = counter.example
            job.add_error(
                f"{get_site(url)} needs a login for {counter.refused:,} of {counter.refused + counter.served:,} pages: "
                f"{url} {sign.description}.\n{self._login.advise(url)}"
            )


class LoginPageMiddleware(CrawlComponent):
    """Downloader middleware that calls `LoginMiddleware` before all others see a request, and after they see a page."""

    async def process_request(self, request: Request) -> None:
        if self._logins:
            await self._logins.admit(request)

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        return (self._logins and await self._logins.check_page(request, response)) or response

    @cached_property
    def _logins(self) -> LoginMiddleware | None:
        return self.crawler.get_downloader_middleware(LoginMiddleware)


def _find_task(request: Request) -> CrawlTask | None:
    return http.get_lease(request).task if http.LEASE in request.meta else None


def _is_watched(request: Request) -> bool:
    """Return False for the login's own requests, and for those that a middleware makes, which it may be waiting for."""
    return not http.is_internal_request(request) and http.IS_LOGIN not in request.meta


def _is_start_at_login_url(task: CrawlTask) -> bool:
    return task.depth == 0 and bool(task.via) and is_login_url(task.url) and not is_login_url(task.via[0])


def _resend(request: Request) -> Request:
    resent = http.copy_for_resend(request)
    resent.meta.pop(http.RENDER_RESULT, None)
    resent.meta.update({_RESENDS: request.meta.get(_RESENDS, 0) + 1, "dont_cache": True})
    if resent.meta[_RESENDS] > _MAX_RESENDS:
        raise PageError(f"the login ended {_MAX_RESENDS} times before it was served", transient=True)
    return resent
