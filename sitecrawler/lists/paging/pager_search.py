"""Looks for a pager on a list whose config has no `pages`, when rows may have gone out of reach behind one.

A config that `collect URL` has inferred gets the pager for good. One that the user keeps may mean "page 1 only", so it
is left alone, and further pages are read only as far as the new rows go. They go to the end if a pager has appeared
with no new row on top of page 1.

All of this happens before the checkpoint is saved, so a run that is killed leaves the next one the same reason to look.
"""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from datetime import date, timedelta
from enum import StrEnum
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, func, select

from sitecrawler.config.folder import translate_file_errors, write_atomically
from sitecrawler.config.lists import Paging
from sitecrawler.exceptions import PageError
from sitecrawler.items import Row, RowHistory
from sitecrawler.lists.adapter import HttpResponse, PreparedRequest
from sitecrawler.lists.paging.checkpoint import CheckpointTracker, load_state, save_state
from sitecrawler.lists.paging.page_fetcher import ListPageFetcher
from sitecrawler.lists.paging.paginator import EnqueueRows, Paginator
from sitecrawler.lists.paging.stop_reasons import StopReason
from sitecrawler.lists.parsing.list_parser import ListPage
from sitecrawler.lists.rows.new_items import ListHistory, NewItemDetector, NewItems
from sitecrawler.lists.rows.row_identity import MatchedRow, match_rows
from sitecrawler.lists.rows.row_intake import RowIntake
from sitecrawler.store import sources
from sitecrawler.store.database import Database
from sitecrawler.store.events import EventLog
from sitecrawler.store.runs import RunEnding
from sitecrawler.store.schema import list_rows, runs

if TYPE_CHECKING:
    from sitecrawler.lists.list_run import ListRun

# No more pages than this are read for a config that the user keeps.
MAX_PAGES = 30


class _PagerState(StrEnum):
    """Enumerates what earlier runs have seen of a list's pager. The `list_states` table stores the values."""

    ABSENT = "absent"
    UNUSED = "unused"
    FOLLOWED = "followed"  # The list grows behind it, so every run follows it.


class PagerSearch:
    """Carries on a pass that has ended at page 1 because the config asks for no other. `paginator` has made that pass.

    A row is *old* if the list had it at its last finished pass.
    """

    def __init__(
        self, run: "ListRun", database: Database, log: EventLog, paginator: Paginator, *, is_full: bool
    ) -> None:
        assert paginator.visited.first is not None
        self._run = run
        self._result = run.client.result
        self._database = database
        self._log = log
        self._is_full = is_full
        self._paginator = paginator
        self._first_page = paginator.visited.first.page
        self._in_list = list_rows.c.list_id == log.source_id
        self._has_met_outage = False

    async def follow(self, reason: StopReason, enqueue_rows: EnqueueRows) -> tuple[StopReason, Paginator]:
        """Read further pages if there is reason to and a pager is found. Return why the pass ended, and its paginator.

        `reason` is why the pass has ended at page 1. Raises ListError or PageError if a further page fails.
        """
        config = self._run.config
        if not config.start or config.pages != Paging() or reason not in (StopReason.UNPAGED, StopReason.UNSURE):
            return reason, self._paginator
        self._database.read(self._load_history)
        is_inferred = self._database.folder.has_inferred(config.source.file)
        may_overflow, has_pager = self._may_overflow(), self._first_page.has_unused_pager
        old_state = self._state.pager if self._run.checkpoint.has_baseline else None
        is_pager_new = has_pager and old_state == _PagerState.ABSENT
        is_followed = has_pager and old_state == _PagerState.FOLLOWED
        may_grow_at_end = is_followed or (is_pager_new and self._has_no_new_rows_on_top())
        # A pager that is missing from one response must not pass for a new one when it is back.
        seen_state = _PagerState.UNUSED if has_pager else _PagerState.ABSENT
        state = seen_state if old_state in (None, _PagerState.ABSENT) else _PagerState(old_state)
        is_wanted = may_overflow or may_grow_at_end or (is_inferred and (is_pager_new or self._may_have_grown()))
        if not is_wanted:
            self._save_pager_state(state)
            return reason, self._paginator
        if (pages := await self._infer_pages()) is None:
            if is_followed or ((may_overflow or may_grow_at_end) and self._has_met_outage):
                self._result.add_note("The new rows may go on past page 1, but the site failed when asked for more.")
                return StopReason.UNSURE, self._paginator
            self._save_pager_state(state)
            return StopReason.UNPAGED, self._paginator  # The checkpoint moves on, so that later runs do not look again.
        if end_note := self._paginator.notes.get("end"):  # It says that the list ended before its known rows.
            self._result.notes.pop(end_note, None)
        if is_inferred and self._build_config_text(pages):
            return await self._adopt_pager(pages, enqueue_rows)
        if may_grow_at_end:
            return await self._follow_to_end(pages, enqueue_rows)
        reason = await self._catch_up(pages, enqueue_rows) if may_overflow else StopReason.UNPAGED
        self._save_pager_state(state)
        return reason, self._paginator

    def _save_pager_state(self, pager: _PagerState) -> None:
        if pager != self._state.pager:
            self._database.write(save_state, self._log.source_id, pager=pager)

    def _load_history(self, connection: Connection) -> None:
        """Load the list's state, its count of rows, and the ids of its last row and of its last old row."""
        self._state = load_state(connection, self._log.source_id)
        totals = connection.execute(select(func.count(), func.max(list_rows.c.id)).where(self._in_list)).one()
        self._stored_count, self._last_id = int(totals[0]), int(totals[1] or 0)
        self._last_old_id: int = self._state.complete_through
        if not self._last_old_id:  # A full pass has reset the checkpoint, so the runs have to tell.
            is_finished = (runs.c.source_id == self._log.source_id) & (runs.c.ending == RunEnding.FINISHED)
            last_run_id = connection.scalar(select(func.max(runs.c.id)).where(is_finished))
            last_run_id = last_run_id or connection.scalar(select(func.min(list_rows.c.run_id)).where(self._in_list))
            is_old = (list_rows.c.run_id <= (last_run_id or 0)) & (list_rows.c.run_id < self._log.run_id)
            self._last_old_id = connection.scalar(select(func.max(list_rows.c.id)).where(self._in_list, is_old)) or 0

    def _match(self, rows: Sequence[Row]) -> list[MatchedRow]:
        return self._database.read(match_rows, self._log.source_id, rows, self._state.relinked_through).rows

    def _may_overflow(self) -> bool:
        """Return True if the list has old rows, but page 1 does not end with one, so that new rows may go on."""
        has_new_rows = 0 < self._last_old_id < self._last_id
        return has_new_rows and not _is_old(self._match(self._first_page.rows)[-1], self._last_old_id)

    def _has_no_new_rows_on_top(self) -> bool:
        """Return True if page 1 is unchanged, or has its new rows below its old ones and dates that do not fall."""
        are_old = [_is_old(matched, self._last_old_id) for matched in self._match(self._first_page.rows)]
        are_old_on_top = are_old[0] and are_old == sorted(are_old, reverse=True)
        return all(are_old) or (are_old_on_top and not _has_falling_dates(self._first_page))

    def _may_have_grown(self) -> bool:
        """Return True if rows have left page 1, the list counts more than it shows, or a deep or full pass is due.

        The first two stay true for good on some lists, so they count only in a run that finds a change.
        """
        state, shown, stated = self._state, len(self._first_page.rows), self._first_page.stated_rows or 0
        has_new_rows = self._last_id > self._last_old_id
        # A full pass that was killed has left no checkpoint. With `reset`, there never is one.
        is_full_pass = self._is_full or not (state.complete_through or self._run.config.reset)
        have_rows_left = has_new_rows and self._stored_count > shown
        counts_more = stated > shown and (has_new_rows or stated != state.stated_rows)
        return self._last_old_id > 0 and (
            have_rows_left or counts_more or self._run.checkpoint.is_deep_pass_due or is_full_pass
        )

    async def _infer_pages(self) -> dict[str, Any] | None:
        """Return a `pages` section that works on the site, or None. A transient failure sets `_has_met_outage`."""
        # Inference is slow to import, and seldom needed.
        from sitecrawler.lists.infer.missing_pager import infer_paging

        async def send(request: PreparedRequest) -> HttpResponse:
            self._result.requests += 1
            try:
                response = await self._run.client.adapter.send(request)
            except PageError as error:
                self._has_met_outage |= error.transient
                raise
            self._has_met_outage |= bool(response.error and response.error.transient)
            return response

        client = copy(self._run.client)
        client.adapter = replace(client.adapter, send=send)
        strategy = await infer_paging(client)
        return strategy.pages if strategy else None

    async def _adopt_pager(self, pages: dict[str, Any], enqueue_rows: EnqueueRows) -> tuple[StopReason, Paginator]:
        """Read the whole list through its pager, and only then add the pager to the config.

        In the other order, a kill would leave a changed config, with which fewer rows can be told to be new.
        """
        run, source_id = self._run, self._log.source_id
        paginator = self._build_paginator(pages, enqueue_rows, run.queue.has_enough_rows)
        reason = await self._run.read_pages(paginator)
        if not (reason.is_finished or reason is StopReason.UNSURE) or paginator.problems:
            return (StopReason.MOVED if reason is StopReason.ONLY_PAGE else reason), paginator
        if text := self._build_config_text(pages):
            write_atomically(run.config.source.file, text.encode())
            config = run.config.model_copy(update={"pages": Paging.model_validate(pages)})
            self._database.write(sources.edit, source_id, config_hash=config.config_hash)
            run.checkpoint = CheckpointTracker(self._database, self._state, config.rows_hash)
            self._result.add_note(f'The list has more pages now, so "pages" was added to {config.source.path}')
        return reason, paginator

    async def _follow_to_end(self, pages: dict[str, Any], enqueue_rows: EnqueueRows) -> tuple[StopReason, Paginator]:
        """Read the whole list through its pager, now and in later runs, and tell which lines the config lacks."""
        self._save_pager_state(_PagerState.FOLLOWED)
        paginator = self._build_paginator(pages, enqueue_rows, self._run.queue.has_enough_rows)
        reason = await self._run.read_pages(paginator)
        self._result.add_note(f"The list has more pages now, so this run read them.\n{self._suggest_pages(pages)}")
        return reason, paginator

    def _suggest_pages(self, pages: dict[str, Any]) -> str:
        from sitecrawler.lists.infer.draft import dump_yaml

        return f"To collect all pages, add this to {self._run.config.source.path}:\n{dump_yaml({'pages': pages})}"

    def _find_last_old_day(self) -> str:
        """Return the latest day among the list's old rows, or "" if they have no dates."""
        query = select(func.max(list_rows.c.published)).where(self._in_list, list_rows.c.id <= self._last_old_id)
        return str(self._database.fetch_all(query)[0][0] or "")[:10]

    async def _catch_up(self, pages: dict[str, Any], enqueue_rows: EnqueueRows) -> StopReason:
        """Enqueue the rows down to the first old row after page 1, and tell the user which lines the config lacks.

        If no old row turns up, only their dates can show rows to be new, and the others are left out.
        """
        last_old_day = self._find_last_old_day()
        held: list[tuple[Sequence[Row], str]] = []
        seen_urls = set(self._first_page.urls)  # Pinned rows may be on every page.
        has_found_old_row = has_passed_last_old_day = False

        def hold_rows(rows: Sequence[Row], page_url: str) -> list[RowHistory]:
            nonlocal has_found_old_row, has_passed_last_old_day
            matched = self._match(rows)
            unseen = [(index, each) for index, each in enumerate(matched) if each.row.url not in seen_urls]
            seen_urls.update(row.url for row in rows)
            ends = [index + 1 for index, each in unseen if _is_old(each, self._last_old_id)] if held else []
            days = [each.row.day for _, each in unseen]
            has_found_old_row = bool(ends)
            has_passed_last_old_day = bool(days) and all(day and day < last_old_day for day in days)
            held.append((rows[: ends[0]] if ends else rows, page_url))
            return [RowHistory.NEW] * len(rows)

        def has_read_enough() -> bool:
            return has_found_old_row or has_passed_last_old_day or len(held) >= MAX_PAGES

        paginator = self._build_paginator(pages, hold_rows, has_read_enough)
        reason = await self._run.read_pages(paginator)
        for number, (rows, page_url) in enumerate(held, 1):
            if number > 1 and not has_found_old_row:
                rows = [row for row in rows if last_old_day and row.day > last_old_day]
            if rows:
                enqueue_rows(rows, page_url)
        outcome = "as far as the known rows" if has_found_old_row else "but met no known row. New rows may be missing"
        self._result.add_note(
            f"The new rows reached the end of page 1, so this run read on, {outcome}.\n{self._suggest_pages(pages)}"
        )
        is_sure = has_found_old_row or reason.is_finished or reason is StopReason.MAX_ITEMS
        return StopReason.UNPAGED if is_sure and not paginator.problems else StopReason.UNSURE

    def _build_paginator(
        self, pages: dict[str, Any], enqueue_rows: EnqueueRows, has_enough_rows: Callable[[], bool]
    ) -> Paginator:
        """Return a paginator that reads the list with `pages` from page 1, and set the run up for its rows."""
        run, client = self._run, copy(self._run.client)
        client.config = run.config.model_copy(update={"pages": Paging.model_validate(pages)})
        run.pages = ListPageFetcher(client, run.queue.contains)
        detector = _LaterPageDetector(
            self._first_page, self._last_old_id, self._find_last_old_day(), has_baseline=run.checkpoint.has_baseline
        )
        run.intake = RowIntake(
            self._database,
            run.config,
            self._log,
            self._result.source_key,
            detector,
            relinked_through=self._state.relinked_through,
            is_full=self._is_full,
        )
        return Paginator(client.config, run.pages.fetch, enqueue_rows, has_enough_rows, must_read_on=lambda _: True)

    def _build_config_text(self, pages: dict[str, Any]) -> str | None:
        """Return the text of the list's config file with `pages` and no secrets, or None if it cannot be added."""
        from sitecrawler.lists.infer.missing_pager import add_pages_section

        config = self._run.config
        with translate_file_errors(config.source.file):
            text = add_pages_section(config.source.file.read_text("utf-8"), pages)
        return text and config.secrets.mask(text)


class _LaterPageDetector(NewItemDetector):
    """Classifies the rows of pages that no earlier pass has read, although one has seemed to reach the list's end.

    If the list grows at its top, what lies below its old rows is an archive, so the baseline does not hold there. If it
    grows at its end, those rows are new, as is any row that is dated after `last_old_day`.
    """

    def __init__(self, first_page: ListPage, last_old_id: int, last_old_day: str, *, has_baseline: bool) -> None:
        next_day = last_old_day and str(date.fromisoformat(last_old_day) + timedelta(days=1))
        super().__init__(ListHistory(has_rows=True, has_baseline=has_baseline, unseen_since=next_day))
        self._grows_at_top = _has_falling_dates(first_page)
        self._last_old_id = last_old_id
        self._highest_id = 0

    def classify(self, rows: Sequence[MatchedRow]) -> NewItems:
        items = NewItems()
        for matched in rows:
            if matched.key in self._seen_keys:
                continue
            old_day_above, found = self._known_day_above, super().classify([matched])
            items.novelties |= found.novelties
            items.confirmed += found.confirmed
            row_id = matched.known.id if matched.known else self._last_old_id + 1
            if row_id > self._last_old_id:  # Page 1's new rows are stored by now, but are no measure of what is recent.
                self._known_day_above = old_day_above
            elif self._grows_at_top or self._highest_id > row_id:
                self._has_baseline = False
            self._highest_id = max(self._highest_id, row_id)
        return items


def _is_old(matched: MatchedRow, last_old_id: int) -> bool:
    return matched.known is not None and matched.known.id <= last_old_id


def _has_falling_dates(page: ListPage) -> bool:
    days = list(pairwise(row.day for row in page.rows if row.day))
    return sum(above > below for above, below in days) > sum(above < below for above, below in days)
