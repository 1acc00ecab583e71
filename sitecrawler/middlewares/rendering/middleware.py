"""Renders in Chromium each HTML page that has scripts and has passed all the other middlewares."""

from functools import partial

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response

from sitecrawler.component import Component
from sitecrawler.extensions.interrupt import get_interrupt_handler
from sitecrawler.extract.hosts import get_registrable_domain, is_same_site
from sitecrawler.extract.responses.file_types import is_scripted_page
from sitecrawler.extract.urls import get_site
from sitecrawler.http import (
    CREDENTIAL_URLS,
    IS_PROBE,
    IS_SESSION_CHECK,
    LEASE,
    RENDER_OPTIONS,
    RENDER_RESULT,
    RenderOptions,
    get_header,
    get_lease,
    may_be_page,
)
from sitecrawler.middlewares.rendering.browser import Chromium, Tab
from sitecrawler.middlewares.rendering.cookies import CookieBridge
from sitecrawler.middlewares.rendering.fetcher import ResourceFetcher
from sitecrawler.middlewares.rendering.router import RequestRouter


class RenderMiddleware(Component):
    """Downloader middleware that runs a page's scripts, and puts the resulting HTML in `meta[RENDER_RESULT]`.

    The response keeps its original body, because the checks of its encoding need the bytes. A script's navigation is
    added to it as a Refresh header, and a script's cookies as Set-Cookie headers.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._chromium = Chromium(crawler)
        self._fetcher = ResourceFetcher(crawler)
        crawler.signals.connect(self._chromium.close, signals.engine_stopped)

    async def process_response(self, request: Request, response: Response) -> Response:
        options = _get_render_options(request, response)
        if not options or not may_be_page(response):
            return response
        page = response.replace(cls=HtmlResponse, encoding=options.encoding)
        if not (is_scripted_page(page.text) or options.browse):
            return response

        def create_tab() -> Tab:
            router = RequestRouter(self._fetcher, options, page, CookieBridge(self.crawler, request))
            return Tab(router, self.crawler.settings)

        user_agent = get_header(request, "User-Agent")
        async with get_interrupt_handler(self.crawler).interruptible():
            result = request.meta[RENDER_RESULT] = await self._chromium.render(create_tab, user_agent)
        # Both spiders already handle these headers, so they also handle a script that sets a cookie and reloads.
        if result.redirect_url:
            response.headers["Refresh"] = f"0; url={result.redirect_url}"
        for cookie in result.cookies:
            response.headers.appendlist("Set-Cookie", cookie)
        return response


def _get_render_options(request: Request, response: Response) -> RenderOptions | None:
    """Return the options for rendering the response, or None if it is not to be rendered.

    A crawl's HTML pages are rendered, and other requests only with `meta[RENDER_OPTIONS]`. A health probe never is,
    unless it checks a login.
    """
    if IS_SESSION_CHECK in request.meta and isinstance(response, HtmlResponse):
        return RenderOptions(partial(_build_script_request, request.url), response.encoding)
    if IS_PROBE in request.meta:
        return None
    if LEASE not in request.meta:
        return request.meta.get(RENDER_OPTIONS)
    if isinstance(response, HtmlResponse) and not get_lease(request).is_image:
        return RenderOptions(partial(_build_script_request, request.url), response.encoding)
    return None


def _build_script_request(page_url: str, url: str) -> Request:
    """Build the request for a URL that the scripts of a crawled page load.

    Another site gets no credentials, and a third party gets a separate cookie jar for each site that embeds it.
    """
    meta: dict[str, object] = {"verbatim_url": True}
    if get_site(url) != get_site(page_url):
        meta[CREDENTIAL_URLS] = ()
    if not is_same_site(page_url, url):
        # As in Firefox, a third party gets only the cookies that it has set on this site's pages.
        meta["cookiejar"] = get_registrable_domain(page_url)
    return Request(url, meta=meta)
