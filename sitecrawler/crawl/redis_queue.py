"""A crawl's queue in Redis, which any number of workers share."""

import json
import math
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from sitecrawler.crawl.queue import QueueCounts
from sitecrawler.crawl.task import CrawlTask, TaskOutcome, TaskResult
from sitecrawler.store.redis_connection import RedisConnection
from sitecrawler.store.shared_queue import Acknowledgement, NewEntry, QueueEntry, QueueTotals, SharedQueue


class RedisQueue:
    def __init__(self, shared: SharedQueue) -> None:
        self._shared = shared
        # As they were when this worker saw the crawl finished. Another may yet think of something to try again.
        self._final: QueueTotals | None = None

    @property
    def other_workers(self) -> int:
        return self._shared.other_workers

    def open(self, *, restart: bool) -> bool:
        return self._shared.join(restart=restart)

    def update(self, found: Iterable[CrawlTask], settled: Iterable[TaskResult], stored: int = 0) -> None:
        offers = (NewEntry(task.key, task.host, task.depth, [task.url, task.referrer, *task.via]) for task in found)
        endings = (
            Acknowledgement(
                each.task.key,
                each.task.depth,
                each.outcome,
                each.outcome in (TaskOutcome.TEMPORARY_REDIRECT, TaskOutcome.TRANSIENT_FAILURE),
            )
            for each in settled
        )
        self._shared.update(offers, endings, {"stored": stored})

    def check_leases(self) -> None:
        self._shared.check_leases()

    def requeue(self, outcome: TaskOutcome) -> None:
        self._shared.requeue(outcome)

    def get_hosts(self, max_depth: int) -> list[str]:
        return self._shared.get_lanes(max_depth)

    def is_finished(self, max_depth: int) -> bool:
        self._final = self._shared.get_final_totals(max_depth)
        return self._final is not None

    def claim(self, host: str, max_depth: int, limit: int) -> list[CrawlTask]:
        self._final = None
        return list(map(_task, self._shared.claim(host, max_depth, limit)))

    def get_start_tasks(self) -> list[CrawlTask]:
        return list(map(_task, self._shared.get_roots()))

    def get_outcome(self, url: str) -> TaskOutcome | None:
        entry = self._shared.find(CrawlTask(url).key)
        return _task(entry).outcome if entry else None

    def count_waiting(self, max_depth: int) -> int:
        return self._shared.get_totals().count_waiting(max_depth)

    def get_counts(self, max_depth: int) -> QueueCounts:
        totals = self._final or self._shared.get_totals()
        waiting, outcomes = (
            totals.count_waiting(max_depth),
            {TaskOutcome(name): n for name, n in totals.outcomes.items()},
        )
        return QueueCounts(
            waiting, totals.count_waiting(math.inf) - waiting, outcomes, totals.counters.get("stored", 0)
        )

    def close(self, *, keep: bool) -> None:
        self._shared.leave(keep=keep)


def _task(entry: QueueEntry) -> CrawlTask:
    url, referrer, *via = entry.data
    outcome = TaskOutcome(entry.outcome) if entry.outcome else None
    return CrawlTask(url, entry.depth, referrer, tuple(via), outcome, entry.is_poison)


# MERGED sharing.start_urls: scrapy-redis's way to name a start: `LPUSH generic:start_urls URL`.


class RedisStartUrls:
    """They are not popped but stay until their crawl is done, so that every worker finds the same."""

    def __init__(self, connection: RedisConnection, spider: str) -> None:
        from scrapy_redis.defaults import START_URLS_KEY

        self._connection = connection
        self._key = START_URLS_KEY % {"name": spider}
        self._pushed: list[str] = connection.call(lambda: connection.client.lrange(self._key, 0, -1))

    @property
    def urls(self) -> list[str]:
        return sorted(map(_url_in, self._pushed))

    def remove(self) -> None:
        for text in self._pushed:
            self._connection.call(partial(self._connection.client.lrem, self._key, 0, text))


def _url_in(text: str) -> str:
    with suppress(ValueError, TypeError, KeyError):
        return str(json.loads(text)["url"])
    return text
