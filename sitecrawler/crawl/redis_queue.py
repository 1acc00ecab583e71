"""Keeps a crawl's tasks in Redis, so that any number of workers can share it, and reads start URLs from Redis."""

import json
import math
from collections.abc import Iterable
from functools import partial

from sitecrawler.crawl.queue import QueueCounts
from sitecrawler.crawl.task import CrawlTask, TaskOutcome, TaskResult
from sitecrawler.store.redis_connection import RedisConnection
from sitecrawler.store.shared_queue import Acknowledgement, NewEntry, QueueEntry, QueueTotals, SharedQueue

_RETRIABLE_OUTCOMES = (TaskOutcome.TEMPORARY_REDIRECT, TaskOutcome.TRANSIENT_FAILURE)


class RedisQueue:
    """Implements `TaskQueue` in Redis, so that workers can share a crawl. Each host has its own sub-queue, or lane."""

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
        entries = (NewEntry(task.key, task.host, task.depth, [task.url, task.referrer, *task.via]) for task in found)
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


class RedisStartUrls:
    """Reads the start URLs that were pushed in scrapy-redis's way: `LPUSH generic:start_urls URL`.

    The URLs are not popped. They stay in the list until their crawl is done, so that every worker reads the same ones.
    """

    def __init__(self, connection: RedisConnection, spider: str) -> None:
        from scrapy_redis.defaults import START_URLS_KEY

        self._connection = connection
        self._key = START_URLS_KEY % {"name": spider}
        self._values: list[str] = connection.call(lambda: connection.client.lrange(self._key, 0, -1))
        self.urls = sorted(map(_parse_start_url, self._values))

    def remove(self) -> None:
        """Delete from the Redis list the URLs that this object read. Other URLs that were pushed since then stay."""
        for value in self._values:
            self._connection.call(partial(self._connection.client.lrem, self._key, 0, value))


def _entry_to_task(entry: QueueEntry) -> CrawlTask:
    url, referrer, *via = entry.data
    outcome = TaskOutcome(entry.outcome) if entry.outcome else None
    return CrawlTask(url, entry.depth, referrer, tuple(via), outcome, entry.is_poison)


def _parse_start_url(value: str) -> str:
    """Return the URL in a pushed value, which is either a bare URL or a JSON object with a "url" key."""
    try:
        return str(json.loads(value)["url"])
    except (ValueError, TypeError, KeyError):
        return value
