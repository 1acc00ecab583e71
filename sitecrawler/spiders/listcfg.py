"""Defines the spider that collects paginated lists: every row on the first run, and later only the new ones.

The methods of ConfigListSpider are the steps for one list, in order. Each request goes from the list's HttpClient,
which handles the session and redirects, through `list_adapter.py` to Scrapy's downloader.

Scrapy imports every spider for any command, so this module imports the list engine only when the spider runs.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from scrapy.crawler import Crawler
from scrapy.http import Response, TextResponse

from sitecrawler.addon import InspectionAddon, ListAddon, enable_addon
from sitecrawler.compat import is_inspected
from sitecrawler.component import ProjectSpider, pop_scrapyd_arguments
from sitecrawler.config.browser import PUBLIC_HOSTS_ONLY, needs_public_hosts
from sitecrawler.exceptions import HeldBackError
from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.extract.urls import get_site
from sitecrawler.items import Row, RowHistory
from sitecrawler.lists.adapter import Adapter
from sitecrawler.spiders.list_adapter import CoroutineSpider
from sitecrawler.spiders.page_reader import read_plain_response
from sitecrawler.stats import Counts

if TYPE_CHECKING:
    from sitecrawler.config.catalog import ListCatalog
    from sitecrawler.lists.details.fetcher import RowDetail
    from sitecrawler.lists.details.guard import ReviewedRow
    from sitecrawler.lists.list_run import ListRun
    from sitecrawler.lists.rows.row_queue import PendingRow
    from sitecrawler.runs.collect_job import CollectJob


class ConfigListSpider(ProjectSpider, CoroutineSpider):
    """Collects the lists that its arguments name, by config file or by URL, and yields a Page for each new row."""

    name = "listcfg"
    _catalog: ListCatalog
    _options: dict[str, bool]

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        from sitecrawler.config.catalog import get_bool_argument
        from sitecrawler.config.environment import get_data_folder
        from sitecrawler.runs.collect_job import read_lists

        scrapyd_arguments = pop_scrapyd_arguments(kwargs)
        spider = super().from_crawler(crawler, **scrapyd_arguments)
        spider.is_inspected = is_inspected(crawler)
        if spider.is_inspected:
            enable_addon(crawler.settings, InspectionAddon)
            if not kwargs:
                return spider
        spider._catalog, is_full = read_lists(kwargs, get_data_folder(crawler.settings))
        spider._options = {"is_full": is_full, "accepts_changes": get_bool_argument(kwargs, "accept_changes")}
        spider.secrets, spider.cookie_file = spider._catalog.secrets, spider._catalog.cookie_file
        if needs_public_hosts(spider._catalog.loaded):
            crawler.settings.set(PUBLIC_HOSTS_ONLY, True, "cmdline")
        if not spider.is_inspected:
            enable_addon(crawler.settings, ListAddon, render=spider._catalog.needs_rendering)
        return spider

    def open_job(self, counts: Counts) -> CollectJob:
        from sitecrawler.runs.collect_job import CollectJob

        is_quiet = not self.settings.getbool("LOG_ENABLED")
        self._job = CollectJob(self._catalog, self.settings, counts, is_quiet=is_quiet, **self._options)
        return self._job

    async def parse(self, response: Response, **kwargs: Any) -> AsyncIterator[Any]:
        """Yield the page of a request that a user's middleware has made, or for `scrapy parse` a list page's rows."""
        from sitecrawler.lists.parsing.list_parser import parse_list_page

        configs = self._catalog.lists if self.is_inspected and "_catalog" in vars(self) else []
        if configs and isinstance(response, TextResponse):
            config = next((config for config in configs if config.site == get_site(response.url)), configs[0])
            for row in parse_list_page(config, PageSource(response.url, response.text, response.encoding), None).rows:
                yield row
        else:
            page, _ = await read_plain_response(response, self.settings)
            yield page

    async def run(self, adapter: Adapter) -> None:
        """Have the job call `collect_list` for many lists at once, each locked against other runs and workers."""
        await self._job.run(adapter, self.collect_list)

    async def collect_list(self, run: ListRun) -> None:
        """Collect one list: log in, read its pages and enqueue their rows, and then fetch the pending rows' pages.

        An error in reading the list is recorded, not raised. No row is fetched if the site is unreachable.
        """
        with run.recording_list_errors():
            await run.log_in()
            await run.paginate(fetch_page=run.pages.fetch, enqueue_rows=partial(self.enqueue_rows, run))
        # If the site is down, fetching the pending rows would only use up their attempts.
        if run.is_site_reachable:
            await self.fetch_details(run)
            if run.health.retry_rows_if_mended(run.outcomes):
                await self.fetch_details(run)
            await run.retry_images()

    def enqueue_rows(self, run: ListRun, rows: Sequence[Row], page_url: str) -> list[RowHistory]:
        """Commit the rows of one list page to the queue of rows to fetch, noting which are newly published.

        Returns for each row whether it is new, or was seen by an unfinished or a finished reading of the list.
        Pagination may stop at the last kind.
        """
        return [run.checkpoint.get_history(row_id) for row_id in run.intake.enqueue(rows, page_url)]

    async def fetch_details(self, run: ListRun) -> None:
        """Fetch the page of each row that is due, and then judge those that seemed to be gone or to be errors."""
        await run.for_each_due_row(partial(self.fetch_detail, run))
        await run.rechecks.confirm_withdrawals(partial(self.fetch_detail, run))
        await self.review_suspects(run)

    async def fetch_detail(self, run: ListRun, pending: PendingRow) -> None:
        """Fetch and store the page that a row links to, unless another list has. A PageError fails only the row.

        A possible error page is set aside instead, and those set aside are reviewed when a review is due.
        """
        async with run.outcomes.processing(pending):
            if run.acknowledge_if_already_stored(pending):
                return
            if not (detail := await run.rechecks.fetch(pending)):
                return
            if run.guard.is_suspect(detail):
                run.guard.add_suspect(pending, detail)
            else:
                await self.store_page(run, pending, detail)
        if run.guard.is_review_due:
            await self.review_suspects(run)

    async def review_suspects(self, run: ListRun) -> None:
        """Judge the pages that were set aside as possible error pages, and store those that prove to be real.

        The others are not stored, and their rows stay pending.
        """

        async def apply_decision(reviewed: ReviewedRow) -> None:
            async with run.outcomes.processing(reviewed.pending):
                if reviewed.hold_reason:
                    raise HeldBackError(reviewed.hold_reason)
                await self.store_page(run, reviewed.pending, reviewed.detail)

        async with asyncio.TaskGroup() as group:
            for reviewed in run.guard.review():
                group.create_task(apply_decision(reviewed))

    async def store_page(self, run: ListRun, pending: PendingRow, detail: RowDetail) -> None:
        """Save a row's files, pass its page through the item pipelines, save its images, and commit page and row."""
        run.files.save_response(detail)
        await run.files.save_attachments(pending, detail)
        if run.rechecks.acknowledge_if_unchanged(pending, detail):
            return
        run.images.revalidate_if_changed(detail.page)
        is_dropped = False
        if run.config.task.save_text:
            is_dropped = not await run.process_item(detail.page)
            await run.images.save_queued(detail)
        else:  # An XML task may ask for files only.
            await run.images.save(detail, detail.page.image_urls)
        run.outcomes.acknowledge_page(pending, detail, is_dropped=is_dropped)
