"""Defines the interface of a crawl's task queue, which `sql_queue.py` and `redis_queue.py` implement."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from sitecrawler.crawl.task import CrawlTask, TaskOutcome, TaskResult
from sitecrawler.stats import is_over_failure_limit


@dataclass(frozen=True, slots=True)
class QueueCounts:
    """Holds how many of a crawl's tasks are waiting, are beyond the depth limit, or have ended with each outcome."""

    waiting: int
    too_deep: int
    # Image tasks are not counted here.
    outcomes: dict[TaskOutcome, int]
    # The number of pages that all workers of this run have stored, or None if the queue is not shared.
    stored_by_all: int | None = None

    @property
    def tried(self) -> int:
        """Return how many URLs gave a page or a failure. Redirects and skipped URLs do not count."""
        counted = (TaskOutcome.PAGE, TaskOutcome.FAILED, TaskOutcome.TRANSIENT_FAILURE)
        return sum(self.outcomes.get(outcome, 0) for outcome in counted)

    @property
    def has_too_many_transient_failures(self) -> bool:
        return is_over_failure_limit(self.outcomes.get(TaskOutcome.TRANSIENT_FAILURE, 0), self.tried)


class TaskQueue(Protocol):
    """Defines the protocol of a queue that holds each URL of a crawl at its lowest depth, once as page and as image.

    A shared queue may raise LeasesLostError from any method that changes it or looks for work.
    """

    is_shared: bool

    @property
    def other_workers(self) -> int:
        """Return how many other workers were running when this one opened the queue."""

    def open(self, *, restart: bool) -> bool:
        """Requeue abandoned leases and transient failures, and return whether there is a crawl to resume.

        `restart` drops an unfinished crawl's tasks, unless other workers are on it. A local queue raises
        SitecrawlerError if another process is running the crawl.
        """

    def update(self, found: Iterable[CrawlTask], results: Iterable[TaskResult], stored: int = 0) -> None:
        """Atomically enqueue the `found` tasks, acknowledge the `results`, and count `stored` more pages.

        A fetched URL that is found at a lower depth is queued again, and keeps its outcome.
        """

    def check_leases(self) -> None:
        """Raise LeasesLostError if this worker's leases have been taken back."""

    def requeue(self, outcome: TaskOutcome) -> None:
        """Have the URLs that ended with `outcome` fetched again."""

    def get_hosts(self, max_depth: int) -> list[str]:
        """Return the hosts that have tasks to claim."""

    def is_finished(self, max_depth: int) -> bool:
        """Return whether there is nothing to claim, and no other worker holds a lease that could add tasks."""

    def claim(self, host: str, max_depth: int, limit: int) -> list[CrawlTask]:
        """Lease and return up to `limit` tasks of `host`, shallowest first."""

    def get_start_tasks(self) -> list[CrawlTask]:
        """Return the tasks at depth 0: the start URLs and the targets of their redirects."""

    def get_outcome(self, url: str) -> TaskOutcome | None:
        """Return the outcome of fetching `url` as a page, or None if it has none yet."""

    def filter_unfetched(self, urls: Sequence[str]) -> list[str]:
        """Return those of a few hundred `urls` that have no outcome as a page yet."""

    def count_waiting(self, max_depth: int) -> int:
        """Return how many tasks are queued or leased. This is cheaper than `get_counts`."""

    def get_counts(self, max_depth: int) -> QueueCounts: ...

    def close(self, *, keep: bool) -> None:
        """Leave the crawl, and delete its tasks unless `keep` is set so that another run can resume it."""
