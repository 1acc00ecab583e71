"""Hands each page to the job, which commits it before its request counts as done."""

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
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        settings = crawler.settings
        self._is_read_afterwards = bool(settings["FEEDS"]) or has_user_pipelines(settings)

    def process_item(self, item: Any) -> Any:
        page = item if isinstance(item, Page) else Page(**ItemAdapter(item))
        self.job.add_page(copy(page))
        if not self._is_read_afterwards:
            return page
        # Feeds and later pipelines get the record as it is about to be. The store merges again when it commits.
        return merge_page(page, self.job.database.read(pages.find, page.url))
