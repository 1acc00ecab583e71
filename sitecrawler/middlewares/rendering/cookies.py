"""Synchronizes cookies between Scrapy's jar and the browser, so that a page's scripts can read and set them.

Requests only ever carry the cookies in Scrapy's jar.
"""

from contextlib import suppress
from typing import Any

from playwright.async_api import BrowserContext
from playwright.async_api import Error as PlaywrightError
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.cookies import CookiesMiddleware
from scrapy.http import Response

from sitecrawler import compat
from sitecrawler.extract.hosts import get_registrable_domain
from sitecrawler.extract.urls import join_url

# This cookie never leaves the browser. Playwright does not expose a request's credentials mode, but Chromium attaches
# the cookie to exactly those requests to the page's site that may carry cookies.
_MARKER_COOKIE = "sitecrawler-credentials"
_HTTP_ONLY_SPELLINGS = ("HttpOnly", "httponly", "Httponly")


def would_send_cookies(cookie_header: str) -> bool:
    """Return True if the browser's Cookie header has the marker cookie that `CookieBridge.set_marker` gave it.

    That shows that the browser lets this request carry the cookies of the page's site.
    """
    return f"{_MARKER_COOKIE}=1" in cookie_header.split("; ")


class CookieBridge:
    """Copies one page's cookies between Scrapy's jar and the browser context that renders the page."""

    def __init__(self, crawler: Crawler, page_request: Request) -> None:
        self.set_cookie_headers: list[str] = []  # The cookies that the page's scripts have set.
        self._middleware = crawler.get_downloader_middleware(CookiesMiddleware)
        self._page_request = page_request
        self._root_url = join_url(page_request.url, "/")
        # Holds the name and value of each cookie that has been copied in either direction.
        self._copied: set[tuple[str, str]] = set()

    async def set_marker(self, context: BrowserContext) -> None:
        """Give the browser a dummy cookie for the page's host and domain, to see which requests may carry cookies."""
        marker: Any = {"name": _MARKER_COOKIE, "value": "1", "httpOnly": True, "sameSite": "Lax"}
        await context.add_cookies([marker | {"url": self._root_url}])
        domain = get_registrable_domain(self._page_request.url)
        with suppress(PlaywrightError):  # Chromium allows no domain cookie for an IP address or a public suffix.
            await context.add_cookies([marker | {"domain": f".{domain}", "path": "/"}])

    async def copy_to_browser(self, context: BrowserContext) -> None:
        """Give the browser the jar's new cookies for the page, except those that are HttpOnly."""
        for name, value in self._get_script_readable_cookies().items():
            if (name, value) not in self._copied:
                self._copied.add((name, value))
                with suppress(PlaywrightError):  # Chromium is stricter about cookie syntax than Scrapy.
                    await context.add_cookies([{"name": name, "value": value, "url": self._root_url}])

    async def copy_from_browser(self, context: BrowserContext) -> None:
        """Store in Scrapy's jar the cookies that the page's scripts have set since the last call."""
        for cookie in await context.cookies():
            name, value = cookie["name"], cookie["value"]
            if not self._middleware or name == _MARKER_COOKIE or (name, value) in self._copied:
                continue
            self._copied.add((name, value))
            header = f"{name}={value}; Path={cookie['path']}"
            if cookie["domain"].startswith("."):
                header += f"; Domain={cookie['domain']}"
            self.set_cookie_headers.append(header)
            response = Response(self._page_request.url, headers={"Set-Cookie": header})
            self._middleware.process_response(self._page_request, response)

    def _get_script_readable_cookies(self) -> dict[str, str]:
        if not self._middleware:
            return {}
        jar = compat.get_cookie_jar(self._middleware, self._page_request)
        request = self._page_request.replace(headers=None)
        jar.add_cookie_header(request)
        http_only = {cookie.name for cookie in jar if any(map(cookie.has_nonstandard_attr, _HTTP_ONLY_SPELLINGS))}
        header = (request.headers.get("Cookie") or b"").decode(errors="replace")
        pairs = (part.partition("=") for part in header.split("; "))
        return {name: value for name, _, value in pairs if name and name not in http_only}
