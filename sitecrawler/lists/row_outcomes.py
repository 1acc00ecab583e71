"""Works off the rows that a list is owed. Each is settled only once its page is stored."""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from sitecrawler.exceptions import ContentNotFoundError, HeldBackError, ListError, PageError, SelectorError
from sitecrawler.extract.soft_errors import ACCEPT_CHANGES_HINT
from sitecrawler.extract.text import MIN_EDIT_OVERLAP, measure_overlap
from sitecrawler.items import Failure, Page, RowState
from sitecrawler.lists.article_parser import Article
from sitecrawler.lists.client import HttpClient
from sitecrawler.lists.details import DetailFetcher, RowDetail
from sitecrawler.lists.guard import RECENT_ARTICLES, Precedent, cause_to_hold, content_key, is_suspect
from sitecrawler.lists.page_buffer import PageBuffer
from sitecrawler.lists.result import EXAMPLES
from sitecrawler.lists.row_files import SavedFiles
from sitecrawler.lists.row_images import RowImages
from sitecrawler.lists.row_queue import GARBLED, MAX_ATTEMPTS, PROMPT_ATTEMPTS, TITLED, PendingRow, RowOutcome, RowQueue
from sitecrawler.lists.stop_reasons import StopReason
from sitecrawler.store import pages

ROWS_AT_ONCE = 8
# Past this, the site is down or has changed, and more requests would only use up the rows' attempts.
_MOST_FAILURES_IN_A_ROW = 20


class OwedRows:
    def __init__(self, visitor: HttpClient, ledger: RowQueue, shelf: PageBuffer) -> None:
        self._visitor = visitor
        self._config = config = visitor.config
        self._result = visitor.result
        self._ledger = ledger
        self._shelf = shelf
        self._reader = DetailFetcher(visitor, ledger.has, accepts_changes=shelf.accepts_changes)
        self._files = SavedFiles(config, self._reader, shelf)
        self._images = RowImages(visitor, self._reader, shelf)
        self._stored_since = shelf.opened_at if config.reset else ""
        # The rows that have been taken, and not yet settled.
        self._unsettled: set[int] = set()
        self._failures_in_a_row = 0
        # Suspect articles wait here, so that the guard can compare them with each other.
        self._suspects: list[tuple[PendingRow, RowDetail]] = []
        self._suspect_contents = Counter[tuple[object, ...]]()
        self.is_broken = False
        visitor.browser.described.add(ledger.main_site() or "")

    async def collect(self) -> None:
        due = deque(self._ledger.due())
        async with asyncio.TaskGroup() as workers:
            for _ in range(min(ROWS_AT_ONCE, len(due))):
                workers.create_task(self._work(due))
        await self.review()
        if due and not self.is_broken:
            self._result.stop_reason = StopReason.MAX_ITEMS

    async def fetch(self, row: int) -> None:
        """Fetch a row and settle it. If its article is suspect, it stays pending until the next `review`."""
        owed = self._ledger.owed(row)
        self._unsettled.add(row)
        async with self._working_on(owed):
            if shared := self._ledger.settled_elsewhere(owed.row.url, self._config.saved_parts, self._stored_since):
                self._settle(owed, shared)
                return
            detail = await self._reader.read(owed.row, owed.referrer)
            if detail.article and self._is_suspect(detail.page, detail.article):
                self._suspects.append((owed, detail))
                self._suspect_contents[content_key(detail.page, detail.article)] += 1
            else:
                await self._store(owed, detail)
        if len(self._suspects) >= ROWS_AT_ONCE:
            await self.review()

    async def review(self) -> None:
        """Have the guard decide on the suspect articles, and store those that it clears."""
        suspects, self._suspects = self._suspects, []
        sites = {detail.reached_site for _, detail in suspects}
        precedents = {site: Precedent.of(self._ledger.recent_articles(site, RECENT_ARTICLES)) for site in sites}

        async def decide(owed: PendingRow, detail: RowDetail) -> None:
            page, article = detail.page, detail.article
            assert article is not None
            cause = cause_to_hold(
                page,
                article,
                precedents[detail.reached_site],
                rows_with_this_content=self._suspect_contents[content_key(page, article)],
                is_overdue=bool(owed.held_since) and not owed.may_be_held_back,
            )
            async with self._working_on(owed):
                if cause:
                    raise HeldBackError(cause)
                await self._store(owed, detail)

        async with asyncio.TaskGroup() as group:
            for owed, detail in suspects:
                group.create_task(decide(owed, detail))

    def is_unsettled(self, row: int) -> bool:
        return row in self._unsettled

    def give_up(self, row: int, reason: str) -> None:
        owed = self._ledger.owed(row)
        failure = self._reader.failure(owed.row.url, PageError(reason), owed.referrer)
        self._settle(owed, RowOutcome(RowState.FAILED, [failure], least_attempts=MAX_ATTEMPTS))

    def stop(self, problem: str) -> None:
        if not self.is_broken:
            self._result.add_problem(problem)
        self.is_broken = True

    async def _work(self, due: deque[int]) -> None:
        limit = self._config.max_items
        while due and not self.is_broken and not (limit and self._result.new + len(self._unsettled) >= limit):
            await self.fetch(due.popleft())

    @asynccontextmanager
    async def _working_on(self, owed: PendingRow) -> AsyncIterator[None]:
        """Take the row's turn, and settle it as failed or held back if the work raises PageError."""
        try:
            async with self._shelf.turn_for(owed.row.url):
                try:
                    yield
                except PageError as error:
                    self._fail(owed, error)
        except ListError as error:
            self.stop(str(error))

    def _is_suspect(self, page: Page, article: Article) -> bool:
        """Return whether the guard is to judge an article. One that is much as a list stored it is spared."""
        if self._shelf.accepts_changes or not is_suspect(page, article):
            return False
        old = self._shelf.database.read(pages.find, page.url)
        return not (old and old.list and old.text and measure_overlap(old.text, page.text) >= MIN_EDIT_OVERLAP)

    async def _store(self, owed: PendingRow, detail: RowDetail) -> None:
        """Save the article's files, take its page through the pipelines, and settle its row. Raises PageError."""
        url = owed.row.url
        path = self._files.save_the_reply(detail)
        await self._files.save_the_attachments(detail)
        failed_images = await self._images.collect(detail)
        is_dropped = self._config.task.save_text and not await self._visitor.deliver(detail.page)
        self._failures_in_a_row = 0
        if is_dropped:
            self._settle(owed, RowOutcome(RowState.DROPPED))
            return
        is_lacking = detail.failures or any(each.is_transient for each in failed_images)
        state = RowState.INCOMPLETE if is_lacking else RowState.STORED
        marks = {GARBLED: self._result.may_be_garbled, TITLED: detail.article and detail.article.has_row_title}
        kept = self._config.saved_parts | {mark for mark, applies in marks.items() if applies}
        documents: dict[str, Failure | None] = {}
        for file, fault in detail.documents.faults.items():
            referrer = owed.referrer if file == url else url
            documents[self._config.redact(file)] = self._reader.failure(file, fault, referrer) if fault else None
        self._settle(owed, RowOutcome(state, detail.failures, kept, path, failed_images, documents))

    def _fail(self, owed: PendingRow, error: PageError) -> None:
        """Settle a row that gave no article. One that is held back stays pending, and uses up no attempt."""
        url = owed.row.url
        self._stop_if_the_list_fails(error, url)
        if isinstance(error, ContentNotFoundError) and not error.has_row_title:
            error = HeldBackError(f"gave a page without the row's title: {error}")
        failures = [self._reader.failure(url, error, owed.referrer)]
        if not isinstance(error, HeldBackError):
            self._settle(owed, RowOutcome(RowState.FAILED, failures))
        elif not owed.may_be_held_back:
            self._settle(owed, RowOutcome(RowState.FAILED, failures, least_attempts=PROMPT_ATTEMPTS))
        elif self._settle(owed, RowOutcome(RowState.PENDING, failures)) and not self._result.problems:
            self._result.add_problem(
                f"Held back: {url} {error.cause}.\n"
                f"Such rows stay pending, and every run tries again.\n{ACCEPT_CHANGES_HINT}"
            )

    def _settle(self, owed: PendingRow, settlement: RowOutcome) -> bool:
        """Commit the row with its page. Return False if another worker has settled it first."""
        is_ours = self._shelf.commit(owed.row.url, partial(self._ledger.settle, owed=owed, settlement=settlement))
        self._unsettled.discard(owed.id)
        if is_ours:
            self._count(owed, settlement)
        return is_ours

    def _stop_if_the_list_fails(self, error: PageError, url: str) -> None:
        """Fail or stop the whole list, if this row's failure shows that the other rows would fail too."""
        is_missed = isinstance(error, ContentNotFoundError)
        self._result.config_mismatches += is_missed or isinstance(error, SelectorError)
        if isinstance(error, SelectorError):
            self.stop(f"{error}\nIt was reading {url}")
        elif is_missed and not self._result.problems:
            self._result.add_problem(f"{error}\nSuch rows are not stored, and the next run tries them again.")
        may_affect_all_rows = is_missed or error.transient or isinstance(error, HeldBackError)
        if may_affect_all_rows and self._visitor.browser.is_described(url):
            self._failures_in_a_row += 1
            if self._failures_in_a_row == _MOST_FAILURES_IN_A_ROW:
                self.stop(f"{_MOST_FAILURES_IN_A_ROW} rows failed one after another, so the rest were left for later.")

    def _count(self, owed: PendingRow, settlement: RowOutcome) -> None:
        result = self._result
        is_stored = settlement.state in (RowState.STORED, RowState.INCOMPLETE)
        result.new += is_stored and owed.state in (RowState.PENDING, RowState.FAILED)
        result.failed += bool(settlement.failures)
        result.lacking_images += settlement.state is RowState.INCOMPLETE and not settlement.failures
        unread = list(filter(None, settlement.documents.values()))
        result.unread_files += len(unread)
        result.first_failures += (settlement.failures + unread)[: EXAMPLES - len(result.first_failures)]
        result.first_tries_failed += settlement.state is RowState.FAILED and not (owed.attempts or owed.held_since)
        # A row that has failed for hours is known of, and is no sign that this run went wrong.
        if max(owed.attempts, settlement.least_attempts) < PROMPT_ATTEMPTS and settlement.state is not RowState.PENDING:
            result.unreached += sum(failure.is_transient for failure in settlement.failures)
