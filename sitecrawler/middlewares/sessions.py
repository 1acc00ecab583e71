"""Asks a site again as a new visitor, to learn whether a parameter in its URLs is a session id."""

import asyncio
from contextlib import suppress
from typing import Final

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response
from scrapy.http.request import NO_CALLBACK
from scrapy.utils.httpobj import urlparse_cached

from sitecrawler.component import CrawlComponent
from sitecrawler.crawl.scope import is_denied
from sitecrawler.crawl.task import OUTCOMES_WITH_LINKS
from sitecrawler.exceptions import HostBlockedError, PageError, StorageError
from sitecrawler.extract.session_detector import SessionIdDetector
from sitecrawler.extract.session_ids import differ_in_value_only, find_session_candidate, remove_parameter
from sitecrawler.extract.urls import get_site, normalize_url, redirect_target
from sitecrawler.http import (
    IS_PROBE,
    LEASE,
    OBEYS_ROBOTS,
    RENDER_OPTIONS,
    SOURCE_URL,
    RenderOptions,
    RequestInterrupted,
    RequestPostponed,
    RequestSkipped,
    copy_for_resend,
    get_lease,
    http_error,
    retry_while_postponed,
    to_page_error,
)

_REDIRECTS = (301, 302, 303, 307, 308)
_MOST_HOPS = 5


class SessionProber(CrawlComponent):
    """Holds what a crawl knows about session ids, and makes the requests that add to it."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.ids = SessionIdDetector()

    async def fetch_as_new_visitor(self, url: str, encoding: str) -> HtmlResponse | None:
        """Fetch a page with an empty cookie jar. Return None if a new visitor does not get it."""
        jar, target = object(), url
        for _ in range(_MOST_HOPS):
            if (response := await self._download(target, url, jar, encoding)) is None:
                break
            if 200 <= response.status < 300:
                return response.replace(cls=HtmlResponse, encoding=encoding)
            following = _target_of(response)
            if not following or get_site(following) != get_site(url) or is_denied(self.job.config, following):
                break
            target = following
        return None

    async def redirect_without_session_id(self, request: Request, response: Response) -> Request | Response:
        """Keep a redirect that adds a session id from giving its page a new URL on every visit."""
        if not (target := _target_of(response)) or not (parameter := find_session_candidate([target])):
            return response
        url, plain = get_lease(request).task.url, remove_parameter(target, parameter)
        if normalize_url(plain) == url:
            # Whatever the parameter is, the page that comes is what its plain URL gives. So it is stored under that.
            is_first_hop = request.url == url and not is_denied(self.job.config, target)
            return copy_for_resend(request).replace(url=target) if is_first_hop else response

        async def probe() -> bool:
            second = await self._download(url, url, object())
            other = _target_of(second) if second else None
            return other is not None and differ_in_value_only(parameter, [(target, "")], [(other, "")])

        # A redirect to a random record looks the same, so this proof says nothing about links.
        if await self.ids.is_session_id(parameter, [target], None if parameter in url else probe, learn=False):
            response.headers["Location"] = plain
        return response

    async def _download(self, url: str, led_by: str, jar: object, encoding: str | None = None) -> Response | None:
        """Send one request. Raises PageError if the site is down, so that the page is retried instead of misread."""
        shared = {"verbatim_url": True, "cookiejar": jar}
        meta = shared | {"dont_redirect": True, "dont_cache": True, OBEYS_ROBOTS: True, SOURCE_URL: led_by}
        if self.job.config.render:
            meta[RENDER_OPTIONS] = RenderOptions(lambda wanted: Request(wanted, meta=shared), encoding)
        try:
            response = await retry_while_postponed(
                lambda: self.crawler.engine.download_async(Request(url, NO_CALLBACK, meta=meta))
            )
        except RequestSkipped:
            return None
        except (RequestInterrupted, StorageError):
            raise
        except HostBlockedError as error:  # the site's other requests report it in full
            raise PageError(str(error).partition("\n")[0], transient=True) from error
        except Exception as error:
            raise to_page_error(error, self.crawler.settings) from error
        # Old sites answer 500 to every visitor who has no session yet.
        if response.status != 500 and (cause := http_error(response.status)).transient:
            raise cause
        return response


def _target_of(response: Response) -> str | None:
    if response.status in _REDIRECTS and (location := response.headers.get("Location")):
        with suppress(PageError):  # the redirects middleware reports it
            return redirect_target(response.url, location, response.status)
    return None


# MERGED middlewares.session: Keeps a site's sessions from losing pages, for want of a cookie, or multiplying them, by
# an id in their URLs.


# The key under which a page's request carries the crawl's SessionProber to the page reader.
SESSION_PROBER: Final = "session_prober"


class SessionMiddleware(CrawlComponent):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        # One on the way to the start pages, and one after them, when all their cookies are known of.
        self._greetings: dict[bool, asyncio.Future[None]] = {}
        self._cookies: set[tuple[str, bytes]] = set()
        self._prober = SessionProber(crawler)

    async def process_request(self, request: Request) -> None:
        if LEASE in request.meta:
            request.meta[SESSION_PROBER] = self._prober
        if LEASE in request.meta and (task := get_lease(request).task).source_url:
            if (is_at_the_start := task.depth == 0) not in self._greetings:
                self._greetings[is_at_the_start] = asyncio.ensure_future(self._revisit_the_start(is_at_the_start))
            await self._greetings[is_at_the_start]

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        if IS_PROBE not in request.meta and (headers := response.headers.getlist("Set-Cookie")):
            self.job.note_cookies()
            cookies = {(urlparse_cached(request).netloc, header.partition(b"=")[0]) for header in headers}
            # What the start pages set, every other page is asked with.
            if not cookies <= self._cookies and LEASE in request.meta and get_lease(request).task.depth > 0:
                self.job.frontier.schedule_redirect_retry()
            self._cookies |= cookies
            self._prober.ids.record_cookies(b"; ".join(headers).decode("latin-1"), request.url)
        if 300 < response.status < 400 and LEASE in request.meta and not get_lease(request).task.is_image:
            return await self._prober.redirect_without_session_id(request, response)
        return response

    async def _revisit_the_start(self, is_at_the_start: bool) -> None:
        """Cookies stay with one process, and are not stored. The start pages hand them out anew."""
        if not self.job.has_missed_cookies():
            return
        for task in self.job.queue.get_start_tasks():
            if task.outcome in OUTCOMES_WITH_LINKS:
                # Each step of a start's redirects is a start itself, and has passed robots.txt.
                request = Request(
                    task.url,
                    NO_CALLBACK,
                    meta={"verbatim_url": True, "dont_redirect": True, SOURCE_URL: task.source_url},
                )
                try:
                    await self.crawler.engine.download_async(request)
                except RequestPostponed:
                    del self._greetings[is_at_the_start]  # the pages wait, and the first to come back asks again
                    raise
                except Exception:
                    continue  # if the site is down, the pages that follow will say so
