"""Saves each scraped page to the store."""

from dataclasses import fields
from typing import Any

from itemadapter import ItemAdapter
from scrapy.crawler import Crawler

from sitecrawler.addon import has_user_pipelines
from sitecrawler.component import Component
from sitecrawler.items import Page
from sitecrawler.store import pages
from sitecrawler.store.saving import merge_page
from sitecrawler.store.validation import InvalidItemError, build_page

_PAGE_KEYS = tuple(field.name for field in fields(Page))


class StorePipeline(Component):
    """Item pipeline that validates each page and buffers it, to be committed before its request is acknowledged.

    Feeds and later pipelines get the page merged with its stored record. That is a Page, or a dict if the item has
    extra keys, which are passed on but not stored.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        settings = crawler.settings
        self._has_later_readers = bool(settings["FEEDS"]) or has_user_pipelines(settings)

    def process_item(self, item: Any) -> Any:
        values = _read_item(item)
        self.job.add_page(build_page(values))
        if not self._has_later_readers:
            return item
        # Later pipelines get a page of their own, so that they cannot edit the one that waits in the buffer.
        page = build_page(values)
        # This is the record as it will be stored. The store merges it again when it commits.
        merged = merge_page(page, self.job.database.read(pages.find, page.url))
        return values | _read_item(merged) if values.keys() - _PAGE_KEYS else merged


def _read_item(item: Any) -> dict[str, Any]:
    """Return the values of any kind of item that Scrapy supports, or raise InvalidItemError if it is no item."""
    if type(item) is Page:
        return {name: getattr(item, name) for name in _PAGE_KEYS}
    if not ItemAdapter.is_item(item):
        raise InvalidItemError("the result of an earlier process_item", item, "the item")
    return dict(ItemAdapter(item))
