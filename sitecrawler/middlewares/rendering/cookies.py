"""Scrapy's jar is the only one that is sent. A page's scripts may read its cookies, and add to them."""

from contextlib import suppress
from typing import Any

from playwright.async_api import BrowserContext
from playwright.async_api import Error as PlaywrightError
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.cookies import CookiesMiddleware
from scrapy.http import Response

from sitecrawler.extract.hosts import get_registrable_domain
from sitecrawler.extract.urls import join_url

# A cookie that never leaves the browser. Playwright does not tell a request's credentials mode, but Chromium puts
# this cookie on just those requests to the page's site that may carry cookies.
_MARKER = "sitecrawler-credentials"


def would_send_cookies(cookie_header: str) -> bool:
    """Tell from the browser's own Cookie header whether it lets a request to the page's site carry cookies."""
    return f"{_MARKER}=1" in cookie_header.split("; ")


class CookieBridge:
    def __init__(self, crawler: Crawler, page: Request) -> None:
        self._keeper = crawler.get_downloader_middleware(CookiesMiddleware)
        self._page = page
        # The names and values that have passed between the jar and the browser.
        self._passed: set[tuple[str, str]] = set()
        # What the scripts have set, as Set-Cookie headers.
        self.written: list[str] = []

    async def set_marker(self, context: BrowserContext) -> None:
        """Give the browser the cookie that `would_send_cookies` looks for, for the page's host and its domain."""
        marker: Any = {"name": _MARKER, "value": "1", "httpOnly": True, "sameSite": "Lax"}
        await context.add_cookies([marker | {"url": join_url(self._page.url, "/")}])
        with suppress(PlaywrightError):  # Chromium allows none for an IP address or a public suffix
            await context.add_cookies([marker | {"domain": f".{get_registrable_domain(self._page.url)}", "path": "/"}])

    async def lend(self, context: BrowserContext) -> None:
        """Gives the browser those for its page that are not HttpOnly."""
        for name, value in self._readable().items():
            if self._is_news(name, value):
                with suppress(PlaywrightError):  # Chromium is stricter about their form
                    await context.add_cookies([{"name": name, "value": value, "url": join_url(self._page.url, "/")}])

    async def take_back(self, context: BrowserContext) -> None:
        for cookie in await context.cookies():
            if self._keeper and cookie["name"] != _MARKER and self._is_news(cookie["name"], cookie["value"]):
                domain = f"; Domain={cookie['domain']}" * cookie["domain"].startswith(".")
                self.written.append(f"{cookie['name']}={cookie['value']}; Path={cookie['path']}{domain}")
                setting = Response(self._page.url, headers={"Set-Cookie": self.written[-1]})
                self._keeper.process_response(self._page, setting)

    def _is_news(self, name: str, value: str) -> bool:
        is_news = (name, value) not in self._passed
        self._passed.add((name, value))
        return is_news

    def _readable(self) -> dict[str, str]:
        if not self._keeper:
            return {}
        jar, request = self._keeper.jars[self._page.meta.get("cookiejar")], self._page.replace(headers=None)
        jar.add_cookie_header(request)
        hidden = {
            each.name for each in jar if any(map(each.has_nonstandard_attr, ("HttpOnly", "httponly", "Httponly")))
        }
        pairs = (part.partition("=") for part in (request.headers.get("Cookie") or b"").decode("latin-1").split("; "))
        return {name: value for name, _, value in pairs if name and name not in hidden}
