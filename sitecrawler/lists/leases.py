"""Splits the lists of one run among several workers, which lease whole lists from a queue in Redis.

Redis only records who works on which list. The pending rows are in the store, so a worker that takes over a dead
worker's list continues where that one stopped. The workers also add up their results in Redis, so that each of them
prints the same summary and exits with the same status.
"""

import asyncio
import hashlib
import json
from collections import Counter
from collections.abc import Callable
from typing import TypeVar

from sitecrawler.exceptions import LeasesLostError
from sitecrawler.lists.adapter import Adapter
from sitecrawler.lists.fetching.session import ListSession
from sitecrawler.lists.list_run import CollectContext, ListLease
from sitecrawler.lists.paging.stop_reasons import StopReason
from sitecrawler.lists.result import ListResult
from sitecrawler.lists.runner import CollectList, ListRunner
from sitecrawler.store.shared_queue import (
    POISON_REASON,
    POLL_SECONDS,
    Acknowledgement,
    NewEntry,
    QueueSpec,
    SharedQueue,
)

Value = TypeVar("Value")

# The queue orders entries by crawl depth, which is the same for all lists.
_DEPTH = 1
# Every entry is acknowledged with this outcome. A run that resumes an unfinished one requeues such entries too,
# because only the store knows what is still pending.
_DONE = "done"
# The fields of ListResult that are added up over all workers.
_SUMMED_FIELDS = (
    "pages",
    "new",
    "failed",
    "failing_rows",
    "unread_files",
    "lacking_images",
    "requests",
    "transient_failures",
    "first_tries_failed",
    "config_mismatches",
)


def build_queue_spec(groups: list[list[ListResult]], *, is_full: bool) -> QueueSpec:
    """Describe the Redis queue for these lists, so that workers with the same lists and `is_full` join the same queue.

    Its id is a hash of the lists' keys, and not of their config paths, which differ from one machine to the next.
    `is_full` means that the run reads each list to its end.
    """
    keys = sorted([(result.source_key, bool(result.config.login)) for result in group] for group in groups)
    queue_id = hashlib.sha256(json.dumps([keys, is_full]).encode()).hexdigest()[:16]
    return QueueSpec(queue_id, ", ".join(result.config.name for group in groups for result in group), _DEPTH, _DONE)


def get_lease_key(source_key: str) -> str:
    """Return the key of a list's entry in the Redis queue, which also names the sub-queue with only that entry."""
    return f"walk:{source_key}"


class SharedListRunner(ListRunner):
    """Collects the lists that this worker can lease, and then waits until the other workers have finished theirs."""

    def __init__(
        self,
        adapter: Adapter,
        context: CollectContext,
        groups: list[list[ListResult]],
        collect_list: CollectList,
        queue: SharedQueue,
    ) -> None:
        super().__init__(adapter, context, groups, collect_list)
        self._queue = queue
        self._results = {result.source_key: result for results in groups for result in results}
        self._session_locks = {session: asyncio.Lock() for session in self._sessions}
        self._lists_by_key: dict[str, tuple[ListSession, list[ListResult]]] = {}
        for session, results in self._sessions.items():
            # Many sites end a session when its account logs in elsewhere, so lists that share a login share a lease.
            for leased_together in [results] if session.config.login else [[result] for result in results]:
                self._lists_by_key[get_lease_key(leased_together[0].source_key)] = session, leased_together
        self._leases: dict[str, ListLease] = {}
        self._are_lists_enqueued = False
        self._reported_counters: Counter[str] = Counter()

    async def _schedule(self, group: asyncio.TaskGroup) -> None:
        """Start a task for each list that waits in the queue, until all workers are done."""
        tasks: dict[str, asyncio.Task[None]] = {}
        while tasks or not self._load_final_results():
            for key in self._call_queue(lambda: self._queue.get_lanes(_DEPTH)):
                if key not in self._lists_by_key:
                    self._discard_lane(key)
                elif key not in tasks:
                    tasks[key] = group.create_task(self._lease_and_collect(key))
            await asyncio.sleep(POLL_SECONDS)
            self._report(list(self._leases), [])
            tasks = {key: task for key, task in tasks.items() if not task.done()}
        for result in self._results.values():
            result.is_done = True

    async def _lease_and_collect(self, key: str) -> None:
        """Wait for a concurrency slot, then lease, collect and acknowledge the lists under `key`, unless already taken.

        The lists fail without being collected if the entry is poison, which means that workers have repeatedly died on
        it.
        """
        session, results = self._lists_by_key[key]
        async with self._session_locks[session], self._take_slot(results[0].config.site):
            entries = self._call_queue(lambda: self._queue.claim(key, _DEPTH, 1))
            if not entries:
                return
            self._leases[key] = lease = ListLease()
            for result in results:
                if entries[0].is_poison:
                    result.add_problem(f"The list was {POISON_REASON}.")
                    self._record_failure(result)
                elif not lease.is_lost:
                    await self._collect(session, result, lease)
            self._acknowledge(key)

    def _acknowledge(self, key: str) -> None:
        """Report the counts of the lists under `key` to Redis, mark their entry as done, and drop the lease.

        A lost lease's entry is not marked, as its lists are back in the queue or with another worker.
        """
        done = Acknowledgement(key, _DEPTH, _DONE, can_requeue=True)
        self._report([key], [] if self._leases[key].is_lost else [done])
        del self._leases[key]

    def _report(self, keys: list[str], done: list[Acknowledgement]) -> None:
        """Add the unreported counts of the lists under `keys` to the shared totals, and acknowledge `done`.

        Running lists are reported too, so that their counts and problems are not lost if this worker is stopped.
        """
        results = [result for key in keys for result in self._lists_by_key[key][1]]
        counters = {name: count for result in results for name, count in _to_counters(result).items()}
        reported = self._reported_counters
        changes = {name: count - reported[name] for name, count in counters.items() if count != reported[name]}
        if changes or done:
            self._call_queue(lambda: self._queue.update([], done, changes))
            reported.update(changes)

    def _discard_lane(self, lane: str) -> None:
        """Mark up to 500 entries of a Redis sub-queue that names no list as done, without working on them.

        An unfinished run of release 0.1 leaves one such entry for each pending row.
        """
        entries = self._call_queue(lambda: self._queue.claim(lane, _DEPTH, 500))
        done = [Acknowledgement(entry.key, _DEPTH, _DONE) for entry in entries]
        self._call_queue(lambda: self._queue.update([], done, {}))

    def _load_final_results(self) -> bool:
        """Return True if all workers are done, and then replace this worker's results with the totals of all."""
        totals = self._call_queue(lambda: self._queue.get_final_totals(_DEPTH))
        if not totals:
            return False
        for name, count in totals.counters.items():
            source_key, kind, value = json.loads(name)
            result = self._results[source_key]
            if kind == "sum":
                setattr(result, value, count)
            elif kind == "problem":
                result.add_problem(value)
            else:
                result.stop_reason = StopReason[value]
        return True

    def _call_queue(self, call: Callable[[], Value]) -> Value:
        """Return the result of `call`, a Redis operation, after enqueueing the lists if that is still to be done.

        If Redis has lost this worker's leases, its running lists are told to stop, and the call is made again. That
        only costs some repeated requests.
        """
        while True:
            try:
                if not self._are_lists_enqueued:
                    self._queue.update([NewEntry(key, key, _DEPTH, [key]) for key in self._lists_by_key], [], {})
                    self._are_lists_enqueued = True
                return call()
            except LeasesLostError:
                self._are_lists_enqueued = False
                for lease in self._leases.values():
                    lease.is_lost = True


def _to_counters(result: ListResult) -> dict[str, int]:
    """Encode a list's result as named counters for Redis. Each name is JSON: [source key, kind, field name or text]."""
    counters = {("sum", name): getattr(result, name) for name in _SUMMED_FIELDS}
    counters |= {("problem", problem): 1 for problem in result.problems}
    if result.stop_reason:
        counters["stop", result.stop_reason.name] = 1
    return {json.dumps([result.source_key, *name]): count for name, count in counters.items()}
