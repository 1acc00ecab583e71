"""Hands each page to the job, which commits it before its request counts as done."""

import asyncio
import json
from typing import Any

from itemadapter import ItemAdapter
from scrapy.crawler import Crawler

from sitecrawler.component import Component
from sitecrawler.items import Change, Page
from sitecrawler.store import pages
from sitecrawler.store.columns import as_json, storable


class StorePipeline(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._asked: list[str] = []
        self._new: set[str] = set()

    async def process_item(self, item: Any) -> Any:
        page = item if isinstance(item, Page) else Page(**ItemAdapter(item))
        old = await self._stored(page.url)
        if old:
            _keep_what_a_list_found(page, old)
        is_same = old is not None and _content(old) == _content(page)
        page.first_seen = old.first_seen if old else page.fetched_at
        page.changed_at = old.changed_at if old and is_same else page.fetched_at
        self.job.changes[Change.UNCHANGED if is_same else Change.CHANGED if old else Change.NEW] += 1
        page.duplicate_of = old.duplicate_of if old and is_same else None
        self.job.take(page, is_changed=not (old and is_same and _surroundings(old) == _surroundings(page)))
        return page

    async def _stored(self, url: str) -> Page | None:
        """Pages come in groups, and mostly are new, which one query can tell for the whole group."""
        self._asked.append(url)
        await asyncio.sleep(0)
        if asked := self._asked:
            self._asked = []
            self._new = self.job.database.read(pages.lacking, asked)
        if url not in self._new:
            return self.job.database.read(pages.find, url)
        self._new.remove(url)
        return None


def _keep_what_a_list_found(page: Page, old: Page) -> None:
    """A URL may be crawled and on several lists. Each adds to its page, and only its first list starts it anew."""
    is_poorer = (old.list and not page.list) or (page.list and not page.text and page.list != old.list)
    if is_poorer and old.text:
        page.title, page.text, page.other_text = old.title, old.text, old.other_text
    if old.list and page.list != old.list:
        page.list, page.published = old.list, old.published or page.published
        if old.files and not page.files:
            page.other_text = old.other_text  # it has the files' text
        page.fields, page.files = page.fields | old.fields, page.files or old.files


def _surroundings(page: Page) -> tuple[object, ...]:
    """A change in these is stored, but does not move `changed_at`. A list reads no rel=canonical."""
    return storable(page.other_text), None if page.list else page.canonical


def _content(page: Page) -> tuple[object, ...]:
    """As it is stored."""
    return storable(page.title), storable(page.text), page.published, json.loads(as_json([page.fields, page.files]))
