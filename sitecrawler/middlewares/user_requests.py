"""Applies the run's politeness to the requests that a user's own components send, such as Scrapy's FilesPipeline."""

import asyncio

from scrapy import Request

from sitecrawler.component import Component
from sitecrawler.extensions.interrupt import get_interrupt_handler
from sitecrawler.http import IS_USER_REQUEST, LEASE, OBEYS_ROBOTS, RequestPostponed, copy_for_resend, get_user_meta


class UserRequestMiddleware(Component):
    """Downloader middleware that has a request with none of our `meta` obey robots.txt, and wait out a site's pause.

    Our own code resends a request that raises RequestPostponed, but a user's code would take that for a failure.
    """

    def process_request(self, request: Request) -> None:
        if LEASE not in request.meta and len(get_user_meta(request)) == len(request.meta):
            request.meta.update({IS_USER_REQUEST: True, OBEYS_ROBOTS: not request.meta.get("dont_obey_robotstxt")})

    async def process_exception(self, request: Request, exception: Exception) -> Request | None:
        if not (isinstance(exception, RequestPostponed) and IS_USER_REQUEST in request.meta):
            return None
        async with get_interrupt_handler(self.crawler).interruptible():
            await asyncio.sleep(exception.seconds)
        return copy_for_resend(request)
