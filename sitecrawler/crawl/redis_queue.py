"""Keeps a crawl's tasks in Redis, so that any number of workers can share it."""

import math
from collections.abc import Iterable, Sequence

from sitecrawler.crawl.queue import QueueCounts
from sitecrawler.crawl.task import CrawlTask, CustomRequest, TaskOutcome, TaskResult
from sitecrawler.store.shared_queue import Acknowledgement, NewEntry, QueueEntry, QueueTotals, SharedQueue

_RETRIABLE_OUTCOMES = (TaskOutcome.TEMPORARY_REDIRECT, TaskOutcome.TRANSIENT_FAILURE)


class RedisQueue:
    """Implements `TaskQueue` in Redis, so that workers can share a crawl. Each host has its own sub-queue, or lane."""

    is_shared = True

    def __init__(self, shared: SharedQueue) -> None:
        self._shared = shared
        # The totals are saved when this worker sees the crawl finished, as another worker may still requeue tasks.
        self._final_totals: QueueTotals | None = None

    @property
    def other_workers(self) -> int:
        return self._shared.other_workers

    def open(self, *, restart: bool) -> bool:
        return self._shared.join(restart=restart)

    def update(self, found: Iterable[CrawlTask], results: Iterable[TaskResult], stored: int = 0) -> None:
        entries = map(_task_to_entry, found)
        acknowledgements = (
            Acknowledgement(result.task.key, result.task.depth, result.outcome, result.outcome in _RETRIABLE_OUTCOMES)
            for result in results
        )
        self._shared.update(entries, acknowledgements, {"stored": stored})

    def check_leases(self) -> None:
        self._shared.check_leases()

    def requeue(self, outcome: TaskOutcome) -> None:
        self._shared.requeue(outcome)

    def get_hosts(self, max_depth: int) -> list[str]:
        return self._shared.get_lanes(max_depth)

    def is_finished(self, max_depth: int) -> bool:
        self._final_totals = self._shared.get_final_totals(max_depth)
        return self._final_totals is not None

    def claim(self, host: str, max_depth: int, limit: int) -> list[CrawlTask]:
        self._final_totals = None
        return list(map(_entry_to_task, self._shared.claim(host, max_depth, limit)))

    def get_start_tasks(self) -> list[CrawlTask]:
        return list(map(_entry_to_task, self._shared.get_roots()))

    def get_outcome(self, url: str) -> TaskOutcome | None:
        entry = self._shared.find(CrawlTask(url).key)
        return _entry_to_task(entry).outcome if entry else None

    def filter_unfetched(self, urls: Sequence[str]) -> list[str]:
        return [url for url in urls if not self.get_outcome(url)]

    def count_waiting(self, max_depth: int) -> int:
        return self._shared.get_totals().count_waiting(max_depth)

    def get_counts(self, max_depth: int) -> QueueCounts:
        totals = self._final_totals or self._shared.get_totals()
        waiting = totals.count_waiting(max_depth)
        outcomes = {TaskOutcome(name): count for name, count in totals.outcomes.items()}
        too_deep = totals.count_waiting(math.inf) - waiting
        return QueueCounts(waiting, too_deep, outcomes, totals.counters.get("stored", 0))

    def close(self, *, keep: bool) -> None:
        self._shared.leave(keep=keep)


def _task_to_entry(task: CrawlTask) -> NewEntry:
    # The JSON stays a string, because Lua would change its numbers and its empty lists.
    custom = [{"custom": task.custom.to_json()}] if task.custom else []
    return NewEntry(task.key, task.host, task.depth, [task.url, task.referrer, *task.via, *custom])


def _entry_to_task(entry: QueueEntry) -> CrawlTask:
    url, referrer, *via = entry.data
    custom = CustomRequest.from_json(via.pop()["custom"]) if via and isinstance(via[-1], dict) else None
    outcome = TaskOutcome(entry.outcome) if entry.outcome else None
    return CrawlTask(url, entry.depth, referrer, tuple(via), outcome, entry.is_poison, custom)
