"""Sets up the parts that collect one list in one run, and records that run in the list's row of the store."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from sqlalchemy import Connection, insert, select, update

from sitecrawler.config.lists import ListConfig
from sitecrawler.exceptions import ConfigMismatchError, ListError, LoginError, PageError
from sitecrawler.images.gallery import Gallery
from sitecrawler.items import Failure, utc_timestamp
from sitecrawler.lists.checkpoint import CheckpointTracker
from sitecrawler.lists.client import HttpClient
from sitecrawler.lists.details import DetailFetcher
from sitecrawler.lists.guard import ArticleGuard
from sitecrawler.lists.list_queries import UNFINISHED
from sitecrawler.lists.new_items import set_baseline, start_detection
from sitecrawler.lists.page_fetcher import ListPageFetcher
from sitecrawler.lists.page_requests import PageRequestBuilder
from sitecrawler.lists.paginator import EnqueueRows, FetchPage, Paginator
from sitecrawler.lists.row_files import RowFileSaver
from sitecrawler.lists.row_outcomes import PageBuffer, RowOutcomeRecorder
from sitecrawler.lists.row_queue import PendingRow, RowQueue
from sitecrawler.lists.stop_reasons import StopReason
from sitecrawler.store import failures, masking
from sitecrawler.store.schema import lists

_CONCURRENT_ROWS = 8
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
    has_webhook: bool = False
    started_at: str = field(default_factory=utc_timestamp)


@dataclass(slots=True)
class ListLease:
    """Holds a flag that is set when this worker loses its Redis lease on a list, and so must stop collecting it."""

    is_lost: bool = False


class ListRun:
    """Holds the row queue, fetchers and other components with which the spider collects one list in one run.

    Creating it marks the list as running in the store, and for a full run or a changed config requeues rows to fetch
    again. `on_paginated` is called when pagination has ended. Once `lease` is lost, no further row is started.
    """

    def __init__(
        self, client: HttpClient, context: CollectContext, lease: ListLease, on_paginated: Callable[[], None] | None
    ) -> None:
        self.client = client
        self.process_item = client.adapter.process_item
        self.config = client.config
        self._result = client.result
        self._context = context
        self._database = database = context.buffer.database
        self._lease = lease
        self._on_paginated = on_paginated
        self._has_login_failed = False
        self._id = database.write(_get_or_create_list, self.config)
        self.queue = RowQueue(database, self.config, self._id)
        self.pages = ListPageFetcher(client, self.queue.contains)
        self.details = DetailFetcher(client, self.queue.contains, accepts_changes=context.accepts_changes)
        self.guard = ArticleGuard(database, self._id, accepts_changes=context.accepts_changes)
        self.files = RowFileSaver(client, self.details, context.buffer, context.gallery)
        self.outcomes = RowOutcomeRecorder(client, self.queue, context.buffer)
        database.write(self._start)
        if context.is_full and (error_urls := database.read(self.guard.find_stored_errors)):
            database.write(self.queue.requeue, error_urls)

    @contextmanager
    def recording_list_errors(self) -> Iterator[None]:
        """Catch an error of the login or the pagination, fail the list with it, and store it as the list's failure.

        The failure that the previous run stored is cleared in any case.
        """
        failure = None
        try:
            yield
        except (ListError, PageError) as error:
            self._result.add_problem(self.pages.describe_error(error))
            if isinstance(error, ConfigMismatchError):
                self._result.config_mismatches += 1
            self._has_login_failed = isinstance(error, LoginError)
            redact = self.config.redact
            failure = Failure(redact(self.pages.last_url), redact(str(error)), error.status, None, is_transient=True)
        self._database.write(self._replace_list_failure, failure)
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
            )
            try:
                reason = await paginator.run()
            finally:
                result.pages = max(result.pages, paginator.visited.page_count)
                for note in paginator.notes.values():
                    result.add_note(note)
                for problem in paginator.problems:
                    result.add_problem(problem)
            if reason is not StopReason.MOVED:
                break
        result.stop_reason = reason
        if (reason.is_finished or reason is StopReason.UNSURE) and not paginator.problems:
            self._database.write(
                self.checkpoint.save, is_sure_of_end=reason.is_finished, is_oldest_first=paginator.is_oldest_first
            )
        elif reason is StopReason.ONLY_PAGE:
            # No checkpoint is saved, because a "next" link may have been missed. Rows found later still count as new.
            self._database.write(set_baseline, self._id, self.config.config_hash)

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

        def is_stopped() -> bool:
            return self.outcomes.is_list_stopped or self._lease.is_lost

        async def work() -> None:
            while due_ids and not is_stopped():
                if limit and self._result.new + len(self.outcomes.unacknowledged_ids) >= limit:
                    return
                if pending := self.queue.load(due_ids.popleft()):
                    await process_row(pending)

        async with asyncio.TaskGroup() as group:
            for _ in range(min(_CONCURRENT_ROWS, len(due_ids))):
                group.create_task(work())
        if due_ids and not is_stopped():
            self._result.stop_reason = StopReason.MAX_ITEMS

    def acknowledge_if_already_stored(self, pending: PendingRow) -> bool:
        """Acknowledge a row without a fetch if another list has stored its page, and return True if so.

        That list must have saved all that this one saves, and with the config's `reset` must have done so in this run.
        """
        since = self._context.started_at if self.config.reset else ""
        outcome = self.queue.find_stored_by_other_list(pending.row.url, since)
        if outcome:
            self.outcomes.acknowledge(pending, outcome)
        return outcome is not None

    def finish(self) -> None:
        """Store the run's problems, or else the time of its success, as the list's status.

        The list is failed first if all of its new rows have failed. Raises CancelledError if Scrapy began to close
        while rows were in flight. A TaskGroup hides the cancellation of their tasks, so the list would otherwise pass
        for done, and no other worker would take it over.
        """
        if self.outcomes.unacknowledged_ids and not self.outcomes.is_list_stopped:
            raise asyncio.CancelledError
        self.outcomes.fail_list_if_new_rows_fail()
        self._result.failing_rows = self.queue.count_failing()
        self._database.write(save_list_status, self.config, self._result.problems)

    def _start(self, connection: Connection) -> None:
        """Mark the list as running, load how far earlier runs have read it, and set up the detection of new rows.

        For a full run, a `reset` or a changed config, all pages will be read again, and failed or outdated rows are
        requeued.
        """
        config, is_this_list = self.config, lists.c.id == self._id
        stored = connection.execute(select(lists).where(is_this_list)).one()
        running = {"recipe": config.config_hash, "last_run_at": utc_timestamp(), "problem": UNFINISHED}
        connection.execute(update(lists).where(is_this_list).values(running))
        if config.secrets:
            masking.mask_list(connection, config, self._id)
        self.checkpoint = CheckpointTracker(stored)
        self.new_items = start_detection(connection, stored, config.config_hash) if self._context.has_webhook else None
        if self._context.is_full or config.reset or stored.recipe != config.config_hash:
            # Both are written now, so that the next run continues the full pass if this one does not finish it.
            self.checkpoint.reset(connection)
            self.queue.requeue_for_full_pass(connection)

    def _replace_list_failure(self, connection: Connection, failure: Failure | None) -> None:
        # Among a list's failures, only those of list pages have no referrer.
        failures.clear_for_referrer(connection, self.config.list_id, referrer=None)
        failures.save(connection, self.config.list_id, {failure.url: failure} if failure else {})


def save_list_status(connection: Connection, config: ListConfig, problems: list[str]) -> None:
    """Store how a list's run has ended, for `sitecrawler status`. With no problems, it counts as a success."""
    values = {"problem": "\n".join(problems)} if problems else {"problem": None, "last_success_at": utc_timestamp()}
    list_id = _get_or_create_list(connection, config)
    connection.execute(update(lists).where(lists.c.id == list_id).values(values))


def _get_or_create_list(connection: Connection, config: ListConfig) -> int:
    """Return the list's id in the `lists` table, where it is added on its first run."""
    masking.rename_list(connection, config)
    select_id = select(lists.c.id).where(lists.c.crawl == config.list_id)
    if not connection.scalar(select_id):
        identity = {"crawl": config.list_id, "name": config.name, "site": config.site}
        connection.execute(insert(lists).values(recipe=config.config_hash, last_run_at=utc_timestamp(), **identity))
    return int(connection.execute(select_id).scalar_one())
