"""Handles cookies as a browser does, except that a crawl does not change its language by following a link."""

import re
from collections import defaultdict
from collections.abc import Hashable
from http.cookiejar import Cookie
from typing import Self, cast

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares import cookies
from scrapy.http import Response

from sitecrawler import compat
from sitecrawler.component import Component
from sitecrawler.config.site_login import SiteLogin
from sitecrawler.crawl.seen_urls import SeenUrls
from sitecrawler.crawl.task import CrawlTask
from sitecrawler.extract.links.languages import (
    is_language_cookie,
    is_language_menu_link,
    is_language_switch,
    names_language,
)
from sitecrawler.extract.urls import REDIRECT_STATUSES, get_site
from sitecrawler.http import LEASE, copy_for_resend, get_header, get_lease
from sitecrawler.middlewares.cookie_jar import CookieJar, parse_set_cookie, set_cookie_header

# This `meta` key holds the CrawlTask of a start page that is fetched again, without a lease, for its cookies.
RENEWED_TASK = "renewed_task"
# This one is True for a language switch that has refused a visitor without cookies.
_NEEDS_SESSION = "needs_session"
# This one holds the withheld cookies that a request is sent as a last resort.
_FALLBACK = "fallback_cookies"

_MAX_REFRESH_PAGE_BYTES = 4096
_REFRESH_CODE = re.compile(
    rb"""http-equiv\W*refresh|\blocation(?:\.href)?\s*=|\blocation\.(?:replace|assign|reload)\(""", re.IGNORECASE
)


class CookiesMiddleware(cookies.CookiesMiddleware):
    """Extends Scrapy's cookie middleware with a jar that follows RFC 6265, and keeps a crawl in one language.

    A crawl follows every link of a language menu. If it kept the cookies that those set, each later page would come in
    the language of whichever link answered last. So only a site's first start URL chooses the language. The language
    cookies of other pages are withheld, and go only to a page that redirects without them.
    """

    _jars: dict[Hashable, CookieJar]
    _withheld: "_WithheldCookies"
    # Holds the first start URL of each site, and nothing if the run is no crawl.
    _first_start_urls: set[str]
    _is_logged_in: bool

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        middleware = super().from_crawler(crawler)
        middleware._jars = defaultdict(CookieJar)
        compat.set_cookie_jars(middleware, middleware._jars)
        job = Component(crawler).crawl_job
        login = job.config.login if job else SiteLogin()
        for url in login.urls:
            middleware._jars[None].add_given_cookies(url, login.headers.get("Cookie", ""), login.cookie_file)
        start_urls = job.config.start if job else ()
        middleware._first_start_urls = set({get_site(url): url for url in reversed(start_urls)}.values())
        middleware._is_logged_in = login.has_credentials
        middleware._withheld = _WithheldCookies()
        return middleware

    def get_jar(self, request: Request) -> CookieJar:
        return cast(CookieJar, compat.get_cookie_jar(self, request))

    def adopt_jar(self, key: Hashable) -> None:
        """Replace the crawl's cookies with those of the jar that has this `cookiejar` key."""
        self._jars[None] = self._jars.pop(key, CookieJar())

    def process_request(self, request: Request) -> None:  # type: ignore[override]
        super().process_request(request)
        if not self._uses_crawl_jar(request):
            return
        extra = request.meta.get(_FALLBACK) or self._withheld.get_loop_cookies(request, _get_task(request))
        if (extra or "Cookie" in request.headers) and self._is_anonymous_switch(request):
            request.headers.pop("Cookie", None)
            set_cookie_header(request, extra)
        elif extra:
            names = {cookie.name for cookie in extra}
            shared = self.get_jar(request).get_cookies(request)
            set_cookie_header(request, [*(cookie for cookie in shared if cookie.name not in names), *extra])

    def process_response(self, request: Request, response: Response) -> Request | Response:  # type: ignore[override]
        if not self._uses_crawl_jar(request):
            return super().process_response(request, response)
        if response.status >= 400 and self._is_anonymous_switch(request):
            return _resend(request, {_NEEDS_SESSION: True})
        task, is_redirect = _get_task(request), _may_be_redirect(response)
        if "Set-Cookie" in response.headers:
            self._store_cookies(request, response, task, is_redirect=is_redirect)
        tried = request.meta.pop(_FALLBACK, ())
        if is_redirect:
            if self._withheld.record_redirect(task) and not tried and (fallback := self._find_fallback(request)):
                return _resend(request, {_FALLBACK: fallback})
        elif response.status in (200, 304):
            for cookie in tried:  # The site shows no page without these, so all get them.
                self.get_jar(request).set_cookie(cookie)
        return response

    def _store_cookies(self, request: Request, response: Response, task: CrawlTask, *, is_redirect: bool) -> None:
        """Put a response's cookies in the crawl's jar, but withhold those that would change its language."""
        shared, is_switch = [], self._is_anonymous_switch(request)
        for header in response.headers.getlist("Set-Cookie"):
            cookie = None if self._chooses_language(task) else parse_set_cookie(header, request)
            if cookie and (
                is_switch or is_language_cookie(cookie.name, cookie.value or "", request.url, is_redirect=is_redirect)
            ):
                self._withheld.add(cookie, request, task if is_redirect else None)
            else:
                shared.append(header)
        super().process_response(request, Response(response.url, response.status, {"Set-Cookie": shared}))

    def _find_fallback(self, request: Request) -> list[Cookie]:
        """Return the withheld cookies to try for a URL that keeps redirecting.

        There are none if the jar has gained a cookie since it was sent, which may be enough.
        """
        if is_language_switch(request.url):
            return []
        sent = get_header(request, "Cookie")
        if any(f"{cookie.name}=" not in sent for cookie in self.get_jar(request).get_cookies(request) if cookie.name):
            return []
        return self._withheld.fallback.get_cookies(request)

    def _uses_crawl_jar(self, request: Request) -> bool:
        meta = request.meta
        return bool(self._first_start_urls) and meta.get("cookiejar") is None and not meta.get("dont_merge_cookies")

    def _chooses_language(self, task: CrawlTask) -> bool:
        """Return True for the first start URL of a site, and for the URLs to which it redirects."""
        return task.depth == 0 and (*task.via, task.url)[0] in self._first_start_urls

    def _is_anonymous_switch(self, request: Request) -> bool:
        """Return True for a language switch that is sent only its own cookies, as it might change the session.

        One that refuses such a visitor, or keeps sending it through a cookie check, gets the session after all. So
        does a page with `?lang=en` in a crawl that is logged in, since it would show only a login form.
        """
        if _NEEDS_SESSION in request.meta or LEASE not in request.meta:
            return False
        task = _get_task(request)
        is_menu_link = not self._is_logged_in and is_language_menu_link(request.url, task.referrer)
        return (
            (is_menu_link or is_language_switch(request.url))
            and task.url not in task.via[1:]
            and not self._chooses_language(task)
        )


class _WithheldCookies:
    """Holds the language cookies that a crawl does not share, for the pages that cannot do without them."""

    def __init__(self) -> None:
        # This has one value of each cookie, for a site that shows nothing until a language is chosen.
        self.fallback = CookieJar()
        self._fallback_ranks: dict[tuple[str, str], tuple[bool, str]] = {}
        self._by_redirecting_url: dict[str, CookieJar] = defaultdict(CookieJar)
        self._redirecting_urls = SeenUrls()

    def add(self, cookie: Cookie, request: Request, redirected_task: CrawlTask | None) -> None:
        """Keep a cookie from the response to `request`. Pass the request's task if that response is a redirect."""
        if redirected_task:
            self._by_redirecting_url[redirected_task.url].set_cookie_if_ok(cookie, request)
        # The site's own default wins over a language link's value. The URL breaks ties, so that timing does not.
        key, rank = (cookie.domain, cookie.name), (names_language(request.url), request.url)
        if rank <= self._fallback_ranks.get(key, rank):
            self._fallback_ranks[key] = rank
            self.fallback.set_cookie_if_ok(cookie, request)

    def record_redirect(self, task: CrawlTask) -> bool:
        """Note that a task's URL has redirected, and return True if it has done so before."""
        is_repeated = self._has_redirected(task.url)
        self._redirecting_urls.add(task.url, 0)
        return is_repeated

    def get_loop_cookies(self, request: Request, task: CrawlTask) -> list[Cookie]:
        """Return the cookies that were set on the way from a URL back to itself, if it has redirected before."""
        if not self._has_redirected(task.url):
            return []
        loop = task.via[task.via.index(task.url) :] if task.url in task.via else (task.url,)
        jars = filter(None, map(self._by_redirecting_url.get, loop))
        return list({cookie.name: cookie for jar in jars for cookie in jar.get_cookies(request)}.values())

    def _has_redirected(self, url: str) -> bool:
        return not self._redirecting_urls.filter_unseen([url], 0)


def _get_task(request: Request) -> CrawlTask:
    """Return the task of a request for a page. Any other, as for robots.txt, counts as a link below the start."""
    task: CrawlTask | None = get_lease(request).task if LEASE in request.meta else request.meta.get(RENEWED_TASK)
    if task and not task.is_image:
        return task
    return CrawlTask(request.url, depth=1, via=tuple(request.meta.get("redirect_urls", ())))


def _resend(request: Request, meta: dict[str, object]) -> Request:
    resent = copy_for_resend(request)
    resent.meta.update(meta, dont_cache=True)
    return resent


def _may_be_redirect(response: Response) -> bool:
    """Return True for an HTTP redirect, and for a page that looks as if a refresh or a script leads on from it."""
    if response.status in REDIRECT_STATUSES or "Refresh" in response.headers:
        return True
    return len(response.body) <= _MAX_REFRESH_PAGE_BYTES and bool(_REFRESH_CODE.search(response.body))
