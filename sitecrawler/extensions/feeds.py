"""Keeps feeds (`-o FILE`) whole when a run is killed or stopped, and then resumed."""

import json
import pickle
from dataclasses import fields
from pathlib import Path
from typing import Any, Self

from itemadapter import ItemAdapter
from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.exporters import BaseItemExporter
from scrapy.extensions.feedexport import FeedExporter
from scrapy.http import Response

from sitecrawler.component import get_job
from sitecrawler.feed_settings import has_time_in_name, is_written_whole
from sitecrawler.http import IS_NOT_EXPORTED
from sitecrawler.items import PAGE_FIELDS, Page, is_own_page
from sitecrawler.runs.crawl_job import CrawlJob
from sitecrawler.runs.feed_journal import FeedJournal, ItemOrigin
from sitecrawler.store.schema import make_key

_INTERNAL_FIELDS = {field.name for field in fields(Page)} - set(PAGE_FIELDS)


class ResumingFeedExporter(FeedExporter):
    """Scrapy's feed exporter, extended so that a feed has every item whose request is marked as done.

    A file that is appended to is flushed after each item. A feed that is written whole, as with `-O`, would lack the
    items of the earlier runs. So those items also go to a journal, which lasts until a run finishes the work.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.exporters = {name: _hide_internal_fields(exporter) for name, exporter in self.exporters.items()}
        self._job = job = get_job(crawler)
        self._whole_uris = sorted(uri for uri, options in self.feeds.items() if is_written_whole(uri, options))
        self._journal: FeedJournal | None = None
        if self._whole_uris:
            crawl_id, is_resumed = (job.crawl_id, job.is_resumed) if isinstance(job, CrawlJob) else ("", True)
            name = make_key(" ".join([crawl_id, str(Path.cwd()), *self._whole_uris]))
            self._journal = FeedJournal(job.database.folder, name, keep=is_resumed)
        self._is_closed = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        exporter = super().from_crawler(crawler)
        crawler.signals.connect(exporter._close_journal, signals.engine_stopped)
        return exporter

    def item_scraped(self, item: Any, spider: Spider, response: object = None) -> None:
        if isinstance(response, Response) and response.request and response.meta.get(IS_NOT_EXPORTED):
            return
        if self._journal:
            self._journal.add(_get_origin(item, response), _pickle_item(item))
        super().item_scraped(item, spider)
        for slot in self.slots:
            if slot.file and slot.uri_template not in self._whole_uris:
                slot.file.flush()

    async def close_spider(self, spider: Spider) -> None:
        if self._journal:
            appended = [slot for slot in self.slots if slot.uri_template not in self._whole_uris]
            self.slots = [slot for slot in self.slots if slot not in appended]
            for item in self._journal.read_earlier_items():
                super().item_scraped(item, spider)
            self.slots += appended
        await super().close_spider(spider)
        self._is_closed = True

    def _close_journal(self) -> None:
        """Close the journal, and keep it if the next run will write over these feeds without having their items."""
        if self._journal:
            is_overwritten_next = self._job.is_resumable and not all(map(has_time_in_name, self._whole_uris))
            self._journal.close(keep=is_overwritten_next or not self._is_closed)


def _pickle_item(item: Any) -> bytes:
    try:
        return pickle.dumps(item)
    except (pickle.PicklingError, TypeError, AttributeError):  # A feed would have had only its plain values anyway.
        return pickle.dumps(json.loads(json.dumps(ItemAdapter(item).asdict(), default=str)))


def _get_origin(item: Any, response: object) -> ItemOrigin:
    if url := _get_page_url(item):
        return ItemOrigin(url, is_page=True, is_from_list=bool(ItemAdapter(item).get("list")))
    return ItemOrigin(response.url if isinstance(response, Response) else "")


def _get_page_url(item: Any) -> str | None:
    """Return the URL of an item that is one of our pages, in whatever class a pipeline has put it, or else None."""
    if isinstance(item, Page):
        return item.url
    values = ItemAdapter(item)
    return str(values["url"]) if is_own_page(values) else None


def _hide_internal_fields(exporter_class: type[BaseItemExporter]) -> type[BaseItemExporter]:
    """Return a subclass of an exporter that leaves out a page's internal fields, unless the feed names its fields."""

    class PageExporter(exporter_class):  # type: ignore[misc,valid-type]
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options)
            self._hides_internal_fields = not options.get("fields_to_export")

        def export_item(self, item: Any) -> Any:
            if self._hides_internal_fields and _get_page_url(item):
                item = {name: value for name, value in ItemAdapter(item).items() if name not in _INTERNAL_FIELDS}
            return super().export_item(item)

    return PageExporter
