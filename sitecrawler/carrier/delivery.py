"""Takes a collector's pages through Scrapy's item pipelines, and tells it when each is through."""

import asyncio

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.defer import maybe_deferred_to_future
from twisted.python.failure import Failure

from sitecrawler.errors import PageError
from sitecrawler.items import Page


class Delivery:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._outcomes: dict[Response, bool | PageError] = {}
        crawler.signals.connect(self._scraped, signals.item_scraped)
        crawler.signals.connect(self._dropped, signals.item_dropped)
        crawler.signals.connect(self._failed, signals.item_error)

    async def deliver(self, page: Page) -> bool:
        """False if a pipeline dropped it. Raises PageError if one failed."""
        scraper = self._crawler.engine.scraper
        if scraper.slot is None or scraper.slot.closing:
            raise asyncio.CancelledError  # it would miss the feed and the index, so its row stays owed
        # As a callback's output: Scrapy hangs if it closes while an item from start() is in a pipeline.
        request = Request(page.url, callback=_output, cb_kwargs={"page": page})
        response = Response(page.url, request=request)
        await asyncio.shield(maybe_deferred_to_future(scraper.enqueue_scrape(response, request)))
        outcome = self._outcomes.pop(response, PageError("a spider middleware did not pass it on", transient=True))
        if isinstance(outcome, PageError):
            raise outcome
        return outcome

    def _scraped(self, response: Response) -> None:
        self._outcomes[response] = True

    def _dropped(self, response: Response) -> None:
        self._outcomes[response] = False

    def _failed(self, response: Response, failure: Failure) -> None:
        self._outcomes[response] = PageError(f"a pipeline failed: {failure.value!r}", transient=True)


def _output(response: Response, page: Page) -> list[Page]:
    return [page]
