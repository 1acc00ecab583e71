"""Detects that a site has banned us, so that no block page is stored and no page fails because of the ban."""

import asyncio
import html
import json
import math
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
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
from sitecrawler.extract.responses.file_types import has_file_signature
from sitecrawler.extract.urls import get_site, join_url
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
    get_valid_redirect_target,
    http_error,
)

_ADVICE = "Try again later, and go slower (-s DOWNLOAD_DELAY=2) or through proxies (SITECRAWLER_PROXIES)."
# One probe is not enough, since its target may be a page that can be fetched only once.
_MAX_PROBES = 2
_MAX_REDIRECTS_CHECKED = 3
# After a 403, wait two request delays plus this. If another page arrives meanwhile, no probe is needed.
_EXTRA_WAIT_SECONDS = 0.05
# A firewall's page is often in another encoding than its site's, and often declares none.
_MARKER_ENCODINGS = ("utf-8", "gb18030", "big5")


class BanMiddleware(Component):
    """Downloader middleware that switches the proxy, or stops crawling the site, when a response shows a ban.

    A ban is a response that contains one of the config's `ban_marker` texts, or a 403 that the site also gives for
    pages that it served before. A 403 that cannot be judged is retried, and then raises a transient PageError.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._access = get_site_access(crawler)
        self._prober = self._access.prober
        # Holds, by site and proxy, the time at which the latest request that returned a page was sent.
        self._last_success: dict[object, float] = defaultdict(lambda: -math.inf)

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        if IS_PROBE in request.meta or SENT_AT not in request.meta:
            return response
        try:
            marker = self._find_marker(request, response) or await self._find_marker_after_redirect(request, response)
            if marker:
                return self._handle_ban(request, f'{request.url} shows "{marker}", the ban_marker of the config')
            is_banned = response.status == 403 and await self._is_403_a_ban(request)
        except RequestPostponed:
            _discard_recorded_redirect(request)
            return copy_for_resend(request)
        if is_banned:
            return self._handle_ban(request, "it answers HTTP 403, also for pages that it served before")
        if is_banned is None:
            assert self.crawler.spider is not None
            if retry := get_retry_request(request, spider=self.crawler.spider, reason="a 403 that may be a ban"):
                return retry
            raise PageError(f"{http_error(403)}, while the site served no other page", 403, transient=True)
        self._record_success(request, response)
        return response

    def _record_success(self, request: Request, response: Response) -> None:
        """Record that the request's proxy is not banned. If it got a page, keep it to test the site with later."""
        site, proxy, sent_at = get_site(request.url), request.meta.get(PROXY), request.meta[SENT_AT]
        if proxy:
            self._access.proxies.record_success(proxy, site, sent_at)
        got_page = response.status == 304 or (response.status == 200 and response.body)
        if got_page and request.meta.get(IS_PROBE_TARGET):
            self._prober.add_target(request)
            self._last_success[site, proxy] = max(self._last_success[site, proxy], sent_at)

    def _handle_ban(self, request: Request, evidence: str) -> Request:
        """Put the request's proxy in cooldown, and return the request to resend through another.

        Without proxies, block the site for the rest of the run, and raise an error that quotes `evidence`.
        """
        site = get_site(request.url)
        if not self._access.proxies:
            raise self._access.mark_banned(request, f"Banned by {site}: {evidence}.\n{_ADVICE}")
        _discard_recorded_redirect(request)
        return self._access.switch_proxy(request, f"banned by {site}: {evidence}")

    async def _is_403_a_ban(self, request: Request) -> bool | None:
        """Return True if a 403 is a ban, False if only this page is forbidden, and None if that cannot be told.

        It waits briefly for another page to arrive, and otherwise refetches pages that the site served before. If there
        are none, the 403 is a ban only if another proxy does not get it. Raises if the site is already blocked.
        """
        self._access.raise_if_blocked(request)
        site, proxy, refused_at = get_site(request.url), request.meta.get(PROXY), time.monotonic()
        if not self._prober.get_targets(request):
            if not proxy or request.body:  # A form must not be submitted again just as a probe.
                return False
            others = self._access.proxies.get_alternatives(proxy, site)
            return await self._prober.succeeds_through_any(
                request, others, lambda response: response is not None and response.status != 403
            )
        async with get_interrupt_handler(self.crawler).interruptible():
            await asyncio.sleep(2 * request.meta[EFFECTIVE_DELAY] + _EXTRA_WAIT_SECONDS)
        if self._last_success[site, proxy] > refused_at:
            return False
        return await self._prober.run_shared_check(("ban", site, proxy), lambda: self._are_probes_refused(request))

    async def _are_probes_refused(self, request: Request) -> bool | None:
        """Refetch up to two pages that the site served before, and return True if it now refuses them all.

        A refusal is a 403, a ban marker, or a redirect to the URL of `request`, which also has the crawl's temporary
        redirects retried. Returns None if a download fails or gets a transient error.
        """
        for target in self._prober.get_targets(request)[:_MAX_PROBES]:
            response = await self._prober.probe(target, request.meta.get(PROXY))
            if response is None:
                return None
            if get_valid_redirect_target(response) == request.url:
                # The forbidden URL is the block page, so the pages that were redirected to it need a retry.
                if self.crawl_job:
                    self.crawl_job.frontier.schedule_redirect_retry()
            elif response.status != 403 and not self._find_marker(request, response):
                return None if http_error(response.status).transient else False
        return True

    async def _find_marker_after_redirect(self, request: Request, response: Response) -> str | None:
        """Fetch up to three hops of a redirect, and return the first `ban_marker` text found on the way, or None.

        Otherwise a page that redirects to a captcha would count as done, and the captcha would be retried in its place.
        Nothing is fetched for a request that is exempt from robots.txt, or for a list that uses no proxies.
        """
        if not self._get_markers(request) or not request.meta.get(OBEYS_ROBOTS):
            return None
        if LEASE not in request.meta and not self._access.proxies:
            return None  # A list follows the redirect itself, and stops at the captcha.
        for _ in range(_MAX_REDIRECTS_CHECKED):
            url = get_valid_redirect_target(response)
            if not url or (self.crawl_job and is_denied(self.crawl_job.config, url)):
                break
            probe = _build_redirect_probe(request, url, source_url=response.url)
            next_response = await self._prober.probe(probe, request.meta.get(PROXY), **{OBEYS_ROBOTS: True})
            if next_response is None:
                break
            response = next_response
            if marker := self._find_marker(request, response):
                return marker
        return None

    def _find_marker(self, request: Request, response: Response) -> str | None:
        """Return the first `ban_marker` text, which identifies a block page, in the body or the Location header.

        Returns None if there is none, or if the body is a binary file.
        """
        markers = self._get_markers(request)
        if not markers or has_file_signature(response.body):
            return None
        encoding = self.crawl_job.config.encoding if self.crawl_job else None
        text = response.replace(cls=HtmlResponse, encoding=encoding).text
        return find_marker(markers, response.body, f"{unquote(get_header(response, 'Location'))} {text}")

    def _get_markers(self, request: Request) -> Sequence[str]:
        markers: Sequence[str] | None = request.meta.get(BAN_MARKERS)
        if markers is None and self.crawl_job:
            return self.crawl_job.config.ban_marker
        return markers or ()


def find_marker(markers: Iterable[str], body: bytes, text: str) -> str | None:
    """Return the first of `markers` that occurs in a page, given as its raw `body` and its decoded `text`.

    The search of the text ignores case, spacing, HTML entities and JSON escapes. The search of the bytes finds a marker
    on a page that declares the wrong encoding.
    """
    normalized_text = _normalize(html.unescape(text))
    for marker in markers:
        json_escaped = json.dumps(marker)[1:-1]
        if _normalize(marker) in normalized_text or _normalize(json_escaped) in normalized_text:
            return marker
        if any(marker.encode(encoding, "xmlcharrefreplace") in body for encoding in _MARKER_ENCODINGS):
            return marker
    return None


def _normalize(text: str) -> str:
    return " ".join(text.split()).casefold()


def _build_redirect_probe(request: Request, url: str, source_url: str) -> Request:
    """Build a request for `url`, to which `source_url` redirected.

    It stores no cookies, and carries those of `request` only if `url` has the same origin as `request`.
    """
    cookies = request.headers.get("Cookie")
    is_same_origin = join_url(url, "/") == join_url(request.url, "/")
    meta = {"verbatim_url": True, "dont_merge_cookies": True, SOURCE_URL: source_url, DELAY: request.meta.get(DELAY)}
    headers = {"Cookie": cookies} if cookies and is_same_origin else {}
    return Request(url, headers=headers, meta=meta | get_inherited_meta(request))


def _discard_recorded_redirect(request: Request) -> None:
    """Forget the redirect that was recorded as a crawl request's outcome, because the request will be sent again."""
    if LEASE in request.meta:
        lease = get_lease(request)
        lease.results.pop(lease.task.url, None)
