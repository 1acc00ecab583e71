"""Commits each row as stored, failed or still pending, together with its page, and stops a list whose rows all fail."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from functools import partial

from sqlalchemy import Connection

from sitecrawler.exceptions import ContentNotFoundError, HeldBackError, ListError, PageError, SelectorError
from sitecrawler.extract.changes.comparison import Hints
from sitecrawler.extract.responses.soft_errors import ACCEPT_CHANGES_HINT
from sitecrawler.items import Failure, Page, RowState, utc_timestamp
from sitecrawler.lists.details.fetcher import RowDetail
from sitecrawler.lists.fetching.client import HttpClient
from sitecrawler.lists.parsing.anchors import ELLIPSIS
from sitecrawler.lists.result import make_failure
from sitecrawler.lists.rows.page_buffer import PageBuffer, RowWrite
from sitecrawler.lists.rows.row_identity import KnownRow
from sitecrawler.lists.rows.row_queue import (
    ATTEMPTS_BEFORE_BACKOFF,
    GARBLED_FLAG,
    TITLED_FLAG,
    PendingRow,
    RowOutcome,
    RowQueue,
)
from sitecrawler.lists.rows.row_urls import is_unlinked
from sitecrawler.store import outbox, pages
from sitecrawler.store.events import EventKind, EventLog

# After this many failed rows in succession, the site is down or has changed, and more requests would only
# use up the rows' attempts.
_MAX_CONSECUTIVE_FAILURES = 20
# This many new rows do not all fail by chance.
MIN_ROWS_TO_FAIL_LIST = 3


class RowOutcomeRecorder:
    """Commits how the fetch of each of a list's rows ended, and counts it. It stops the list if rows keep failing."""

    def __init__(self, client: HttpClient, queue: RowQueue, buffer: PageBuffer, log: EventLog) -> None:
        self._client = client
        self._config = client.config
        self._result = client.result
        self._queue = queue
        self._buffer = buffer
        self._log = log
        self._consecutive_failures = 0
        # The failures in this run of rows that have no stored page, and whether one suggests that others will follow.
        self._row_failures: list[Failure] = []
        self._is_failure_general = False
        self._new_row_failures: list[Failure] = []  # These are the ones of rows that are not backlog.
        # True once a detail page has been fetched and accepted in this run.
        self.has_fetched_page = False
        # The ids of the rows that have been started and not yet acknowledged.
        self.unacknowledged_ids: set[int] = set()
        # True once an error has shown that no more rows should be fetched in this run.
        self.is_list_stopped = False
        self._is_batching = False

    @contextmanager
    def batching(self) -> Iterator[None]:
        """Let rows wait in the buffer until the block ends. A row counts as unacknowledged until it is committed."""
        self._is_batching = True
        try:
            yield
        finally:
            self._is_batching = False
        self._buffer.commit()

    @asynccontextmanager
    async def processing(self, pending: PendingRow) -> AsyncIterator[None]:
        """Hold the lock on a row's URL while the block runs, and catch the block's errors.

        A PageError commits the row as failed, or as still pending if an error page came in place of its article. A
        ListError stops the list, and the row stays pending.
        """
        self.unacknowledged_ids.add(pending.id)
        try:
            async with self._buffer.lock(pending.row.url):
                self._buffer.commit_if_buffered(pending.row.url)
                try:
                    yield
                except PageError as error:
                    self._acknowledge_failure(pending, error)
        except ListError as error:
            self.stop_list(str(error))

    def acknowledge_page(self, pending: PendingRow, detail: RowDetail, *, is_dropped: bool) -> None:
        """Commit a row as STORED together with its page, or as DROPPED if `is_dropped` says that a pipeline dropped it.

        The row is INCOMPLETE, and is retried, if a further page or an attachment failed, or an image failed
        transiently.
        """
        self._consecutive_failures = 0
        self.has_fetched_page |= not is_unlinked(pending.link)
        self._track_dead_selectors(pending, detail)
        if is_dropped:
            self.acknowledge(pending, RowOutcome(RowState.DROPPED))
            return
        is_incomplete = detail.failures or any(failure.is_transient for failure in detail.failed_images)
        saved_parts = self._config.saved_parts
        if self._result.may_be_garbled:
            saved_parts |= {GARBLED_FLAG}
        if detail.article and detail.article.has_row_title:
            saved_parts |= {TITLED_FLAG}
        document_failures: dict[str, Failure | None] = {}
        for url, reason in detail.document_errors.items():
            referrer = pending.referrer if url == pending.row.url else pending.row.url
            failure = make_failure(self._config, url, PageError(reason), referrer) if reason else None
            document_failures[self._config.redact(url)] = failure
        state = RowState.INCOMPLETE if is_incomplete else RowState.STORED
        outcome = RowOutcome(
            state, detail.failures, saved_parts, detail.saved_path, detail.failed_images, document_failures
        )
        self.acknowledge(
            pending, replace(outcome, conditions=detail.conditions, differing_paths=detail.differing_paths)
        )

    def acknowledge_unchanged(self, pending: PendingRow, detail: RowDetail | None = None, *, is_current: bool) -> None:
        """Commit a row whose stored page stays as it is. `is_current` means that the site has just served that text."""
        outcome = None
        if detail:
            outcome = RowOutcome(RowState.STORED, conditions=detail.conditions, differing_paths=detail.differing_paths)
            self.has_fetched_page |= not is_unlinked(pending.link)
            self._track_dead_selectors(pending, detail)

        def save(connection: Connection, current: KnownRow) -> None:
            self._queue.acknowledge_recheck(connection, current, pending, outcome)
            if is_current:
                pages.touch(connection, {pending.row.url: 1})

        self._consecutive_failures = 0
        self._write(RowWrite(pending, save, lambda *_: self.unacknowledged_ids.discard(pending.id), self.stop_list))

    def acknowledge_withdrawal(self, pending: PendingRow) -> None:
        """Commit a row whose page is gone for sure. The stored page stays, and is marked as withdrawn."""

        is_withdrawn = False

        def save(connection: Connection, current: KnownRow) -> None:
            nonlocal is_withdrawn
            self._queue.acknowledge_recheck(connection, current, pending, None)
            if (page := pages.find(connection, pending.row.url)) and not page.withdrawn_at:
                title = self._get_new_title(pending, page) or page.title
                pages.save(connection, [replace(page, title=title, withdrawn_at=utc_timestamp())])
                outbox.add(connection, [page.url])
                self._log.add_for_pages(connection, EventKind.WITHDRAWN, [page.url])
                is_withdrawn = True

        def count(_is_acknowledged: bool, _changes: int) -> None:
            self.unacknowledged_ids.discard(pending.id)
            self._result.withdrawn += is_withdrawn

        self._write(RowWrite(pending, save, count, self.stop_list))

    def acknowledge(self, pending: PendingRow, outcome: RowOutcome, problem: str | None = None) -> None:
        """Commit a row's outcome together with its page, and count it, unless another worker has done so first.

        `problem` then fails the list, if it is the list's first.
        """

        def count(is_acknowledged: bool, changes: int) -> None:
            self.unacknowledged_ids.discard(pending.id)
            if is_acknowledged:
                self._count(pending, outcome)
                self._result.changed += changes
                if problem and not self._result.problems:
                    self._result.add_problem(problem)

        save = partial(self._queue.acknowledge, pending=pending, outcome=outcome)
        edit_log = self._log if pending.stored_at else None
        self._write(RowWrite(pending, save, count, self.stop_list, edit_log, self._get_hints(pending, outcome)))
        if problem:
            self._buffer.commit()

    def fail_list_if_new_rows_fail(self) -> None:
        """Fail the list if this run has stored nothing, and several new rows in succession have failed."""
        result = self._result
        if not result.first_tries_failed or result.new or result.problems:
            return
        if result.first_tries_failed >= MIN_ROWS_TO_FAIL_LIST:
            result.add_problem(f"Every one of the {result.first_tries_failed:,} new rows failed.")
        # A list that is checked often gets its rows one at a time, so those of earlier runs count too.
        elif self._queue.have_latest_rows_failed(MIN_ROWS_TO_FAIL_LIST):
            result.add_problem(f"The last {MIN_ROWS_TO_FAIL_LIST} new rows have all failed.")

    @property
    def has_server_errors(self) -> bool:
        """Return True if several rows without a stored page have met server or network errors in this run."""
        return sum(failure.is_transient for failure in self._row_failures) >= MIN_ROWS_TO_FAIL_LIST

    def has_isolated_failures(self, *, are_awaited: bool) -> bool:
        """Return True if too few new rows have failed in this run to blame the whole list.

        With `are_awaited`, which means that some are not announced yet, none may have had a server or network error.
        """
        failed = self._new_row_failures
        return len(failed) < MIN_ROWS_TO_FAIL_LIST and not (are_awaited and any(each.is_transient for each in failed))

    def describe_failing_details(self) -> str | None:
        """Return why the list's detail pages seem to fail in general, or None if one has worked or nothing suggests it.

        A dead link or two do not suggest it. Several do, as does a page that the config does not fit, or a server error
        for a new row.
        """
        problems, failed = self._result.problems, self._row_failures
        has_several = len(failed) >= MIN_ROWS_TO_FAIL_LIST or self._result.first_tries_failed
        if self.has_fetched_page or not failed or not (self._is_failure_general or (problems and has_several)):
            return None
        return f"The list's detail pages fail, such as {failed[0].url}: {failed[0].reason}"

    def _write(self, write: RowWrite) -> None:
        self._buffer.add_write(write)
        if not self._is_batching:
            self._buffer.commit()

    def _track_dead_selectors(self, pending: PendingRow, detail: RowDetail) -> None:
        """Keep in the list's result the `detail` selectors that have matched on none of this run's articles."""
        if detail.article and detail.response and self._client.is_covered_by_config(detail.response.source.url):
            missed = {rule.expression: rule.describe_miss(pending.link) for rule in detail.article.missed_selectors}
            earlier = self._result.dead_detail_fields
            self._result.dead_detail_fields = (
                missed if earlier is None else {key: earlier[key] for key in missed if key in earlier}
            )

    def _get_hints(self, pending: PendingRow, outcome: RowOutcome) -> Hints:
        """Return what the list knows about a row's stored and new page that comparing them would not show."""
        is_partial = RowState.INCOMPLETE in (pending.state, outcome.state)
        has_later_parts = bool(self._config.detail and self._config.detail.next)
        state = pending.recheck_state
        has_relative_date = state.has_relative_date or state.had_relative_date
        return Hints(state.amended, state.extractor, has_relative_date, is_partial, has_later_parts)

    def _get_new_title(self, pending: PendingRow, page: Page) -> str | None:
        """Return the row's title if its stored page has an older one, and otherwise None."""
        title, detail = pending.row.title, self._config.detail
        is_row_title = page.list == self._config.name and not (detail and detail.title)
        return title if is_row_title and not page.title.startswith(ELLIPSIS.sub("", title)) else None

    def _retitle_stored_page(self, pending: PendingRow) -> None:
        """Buffer a stored page with its row's new title. A site often deletes a notice as it marks it as cancelled."""
        # The whole page is written back, so a prefetched copy would undo what another process has stored since.
        page = self._buffer.database.read(pages.find, pending.row.url)
        if page and (title := self._get_new_title(pending, page)):
            self._buffer.add(replace(page, title=title, fetched_at=utc_timestamp()))

    def _acknowledge_failure(self, pending: PendingRow, error: PageError) -> None:
        """Commit a row that gave no article as FAILED, and fail or stop the list if other rows would fail too.

        If it seems to have got an error page, it stays pending for some days and uses up no attempt, but the list
        fails.
        """
        url = pending.row.url
        self._check_for_list_failure(error, pending.link)
        has_page = pending.state in (RowState.STORED, RowState.INCOMPLETE)
        if has_page:
            self._retitle_stored_page(pending)
        if not has_page:
            self._row_failures.append(make_failure(self._config, url, error, pending.referrer))
            if not pending.is_backlog:
                self._new_row_failures.append(self._row_failures[-1])
            is_first_error = error.transient and not (pending.attempts or isinstance(error, HeldBackError))
            is_config_mismatch = isinstance(error, ContentNotFoundError | SelectorError)
            self._is_failure_general |= self._client.is_covered_by_config(pending.link) and (
                is_first_error or is_config_mismatch
            )
        if isinstance(error, ContentNotFoundError) and not error.has_row_title:
            error = HeldBackError(f"gave a page without the row's title: {error}")
        failures = [make_failure(self._config, url, error, pending.referrer)]
        if not isinstance(error, HeldBackError):
            self.acknowledge(pending, RowOutcome(RowState.FAILED, failures, is_missing=error.is_gone))
        elif not pending.can_stay_pending:
            # The row has been retried on every run for days, so its backoff starts at once.
            self.acknowledge(pending, RowOutcome(RowState.FAILED, failures, min_attempts=ATTEMPTS_BEFORE_BACKOFF))
        else:
            problem = (
                f"Held back: {url} {error.cause}.\n"
                f"Such rows stay pending, and every run tries again.\n{ACCEPT_CHANGES_HINT}"
            )
            self.acknowledge(pending, RowOutcome(RowState.PENDING, failures), problem)

    def _check_for_list_failure(self, error: PageError, url: str) -> None:
        """Fail or stop the whole list if one row's error shows that the other rows would fail too."""
        if isinstance(error, SelectorError):
            self._result.config_mismatches += 1
            self.stop_list(f"{error}\nIt was reading {url}")
        elif isinstance(error, ContentNotFoundError):
            self._result.config_mismatches += 1
            if not self._result.problems:
                self._result.add_problem(f"{error}\nSuch rows are not stored, and the next run tries them again.")
        may_affect_all_rows = error.transient or isinstance(error, ContentNotFoundError | HeldBackError)
        if may_affect_all_rows and self._client.is_covered_by_config(url):
            self._consecutive_failures += 1
            if self._consecutive_failures == _MAX_CONSECUTIVE_FAILURES:
                self.stop_list(
                    f"{_MAX_CONSECUTIVE_FAILURES} rows failed one after another, so the rest were left for later."
                )

    def stop_list(self, problem: str) -> None:
        """Fail the list, and fetch no more of its rows in this run."""
        if not self.is_list_stopped:
            self._result.add_problem(problem)
        self.is_list_stopped = True

    def _count(self, pending: PendingRow, outcome: RowOutcome) -> None:
        """Add an acknowledged row to the counts in the list's result."""
        result, state = self._result, outcome.state
        if state in (RowState.STORED, RowState.INCOMPLETE) and pending.state in (RowState.PENDING, RowState.FAILED):
            result.new += 1
        if outcome.failures:
            result.failed += 1
        elif state is RowState.INCOMPLETE:
            result.lacking_images += 1
        if (
            state is RowState.FAILED
            and pending.state is RowState.PENDING
            and not (pending.attempts or pending.held_since)
        ):
            result.first_tries_failed += 1
        unread = [failure for failure in outcome.document_failures.values() if failure]
        result.unread_files += len(unread)
        result.first_failures += (outcome.failures + unread)[: result.max_examples - len(result.first_failures)]
        # A row that has been failing for hours is a known problem, and no sign that this run has gone wrong.
        is_in_backoff = max(pending.attempts, outcome.min_attempts) >= ATTEMPTS_BEFORE_BACKOFF
        if not is_in_backoff and state is not RowState.PENDING:
            result.transient_failures += sum(failure.is_transient for failure in outcome.failures)
