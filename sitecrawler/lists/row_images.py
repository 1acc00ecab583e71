"""Fetches the images of a row's article, and takes them to the gallery."""

import asyncio
from copy import copy

from sitecrawler.exceptions import PageError
from sitecrawler.items import Failure
from sitecrawler.lists.adapter import RequestKind
from sitecrawler.lists.client import HttpClient
from sitecrawler.lists.details import DetailFetcher, RowDetail
from sitecrawler.lists.messages import HttpRequest
from sitecrawler.lists.page_buffer import PageBuffer

_AT_ONCE_FOR_A_ROW = 4
_REMEMBERED_URLS = 50_000


class RowImages:
    def __init__(self, visitor: HttpClient, reader: DetailFetcher, shelf: PageBuffer) -> None:
        self._visitor = visitor
        self._reader = reader
        self._shelf = shelf
        self._tally = visitor.result.images
        # Many articles of a list show one logo, and it may be a broken one.
        self._met: dict[str, PageError | None] = {}

    async def collect(self, detail: RowDetail) -> list[Failure]:
        """Raises ListError or StorageError."""
        page = detail.page
        urls, failures = page.page_images.urls if page.page_images else (), []
        for at in range(0, len(urls), _AT_ONCE_FOR_A_ROW):
            batch = urls[at : at + _AT_ONCE_FOR_A_ROW]
            results = await asyncio.gather(
                *(self._take(url, detail.named_by[url]) for url in batch), return_exceptions=True
            )
            for url, error in zip(batch, results, strict=True):
                if isinstance(error, PageError):
                    failures.append(self._reader.failure(url, error, page.url))
                elif error:
                    raise error
        return failures

    async def _take(self, url: str, referrer: str) -> PageError | None:
        async with self._shelf.turn_for(("image", url)):
            if len(self._met) > _REMEMBERED_URLS:
                self._met.clear()
            if url not in self._met:
                try:
                    await self._fetch_unless_known(url, referrer)
                    self._met[url] = None
                except PageError as error:
                    self._met[url] = copy(error)  # without its frames
                    self._tally.add_failure(self._reader.failure(url, error, referrer))
        return self._met[url]

    async def _fetch_unless_known(self, url: str, referrer: str) -> None:
        if not self._shelf.gallery.filter_missing([url]):
            self._tally.known += 1
            return
        reply = await self._visitor.fetch(HttpRequest(url, referrer=referrer), RequestKind.IMAGE)
        if reply.error:
            raise reply.error
        await self._shelf.gallery.add(url, reply.body, self._tally)
