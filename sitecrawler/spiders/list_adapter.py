"""Carries a collector's requests through Scrapy."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import asynccontextmanager

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.cookies import CookiesMiddleware
from scrapy.http import HtmlResponse, Response
from scrapy.http.request import VerboseCookie
from scrapy.utils.defer import maybe_deferred_to_future
from twisted.python.failure import Failure

from sitecrawler.config.secrets import Secrets, redact_logs
from sitecrawler.exceptions import HostBlockedError, PageError, ProxyLostError
from sitecrawler.extensions.sandboxes import DocumentReader, create_page_sandbox
from sitecrawler.extract.file_types import has_file_signature
from sitecrawler.extract.page_source import PageSource
from sitecrawler.extract.urls import get_host
from sitecrawler.http import (
    BAN_MARKERS,
    CREDENTIAL_URLS,
    DELAY,
    INSECURE,
    IS_IMAGE,
    IS_PROBE_TARGET,
    OBEYS_ROBOTS,
    PROXY_SESSION,
    RENDER_OPTIONS,
    RENDER_RESULT,
    SOURCE_URL,
    RenderOptions,
    RequestInterrupted,
    RequestPostponed,
    has_decoding_errors,
    has_wrong_encoding,
    http_error,
    is_encoding_uncertain,
    retry_while_postponed,
    to_page_error,
)
from sitecrawler.items import Page
from sitecrawler.lists.adapter import Adapter, PreparedRequest, RequestKind
from sitecrawler.lists.messages import HttpResponse

# A file may be this many times as large, and as slow, as a page. So only a few are fetched at once.
FILE_ALLOWANCE = 10
_FILES_AT_ONCE = 4


class Transport:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        per_host = crawler.settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN")
        # Or the requests that wait for one slow host would fill Scrapy's downloader.
        self._places_on: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(per_host))
        self._places_for_files = asyncio.Semaphore(_FILES_AT_ONCE)
        self._cookies = crawler.get_downloader_middleware(CookiesMiddleware)
        self._jars_filled: set[tuple[Hashable, str]] = set()

    async def send(self, errand: PreparedRequest) -> HttpResponse:
        return await retry_while_postponed(lambda: self._send_in_its_place(errand))

    async def _send_in_its_place(self, errand: PreparedRequest) -> HttpResponse:
        if errand.kind is not RequestKind.FILE:
            return await self._send(errand, allowance=1)
        async with self._places_for_files:
            return await self._send(errand, FILE_ALLOWANCE)

    async def _send(self, errand: PreparedRequest, allowance: int) -> HttpResponse:
        answer: asyncio.Future[Response | Failure] = asyncio.get_running_loop().create_future()

        def take(result: Response | Failure) -> None:
            if not answer.done():
                answer.set_result(result)

        async with self._places_on[get_host(errand.request.url)]:
            self._crawler.engine.crawl(self._request(errand, allowance, take))
            result = await answer
        if isinstance(result, Response):
            return self._reply(errand, result)
        if isinstance(result.value, RequestInterrupted):
            raise asyncio.CancelledError
        if isinstance(result.value, RequestPostponed | HostBlockedError | ProxyLostError):
            raise result.value
        assert result.value is not None
        raise to_page_error(result.value, self._crawler.settings, allowance)

    def _request(
        self, errand: PreparedRequest, allowance: int, take: Callable[[Response | Failure], None] | None
    ) -> Request:
        call, settings, headers = errand.request, self._crawler.settings, dict(errand.headers)
        meta = {
            "verbatim_url": True,
            "dont_redirect": True,
            "handle_httpstatus_all": True,
            "cookiejar": errand.cookie_jar,
            "download_slot": get_host(call.url),
            "download_maxsize": settings.getint("DOWNLOAD_MAXSIZE") * allowance,
            "download_timeout": settings.getfloat("DOWNLOAD_TIMEOUT") * allowance,
            OBEYS_ROBOTS: errand.obeys_robots,
            INSECURE: errand.insecure,
            CREDENTIAL_URLS: errand.own_addresses,
            DELAY: errand.delay,
            SOURCE_URL: errand.source_url,
            IS_IMAGE: errand.kind is RequestKind.IMAGE,
            IS_PROBE_TARGET: errand.can_be_health_probe,
            PROXY_SESSION: errand.proxy_session,
            BAN_MARKERS: errand.ban_markers,
        }
        if for_script := errand.prepare_subrequest:
            meta[RENDER_OPTIONS] = RenderOptions(
                lambda url: self._request(for_script(url), 1, None), errand.encoding, call.fragment
            )
        if self._cookies and "Cookie" in headers:
            self._fill_jar(self._cookies, headers.pop("Cookie"), errand)
        return Request(call.url, take, call.method, headers, call.body, meta=meta, dont_filter=True, errback=take)

    def _fill_jar(self, middleware: CookiesMiddleware, header: str, errand: PreparedRequest) -> None:
        """Scrapy replaces a Cookie header with its jar's. So it goes into the jar, once: the site may renew it."""
        if (jar := (errand.cookie_jar, get_host(errand.request.url))) in self._jars_filled:
            return
        self._jars_filled.add(jar)
        pairs = (part.strip().partition("=") for part in header.split(";") if part.strip())
        cookies: list[VerboseCookie] = [{"name": name, "value": value, "path": "/"} for name, _, value in pairs]
        middleware.process_request(Request(errand.request.url, cookies=cookies, meta={"cookiejar": errand.cookie_jar}))

    def _reply(self, errand: PreparedRequest, response: Response) -> HttpResponse:
        body, largest_page = response.body, self._crawler.settings.getint("DOWNLOAD_MAXSIZE") or len(response.body)
        is_binary = (
            has_file_signature(body)
            or len(body) > largest_page
            or (errand.kind in (RequestKind.FILE, RequestKind.IMAGE) and b"\0" in body[:1024])
        )
        page = response.replace(cls=HtmlResponse, encoding=errand.encoding, body=b"" if is_binary else body)
        headers = {
            name.decode("latin-1").lower(): b", ".join(values).decode("latin-1")
            for name, values in response.headers.items()
        }
        rendering, is_wrong = response.meta.get(RENDER_RESULT), has_wrong_encoding(page)
        return HttpResponse(
            PageSource(errand.request.url, rendering.html if rendering else page.text, page.encoding, headers),
            response.status,
            body,
            error=None if 200 <= response.status < 300 else http_error(response.status),
            has_wrong_encoding=is_wrong,
            may_be_garbled=is_wrong
            or has_decoding_errors(page)
            or (not errand.encoding and is_encoding_uncertain(page)),
            render_warning=rendering and rendering.warning,
        )


# MERGED carrier.delivery: Takes a collector's pages through Scrapy's item pipelines, and tells it when each is
# through.


class Delivery:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._outcomes: dict[Response, bool | PageError] = {}
        crawler.signals.connect(self._scraped, signals.item_scraped)
        crawler.signals.connect(self._dropped, signals.item_dropped)
        crawler.signals.connect(self._failed, signals.item_error)

    async def deliver(self, page: Page) -> bool:
        """False if a pipeline dropped it. Raises PageError if one failed."""
        scraper = self._crawler.engine.scraper
        if scraper.slot is None or scraper.slot.closing:
            raise asyncio.CancelledError  # it would miss the feed and the index, so its row stays owed
        # As a callback's output: Scrapy hangs if it closes while an item from start() is in a pipeline.
        request = Request(page.url, callback=_output, cb_kwargs={"page": page})
        response = Response(page.url, request=request)
        await asyncio.shield(maybe_deferred_to_future(scraper.enqueue_scrape(response, request)))
        outcome = self._outcomes.pop(response, PageError("a spider middleware did not pass it on", transient=True))
        if isinstance(outcome, PageError):
            raise outcome
        return outcome

    def _scraped(self, response: Response) -> None:
        self._outcomes[response] = True

    def _dropped(self, response: Response) -> None:
        self._outcomes[response] = False

    def _failed(self, response: Response, failure: Failure) -> None:
        self._outcomes[response] = PageError(f"a pipeline failed: {failure.value!r}", transient=True)


def _output(response: Response, page: Page) -> list[Page]:
    return [page]


# MERGED carrier.services: Opens the services that a collector runs on.


@asynccontextmanager
async def open_adapter(crawler: Crawler, secrets: Secrets) -> AsyncIterator[Adapter]:
    redact_logs(secrets)
    sandbox, documents = create_page_sandbox(crawler.settings), DocumentReader(crawler.settings)
    try:
        yield Adapter(Transport(crawler).send, sandbox.run, Delivery(crawler).deliver, documents.read)
    finally:
        await sandbox.close()
        await documents.close()
