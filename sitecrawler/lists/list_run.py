"""Sets up the parts that collect one list in one run, and records that run in the store."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection

from sitecrawler.exceptions import ConfigMismatchError, ListError, LoginError, PageError, PipelineError
from sitecrawler.extract.facts.page_facts import add_facts
from sitecrawler.extract.urls import get_site
from sitecrawler.images.gallery import Gallery
from sitecrawler.items import Failure, Page, RowState, utc_timestamp
from sitecrawler.lists.details.fetcher import DetailFetcher
from sitecrawler.lists.details.guard import ArticleGuard
from sitecrawler.lists.details.recheck_schedule import schedule_rechecks
from sitecrawler.lists.details.rechecks import Rechecker
from sitecrawler.lists.details.row_files import RowFileSaver
from sitecrawler.lists.details.row_images import RowImageSaver
from sitecrawler.lists.fetching.client import HttpClient
from sitecrawler.lists.health import HealthTracker
from sitecrawler.lists.paging.checkpoint import CheckpointTracker, load_state
from sitecrawler.lists.paging.page_fetcher import ListPageFetcher
from sitecrawler.lists.paging.page_requests import PageRequestBuilder
from sitecrawler.lists.paging.pager_search import PagerSearch
from sitecrawler.lists.paging.paginator import EnqueueRows, FetchPage, Paginator
from sitecrawler.lists.paging.stop_reasons import StopReason
from sitecrawler.lists.rows import new_items
from sitecrawler.lists.rows.page_buffer import PageBuffer
from sitecrawler.lists.rows.row_intake import RowIntake
from sitecrawler.lists.rows.row_outcomes import RowOutcomeRecorder
from sitecrawler.lists.rows.row_queue import PendingRow, RowQueue, has_rows
from sitecrawler.store import fact_types, failures, masking, misfits, runs, sources
from sitecrawler.store.schema import UNKNOWN_CONFIG_HASH

_CONCURRENT_ROWS = 8
# A loaded row that has waited longer is loaded again, since another process may have finished it.
_MAX_ROW_AGE_SECONDS = 10
# A pass is repeated if the list changes while it is read, up to this many passes in all.
_MAX_PASSES = 3


@dataclass(frozen=True, slots=True)
class CollectContext:
    """Holds the stores and options that all lists of one run share."""

    buffer: PageBuffer
    gallery: Gallery
    # True makes each list ignore its checkpoint, and retry its failed rows.
    is_full: bool = False
    # True stores pages that the guard would hold back.
    accepts_changes: bool = False
    started_at: str = field(default_factory=utc_timestamp)


@dataclass(slots=True)
class ListLease:
    """Holds a flag that is set when this worker loses its Redis lease on a list, and so must stop collecting it."""

    is_lost: bool = False


class ListRun:
    """Holds the row queue, fetchers and other components with which the spider collects one list in one run.

    Creating it records the start of the run in the store, and for a full run or a changed config requeues rows to fetch
    again. `on_paginated` is called when pagination has ended. Once `lease` is lost, no further row is started.
    """

    def __init__(
        self, client: HttpClient, context: CollectContext, lease: ListLease, on_paginated: Callable[[], None] | None
    ) -> None:
        self.client = client
        self.config = client.config
        self._result = client.result
        self._context = context
        self._database = database = context.buffer.database
        self._lease = lease
        self._on_paginated = on_paginated
        self._has_login_failed = False
        database.write(self._start)
        self.pages = ListPageFetcher(client, self.queue.contains)
        self.details = DetailFetcher(client, self.queue.contains, accepts_changes=context.accepts_changes)
        self.guard = ArticleGuard(context.buffer, self._source.id, accepts_changes=context.accepts_changes)
        self.files = RowFileSaver(client, self.details, context.buffer)
        self.images = RowImageSaver(client, context.buffer, context.gallery, self._source.key)
        self.outcomes = RowOutcomeRecorder(client, self.queue, context.buffer, self._log)
        self.rechecks = Rechecker(
            client, context.buffer, self.queue, self.details, self.outcomes, accepts_changes=context.accepts_changes
        )
        if context.is_full and (error_urls := database.read(self.guard.find_stored_errors)):
            database.write(self.queue.requeue, error_urls)

    @contextmanager
    def recording_list_errors(self) -> Iterator[None]:
        """Catch an error of the login or the pagination, fail the list with it, and store it as the list's failure."""
        try:
            yield
        except (ListError, PageError) as error:
            self._result.add_problem(self.pages.describe_error(error))
            if isinstance(error, ConfigMismatchError):
                self._result.config_mismatches += 1
            self._has_login_failed = isinstance(error, LoginError)
            redact = self.config.redact
            failure = Failure(redact(self.pages.last_url), redact(str(error)), error.status, None, is_transient=True)
            self._database.write(failures.save, self._source.key, {failure.url: failure})
        if self._on_paginated:
            self._on_paginated()

    async def log_in(self) -> None:
        """Log in if the config has a login and no earlier list has done so. Raises LoginError.

        The URL of the list's first page is noted first, so that a failure is recorded under it.
        """
        if self.config.login:
            self.pages.last_url = PageRequestBuilder(self.config).build_first().request.url
            await self.client.session.log_in(self.client)

    async def paginate(self, fetch_page: FetchPage, enqueue_rows: EnqueueRows) -> None:
        """Read the list's pages as far as needed, and if none was skipped, store where later runs may stop.

        It starts again if the rows shift meanwhile. The page count, warnings and stop reason go to the list's result.
        Raises ListError or PageError if a page fails.
        """
        result = self._result
        for _ in range(_MAX_PASSES):
            paginator = Paginator(
                self.config,
                fetch_page,
                enqueue_rows,
                self.queue.has_enough_rows,
                has_checkpoint=self.checkpoint.exists,
                was_oldest_first=self.checkpoint.was_oldest_first,
                must_read_on=self.checkpoint.must_read_on,
            )
            try:
                reason = await self.read_pages(paginator)
            finally:
                if first := paginator.visited.first:
                    self.client.list_site = get_site(first.page.url)
                    self.health.check_first_page(first.page)
                elif self.pages.is_empty and not self._history.has_rows:  # Its first row will then be news.
                    self._database.write(self.checkpoint.save_baseline)
            if reason is not StopReason.MOVED:
                break
        if not self.config.pages.has_several:
            search = PagerSearch(self, self._database, self._log, paginator, is_full=self._context.is_full)
            reason, paginator = await search.follow(reason, enqueue_rows)
        result.stop_reason = reason
        if self._history.has_rows and not (self._history.has_baseline or self._detector.has_met_known_row):
            result.add_note("None of the rows was known, so only those dated since the last success count as news.")
        if (reason.is_finished or reason is StopReason.UNSURE) and not paginator.problems:
            self._database.write(self._save_checkpoint, reason, paginator)
        elif reason is StopReason.ONLY_PAGE:
            # No checkpoint is saved, because a "next" link may have been missed. Rows found later still count as new.
            self._database.write(self.checkpoint.save_baseline)

    async def read_pages(self, paginator: Paginator) -> StopReason:
        """Run a paginator, and add its page count, warnings and problems to the list's result."""
        try:
            return await paginator.run()
        finally:
            self._result.pages = max(self._result.pages, paginator.visited.page_count)
            for note in paginator.notes.values():
                self._result.add_note(note)
            for problem in paginator.problems:
                self._result.add_problem(problem)

    @property
    def is_site_reachable(self) -> bool:
        """Return True if this run has read rows from the list, and its login, if any, has not failed."""
        return self.pages.has_found_rows and not self._has_login_failed

    async def for_each_due_row(self, process_row: Callable[[PendingRow], Awaitable[None]]) -> None:
        """Call `process_row` on each row whose detail page is due for a fetch or a retry, several at once.

        It ends early if an error stops the list, the worker loses its lease, or `max_items` is reached.
        """
        self.client.detail_site = self.queue.get_most_common_site()
        due_ids, limit = deque(self.queue.get_due_ids()), self.config.max_items

        loaded, loaded_at, due_count = deque[PendingRow](), 0.0, len(due_ids)

        def is_stopped() -> bool:
            return self.outcomes.is_list_stopped or self._lease.is_lost

        def is_at_limit() -> bool:
            return bool(limit and self._result.new + len(self.outcomes.unacknowledged_ids) >= limit)

        async def work() -> None:
            nonlocal loaded_at
            while (loaded or due_ids) and not is_stopped():
                if is_at_limit():
                    self._context.buffer.commit()  # Those of its rows that have failed do not count.
                    if is_at_limit():
                        return
                if not loaded or time.monotonic() - loaded_at > _MAX_ROW_AGE_SECONDS:
                    self._load_rows(loaded, due_ids)
                    loaded_at = time.monotonic()
                if loaded:
                    await process_row(loaded.popleft())

        with self.outcomes.batching():
            async with asyncio.TaskGroup() as group:
                for _ in range(min(_CONCURRENT_ROWS, due_count)):
                    group.create_task(work())
        if (loaded or due_ids) and not is_stopped():
            self._result.stop_reason = StopReason.MAX_ITEMS

    async def retry_images(self) -> None:
        """Download the images that are due again although their rows are not, unless the list has been stopped."""
        try:
            if not (self.outcomes.is_list_stopped or self._lease.is_lost):
                await self.images.retry_due()
        except ListError as error:
            self.outcomes.stop_list(str(error))

    def acknowledge_if_already_stored(self, pending: PendingRow) -> bool:
        """Acknowledge a row without a fetch if another list has stored its page, and return True if so.

        That list must have saved all that this one saves. If the row is being fetched again, or the config has
        `reset`, it must have done so in this run. A recheck is never left to another list, which has its own row.
        """
        if pending.state is RowState.STORED:
            return False
        since = self._context.started_at if self.config.reset or pending.stored_at else ""
        outcome = self.queue.reuse_copy(self._context.buffer.stored_copies.get(pending.row.url), since)
        if outcome:
            self.outcomes.acknowledge(pending, outcome)
        return outcome is not None

    async def process_item(self, page: Page) -> bool:
        """Give a row's finished page its facts, and pass it through the item pipelines. Return False if dropped."""
        if names := add_facts(page, self.config.types, self.config.timezone):
            self._database.write(misfits.add, self._source.id, {page.url: names})
        try:
            return await self.client.adapter.process_item(page)
        except PipelineError as error:
            if error.is_bug:
                self._result.pipeline_bugs += 1
            raise

    def finish(self) -> None:
        """Record the end of the run, with the problems and warnings that make up the list's health.

        The list is failed first if all of its new rows have failed. Raises CancelledError if Scrapy began to close
        while rows were in flight. A TaskGroup hides the cancellation of their tasks, so the list would otherwise pass
        for done, and no other worker would take it over.
        """
        if self.outcomes.unacknowledged_ids and not self.outcomes.is_list_stopped:
            raise asyncio.CancelledError
        self.health.finish(self.outcomes)
        if self._uses_types:
            self._database.write(misfits.save_warnings, self._source.id, self.config.types)

    def _start(self, connection: Connection) -> None:
        """Record the start of the run, load what earlier runs have learnt, and set up the queue of rows.

        For a full run, a `reset` or a changed config, all pages will be read again, and failed or outdated rows are
        requeued.
        """
        assert self._result.source is not None
        config, source_id, config_hash = self.config, self._result.source.id, self.config.config_hash
        is_full = self._context.is_full
        self._source = self._result.source = sources.get(connection, source_id)
        old_hash, state = self._source.config_hash, load_state(connection, source_id)
        if old_hash != config_hash:
            sources.edit(connection, source_id, config_hash=config_hash, warnings={})
            self._result.source = replace(self._source, config_hash=config_hash, warnings={})
        self._log = runs.start_run(connection, source_id)
        # This clears the failure of a list page, which alone has no referrer.
        failures.clear_for_referrer(connection, self._source.key, referrer=None)
        self._uses_types = fact_types.declare(connection, source_id, config.types) or bool(config.types)
        if config.secrets:
            masking.mask_list(connection, config, self._source)
        self.queue = RowQueue(self._database, config, self._log, self._source.key)
        self.checkpoint = CheckpointTracker(self._database, state, config.rows_hash)
        has_stored_rows = self.checkpoint.exists or has_rows(connection, source_id)
        self._history = new_items.ListHistory(
            has_rows=has_stored_rows,
            # A list may have seemed empty only for want of a key such as `render`.
            has_baseline=self.checkpoint.has_baseline and (has_stored_rows or old_hash == config_hash),
            is_end_known=self.checkpoint.is_end_known,
            is_paginated=config.pages.has_several,
            is_first_pass=state.baseline is None and old_hash == config_hash,
            unseen_since=new_items.get_first_unseen_day(connection, self._source, self._log.run_id),
            last_success_day=(self._source.last_success_at or "")[:10],
            is_upgraded=self.checkpoint.is_upgraded,
        )
        self._detector = new_items.NewItemDetector(self._history)
        self.intake = RowIntake(
            self._database,
            config,
            self._log,
            self._source.key,
            self._detector,
            relinked_through=state.relinked_through,
            is_full=is_full,
        )
        if old_hash == UNKNOWN_CONFIG_HASH and not (is_full or config.types):
            self.queue.assume_current_config(connection)
        if is_full or config.reset or old_hash != config_hash:
            # Both are written now, so that the next run continues the full pass if this one does not finish it.
            self.checkpoint.reset(connection)
            # A filter on a fact would miss the rows that were read with other types or selectors.
            self.queue.requeue_for_full_pass(connection, is_full=is_full or self._uses_types)
        schedule_rechecks(connection, config, source_id, is_full=is_full)
        self.health = HealthTracker(self._database, self._result, self._log, self.queue, state.detail_problem)
        self.health.schedule_retries(connection)

    def _load_rows(self, loaded: deque[PendingRow], due_ids: deque[int]) -> None:
        """Read the `loaded` rows again or, if there are none, the next due ones, and prepare for their lookups."""
        count = min(len(due_ids), self._database.batch_size)
        ids = [pending.id for pending in loaded] or [due_ids.popleft() for _ in range(count)]
        loaded.clear()
        loaded.extend(self.queue.load(ids))
        urls = [pending.row.url for pending in loaded]
        self._context.buffer.stored_copies.expect(urls)
        self._context.buffer.stored_pages.expect(urls)

    def _save_checkpoint(self, connection: Connection, reason: StopReason, paginator: Paginator) -> None:
        if self.checkpoint.save(connection, reason, paginator.visited, is_oldest_first=paginator.is_oldest_first):
            new_items.dismiss_unconfirmed(connection, self._source.id)
