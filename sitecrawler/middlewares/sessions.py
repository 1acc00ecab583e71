"""Keeps a site's sessions from losing pages through a missing cookie, or duplicating them through an id in URLs."""

import asyncio

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response
from scrapy.http.request import NO_CALLBACK
from scrapy.utils.httpobj import urlparse_cached

from sitecrawler import http
from sitecrawler.component import CrawlComponent
from sitecrawler.crawl.scope import is_denied
from sitecrawler.crawl.task import OUTCOMES_WITH_LINKS
from sitecrawler.exceptions import HostBlockedError, PageError, StorageError
from sitecrawler.extract.sessions.detector import SessionIdDetector
from sitecrawler.extract.sessions.ids import differ_in_value_only, find_session_candidate, remove_parameter
from sitecrawler.extract.urls import get_site, normalize_url
from sitecrawler.http import (
    IS_PROBE,
    LEASE,
    OBEYS_ROBOTS,
    RENDER_OPTIONS,
    SOURCE_URL,
    get_lease,
    get_valid_redirect_target,
)
from sitecrawler.middlewares.cookies import RENEWED_TASK

_MAX_PROBE_REQUESTS = 5


class SessionMiddleware(CrawlComponent):
    """Downloader middleware that keeps a site's session cookies and session ids from losing or duplicating pages.

    In a resumed or shared crawl, it refetches the start pages for their cookies. When a site sets a new cookie, it has
    the URLs that gave a temporary redirect retried. It also removes session ids from the targets of redirects.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.detector = SessionIdDetector()
        self._cookie_names: set[tuple[str, bytes]] = set()
        # Cookies are renewed once for requests at depth 0 (True), and once after all start pages are known (False).
        self._renewals: dict[bool, asyncio.Future[None]] = {}

    async def process_request(self, request: Request) -> None:
        if LEASE in request.meta and (task := get_lease(request).task).source_url:
            is_start = task.depth == 0
            if is_start not in self._renewals:
                self._renewals[is_start] = asyncio.ensure_future(self._renew_cookies(is_start))
            await self._renewals[is_start]

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        if IS_PROBE not in request.meta and (headers := response.headers.getlist("Set-Cookie")):
            self.job.record_cookie_use()
            names = {(urlparse_cached(request).netloc, header.partition(b"=")[0]) for header in headers}
            # A start page's cookies call for no retry, because every other page is requested with them.
            if not names <= self._cookie_names and LEASE in request.meta and get_lease(request).task.depth > 0:
                self.job.frontier.schedule_redirect_retry()
            self._cookie_names |= names
            self.detector.record_cookies(b"; ".join(headers).decode("latin-1"), request.url)
        if 300 < response.status < 400 and LEASE in request.meta and not get_lease(request).task.is_image:
            return await self._process_redirect(request, response)
        return response

    async def fetch_as_new_visitor(self, url: str, encoding: str) -> HtmlResponse | None:
        """Fetch a page with an empty cookie jar, following a few redirects on its site, and decode it as `encoding`.

        Returns None if that leads to no 2xx response, and raises PageError if the site is down.
        """
        jar, target = object(), url
        for _ in range(_MAX_PROBE_REQUESTS):
            if (response := await self._download(target, url, jar, encoding)) is None:
                break
            if 200 <= response.status < 300:
                return response.replace(cls=HtmlResponse, encoding=encoding)
            next_url = get_valid_redirect_target(response)
            if not next_url or get_site(next_url) != get_site(url) or is_denied(self.job.config, next_url):
                break
            target = next_url
        return None

    async def _renew_cookies(self, is_start: bool) -> None:
        """Refetch the start pages if another run or worker got their cookies, which are neither stored nor shared.

        `is_start` only names the entry of `_renewals` to drop if this is postponed. Other download errors are ignored.
        """
        if not self.job.has_missed_cookies():
            return
        for task in self.job.queue.get_start_tasks():
            if task.outcome in OUTCOMES_WITH_LINKS and task.is_page:
                # Each hop of a start URL's redirects is itself a start task, and has passed robots.txt.
                meta = {"verbatim_url": True, "dont_redirect": True, SOURCE_URL: task.source_url, RENEWED_TASK: task}
                try:
                    await self.crawler.engine.download_async(Request(task.url, NO_CALLBACK, meta=meta))
                except http.RequestPostponed:
                    del self._renewals[is_start]  # The waiting requests are postponed; the next one tries again.
                    raise
                except Exception:
                    continue  # If the site is down, the requests that follow report it.

    async def _process_redirect(self, request: Request, response: Response) -> Request | Response:
        """Keep a redirect that adds a session id from giving its page a new URL on every visit.

        If it only adds a possible id to the page's own URL, return a request for the target, to be stored under the
        plain URL. Otherwise return the response, with the id removed from its Location if it proves to be one.
        """
        target = get_valid_redirect_target(response)
        if not target or not (parameter := find_session_candidate([target])):
            return response
        url, plain_target = get_lease(request).task.url, remove_parameter(target, parameter)
        if normalize_url(plain_target) == url:
            # Whatever the parameter means, the target is what the plain URL gives, so it is stored under that URL.
            is_first_hop = request.url == url and not is_denied(self.job.config, target)
            return http.copy_for_resend(request).replace(url=target) if is_first_hop else response

        async def probe() -> bool:
            second = await self._download(url, url, jar=object())
            other = get_valid_redirect_target(second) if second else None
            return other is not None and differ_in_value_only(parameter, [(target, "")], [(other, "")])

        # A redirect to a random record looks the same, so this result is not used to remove the id from links.
        if await self.detector.is_session_id(parameter, [target], None if parameter in url else probe, learn=False):
            response.headers["Location"] = plain_target
        return response

    async def _download(self, url: str, source_url: str, jar: object, encoding: str | None = None) -> Response | None:
        """Fetch `url`, to which `source_url` led, with the cookie jar `jar`, and without following redirects.

        Returns None if robots.txt disallows it. `encoding` is for rendering. Raises PageError if the download fails or
        has a transient status other than 500, so that the page is retried instead of being misjudged.
        """
        jar_meta = {"verbatim_url": True, "cookiejar": jar}
        meta = jar_meta | {"dont_redirect": True, "dont_cache": True, OBEYS_ROBOTS: True, SOURCE_URL: source_url}
        if self.job.config.render:
            meta[RENDER_OPTIONS] = http.RenderOptions(lambda resource: Request(resource, meta=jar_meta), encoding)
        try:
            response = await http.retry_while_postponed(
                lambda: self.crawler.engine.download_async(Request(url, NO_CALLBACK, meta=meta))
            )
        except http.RequestSkipped:
            return None
        except (http.RequestInterrupted, StorageError):
            raise
        except HostBlockedError as error:  # The site's other requests report the whole message.
            raise PageError(str(error).partition("\n")[0], transient=True) from error
        except Exception as error:
            raise http.to_page_error(error, self.crawler.settings) from error
        # Old sites answer 500 to every visitor who has no session yet.
        if response.status != 500 and (status_error := http.http_error(response.status)).transient:
            raise status_error
        return response
