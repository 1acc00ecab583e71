"""Hands the browser each HTML page that has passed all the other middlewares."""

from functools import partial

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response

from sitecrawler.component import Component
from sitecrawler.extensions.interrupt import get_interrupt_handler
from sitecrawler.extract.file_types import has_file_signature, is_scripted_page
from sitecrawler.extract.hosts import get_registrable_domain, is_same_site
from sitecrawler.extract.urls import get_site
from sitecrawler.http import (
    CREDENTIAL_URLS,
    IS_PROBE,
    LEASE,
    RENDER_OPTIONS,
    RENDER_RESULT,
    RenderOptions,
    get_header,
    get_lease,
)
from sitecrawler.middlewares.rendering.browser import Chromium, Tab
from sitecrawler.middlewares.rendering.cookies import CookieBridge
from sitecrawler.middlewares.rendering.fetcher import ResourceFetcher
from sitecrawler.middlewares.rendering.router import RequestRouter


class RenderMiddleware(Component):
    """The response keeps its body, by which its encoding is judged. What the browser shows goes in `meta`."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._chromium = Chromium(crawler)
        self._fetcher = ResourceFetcher(crawler)
        crawler.signals.connect(self._chromium.close, signals.engine_stopped)

    async def process_response(self, request: Request, response: Response) -> Response:
        if not (order := _order_for(request, response)) or not _is_a_page(response):
            return response
        page = response.replace(cls=HtmlResponse, encoding=order.encoding)
        if not is_scripted_page(page.text):
            return response

        def open_tab() -> Tab:
            return Tab(
                RequestRouter(self._fetcher, order, page, CookieBridge(self.crawler, request)), self.crawler.settings
            )

        agent = (request.headers.get("User-Agent") or b"").decode("latin-1")
        async with get_interrupt_handler(self.crawler).interruptible():
            rendering = request.meta[RENDER_RESULT] = await self._chromium.render(open_tab, agent)
        # As headers, both spiders know what to make of these: a script that sets a cookie and reloads, say.
        if rendering.redirect_url:
            response.headers["Refresh"] = f"0; url={rendering.redirect_url}"
        for cookie in rendering.cookies:
            response.headers.appendlist("Set-Cookie", cookie)
        return response


def _order_for(request: Request, response: Response) -> RenderOptions | None:
    if IS_PROBE in request.meta:
        return None
    if LEASE not in request.meta:
        return request.meta.get(RENDER_OPTIONS)
    if isinstance(response, HtmlResponse) and not get_lease(request).is_image:
        return RenderOptions(partial(_script_request, request.url), response.encoding)
    return None


def _script_request(page: str, url: str) -> Request:
    """Build the request for a URL that the scripts of a crawled page ask for."""
    meta: dict[str, object] = {"verbatim_url": True}
    if get_site(url) != get_site(page):
        meta[CREDENTIAL_URLS] = ()
    if not is_same_site(page, url):
        # A third party gets only the cookies that it has given to this site's pages, as in Firefox.
        meta["cookiejar"] = get_registrable_domain(page)
    return Request(url, meta=meta)


def _is_a_page(response: Response) -> bool:
    kind = get_header(response, "Content-Type").lower().partition(";")[0]
    is_a_file = has_file_signature(response.body) or "attachment" in get_header(response, "Content-Disposition").lower()
    return 200 <= response.status < 300 and not is_a_file and ("html" in kind or "/" not in kind)
