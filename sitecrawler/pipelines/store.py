"""Hands each page to the batch, which commits it before its request is acknowledged."""

from typing import Any

from itemadapter import ItemAdapter

from sitecrawler.component import Component
from sitecrawler.items import Page
from sitecrawler.store import pages


class StorePipeline(Component):
    def process_item(self, item: Any) -> Any:
        page = item if isinstance(item, Page) else Page(**ItemAdapter(item))
        with self.job.database.reading() as connection:
            old = pages.find(connection, page.url)
        is_same = old is not None and (old.title, old.text, old.published) == (
            page.title,
            page.text,
            page.published,
        )
        page.first_seen = old.first_seen if old else page.fetched_at
        page.changed_at = old.changed_at if old and is_same else page.fetched_at
        self.job.batch.add_page(page, is_changed=not (old and is_same and old.other_text == page.other_text))
        return page
