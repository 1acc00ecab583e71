"""Backs off from a site that answers HTTP 429 or 503, and sends the refused requests again after the pause."""

import math
import re
import time
from collections import defaultdict
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitecrawler.component import Component
from sitecrawler.extensions.access import get_site_access
from sitecrawler.extract.urls import get_site
from sitecrawler.http import (
    EFFECTIVE_DELAY,
    IGNORES_PAUSE,
    IS_PROBE,
    PROXY,
    SENT_AT,
    copy_for_resend,
    get_header,
    http_error,
    is_internal_request,
    is_subresource_request,
)

_LIMIT_STATUSES = (429, 503)
# A site whose Retry-After is longer gets no more requests in this run.
_MAX_RETRY_AFTER_SECONDS = 300
# These bound a pause when there is no Retry-After.
_MIN_PAUSE_SECONDS, _MAX_PAUSE_SECONDS = 0.25, 60
# A site is abandoned after at least this many pauses in a row that add up to the total below. The total is lower for
# a site that has served nothing yet, since it is probably just down.
_MIN_PAUSES = 3
_MAX_TOTAL_SECONDS, _MAX_TOTAL_SECONDS_BEFORE_SUCCESS = 60, 15
# A rate limit hits every page in flight, but a broken script only its own. So when at most this many pages get a 503,
# each may be broken.
_MAX_BROKEN_PAGES = 2
# A page is suspected of being broken after so many 503s, or fewer if its site has had broken pages before.
_TRIES_BEFORE_SUSPICION, _TRIES_ON_BROKEN_SITE = 5, 3
# A page is also suspected once it has been refused for this long.
_SECONDS_BEFORE_SUSPICION = 30


class BackoffMiddleware(Component):
    """Downloader middleware that pauses a site on a 429 or 503, and resends the request, as `Backoff` decides.

    If the site still serves another page, the response passes on as an ordinary failure. If it keeps refusing, it is
    abandoned for the rest of the run, and HostBlockedError or HostSkippedError is raised.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._access = get_site_access(crawler)
        # A site's images back off separately from its pages, so that abandoning them loses no page.
        self._backoffs: dict[tuple[str, bool], Backoff] = defaultdict(Backoff)

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        if IS_PROBE in request.meta or SENT_AT not in request.meta:
            return response
        site = get_site(request.url)
        backoff = self._backoffs[site, is_subresource_request(request)]
        if response.status not in _LIMIT_STATUSES:
            if not is_internal_request(request):  # A site often serves robots.txt while it refuses all else.
                backoff.record_success(request.url, request.meta[SENT_AT])
            return response

        self._access.raise_if_blocked(request)
        retry_after = parse_retry_after(get_header(response, "Retry-After"), get_header(response, "Date"))
        refusal = LimitResponse(request.url, response.status, retry_after, request.meta[SENT_AT], time.monotonic())
        decision = backoff.record_refusal(refusal, request.meta[EFFECTIVE_DELAY])
        if decision.page_may_be_broken and await self._is_page_broken(request, decision):
            backoff.record_broken_page(request.url)
            request.meta["dont_retry"] = True
            return response
        if decision.pause:
            self._access.rate_limiter.pause(site, decision.pause)
        if decision.should_stop:
            raise self._access.mark_rate_limited(request, _format_stop_message(refusal))
        return copy_for_resend(request)

    async def _is_page_broken(self, request: Request, decision: "BackoffDecision") -> bool:
        """Return True if the site still serves another page, so that the refusal is this page's own fault.

        An image is not worth that extra request. It counts as broken unless the site's images are about to be
        abandoned. The result is False for an internal request, as for robots.txt, and if the site has served no page
        yet.
        """
        if is_subresource_request(request):
            return not decision.should_stop
        prober = self._access.prober
        target = None if is_internal_request(request) else prober.find_nearest_target(request)
        if target is None:
            return False

        async def is_site_healthy() -> bool:
            # The probe goes at once, because after a pause even a site that limits us would serve it.
            response = await prober.probe(target, request.meta.get(PROXY), **{IGNORES_PAUSE: True})
            return response is not None and response.status not in _LIMIT_STATUSES

        return bool(await prober.run_shared_check(("limit", get_site(request.url)), is_site_healthy))


@dataclass(frozen=True, slots=True)
class LimitResponse:
    """Describes one 429 or 503 response. Its times are in seconds, and must all come from the same clock."""

    url: str
    status: int
    retry_after: float | None
    sent_at: float
    received_at: float

    @property
    def is_retry_after_too_long(self) -> bool:
        return (self.retry_after or 0) > _MAX_RETRY_AFTER_SECONDS


@dataclass(frozen=True, slots=True)
class BackoffDecision:
    """Says how to react to a 429 or 503: how long to pause, whether to suspect the page, and whether to stop."""

    pause: float  # The seconds for which to pause the site.
    page_may_be_broken: bool  # True if a health probe should check whether only this page is refused.
    should_stop: bool  # True if the site should be abandoned, unless the page turns out to be broken.


class Backoff:
    """Computes the exponential backoff for one site from the history of its responses, with no I/O."""

    def __init__(self) -> None:
        # Holds the times at which each URL that is waiting for a retry was refused.
        self._refusal_times: dict[str, list[float]] = {}
        self._pauses: list[float] = []
        self._first_paused_at = self._last_paused_at = -math.inf
        self._long_retry_afters = 0
        self._has_succeeded = False
        self._has_broken_pages = False

    def record_refusal(self, refusal: LimitResponse, delay: float) -> BackoffDecision:
        """Record a 429 or 503, and decide how to react. `delay` is the usual time between requests to the site."""
        if refusal.is_retry_after_too_long:
            self._long_retry_afters += 1
            may_be_broken = refusal.status == 503 and self._long_retry_afters <= _MAX_BROKEN_PAGES
            return BackoffDecision(0, may_be_broken, should_stop=True)
        times = self._refusal_times.setdefault(refusal.url, [])
        times.append(refusal.received_at)
        if refusal.sent_at < self._last_paused_at:  # It was sent before the last pause, so it adds no new one.
            return BackoffDecision(refusal.retry_after or 0, self._may_be_broken(refusal), should_stop=False)
        max_total = _MAX_TOTAL_SECONDS if self._has_succeeded else _MAX_TOTAL_SECONDS_BEFORE_SUCCESS
        if len(self._pauses) >= _MIN_PAUSES and sum(self._pauses) >= max_total:
            return BackoffDecision(0, page_may_be_broken=True, should_stop=True)

        doublings = min(max(len(self._pauses), len(times) - 1), 10)
        pause = refusal.retry_after or min(max(4 * delay, _MIN_PAUSE_SECONDS) * 2**doublings, _MAX_PAUSE_SECONDS)
        if not self._pauses:
            self._first_paused_at = refusal.received_at
        self._last_paused_at = refusal.received_at
        self._pauses.append(pause)
        return BackoffDecision(pause, self._may_be_broken(refusal), should_stop=False)

    def record_success(self, url: str, sent_at: float) -> None:
        """Record a response with any status but 429 or 503, even an error.

        It resets the backoff, unless its request was sent before the current series of pauses began.
        """
        self._has_succeeded = True
        self._long_retry_afters = 0
        if sent_at >= self._first_paused_at:
            self._pauses.clear()
        if self._refusal_times.pop(url, None) is not None:
            # A refused page has now been served, so the other refusals are no sign of broken pages either.
            self._refusal_times = {waiting_url: [] for waiting_url in self._refusal_times}

    def record_broken_page(self, url: str) -> None:
        """Record that the refusals of `url` were the page's own fault, and reset the backoff."""
        self._refusal_times.pop(url, None)
        self._pauses.clear()
        self._has_broken_pages = True

    def _may_be_broken(self, refusal: LimitResponse) -> bool:
        times = self._refusal_times[refusal.url]
        if times[-1] - times[0] >= _SECONDS_BEFORE_SUSPICION:
            return True
        if refusal.status != 503:
            return False
        if self._has_broken_pages:
            return len(times) >= _TRIES_ON_BROKEN_SITE
        return len(self._refusal_times) <= _MAX_BROKEN_PAGES and len(times) >= _TRIES_BEFORE_SUSPICION


def parse_retry_after(retry_after: str, date: str) -> float | None:
    """Return the seconds that a Retry-After header asks for, or None if it is invalid, zero or in the past.

    An absolute time is compared with the response's Date header, since the site's clock may be far from ours.
    """
    if re.fullmatch(r"[0-9]+(?:\.[0-9]+)?", retry_after.strip()):
        return float(retry_after) or None
    retry_at = _parse_http_date(retry_after)
    if retry_at is None:
        return None
    return max(retry_at - (_parse_http_date(date) or time.time()), 0) or None


def _parse_http_date(text: str) -> float | None:
    try:
        parts = parsedate_tz(text)
        return float(mktime_tz(parts)) if parts else None
    except (ValueError, OverflowError):
        return None


def _format_stop_message(refusal: LimitResponse) -> str:
    site, error = get_site(refusal.url), http_error(refusal.status)
    if refusal.is_retry_after_too_long:
        minutes = _MAX_RETRY_AFTER_SECONDS // 60
        cause = f"{site} answered {error}, and asked for a pause of over {minutes} minutes (Retry-After)."
    else:
        cause = f"{site} kept answering {error}, in spite of pauses."
    return f"{cause}\nTry again later. If it has a rate limit, go slower: -s DOWNLOAD_DELAY=2"
