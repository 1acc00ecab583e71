"""Has the images of each stored page downloaded, deduplicated and saved."""

import asyncio
import logging
from functools import cached_property, partial
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http.request import NO_CALLBACK

from sitecrawler.component import find_job
from sitecrawler.config.origins import get_referrer, may_receive_credentials
from sitecrawler.credentials import is_public_header
from sitecrawler.exceptions import StorageError
from sitecrawler.extract.responses.file_types import ACCEPT_IMAGES
from sitecrawler.http import IS_SUBRESOURCE, OBEYS_ROBOTS, SOURCE_URL, get_header, http_error, to_page_error
from sitecrawler.images.placeholders import PlaceholderError
from sitecrawler.images.revalidation import Delivery
from sitecrawler.items import Failure
from sitecrawler.pipelines.page_items import PagePipeline, resolve_image_urls
from sitecrawler.runs.spider_job import SpiderJob
from sitecrawler.stats import ImageStats

logger = logging.getLogger(__name__)


class ImagePipeline(PagePipeline):
    """Item pipeline that collects the images in a page's `image_urls`. It keeps one file of each picture, as served.

    In a crawl or a list it only queues them, and they are committed with the page. Awaiting them would deadlock, since
    the pages hold all of a host's leases. Scrapy's stock scheduler has no such queue, so there it downloads them.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._downloads: dict[str, asyncio.Future[None]] = {}
        self._tried_urls: set[str] = set()
        default_headers = crawler.settings.getdict("DEFAULT_REQUEST_HEADERS")
        self._private_headers = [name for name in default_headers if not is_public_header(name)]

    async def process_page(self, item: Any, values: dict[str, Any]) -> Any:
        page_url = str(values["url"])
        if not (urls := resolve_image_urls(values)):
            return item
        if not self.job.enqueue_images(page_url, urls):
            await self._download_all(page_url, urls)
        return item

    async def close_spider(self) -> None:
        if job := find_job(self.crawler):
            await job.gallery.close()

    async def _download_all(self, page_url: str, urls: list[str]) -> None:
        """Download the images that are neither stored nor tried in this run, and wait for those in progress."""
        new_urls = [url for url in urls if url not in self._tried_urls]
        self._tried_urls.update(new_urls)
        missing = self.job.gallery.filter_missing(new_urls)
        self._stats.known += len(new_urls) - len(missing)
        for url in missing:
            self._downloads[url] = asyncio.ensure_future(self._download(url, page_url))
        await asyncio.gather(*(self._downloads[url] for url in urls if url in self._downloads))

    async def _download(self, url: str, page_url: str) -> None:
        try:
            response = await self.crawler.engine.download_async(self._build_request(url, page_url))
            if not 200 <= response.status < 300:
                raise http_error(response.status)
            target = response.url if response.meta.get("redirect_times") else None
            delivery = Delivery.from_headers(partial(get_header, response), target)
            await self.job.gallery.add(url, response.body, self._stats, delivery)
        except StorageError:
            raise
        except Exception as error:  # A download may raise anything that a middleware does.
            cause = to_page_error(error, self.crawler.settings)
            failure = Failure(url, str(cause), cause.status, page_url, cause.transient)
            logger.info("Failed %s: %s", url, cause)
            for each in (failure, *(error.earlier if isinstance(error, PlaceholderError) else ())):
                self._stats.add_failure(each)
                if isinstance(self.job, SpiderJob):
                    self.job.save_failure(each)
        finally:
            del self._downloads[url]

    def _build_request(self, url: str, page_url: str) -> Request:
        headers: dict[str, str | None] = {"Accept": ACCEPT_IMAGES, "Referer": get_referrer(page_url, url)}
        if not may_receive_credentials(url, [page_url]):
            headers |= dict.fromkeys(self._private_headers)  # None keeps Scrapy from adding a default header.
        meta = {SOURCE_URL: page_url, IS_SUBRESOURCE: True, OBEYS_ROBOTS: True, "allow_offsite": True}
        return Request(url, NO_CALLBACK, headers=headers, meta=meta)

    @cached_property
    def _stats(self) -> ImageStats:
        return self.job.stats.images if isinstance(self.job, SpiderJob) else ImageStats()
