"""Holds every use of the private parts of Scrapy and Twisted.

Scrapy is pinned to one minor version because of this package, so check each definition in it when you upgrade.
The package imports only what every crawl loads anyway, so the use of scrapy-playwright's internals, an optional extra,
is in `middlewares/rendering/browser.py`.
"""

import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, cast

from pydispatch import dispatcher
from scrapy import Request, Spider
from scrapy.commands import BaseRunSpiderCommand
from scrapy.core.downloader.handlers.http11 import TunnelError as TunnelError
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares import cookies
from scrapy.downloadermiddlewares.redirect import RedirectMiddleware
from scrapy.http import Response
from scrapy.settings import BaseSettings
from scrapy.utils.defer import maybe_deferred_to_future
from twisted.python.failure import Failure


def is_rule_request(request: Request) -> bool:
    """Return True if a CrawlSpider's rule has made the request, and nothing has given it another callback.

    This looks for the private `CrawlSpider._callback`, since `meta["rule"]` alone may be copied from a response.
    """
    return "rule" in request.meta and getattr(request.callback, "__name__", "") == "_callback"


def is_inspected(crawler: Crawler) -> bool:
    """Return True under `scrapy shell`, `parse`, `check`, `fetch` or `view`, none of which runs the spider itself.

    Nothing public tells. The shell creates its spider after the settings are frozen, and the others replace `start()`.
    """
    return crawler.settings.frozen or crawler.spidercls.start.__module__.startswith("scrapy.commands")


def has_receivers(crawler: Crawler, signal: object) -> bool:
    """Return True if anything is connected to a signal. This asks PyDispatcher, on which Scrapy's signals are built."""
    return any(dispatcher.liveReceivers(dispatcher.getAllReceivers(crawler.signals.sender, signal)))


def create_crawler(command: BaseRunSpiderCommand, spider_class: type[Spider]) -> Crawler:
    """Create the crawler for a spider as `scrapy crawl` does.

    This calls `BaseRunSpiderCommand._create_crawler`. The public way omits its warning about unused feeds.
    """
    return command._create_crawler(spider_class)


def is_stopping(crawler: Crawler) -> bool:
    """Return True once the shutdown of a running crawler has begun.

    This reads the undocumented `Crawler.crawling`, because Scrapy sends no signal when a shutdown begins.
    """
    return not crawler.crawling


def is_spider_idle(crawler: Crawler) -> bool:
    """Return True if no request is queued, downloading or being scraped.

    This calls the undocumented `ExecutionEngine.spider_is_idle`, because the `spider_idle` signal comes up to 5 s late.
    """
    return crawler.engine.spider_is_idle()


def is_scraper_closing(crawler: Crawler) -> bool:
    """Return True if Scrapy's scraper is closing or not open, so that it takes no more items.

    This reads the undocumented `Scraper.slot`.
    """
    slot = crawler.engine.scraper.slot
    return slot is None or slot.closing is not None


def scrape_response(crawler: Crawler, response: Response, request: Request) -> Awaitable[None]:
    """Run the request's callback on `response`, and finish when its items have left the pipelines.

    This calls the undocumented `Scraper.enqueue_scrape`. The public way to emit an item without a download is to yield
    it from `start()`, but Scrapy hangs if it closes while such an item is in a pipeline.
    """
    return maybe_deferred_to_future(crawler.engine.scraper.enqueue_scrape(response, request))


def remove_stock_extension(settings: BaseSettings, path: str) -> None:
    """Remove one of Scrapy's own extensions, so that its module is never imported.

    This edits `EXTENSIONS_BASE`, because Scrapy imports an extension even when `EXTENSIONS` disables it.
    """
    settings["EXTENSIONS_BASE"].pop(path, None)


def set_cookie_domain_splitter(split_host: Callable[[str], Any]) -> None:
    """Replace the function with which the cookie middleware finds the public suffix of a host.

    This sets `cookies._split_domain`. Scrapy's own downloads the Public Suffix List, and no setting prevents that.
    """
    cookies._split_domain = cast(Any, split_host)


def set_cookie_jars(middleware: cookies.CookiesMiddleware, jars: Mapping[Any, object]) -> None:
    """Make the cookie middleware take its jars from `jars`, by each request's `meta["cookiejar"]`.

    This sets the undocumented `CookiesMiddleware.jars`, because no setting chooses the class of a jar.
    """
    middleware.jars = cast(Any, jars)


def get_cookie_jar(middleware: cookies.CookiesMiddleware, request: Request) -> Any:
    """Return the cookie jar that serves `request`.

    This reads the undocumented `CookiesMiddleware.jars`, since only the jar records which cookies are HttpOnly.
    """
    return middleware.jars[request.meta.get("cookiejar")]


def build_redirect_middleware(crawler: Crawler) -> RedirectMiddleware:
    """Build Scrapy's redirect middleware for another middleware to delegate to.

    This sets its undocumented `crawler` attribute. `from_crawler` would warn that RefererMiddleware is disabled.
    """
    middleware = RedirectMiddleware(crawler.settings)
    middleware.crawler = crawler
    return middleware


def parse_tunnel_error(error: BaseException) -> tuple[str, int] | None:
    """Return the proxy's address and the HTTP status with which it refused a tunnel, or None for any other error.

    This parses the message of the undocumented `TunnelError`, which has no attributes.
    """
    if isinstance(error, TunnelError) and (match := re.search(r"proxy (\S+) \[\{'status': (\d+)", str(error))):
        return match[1], int(match[2])
    return None


def get_underlying_failures(error: BaseException) -> list[Failure]:
    """Return the low-level failures, such as a TLS error, that caused a download error.

    This reads `reasons` of the exceptions in `twisted.web._newclient`, which Scrapy wraps in its own.
    """
    return list(getattr(error.__cause__ or error, "reasons", ()))
