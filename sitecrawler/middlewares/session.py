"""Keeps pages from being lost to a site that turns away visitors without its session cookie."""

import asyncio
from collections import deque
from contextlib import suppress

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from sitecrawler.component import LEASE, Component, lease_of
from sitecrawler.frontier.task import Lease, Outcome, Task

_TEMPORARY_REDIRECTS = (302, 303, 307)


class SessionMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._greeting: asyncio.Future[None] | None = None
        self._turned_away: deque[tuple[Lease, Task]] = deque(maxlen=1000)
        self._asked_again: set[str] = set()

    async def process_request(self, request: Request) -> None:
        if self.job.has_lost_cookies and LEASE in request.meta:
            self._greeting = self._greeting or asyncio.ensure_future(self._revisit_the_start())
            await self._greeting

    def process_response(self, request: Request, response: Response) -> Response:
        if LEASE not in request.meta:
            return response
        lease = lease_of(request)
        if "Set-Cookie" in response.headers:
            self.job.note_cookies()
            self._ask_again(except_for=lease.task.via)
        elif response.status in _TEMPORARY_REDIRECTS and "Cookie" not in request.headers and lease.task.depth:
            self._turned_away.append((lease, lease.task))
        return response

    def _ask_again(self, except_for: tuple[str, ...]) -> None:
        """Many pages may redirect to the one that sets the cookie, which then sends only one of them back."""
        while self._turned_away:
            lease, task = self._turned_away.popleft()
            if lease.task is task and task.url not in except_for and task.url not in self._asked_again:
                self._asked_again.add(task.url)
                self.job.frontier.fetch_again(lease)

    async def _revisit_the_start(self) -> None:
        """Cookies end with the process, and are not stored. The start pages hand them out anew."""
        for task in self.job.queue.starts():
            if task.outcome in (Outcome.PAGE, Outcome.REDIRECT):
                with suppress(Exception):  # if the site is down, the pages that follow will say so
                    request = Request(task.url, NO_CALLBACK, meta={"verbatim_url": True})
                    await self.crawler.engine.download_async(request)
