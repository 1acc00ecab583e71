"""Pauses a site that answers 429 or 503, and has the request made again afterwards."""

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
    is_image_request,
    is_internal_request,
)


@dataclass(frozen=True, slots=True)
class BackoffDecision:
    pause: float
    # If the site still gives other pages, the fault is this page's own.
    page_may_be_broken: bool
    # If it does not, there is no use in waiting.
    should_stop: bool


class BackoffMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._access = get_site_access(crawler)
        # A site's images have their own, so that giving them up costs no page.
        self._backoffs: dict[tuple[str, bool], Backoff] = defaultdict(Backoff)

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        if IS_PROBE in request.meta or SENT_AT not in request.meta:
            return response
        site = get_site(request.url)
        backoff = self._backoffs[site, is_image_request(request)]
        if response.status not in LIMITING:
            if not is_internal_request(request):  # a robots.txt is often served whatever else is not
                backoff.record_success(request.url, request.meta[SENT_AT])
            return response

        self._access.check(request)
        asked = parse_retry_after(get_header(response, "Retry-After"), get_header(response, "Date"))
        limit = LimitResponse(request.url, response.status, asked, request.meta[SENT_AT], time.monotonic())
        advice = backoff.record_refusal(limit, request.meta[EFFECTIVE_DELAY])
        if advice.page_may_be_broken and await self._is_its_own_fault(request, advice):
            backoff.blame(request.url)
            request.meta["dont_retry"] = True
            return response
        if advice.pause:
            self._access.rate_limiter.pause(site, advice.pause)
        if advice.should_stop:
            raise self._access.give_up_for_a_limit(request, _why_given_up(limit))
        return copy_for_resend(request)

    async def _is_its_own_fault(self, request: Request, advice: BackoffDecision) -> bool:
        if is_image_request(request):
            return not advice.should_stop
        witnesses = self._access.prober
        if is_internal_request(request) or not (good := witnesses.find_nearest_target(request)):
            return False

        async def is_the_site_well() -> bool:
            # At once: after a pause, a site that limits us would give it too.
            answer = await witnesses.probe(good, request.meta.get(PROXY), **{IGNORES_PAUSE: True})
            return answer is not None and answer.status not in LIMITING

        return bool(await witnesses.find_out(("limit", get_site(request.url)), is_the_site_well))


@dataclass(frozen=True, slots=True)
class LimitResponse:
    """One response that says to come back later. Times are by any one clock."""

    url: str
    status: int
    retry_after: float | None
    sent_at: float
    received_at: float

    @property
    def asks_too_much(self) -> bool:
        return (self.retry_after or 0) > LONGEST_PAUSE


def _why_given_up(limit: LimitResponse) -> str:
    site, answer = get_site(limit.url), http_error(limit.status)
    if limit.asks_too_much:
        what = f"{site} answered {answer}, and asked for a pause of over {LONGEST_PAUSE // 60} minutes (Retry-After)."
    else:
        what = f"{site} kept answering {answer}, in spite of pauses."
    return f"{what}\nTry again later. If it limits its visitors, go slower: -s DOWNLOAD_DELAY=2"


# MERGED access.backoff: What to do about a 429 or a 503.


LIMITING = (429, 503)
# A site that asks for more is left alone for this run.
LONGEST_PAUSE = 300

_SHORTEST_PAUSE = 0.25
_LONGEST_OF_OURS = 60
# How long to wait in all, in at least so many pauses. A site that has given nothing yet is more likely just down.
_PATIENCE, _PATIENCE_AT_FIRST, _FEWEST_PAUSES = 60, 15, 3
# A limit strikes every page in flight, and a broken script only its own.
_FEW_PAGES = 2
_TRIES_OF_A_LONE_PAGE, _FEWEST_TRIES, _PATIENCE_WITH_A_PAGE = 5, 3, 30


class Backoff:
    """Of one site."""

    def __init__(self) -> None:
        # For each URL that waits, when it was turned away.
        self._refusals: dict[str, list[float]] = {}
        self._pauses: list[float] = []
        self._first_paused_at = self._paused_at = -math.inf
        self._long_asks = 0
        self._has_answered = False
        self._has_broken_pages = False

    def record_refusal(self, limit: LimitResponse, delay: float) -> BackoffDecision:
        """`delay` is the usual time between requests."""
        if limit.asks_too_much:
            self._long_asks += 1
            return BackoffDecision(0, limit.status == 503 and self._long_asks <= _FEW_PAGES, should_stop=True)
        refusals = self._refusals.setdefault(limit.url, [])
        refusals.append(limit.received_at)
        if limit.sent_at < self._paused_at:  # it was on its way already, and tells nothing new
            return BackoffDecision(limit.retry_after or 0, self._suspects(limit), should_stop=False)
        patience = _PATIENCE if self._has_answered else _PATIENCE_AT_FIRST
        if len(self._pauses) >= _FEWEST_PAUSES and sum(self._pauses) >= patience:
            return BackoffDecision(0, page_may_be_broken=True, should_stop=True)

        doublings = min(max(len(self._pauses), len(refusals) - 1), 10)
        pause = limit.retry_after or min(max(4 * delay, _SHORTEST_PAUSE) * 2**doublings, _LONGEST_OF_OURS)
        if not self._pauses:
            self._first_paused_at = limit.received_at
        self._paused_at = limit.received_at
        self._pauses.append(pause)
        return BackoffDecision(pause, self._suspects(limit), should_stop=False)

    def record_success(self, url: str, sent_at: float) -> None:
        self._has_answered, self._long_asks = True, 0
        if sent_at >= self._first_paused_at:
            self._pauses.clear()
        if self._refusals.pop(url, None) is not None:
            # The site does relent, so the others have only been unlucky.
            self._refusals = {waiting: [] for waiting in self._refusals}

    def blame(self, url: str) -> None:
        """The fault has proved to be the page's own."""
        self._refusals.pop(url, None)
        self._pauses.clear()
        self._has_broken_pages = True

    def _suspects(self, limit: LimitResponse) -> bool:
        refusals = self._refusals[limit.url]
        if refusals[-1] - refusals[0] >= _PATIENCE_WITH_A_PAGE:
            return True
        if limit.status != 503:
            return False
        if self._has_broken_pages:
            return len(refusals) >= _FEWEST_TRIES
        return len(self._refusals) <= _FEW_PAGES and len(refusals) >= _TRIES_OF_A_LONE_PAGE


def parse_retry_after(retry_after: str, date: str) -> float | None:
    """By two headers of a response. None for junk, and for a time that has passed."""
    if re.fullmatch(r"[0-9]+(?:\.[0-9]+)?", retry_after.strip()):
        return float(retry_after) or None
    if (moment := _moment(retry_after)) is None:
        return None
    # The site's clock may be far from ours.
    return max(moment - (_moment(date) or time.time()), 0) or None


def _moment(text: str) -> float | None:
    try:
        parts = parsedate_tz(text)
        return float(mktime_tz(parts)) if parts else None
    except (ValueError, OverflowError):
        return None
