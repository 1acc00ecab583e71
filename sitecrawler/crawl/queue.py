"""What every queue back end offers."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol

from sqlalchemy import (
    Connection,
    Executable,
    Insert,
    Integer,
    Row,
    bindparam,
    case,
    delete,
    func,
    literal_column,
    select,
    update,
)

from sitecrawler.crawl.task import IMAGE_DEPTH, CrawlTask, TaskOutcome, TaskResult
from sitecrawler.exceptions import SitecrawlerError
from sitecrawler.store.bulk import batched, build_upsert
from sitecrawler.store.database import Database, acquire_lock
from sitecrawler.store.locks import Lock
from sitecrawler.store.schema import make_key, tasks

TOLERATED_UNREACHED = 0.05


@dataclass(frozen=True, slots=True)
class QueueCounts:
    waiting: int
    too_deep: int
    # Of pages alone.
    outcomes: dict[TaskOutcome, int]
    # The pages that this run's workers have stored together. None if the queue is not shared.
    stored_by_all: int | None = None

    @property
    def tried(self) -> int:
        return sum(
            self.outcomes.get(each, 0) for each in (TaskOutcome.PAGE, TaskOutcome.FAILED, TaskOutcome.TRANSIENT_FAILURE)
        )

    @property
    def has_too_many_transient_failures(self) -> bool:
        return self.outcomes.get(TaskOutcome.TRANSIENT_FAILURE, 0) > self.tried * TOLERATED_UNREACHED


class TaskQueue(Protocol):
    """Every URL that one crawl has met, at the least depth at which it was met: once as a page, once as an image.

    A shared one may raise LeasesLostError where it changes or looks for work.
    """

    @property
    def other_workers(self) -> int:
        """How many were at work when this one opened the queue."""

    def open(self, *, restart: bool) -> bool:
        """Take back abandoned leases and unreached URLs. Returns whether there is a crawl to resume."""

    def update(self, found: Iterable[CrawlTask], settled: Iterable[TaskResult], stored: int = 0) -> None:
        """Queue what was `found` and end the leases that are `settled`, both or neither. They `stored` so many pages.

        A fetched URL that is found at a lower depth is queued again, with its outcome.
        """

    def check_leases(self) -> None:
        """Raise LeasesLostError if this worker's leases have been taken back."""

    def requeue(self, outcome: TaskOutcome) -> None:
        """Have the URLs that ended with `outcome` fetched again."""

    def get_hosts(self, max_depth: int) -> list[str]:
        """The hosts that have tasks to claim."""

    def is_finished(self, max_depth: int) -> bool:
        """Whether there is nothing to claim, and no other worker who may yet find something."""

    def claim(self, host: str, max_depth: int, limit: int) -> list[CrawlTask]:
        """Lease the shallowest tasks of `host`."""

    def get_start_tasks(self) -> list[CrawlTask]:
        """The tasks at depth 0: the start URLs, and wherever they redirect."""

    def get_outcome(self, url: str) -> TaskOutcome | None:
        """Of `url` as a page."""

    def count_waiting(self, max_depth: int) -> int:
        """How many tasks are queued or leased. Cheaper than `counts`."""

    def get_counts(self, max_depth: int) -> QueueCounts: ...

    def close(self, *, keep: bool) -> None:
        """Leave the crawl. Unless it is to be kept for another run, forget it."""


# MERGED frontier.sql_queue: The local queue, in the store's database.
#
# A lock admits one process to a crawl, and is freed when that process dies. So every lease found at opening
# is abandoned, and a killed crawl resumes without waiting for any to expire.


QUEUED, LEASED, DONE = "queued", "leased", "done"

_LEASED_DEPTH = bindparam("leased_depth", type_=Integer)
# A task that was found at a lower depth while it was leased has links that are still too deep.
_SETTLE = (
    update(tasks)
    .where(tasks.c.crawl == bindparam("of_crawl"), tasks.c.key == bindparam("wanted"))
    .values(
        state=case((tasks.c.depth < _LEASED_DEPTH, QUEUED), else_=bindparam("next_state")),
        depth=case((tasks.c.depth < _LEASED_DEPTH, tasks.c.depth), else_=_LEASED_DEPTH),
    )
)


class SqlQueue:
    other_workers = 0

    def __init__(self, database: Database, crawl: str) -> None:
        self._database = database
        self._crawl = crawl
        self._ours = tasks.c.crawl == crawl
        self._lock: Lock | None = None

    def open(self, *, restart: bool) -> bool:
        self._lock = acquire_lock(self._database, self._crawl)
        if self._lock is None:
            raise SitecrawlerError(
                f"Another process is already running this crawl in {self._database.folder.store_location}. "
                "Wait for it, or stop it: this command will then carry on from there."
            )
        self.requeue(TaskOutcome.TRANSIENT_FAILURE)
        if restart:
            self._change(delete(tasks).where(self._ours))
        self._change(update(tasks).where(self._ours, tasks.c.state == LEASED).values(state=QUEUED))
        return bool(self._database.fetch_all(select(tasks.c.id).where(self._ours).limit(1)))

    def check_leases(self) -> None:
        """Do nothing, because one process holds all the leases of a local queue."""

    def requeue(self, outcome: TaskOutcome) -> None:
        self._change(update(tasks).where(self._ours, tasks.c.outcome == outcome).values(state=QUEUED, outcome=None))

    def update(self, found: Iterable[CrawlTask], settled: Iterable[TaskResult], stored: int = 0) -> None:
        found = list(found)  # the write may be done twice
        endings = [
            {
                "of_crawl": self._crawl,
                "wanted": result.task.key,
                "leased_depth": result.task.depth,
                "outcome": result.outcome,
                "next_state": DONE if result.outcome else QUEUED,
            }
            for result in settled
        ]

        def save(connection: Connection) -> None:
            for batch in batched(found):  # a sitemap brings 50,000
                connection.execute(_offer(connection.dialect.name), list(map(self._queued, batch)))
            if endings:
                connection.execute(_SETTLE, endings)

        self._database.write(save)

    def get_hosts(self, max_depth: int) -> list[str]:
        query = select(tasks.c.host).distinct().where(self._ours, tasks.c.state == QUEUED, tasks.c.depth <= max_depth)
        return [host for (host,) in self._database.fetch_all(query)]

    def is_finished(self, max_depth: int) -> bool:
        return not self.get_hosts(max_depth)

    def claim(self, host: str, max_depth: int, limit: int) -> list[CrawlTask]:
        query = select(tasks).where(
            self._ours, tasks.c.state == QUEUED, tasks.c.host == host, tasks.c.depth <= max_depth
        )
        # In two steps, so that a write which is done twice leases no more than it hands out.
        if rows := self._database.fetch_all(query.order_by(tasks.c.depth, tasks.c.id).limit(limit)):
            self._change(update(tasks).where(tasks.c.id.in_([row.id for row in rows])).values(state=LEASED))
        return [_task(row) for row in rows]

    def get_start_tasks(self) -> list[CrawlTask]:
        return [
            _task(row)
            for row in self._database.fetch_all(
                select(tasks).where(self._ours, tasks.c.depth == 0).order_by(tasks.c.id)
            )
        ]

    def get_outcome(self, url: str) -> TaskOutcome | None:
        query = select(tasks.c.outcome).where(self._ours, tasks.c.key == make_key(url))
        return next((TaskOutcome(name) for (name,) in self._database.fetch_all(query) if name), None)

    def count_waiting(self, max_depth: int) -> int:
        return self._count(tasks.c.state.in_([QUEUED, LEASED]), tasks.c.depth <= max_depth)

    def get_counts(self, max_depth: int) -> QueueCounts:
        by_outcome = select(tasks.c.outcome, func.count()).where(self._ours, tasks.c.depth != IMAGE_DEPTH)
        outcomes = {
            TaskOutcome(name): count
            for name, count in self._database.fetch_all(by_outcome.group_by(tasks.c.outcome))
            if name
        }
        return QueueCounts(self.count_waiting(max_depth), self._count(tasks.c.depth > max_depth), outcomes)

    def close(self, *, keep: bool) -> None:
        try:
            if not keep:
                self._change(delete(tasks).where(self._ours))
        finally:
            if self._lock:
                self._lock.release()

    def _queued(self, task: CrawlTask) -> dict[str, Any]:
        return {
            "crawl": self._crawl,
            "key": task.key,
            "url": task.url,
            "host": task.host,
            "depth": task.depth,
            "referrer": task.referrer,
            "via": task.via,
            "state": QUEUED,
        }

    def _count(self, *conditions: Any) -> int:
        return int(self._database.fetch_all(select(func.count()).where(self._ours, *conditions))[0][0])

    def _change(self, statement: Executable) -> None:
        self._database.write(lambda connection: connection.execute(statement))


@cache
def _offer(dialect: str) -> Insert:
    """A URL that is known changes only if it is now found at a lower depth."""

    def changes(offered: Any) -> dict[str, Any]:
        # Spelled out, because PyMySQL takes no parameter in this part of a statement for many rows.
        state = case((tasks.c.state == literal_column(f"'{DONE}'"), offered.state), else_=tasks.c.state)
        return {"state": state, "referrer": offered.referrer, "via": offered.via, "depth": offered.depth}

    return build_upsert(dialect, tasks, ["crawl", "key"], changes, only_if=lambda new: new.depth < tasks.c.depth)


def _task(row: Row[Any]) -> CrawlTask:
    return CrawlTask(
        row.url, row.depth, row.referrer, tuple(row.via), TaskOutcome(row.outcome) if row.outcome else None
    )
