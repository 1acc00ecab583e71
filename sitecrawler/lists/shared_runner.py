"""Collects lists together with other workers. One walks a list, and all fetch its rows."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial

from sitecrawler.exceptions import HostBlockedError, ListError, PageError
from sitecrawler.lists.adapter import Adapter
from sitecrawler.lists.leases import DEPTH, Chores, get_lease_key, rows_lane
from sitecrawler.lists.list_run import ListRun
from sitecrawler.lists.page_buffer import PageBuffer
from sitecrawler.lists.page_requests import PageRequestBuilder
from sitecrawler.lists.result import ListResult
from sitecrawler.lists.row_outcomes import ROWS_AT_ONCE
from sitecrawler.lists.runner import ListRunner
from sitecrawler.lists.session import ListSession
from sitecrawler.lists.stop_reasons import StopReason
from sitecrawler.store.shared_queue import POISON_REASON, POLL_SECONDS, NewEntry, QueueEntry, SharedQueue

Work = Callable[[str], Coroutine[None, None, None]]

_ROWS_LEFT_AT_ONCE = 500
# A worker that was taken for dead, as all may be after an outage of Redis, can still be walking its list.
_SECONDS_FOR_THE_LOCK = 600


class SharedCollection(ListRunner):
    def __init__(
        self,
        queue: SharedQueue,
        services: Adapter,
        shelf: PageBuffer,
        sessions: list[list[ListResult]],
        *,
        is_full: bool,
    ) -> None:
        super().__init__(services, shelf, sessions, is_full=is_full)
        self._runs = [run for runs in self._sessions.values() for run in runs]
        self._turns = {session: asyncio.Lock() for session in self._sessions}
        self._has_seen_the_list: set[ListRun] = set()
        walks: dict[str, Work] = {}
        rows: dict[str, Work] = {}
        for session, runs in self._sessions.items():
            # Many sites end an account's session when it logs in elsewhere, so such lists stay with one worker.
            if runs[0].config.login:
                walks[get_lease_key(runs[0].config.list_id)] = partial(self._collect_whole, runs)
                continue
            for run in runs:
                walks[get_lease_key(run.config.list_id)] = partial(self._walk, session, run)
                rows[rows_lane(run.config.list_id)] = partial(self._fetch_rows, session, run)
        self._work_on = walks | rows
        self._chores = Chores(queue, walks)

    async def _set_to_work(self, group: asyncio.TaskGroup) -> None:
        busy: dict[str, asyncio.Task[None]] = {}
        while busy or not self._chores.conclude(run.result for run in self._runs):
            for lane in self._chores.lanes():
                if lane not in busy:
                    busy[lane] = group.create_task(self._work_on[lane](lane))
            await asyncio.sleep(POLL_SECONDS)
            busy = {lane: task for lane, task in busy.items() if not task.done()}
        for run in self._runs:
            run.close()
            run.result.is_done = True

    async def _collect_whole(self, runs: list[ListRun], lane: str) -> None:
        async with self._place_for(runs[0]):
            if claimed := self._chores.claim(lane):
                for run in runs:
                    async with run.failing_alone():
                        if not _is_set_aside(run, *claimed):
                            await run.collect(_SECONDS_FOR_THE_LOCK)
                self._chores.settle(claimed, [run.result for run in runs])

    async def _walk(self, session: ListSession, run: ListRun, lane: str) -> None:
        async with self._turns[session], self._place_for(run):
            if not (claimed := self._chores.claim(lane)):
                return
            due: list[int] = []
            async with run.failing_alone():
                if not _is_set_aside(run, *claimed) and (lock := await run.take_lock(_SECONDS_FOR_THE_LOCK)):
                    try:
                        due = run.ledger.due() if await run.walk() else []
                    finally:
                        lock.release()
            self._has_seen_the_list.add(run)
            if len(wanted := due[: run.config.max_items or None]) < len(due):
                run.result.stop_reason = StopReason.MAX_ITEMS
            rows = rows_lane(run.config.list_id)
            needs_cookies = any(each.browser.got_cookies for each in self._sessions[session])
            offers = (NewEntry(f"{rows}:{row}", rows, DEPTH, [row, needs_cookies]) for row in wanted)
            self._chores.settle(claimed, [run.result], offers)

    async def _fetch_rows(self, session: ListSession, run: ListRun, lane: str) -> None:
        # All stop when one finds nothing to claim, so that all start again when there is more.
        is_dry, greeting = False, asyncio.Lock()
        # These keep their leases until the guard has decided on them.
        under_review: list[QueueEntry] = []

        async def work() -> None:
            nonlocal is_dry
            while not is_dry and (claimed := self._chores.claim(lane, _ROWS_LEFT_AT_ONCE if run.rows.is_broken else 1)):
                async with run.failing_alone():
                    if not run.rows.is_broken:
                        await self._fetch_row(run, claimed[0], greeting)
                if run.rows.is_unsettled(claimed[0].data[0]):
                    under_review.extend(claimed)
                else:
                    self._chores.settle(claimed, [run.result])
            is_dry = True

        async with self._turns[session], self._place_for(run):
            async with asyncio.TaskGroup() as group:
                for _ in range(ROWS_AT_ONCE):
                    group.create_task(work())
            if under_review:
                async with run.failing_alone():
                    await run.rows.review()
                self._chores.settle(under_review, [run.result])

    async def _fetch_row(self, run: ListRun, entry: QueueEntry, greeting: asyncio.Lock) -> None:
        row, needs_cookies = entry.data
        if not run.ledger.is_due(row):
            return
        if entry.is_poison:
            run.rows.give_up(row, POISON_REASON)
            return
        if needs_cookies:
            await self._see_the_list(run, greeting)
        await run.rows.fetch(row)
        if run.result.failed:  # without a page that was good, this worker cannot tell a ban from a closed row
            await self._see_the_list(run, greeting)

    async def _see_the_list(self, run: ListRun, greeting: asyncio.Lock) -> None:
        async with greeting:
            if run in self._has_seen_the_list:
                return
            self._has_seen_the_list.add(run)
            try:
                await run.pages.fetch(PageRequestBuilder(run.config).build_first().request, None)
            except (ListError, PageError) as error:
                if isinstance(error, HostBlockedError) or error.status == 403:  # of all else the rows will tell
                    run.rows.stop(run.pages.describe_error(error))


def _is_set_aside(run: ListRun, walk: QueueEntry) -> bool:
    if walk.is_poison:
        run.result.add_problem(f"The list was {POISON_REASON}.")
    return walk.is_poison
