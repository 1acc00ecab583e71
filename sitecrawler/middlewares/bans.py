"""Keeps a block page from being taken for content, and a ban's 403 for the page's own."""

import asyncio
import html
import json
import math
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from urllib.parse import unquote

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.retry import get_retry_request
from scrapy.http import HtmlResponse, Response

from sitecrawler.component import Component
from sitecrawler.crawl.scope import is_denied
from sitecrawler.exceptions import PageError
from sitecrawler.extensions.access import get_site_access
from sitecrawler.extensions.interrupt import get_interrupt_handler
from sitecrawler.extract.file_types import has_file_signature
from sitecrawler.extract.urls import get_site, join_url, redirect_target
from sitecrawler.http import (
    BAN_MARKERS,
    DELAY,
    EFFECTIVE_DELAY,
    IS_PROBE,
    IS_PROBE_TARGET,
    LEASE,
    OBEYS_ROBOTS,
    PROXY,
    SENT_AT,
    SOURCE_URL,
    RequestPostponed,
    copy_for_resend,
    get_header,
    get_inherited_meta,
    get_lease,
    http_error,
)

_ADVICE = "Try again later, and go slower (-s DOWNLOAD_DELAY=2) or through proxies (SITECRAWLER_PROXIES)."
# One may be a page that can be had only once.
_WITNESSES = 2
_MOST_HOPS = 3
# Beyond two turns at the site. A page that comes meanwhile spares it the question.
_SECONDS_FOR_ANOTHER_PAGE = 0.05


class BanMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._access = get_site_access(crawler)
        self._witnesses = self._access.prober
        # By site and proxy, when the latest request that gave a page was sent.
        self._last_good: dict[object, float] = defaultdict(lambda: -math.inf)

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        if IS_PROBE in request.meta or SENT_AT not in request.meta:
            return response
        try:
            if marker := self._marker_in(request, response) or await self._marker_ahead(request, response):
                return self._banned(request, f'{request.url} shows "{marker}", the ban_marker of the config')
            is_banned = response.status == 403 and await self._is_banned(request)
        except RequestPostponed:
            return _afresh(copy_for_resend(request))
        if is_banned:
            return self._banned(request, "it answers HTTP 403, also for pages that it gave before")
        if is_banned is None:
            assert self.crawler.spider is not None
            if retry := get_retry_request(request, spider=self.crawler.spider, reason="a 403 that may be a ban"):
                return retry
            raise PageError(f"{http_error(403)}, while the site gave no other page", 403, transient=True)
        self._note(request, response)
        return response

    def _note(self, request: Request, response: Response) -> None:
        site, proxy, sent_at = get_site(request.url), request.meta.get(PROXY), request.meta[SENT_AT]
        if proxy:
            self._access.proxies.record_success(proxy, site, sent_at)
        if request.meta.get(IS_PROBE_TARGET) and (response.status == 304 or (response.status == 200 and response.body)):
            self._witnesses.note(request)
            self._last_good[site, proxy] = max(self._last_good[site, proxy], sent_at)

    def _banned(self, request: Request, sign: str) -> Request:
        site = get_site(request.url)
        if self._access.proxies:
            return _afresh(self._access.rest_proxy(request, f"banned by {site}: {sign}"))
        raise self._access.give_up_for_a_ban(request, f"Banned by {site}: {sign}.\n{_ADVICE}")

    async def _is_banned(self, request: Request) -> bool | None:
        """After a 403. None if there is no telling."""
        self._access.check(request)
        site, proxy, refused_at = get_site(request.url), request.meta.get(PROXY), time.monotonic()
        if not self._witnesses.of(request):
            if not proxy or request.body:  # a form is not sent for the sake of a question
                return False
            others = self._access.proxies.others(proxy, site)
            return await self._witnesses.does_another_get(request, others, lambda got: bool(got and got.status != 403))
        async with get_interrupt_handler(self.crawler).interruptible():
            await asyncio.sleep(2 * request.meta[EFFECTIVE_DELAY] + _SECONDS_FOR_ANOTHER_PAGE)
        if self._last_good[site, proxy] > refused_at:
            return False
        return await self._witnesses.find_out(("ban", site, proxy), lambda: self._are_witnesses_refused(request))

    async def _are_witnesses_refused(self, request: Request) -> bool | None:
        for witness in self._witnesses.of(request)[:_WITNESSES]:
            if (answer := await self._witnesses.probe(witness, request.meta.get(PROXY))) is None:
                return None
            if _target_of(answer) == request.url:
                if self.crawl_job:  # the pages that were sent here before it
                    self.crawl_job.frontier.schedule_redirect_retry()
            elif answer.status != 403 and not self._marker_in(request, answer):
                return None if http_error(answer.status).transient else False
        return True

    async def _marker_ahead(self, request: Request, response: Response) -> str | None:
        """A page that is sent on to a captcha must not count as done, nor the captcha be what is tried again."""
        if not self._markers(request) or not request.meta.get(OBEYS_ROBOTS):
            return None
        if LEASE not in request.meta and not self._access.proxies:
            return None  # the list follows the redirect itself, and stops at the captcha
        for _ in range(_MOST_HOPS):
            if not (url := _target_of(response)) or (self.crawl_job and is_denied(self.crawl_job.config, url)):
                break
            peek = _peek(request, url, led_by=response.url)
            answer = await self._witnesses.probe(peek, request.meta.get(PROXY), **{OBEYS_ROBOTS: True})
            if answer is None:
                break
            if marker := self._marker_in(request, response := answer):
                return marker
        return None

    def _marker_in(self, request: Request, response: Response) -> str | None:
        if not (markers := self._markers(request)) or has_file_signature(response.body):
            return None
        encoding = self.crawl_job.config.encoding if self.crawl_job else None
        text = response.replace(cls=HtmlResponse, encoding=encoding).text
        return find_marker(markers, response.body, f"{unquote(get_header(response, 'Location'))} {text}")

    def _markers(self, request: Request) -> Sequence[str]:
        own: Sequence[str] | None = request.meta.get(BAN_MARKERS)
        return self.crawl_job.config.ban_marker if self.crawl_job and own is None else own or ()


def _target_of(response: Response) -> str | None:
    if 300 < response.status < 400 and (location := response.headers.get("Location")):
        with suppress(PageError):  # whoever follows it says what is wrong with it
            return redirect_target(response.url, location, response.status)
    return None


def _peek(request: Request, url: str, led_by: str) -> Request:
    """With the cookies of `request` if it is for the same host. It leaves none behind."""
    is_at_home = join_url(url, "/") == join_url(request.url, "/")
    headers = {"Cookie": cookies} if is_at_home and (cookies := request.headers.get("Cookie")) else {}
    meta = {"verbatim_url": True, "dont_merge_cookies": True, SOURCE_URL: led_by, DELAY: request.meta.get(DELAY)}
    return Request(url, headers=headers, meta=meta | get_inherited_meta(request))


def _afresh(request: Request) -> Request:
    """Forgets a redirect that the response has already been recorded as."""
    if LEASE in request.meta:
        lease = get_lease(request)
        lease.results.pop(lease.task.url, None)
    return request


# MERGED access.markers: Finds the text by which a config knows a captcha or a block notice.


# A firewall's page is often in another encoding than its site's, and often declares none.
_ENCODINGS = ("utf-8", "gb18030", "big5")


def find_marker(markers: Iterable[str], body: bytes, text: str) -> str | None:
    """`text` is `body`, decoded as it declares."""
    readable = " ".join(html.unescape(text).split()).casefold()
    for marker in markers:
        as_in_json = json.dumps(marker)[1:-1]
        if any(" ".join(spelling.split()).casefold() in readable for spelling in (marker, as_in_json)):
            return marker
        if any(spelling in body for spelling in _encoded(marker)):
            return marker
    return None


def _encoded(marker: str) -> Iterable[bytes]:
    return (marker.encode(encoding, "xmlcharrefreplace") for encoding in _ENCODINGS)
