"""Works off the rows that a list is owed. Each is settled only once its page is stored."""

import asyncio
from collections import deque
from dataclasses import replace
from functools import partial

from sitecrawler.collector.details import DetailReader
from sitecrawler.collector.result import EXAMPLES
from sitecrawler.collector.row_images import RowImages
from sitecrawler.collector.saved_files import SavedFiles
from sitecrawler.collector.shelf import Shelf
from sitecrawler.collector.visitor import Visitor
from sitecrawler.errors import ContentMissedError, ListError, PageError, SelectorError
from sitecrawler.items import Failure, RowState
from sitecrawler.lists.endings import Stop
from sitecrawler.store.ledger import GARBLED, MOST_ATTEMPTS, PROMPT_ATTEMPTS, Ledger, Owed, Settlement

ROWS_AT_ONCE = 8
# Past this, the site is down or has changed, and more requests would only use up the rows' attempts.
_MOST_FAILURES_IN_A_ROW = 20


class OwedRows:
    def __init__(self, visitor: Visitor, ledger: Ledger, shelf: Shelf) -> None:
        self._visitor = visitor
        self._config = config = visitor.config
        self._result = visitor.result
        self._ledger = ledger
        self._shelf = shelf
        self._reader = DetailReader(visitor, ledger.has)
        self._files = SavedFiles(config, self._reader, shelf)
        self._images = RowImages(visitor, self._reader, shelf)
        self._stored_since = shelf.opened_at if config.reset else ""
        self._in_flight = 0
        self._failures_in_a_row = 0
        self.is_broken = False
        visitor.browser.described.add(ledger.main_site() or "")

    async def collect(self) -> None:
        due = deque(self._ledger.due())
        async with asyncio.TaskGroup() as workers:
            for _ in range(min(ROWS_AT_ONCE, len(due))):
                workers.create_task(self._work(due))
        if due and not self.is_broken:
            self._result.stop = Stop.MAX_ITEMS

    async def fetch(self, row: int) -> None:
        owed = self._ledger.owed(row)
        self._in_flight += 1
        try:
            async with self._shelf.turn_for(owed.row.url):
                self._settle(owed, await self._collect(owed))
        except ListError as error:
            self.stop(str(error))
        finally:
            self._in_flight -= 1

    def give_up(self, row: int, reason: str) -> None:
        owed = replace(self._ledger.owed(row), attempts=MOST_ATTEMPTS)
        failure = self._reader.failure(owed.row.url, PageError(reason), owed.referrer)
        self._settle(owed, Settlement(RowState.FAILED, [failure]))

    def stop(self, problem: str) -> None:
        if not self.is_broken:
            self._result.add_problem(problem)
        self.is_broken = True

    async def _work(self, due: deque[int]) -> None:
        limit = self._config.max_items
        while due and not self.is_broken and not (limit and self._result.new + self._in_flight >= limit):
            await self.fetch(due.popleft())

    def _settle(self, owed: Owed, settlement: Settlement) -> None:
        self._shelf.commit(partial(self._ledger.settle, owed=owed, settlement=settlement))
        self._count(owed, settlement)

    async def _collect(self, owed: Owed) -> Settlement:
        url = owed.row.url
        if shared := self._ledger.settled_elsewhere(url, self._config.keeps, self._stored_since):
            return shared
        try:
            detail = await self._reader.read(owed.row, owed.referrer)
            path = self._files.save_the_reply(detail)
            await self._files.save_the_attachments(detail)
            failed_images = await self._images.collect(detail)
            is_dropped = self._config.task.keeps_text and not await self._visitor.deliver(detail.page)
        except PageError as error:
            self._judge(error, url)
            return Settlement(RowState.FAILED, [self._reader.failure(url, error, owed.referrer)])
        self._failures_in_a_row = 0
        if is_dropped:
            return Settlement(RowState.DROPPED)
        is_lacking = detail.failures or any(each.is_transient for each in failed_images)
        state = RowState.INCOMPLETE if is_lacking else RowState.STORED
        kept = self._config.keeps | {GARBLED} if self._result.may_be_garbled else self._config.keeps
        documents: dict[str, Failure | None] = {}
        for file, fault in detail.documents.faults.items():
            referrer = owed.referrer if file == url else url
            documents[self._config.hide(file)] = self._reader.failure(file, fault, referrer) if fault else None
        return Settlement(state, detail.failures, kept, path, failed_images, documents)

    def _judge(self, error: PageError, url: str) -> None:
        """Whether one row's failure is the list's."""
        is_missed = isinstance(error, ContentMissedError)
        self._result.misfits += is_missed or isinstance(error, SelectorError)
        if isinstance(error, SelectorError):
            self.stop(f"{error}\nIt was reading {url}")
        elif is_missed and not self._result.problems:
            self._result.add_problem(f"{error}\nSuch rows are not stored, and stay owed.")
        if (is_missed or error.transient) and self._visitor.browser.is_described(url):
            self._failures_in_a_row += 1
            if self._failures_in_a_row == _MOST_FAILURES_IN_A_ROW:
                self.stop(f"{_MOST_FAILURES_IN_A_ROW} rows failed one after another, so the rest were left for later.")

    def _count(self, owed: Owed, settlement: Settlement) -> None:
        result = self._result
        is_stored = settlement.state in (RowState.STORED, RowState.INCOMPLETE)
        result.new += is_stored and owed.state is not RowState.INCOMPLETE
        result.failed += bool(settlement.failures)
        result.lacking_images += settlement.state is RowState.INCOMPLETE and not settlement.failures
        unread = list(filter(None, settlement.documents.values()))
        result.unread += len(unread)
        result.first_failures += (settlement.failures + unread)[: EXAMPLES - len(result.first_failures)]
        result.first_tries_failed += settlement.state is RowState.FAILED and not owed.attempts
        # A row that has failed for hours is known of, and is no sign that this run went wrong.
        if owed.attempts < PROMPT_ATTEMPTS:
            result.unreached += sum(failure.is_transient for failure in settlement.failures)
