"""Saves each scraped page to the store."""

import logging
from collections import Counter
from typing import Any

from scrapy import Request, signals
from scrapy.crawler import Crawler

from sitecrawler.addon import has_user_callbacks, has_user_pipelines
from sitecrawler.component import is_project_run
from sitecrawler.extract.urls import get_site, resolve_url
from sitecrawler.http import find_lease, has_credentials
from sitecrawler.items import Page, is_own_page
from sitecrawler.pipelines.page_items import PAGE_KEYS, PagePipeline, read_item, resolve_image_urls
from sitecrawler.store.saving import merge_page
from sitecrawler.store.validation import InvalidItemError, build_page, convert_value

logger = logging.getLogger(__name__)

# An item of the user's own may mean something else by the other names of a page, as FilesPipeline does by `files`.
_USER_ITEM_KEYS = ("url", "title", "text", "image_urls")
_OPTIONAL_USER_ITEM_KEYS = ("published", "fields", "facts", "depth", "content_type")


class StorePipeline(PagePipeline):
    """Item pipeline that validates each page and hands it to the job, which commits it before its request is done.

    Feeds and later pipelines get one of our pages merged with its stored record. That is a Page, or a dict if the item
    has extra keys, which are passed on but not stored. An item of the user's own is passed on as it is.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._has_later_readers = bool(crawler.settings["FEEDS"]) or has_user_pipelines(crawler.settings)
        self._counts = Counter[str]()
        self._user_item_urls: set[str] = set()
        self._sites_with_login: set[str] = set()
        if has_user_callbacks(crawler):
            crawler.signals.connect(self._request_scheduled, signals.request_scheduled)

    async def process_page(self, item: Any, values: dict[str, Any]) -> Any:
        if not (self._takes_only_pages or is_own_page(values)):
            return self._store_user_item(item, values)
        self._store(_build_page(values))
        if not self._has_later_readers:
            return item
        # Later pipelines get a page of their own, so that they cannot edit the one that waits in the buffer.
        page = _build_page(values)
        # This is the record as it will be stored. The store merges it again when it commits.
        merged = merge_page(page, self.job.stored_pages.get(page.url))
        return values | read_item(merged) if values.keys() - PAGE_KEYS else merged

    def _store_user_item(self, item: Any, values: dict[str, Any]) -> Any:
        """Store an item that a user's callback has made. If it is invalid, fail the run, but still pass it on."""
        page_values = {key: values.get(key) for key in _USER_ITEM_KEYS}
        for key in _OPTIONAL_USER_ITEM_KEYS:
            try:
                page_values[key] = None if values.get(key) is None else convert_value(key, values[key])
            except InvalidItemError as error:
                if self._count(f"unstored_values/{key}") == 1:
                    logger.warning("%s Such pages are stored without it.", str(error).partition(": ")[2])
        if (url := str(values["url"])) in self._user_item_urls and self._count("pages/overwritten") == 1:
            logger.warning("Several items have the url %s. The store keeps one page for a URL, which is the last.", url)
        self._user_item_urls.add(url)
        try:
            self._store(_build_page(page_values))
        except InvalidItemError as error:
            if is_project_run(self.crawler):
                raise
            if self._count("pages/invalid") == 1:
                self.job.add_error(str(error))
        return item

    def _count(self, key: str) -> int:
        """Add one to a count in Scrapy's stats, and return its new value."""
        self._counts[key] += 1
        self.crawler.stats.inc_value(f"sitecrawler/{key}")
        return self._counts[key]

    def _store(self, page: Page) -> None:
        if page.site in self._sites_with_login or getattr(self.crawler.spider, "http_user", None):
            self.job.mark_sites_private([page.url])
        self.job.add_page(page)

    def _request_scheduled(self, request: Request) -> None:
        """Note the site of a request to which a user's code has given credentials, so that `serve` keeps it private."""
        # Scrapy's own cookies are on a request that is sent again.
        is_resent = find_lease(request) or request.meta.keys() & {"retry_times", "redirect_times"}
        if not is_resent and has_credentials(request) and (url := resolve_url(request.url, request.url)):
            self._sites_with_login.add(get_site(url))


def _build_page(values: dict[str, Any]) -> Page:
    page = build_page(values | {"image_urls": None})
    page.image_urls = resolve_image_urls(values)
    return page
