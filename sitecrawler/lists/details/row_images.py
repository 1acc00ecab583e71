"""Downloads the images of a list's articles into the image store."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from sitecrawler.exceptions import PageError
from sitecrawler.extract.links.images import NO_IMAGES
from sitecrawler.images import revalidation
from sitecrawler.images.gallery import Gallery
from sitecrawler.images.placeholders import PlaceholderError
from sitecrawler.images.revalidation import Delivery
from sitecrawler.items import Failure, ImageUse, Page
from sitecrawler.lists.adapter import HttpRequest, ListRequestKind
from sitecrawler.lists.details.fetcher import RowDetail
from sitecrawler.lists.fetching.client import HttpClient
from sitecrawler.lists.result import make_failure
from sitecrawler.lists.rows.page_buffer import PageBuffer
from sitecrawler.store import failures
from sitecrawler.store.bulk import batched

_CONCURRENT_IMAGES_PER_ROW = 4
# The cache of image URLs is emptied when it grows past this size.
_REMEMBERED_URLS = 20_000


class RowImageSaver:
    """Saves the images of one list's rows.

    Many articles of a list share a logo, which may be a broken one, so results are cached by URL.
    """

    def __init__(self, client: HttpClient, buffer: PageBuffer, gallery: Gallery, source_key: str) -> None:
        self._source_key = source_key
        self._client = client
        self._config = client.config
        self._buffer = buffer
        self._gallery = gallery
        # Maps each image URL that was tried to its failure, or to None if it succeeded.
        self._tried_images: dict[str, Failure | None] = {}
        # Those of them that were requested, and so need no revalidation.
        self._downloaded: set[str] = set()

    def revalidate_if_changed(self, page: Page) -> None:
        """Mark the stored images of an article as stale if it has changed. Call this before the page is saved."""
        if not (urls := [url for url in page.image_urls if url not in self._downloaded]):
            return
        if revalidation.has_changed(self._buffer.stored_pages.get(page.url), page):
            self._buffer.database.write(revalidation.mark_stale, urls)
            for url in urls:
                self._tried_images.pop(url, None)

    async def retry_due(self) -> None:
        """Download the images of stored rows that are stale, or are no longer too small, and record any failures."""
        if not self._config.detail or self._config.detail.images == NO_IMAGES:
            return
        database = self._buffer.database
        due = database.read(revalidation.find_due_on_list, self._config.name, self._gallery.minimum)
        for url, page_url, policy in due:
            if failure := await self._save_image(url, page_url, policy):
                database.write(failures.save, self._source_key, {url: replace(failure, referrer=page_url)})

    async def save_queued(self, detail: RowDetail) -> None:
        """Download the images that the image pipeline has queued for an article."""
        await self.save(detail, self._buffer.pop_images(detail.page.url))

    async def save(self, detail: RowDetail, image_urls: Sequence[str]) -> None:
        """Download an article's images into the image store. Those that fail go to `detail.failed_images`.

        Raises ListError or StorageError.
        """
        page = detail.page
        for urls in batched(image_urls, _CONCURRENT_IMAGES_PER_ROW):
            policies = {url: page.image_uses.get(url, ImageUse()).referrer_policy for url in urls}
            downloads = (self._save_image(url, detail.referrers.get(url, page.url), policies[url]) for url in urls)
            for outcome in await asyncio.gather(*downloads, return_exceptions=True):
                if isinstance(outcome, BaseException):
                    raise outcome
                if outcome:
                    detail.failed_images.append(replace(outcome, referrer=self._config.redact(page.url)))

    async def _save_image(self, url: str, referrer: str, policy: str) -> Failure | None:
        """Download an image unless this run has tried it already. Return its failure, or None on success."""
        async with self._buffer.lock(("image", url)):
            if len(self._tried_images) > _REMEMBERED_URLS:
                self._tried_images.clear()
                self._downloaded.clear()
            if url not in self._tried_images:
                try:
                    await self._download_image(url, referrer, policy)
                    self._tried_images.setdefault(url, None)
                except PageError as error:
                    self._tried_images[url] = failure = make_failure(self._config, url, error, referrer)
                    self._client.result.images.add_failure(failure)
                    for earlier in error.earlier if isinstance(error, PlaceholderError) else ():
                        self._tried_images[earlier.url] = earlier
                        self._client.result.images.add_failure(earlier)
            return self._tried_images[url]

    async def _download_image(self, url: str, referrer: str, policy: str) -> None:
        stats = self._client.result.images
        if not self._gallery.filter_missing([url]):
            stats.known += 1
            return
        self._downloaded.add(url)
        conditions = self._gallery.get_conditions(url)
        request = HttpRequest(url, referrer=referrer, conditions=conditions, referrer_policy=policy)
        response = await self._client.fetch(request, ListRequestKind.IMAGE)
        if not response.error:
            final_url = self._client.url_masker.mask(response.source.url)
            delivery = Delivery.from_headers(response.source.headers.get, None if final_url == url else final_url)
            await self._gallery.add(url, response.body, stats, delivery)
        elif not self._gallery.record_status(url, response.status, stats):
            raise response.error
