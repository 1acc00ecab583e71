"""Connects the list engine to Scrapy: downloads its requests, and passes its pages through the item pipelines.

Each request of a list depends on the previous response. So the engine is a coroutine that awaits its responses, and
not a set of callbacks.
"""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import asynccontextmanager, nullcontext
from typing import Any

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.cookies import CookiesMiddleware
from scrapy.http import HtmlResponse, Response
from scrapy.http.request import VerboseCookie
from twisted.python.failure import Failure

from sitecrawler import compat
from sitecrawler.config.cookie_file import CookieFile
from sitecrawler.config.origins import may_receive_credentials
from sitecrawler.config.secrets import Secrets, redact_logs
from sitecrawler.exceptions import HostBlockedError, LoginError, PageError, PipelineError, ProxyLostError
from sitecrawler.extensions.sandboxes import DocumentReader, create_page_sandbox
from sitecrawler.extract.responses.file_types import has_file_signature
from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.extract.urls import get_host, get_site
from sitecrawler.http import (
    BAN_MARKERS,
    CREDENTIAL_URLS,
    DELAY,
    INSECURE,
    IS_PROBE_TARGET,
    IS_SUBRESOURCE,
    OBEYS_ROBOTS,
    PROXY_SESSION,
    RENDER_OPTIONS,
    RENDER_RESULT,
    SOURCE_URL,
    EncodingFault,
    RenderOptions,
    RequestInterrupted,
    RequestPostponed,
    find_encoding_fault,
    get_headers,
    http_error,
    retry_while_postponed,
    to_page_error,
)
from sitecrawler.items import Page
from sitecrawler.lists.adapter import Adapter, HttpResponse, ListRequestKind, PreparedRequest

# A file may be this many times as large and as slow as a page, so only a few are downloaded at once.
_FILE_LIMIT_FACTOR = 10
_CONCURRENT_FILES = 4


class CoroutineSpider(Spider):
    """Base class of the spiders whose work is one coroutine, `run`, instead of callbacks.

    `run` gets an Adapter, whose functions download a request, parse in a child process, and emit an item.
    """

    # These are redacted from the log.
    secrets: Secrets
    cookie_file: CookieFile | None = None
    _task: asyncio.Task[None] | None = None

    async def run(self, adapter: Adapter) -> None:
        """Do the spider's work. The spider closes when this returns, and an earlier shutdown cancels it."""
        raise NotImplementedError

    async def start(self) -> AsyncIterator[Any]:
        self._task = asyncio.create_task(self._run_with_adapter())
        await self._task
        return
        yield  # Scrapy requires a generator.

    async def closed(self, reason: str) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _run_with_adapter(self) -> None:
        redact_logs(self.secrets)
        async with open_adapter(self.crawler, RequestSender(self.crawler, self.cookie_file)) as adapter:
            await self.run(adapter)


@asynccontextmanager
async def open_adapter(crawler: Crawler, sender: "RequestSender") -> AsyncIterator[Adapter]:
    """Provide an Adapter that downloads through `sender`, and end its child processes afterwards."""
    sandbox, documents = create_page_sandbox(crawler.settings), DocumentReader(crawler.settings)
    try:
        yield Adapter(sender.send, sandbox.run, _ItemEmitter(crawler).emit, documents.read)
    finally:
        await sandbox.close()
        await documents.close()


class RequestSender:
    """Downloads the list engine's requests through Scrapy's engine and downloader middlewares."""

    def __init__(self, crawler: Crawler, cookie_file: CookieFile | None = None) -> None:
        self.crawler = crawler
        self._cookie_file = cookie_file
        self._settings = crawler.settings
        per_host = crawler.settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN")
        # Without these, the requests that wait for one slow host would fill Scrapy's downloader.
        self._host_slots: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(per_host))
        self._file_slots = asyncio.Semaphore(_CONCURRENT_FILES)
        self._cookie_middleware = crawler.get_downloader_middleware(CookiesMiddleware)
        self._seeded_jars: set[tuple[Hashable, str]] = set()
        self._jars_with_file: set[tuple[Hashable, str]] = set()

    async def send(self, prepared: PreparedRequest) -> HttpResponse:
        """Download one request without following redirects, and return its response, whatever the status.

        If a middleware postpones it, wait outside the download slots and try again. A failed download raises PageError,
        and HostBlockedError and ProxyLostError propagate.
        """
        return await retry_while_postponed(lambda: self._send_once(prepared))

    async def download(self, prepared: PreparedRequest) -> Response | Failure:
        future: asyncio.Future[Response | Failure] = asyncio.get_running_loop().create_future()

        def resolve(result: Response | Failure) -> None:
            if not future.done():
                future.set_result(result)

        file_slot = self._file_slots if prepared.kind is ListRequestKind.FILE else nullcontext()
        async with file_slot, self._host_slots[get_host(prepared.request.url)]:
            self.crawler.engine.crawl(self.to_scrapy_request(prepared, resolve))
            return await future

    async def _send_once(self, prepared: PreparedRequest) -> HttpResponse:
        result = await self.download(prepared)
        if isinstance(result, Response):
            return self._from_scrapy_response(prepared, result)
        error = result.value
        assert error is not None
        if isinstance(error, RequestInterrupted):
            raise asyncio.CancelledError
        if isinstance(error, RequestPostponed | HostBlockedError | ProxyLostError):
            raise error
        raise to_page_error(error, self._settings, _get_limit_factor(prepared))

    def to_scrapy_request(
        self, prepared: PreparedRequest, callback: Callable[[Response | Failure], None] | None = None
    ) -> Request:
        """Build the Scrapy request, with the download options in its `meta`. `callback` is also its errback."""
        request, headers, limit_factor = prepared.request, dict(prepared.headers), _get_limit_factor(prepared)
        meta: dict[str, object] = {
            "verbatim_url": True,
            "dont_redirect": True,
            "handle_httpstatus_all": True,
            "cookiejar": prepared.cookie_jar,
            "download_slot": get_host(request.url),
            "download_maxsize": self._settings.getint("DOWNLOAD_MAXSIZE") * limit_factor,
            "download_timeout": self._settings.getfloat("DOWNLOAD_TIMEOUT") * limit_factor,
            OBEYS_ROBOTS: prepared.obeys_robots,
            INSECURE: prepared.insecure,
            CREDENTIAL_URLS: prepared.credential_urls,
            DELAY: prepared.delay,
            SOURCE_URL: prepared.source_url,
            IS_SUBRESOURCE: prepared.kind is ListRequestKind.IMAGE,
            IS_PROBE_TARGET: prepared.can_be_health_probe,
            PROXY_SESSION: prepared.proxy_session,
            BAN_MARKERS: prepared.ban_markers,
        }
        if prepare_subrequest := prepared.prepare_subrequest:
            meta[RENDER_OPTIONS] = RenderOptions(
                lambda url: self.to_scrapy_request(prepare_subrequest(url)),
                prepared.encoding,
                request.fragment,
                prepared.browse,
            )
        if self._cookie_middleware and "Cookie" in headers:
            self._seed_cookie_jar(self._cookie_middleware, headers.pop("Cookie"), prepared)
        if self._cookie_file and self._cookie_file.get_cookies(request.url):
            meta |= self._use_cookie_file(self._cookie_file, prepared)
        return Request(
            request.url, callback, request.method, headers, request.body, meta=meta, dont_filter=True, errback=callback
        )

    def _use_cookie_file(self, cookie_file: CookieFile, prepared: PreparedRequest) -> dict[str, object]:
        """Put the file's cookies into the jar if the request may have them, and return the `meta` that it then needs.

        Raises LoginError if they have all expired.
        """
        url, jar = prepared.request.url, prepared.cookie_jar
        if not may_receive_credentials(url, prepared.credential_urls):
            return {"cookiejar": (jar, "without the file")}
        if cookie_file.has_only_expired(url) and prepared.proxy_session is None:
            raise LoginError(f"{cookie_file.describe_expired(url)} {cookie_file.advice}")
        if self._cookie_middleware and (jar, get_site(url)) not in self._jars_with_file:
            self._jars_with_file.add((jar, get_site(url)))
            probe = Request(url, meta={"cookiejar": jar})
            compat.get_cookie_jar(self._cookie_middleware, probe).add_given_cookies(url, "", cookie_file)
        return {PROXY_SESSION: prepared.proxy_session or jar}

    def _seed_cookie_jar(self, middleware: CookiesMiddleware, header: str, prepared: PreparedRequest) -> None:
        """Put the cookies of the config's Cookie header into the jar, because Scrapy would overwrite that header.

        This is done once for each jar and host, since the site may renew the cookies.
        """
        url, jar = prepared.request.url, prepared.cookie_jar
        if (jar, get_host(url)) in self._seeded_jars:
            return
        self._seeded_jars.add((jar, get_host(url)))
        pairs = (part.strip().partition("=") for part in header.split(";") if part.strip())
        cookies: list[VerboseCookie] = [{"name": name, "value": value, "path": "/"} for name, _, value in pairs]
        middleware.process_request(Request(url, cookies=cookies, meta={"cookiejar": jar}))

    def _from_scrapy_response(self, prepared: PreparedRequest, response: Response) -> HttpResponse:
        """Convert a response for the list engine. Its text is empty if it is binary, or too large for a page."""
        body, max_page_size = response.body, self._settings.getint("DOWNLOAD_MAXSIZE")
        is_binary = has_file_signature(body) or (prepared.kind.is_download and b"\0" in body[:1024])
        is_decoded = not is_binary and not (max_page_size and len(body) > max_page_size)
        page = response.replace(cls=HtmlResponse, encoding=prepared.encoding, body=body if is_decoded else b"")
        headers = get_headers(response)
        rendered = response.meta.get(RENDER_RESULT)
        fault = find_encoding_fault(page, prepared.encoding)
        return HttpResponse(
            PageSource(prepared.request.url, rendered.html if rendered else page.text, page.encoding, headers),
            response.status,
            body,
            error=None if 200 <= response.status < 300 else http_error(response.status),
            has_wrong_encoding=fault is EncodingFault.WRONG,
            may_be_garbled=fault is not None,
            render_warning=rendered.warning if rendered else None,
        )


def _get_limit_factor(prepared: PreparedRequest) -> int:
    """Return the multiple of DOWNLOAD_MAXSIZE and DOWNLOAD_TIMEOUT that a request gets: 10 for a file, or else 1."""
    return _FILE_LIMIT_FACTOR if prepared.kind is ListRequestKind.FILE else 1


class _ItemEmitter:
    """Yields the list engine's pages to Scrapy as items, and learns from Scrapy's signals what became of each."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._outcomes: dict[Response, bool | PageError] = {}
        crawler.signals.connect(self._item_scraped, signals.item_scraped)
        crawler.signals.connect(self._item_dropped, signals.item_dropped)
        crawler.signals.connect(self._item_error, signals.item_error)

    async def emit(self, page: Page) -> bool:
        """Pass a page through the item pipelines, and return True if it passed them all, or False if one dropped it.

        Raises PageError if one failed, and CancelledError if the spider is closing.
        """
        if compat.is_scraper_closing(self._crawler):
            raise asyncio.CancelledError  # The page would miss the feed and the index, so its row stays pending.
        # Scrapy takes items from callbacks, so the page is the output of one, for a response that was never fetched.
        request = Request(page.url, callback=_output_page, cb_kwargs={"page": page})
        response = Response(page.url, request=request)
        await asyncio.shield(compat.scrape_response(self._crawler, response, request))
        outcome = self._outcomes.pop(response, PageError("a spider middleware did not pass it on", transient=True))
        if isinstance(outcome, PageError):
            raise outcome
        return outcome

    def _item_scraped(self, response: object) -> None:
        self._record(response, True)

    def _item_dropped(self, response: object) -> None:
        self._record(response, False)

    def _item_error(self, response: object, failure: Failure) -> None:
        self._record(response, PipelineError(failure.value))

    def _record(self, response: object, outcome: bool | PageError) -> None:
        """Keep the outcome of a row's item. If a middleware has added items, an error counts first, and then a pass."""
        if not (isinstance(response, Response) and response.request and response.request.callback is _output_page):
            return
        if not isinstance(earlier := self._outcomes.get(response, False), PageError):
            self._outcomes[response] = outcome or earlier


def _output_page(response: Response, page: Page) -> list[Page]:
    return [page]
