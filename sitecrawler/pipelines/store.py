"""Saves each scraped page to the store."""

from copy import copy
from typing import Any

from itemadapter import ItemAdapter
from scrapy.crawler import Crawler

from sitecrawler.addon import has_user_pipelines
from sitecrawler.component import Component
from sitecrawler.items import Page
from sitecrawler.store import pages
from sitecrawler.store.saving import merge_page


class StorePipeline(Component):
    """Item pipeline that buffers each page for the store, to be committed before its request is acknowledged.

    Feeds and later pipelines get the page merged with its stored record.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        settings = crawler.settings
        self._has_later_readers = bool(settings["FEEDS"]) or has_user_pipelines(settings)

    def process_item(self, item: Any) -> Any:
        page = item if isinstance(item, Page) else Page(**ItemAdapter(item))
        self.job.add_page(copy(page))
        if not self._has_later_readers:
            return page
        # Feeds and later pipelines get the record as it will be stored. The store merges it again when it commits.
        return merge_page(page, self.job.database.read(pages.find, page.url))
