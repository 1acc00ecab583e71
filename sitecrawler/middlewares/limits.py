"""Pauses a site that answers 429 or 503, and has the request made again afterwards."""

import time
from collections import defaultdict

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitecrawler.access.backoff import LIMITING, LONGEST_PAUSE, Advice, Backoff, Limit, seconds_asked
from sitecrawler.component import Component
from sitecrawler.extensions.access import access_of
from sitecrawler.extract.urls import site_of
from sitecrawler.meta import GAP, IGNORES_PAUSE, IS_PROBE, PROXY, SENT_AT, again, is_a_helper, is_image
from sitecrawler.middlewares.reasons import http_error
from sitecrawler.responses import header_of


class LimitsMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._access = access_of(crawler)
        # A site's images have their own, so that giving them up costs no page.
        self._backoffs: dict[tuple[str, bool], Backoff] = defaultdict(Backoff)

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        if IS_PROBE in request.meta or SENT_AT not in request.meta:
            return response
        site = site_of(request.url)
        backoff = self._backoffs[site, is_image(request)]
        if response.status not in LIMITING:
            if not is_a_helper(request):  # a robots.txt is often served whatever else is not
                backoff.answered(request.url, request.meta[SENT_AT])
            return response

        self._access.check(request)
        asked = seconds_asked(header_of(response, "Retry-After"), header_of(response, "Date"))
        limit = Limit(request.url, response.status, asked, request.meta[SENT_AT], time.monotonic())
        advice = backoff.refused(limit, request.meta[GAP])
        if advice.suspects_the_page and await self._is_its_own_fault(request, advice):
            backoff.blame(request.url)
            request.meta["dont_retry"] = True
            return response
        if advice.pause:
            self._access.turns.pause(site, advice.pause)
        if advice.is_hopeless:
            raise self._access.give_up_for_a_limit(request, _why_given_up(limit))
        return again(request)

    async def _is_its_own_fault(self, request: Request, advice: Advice) -> bool:
        if is_image(request):
            return not advice.is_hopeless
        witnesses = self._access.witnesses
        if is_a_helper(request) or not (good := witnesses.nearest(request)):
            return False

        async def is_the_site_well() -> bool:
            # At once: after a pause, a site that limits us would give it too.
            answer = await witnesses.ask(good, request.meta.get(PROXY), **{IGNORES_PAUSE: True})
            return answer is not None and answer.status not in LIMITING

        return bool(await witnesses.find_out(("limit", site_of(request.url)), is_the_site_well))


def _why_given_up(limit: Limit) -> str:
    site, answer = site_of(limit.url), http_error(limit.status)
    if limit.asks_too_much:
        what = f"{site} answered {answer}, and asked for a pause of over {LONGEST_PAUSE // 60} minutes (Retry-After)."
    else:
        what = f"{site} kept answering {answer}, in spite of pauses."
    return f"{what}\nTry again later. If it limits its visitors, go slower: -s DOWNLOAD_DELAY=2"
