"""Downloads the images of a list's articles into the image store."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from sitecrawler.exceptions import PageError
from sitecrawler.images.gallery import Gallery
from sitecrawler.items import Failure
from sitecrawler.lists.adapter import HttpRequest, RequestKind
from sitecrawler.lists.client import HttpClient
from sitecrawler.lists.details import RowDetail
from sitecrawler.lists.result import make_failure
from sitecrawler.lists.row_outcomes import PageBuffer
from sitecrawler.store.bulk import batched

_CONCURRENT_IMAGES_PER_ROW = 4
# The cache of image URLs is emptied when it grows past this size.
_REMEMBERED_URLS = 20_000


class RowImageSaver:
    """Saves the images of one list's rows.

    Many articles of a list share a logo, which may be a broken one, so results are cached by URL.
    """

    def __init__(self, client: HttpClient, buffer: PageBuffer, gallery: Gallery) -> None:
        self._client = client
        self._config = client.config
        self._buffer = buffer
        self._gallery = gallery
        # Maps each image URL that was tried to its failure, or to None if it succeeded.
        self._tried_images: dict[str, Failure | None] = {}

    async def save_queued(self, detail: RowDetail) -> None:
        """Download the images that the image pipeline has queued for an article."""
        await self.save(detail, self._buffer.pop_images(detail.page.url))

    async def save(self, detail: RowDetail, image_urls: Sequence[str]) -> None:
        """Download an article's images into the image store. Those that fail go to `detail.failed_images`.

        Raises ListError or StorageError.
        """
        page = detail.page
        for urls in batched(image_urls, _CONCURRENT_IMAGES_PER_ROW):
            downloads = (self._save_image(url, detail.referrers.get(url, page.url)) for url in urls)
            for outcome in await asyncio.gather(*downloads, return_exceptions=True):
                if isinstance(outcome, BaseException):
                    raise outcome
                if outcome:
                    detail.failed_images.append(replace(outcome, referrer=self._config.redact(page.url)))

    async def _save_image(self, url: str, referrer: str) -> Failure | None:
        """Download an image unless this run has tried it already. Return its failure, or None on success."""
        async with self._buffer.lock(("image", url)):
            if len(self._tried_images) > _REMEMBERED_URLS:
                self._tried_images.clear()
            if url not in self._tried_images:
                try:
                    await self._download_image(url, referrer)
                    self._tried_images[url] = None
                except PageError as error:
                    self._tried_images[url] = failure = make_failure(self._config, url, error, referrer)
                    self._client.result.images.add_failure(failure)
            return self._tried_images[url]

    async def _download_image(self, url: str, referrer: str) -> None:
        stats = self._client.result.images
        if not self._gallery.filter_missing([url]):
            stats.known += 1
            return
        response = await self._client.fetch(HttpRequest(url, referrer=referrer), RequestKind.IMAGE)
        if response.error:
            raise response.error
        await self._gallery.add(url, response.body, stats)
