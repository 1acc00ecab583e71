"""Keeps a crawl's tasks in the store's database, for a single process."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from sqlalchemy import Connection, Executable, Insert, Integer, Row, bindparam, case, func, literal_column, select

from sitecrawler.crawl.queue import QueueCounts
from sitecrawler.crawl.task import IMAGE_DEPTH, CrawlTask, CustomRequest, TaskOutcome, TaskResult
from sitecrawler.exceptions import SitecrawlerError
from sitecrawler.store.bulk import batched, build_upsert
from sitecrawler.store.database import Database, acquire_lock
from sitecrawler.store.locks import Lock
from sitecrawler.store.schema import make_key, tasks

QUEUED, LEASED, DONE = "queued", "leased", "done"

_LEASED_DEPTH = bindparam("leased_depth", type_=Integer)
# A task that was found at a lower depth while it was leased is queued again, since its links are still too deep.
_ACKNOWLEDGE = (
    tasks.update()
    .where(tasks.c.crawl == bindparam("crawl_id"), tasks.c.key == bindparam("task_key"))
    .values(
        state=case((tasks.c.depth < _LEASED_DEPTH, QUEUED), else_=bindparam("next_state")),
        depth=case((tasks.c.depth < _LEASED_DEPTH, tasks.c.depth), else_=_LEASED_DEPTH),
    )
)


class SqlQueue:
    """Implements `TaskQueue` in the store's database, for a crawl that is not shared.

    A lock admits one process to a crawl, and is released when that process dies. So every lease found on opening is
    abandoned, and a killed crawl resumes without waiting for leases to expire.
    """

    is_shared = False
    other_workers = 0

    def __init__(self, database: Database, crawl: str) -> None:
        self._database = database
        self._crawl = crawl
        self._in_crawl = tasks.c.crawl == crawl
        self._lock: Lock | None = None

    def open(self, *, restart: bool) -> bool:
        self._lock = acquire_lock(self._database, self._crawl)
        if self._lock is None:
            raise SitecrawlerError(
                f"Another process is already running this crawl in {self._database.folder.store_location}. "
                "Wait for it, or stop it: this command will then carry on from there."
            )
        if restart:
            self._execute(tasks.delete().where(self._in_crawl))
        if is_resumed := bool(self._database.fetch_all(select(tasks.c.id).where(self._in_crawl).limit(1))):
            self.requeue(TaskOutcome.TRANSIENT_FAILURE)
            self._execute(tasks.update().where(self._in_crawl, tasks.c.state == LEASED).values(state=QUEUED))
        return is_resumed

    def update(self, found: Iterable[CrawlTask], results: Iterable[TaskResult], stored: int = 0) -> None:
        found = list(found)  # The write is repeated after an outage.
        acknowledgements = [
            {
                "crawl_id": self._crawl,
                "task_key": result.task.key,
                "leased_depth": result.task.depth,
                "outcome": result.outcome,
                "next_state": DONE if result.outcome else QUEUED,
            }
            for result in results
        ]

        def save(connection: Connection) -> None:
            for batch in batched(found):  # One sitemap can bring 50,000 tasks.
                connection.execute(_build_enqueue(connection.dialect.name), list(map(self._task_to_row, batch)))
            if acknowledgements:
                connection.execute(_ACKNOWLEDGE, acknowledgements)

        if found or acknowledgements:
            self._database.write(save)

    def has_requests_in_memory(self) -> bool:
        """Return whether any task stands for a request that only the process which queued it has had."""
        # Only a memory key, which comes last, makes the JSON end in a string.
        return bool(self._count(tasks.c.custom.like('%"]')))

    def check_leases(self) -> None:
        """Do nothing, because one process holds all the leases of a local queue."""

    def requeue(self, outcome: TaskOutcome) -> None:
        statement = tasks.update().where(self._in_crawl, tasks.c.outcome == outcome)
        self._execute(statement.values(state=QUEUED, outcome=None))

    def get_hosts(self, max_depth: int) -> list[str]:
        query = select(tasks.c.host).where(self._in_crawl, tasks.c.state == QUEUED, tasks.c.depth <= max_depth)
        return [host for (host,) in self._database.fetch_all(query.distinct())]

    def is_finished(self, max_depth: int) -> bool:
        return not self.get_hosts(max_depth)

    def claim(self, host: str, max_depth: int, limit: int) -> list[CrawlTask]:
        query = select(tasks).where(
            self._in_crawl, tasks.c.state == QUEUED, tasks.c.host == host, tasks.c.depth <= max_depth
        )
        # Select and update are separate, so that repeating the write leases no more tasks than are returned.
        if rows := self._database.fetch_all(query.order_by(tasks.c.depth, tasks.c.id).limit(limit)):
            self._execute(tasks.update().where(tasks.c.id.in_([row.id for row in rows])).values(state=LEASED))
        return [_row_to_task(row) for row in rows]

    def get_start_tasks(self) -> list[CrawlTask]:
        query = select(tasks).where(self._in_crawl, tasks.c.depth == 0).order_by(tasks.c.id)
        return [_row_to_task(row) for row in self._database.fetch_all(query)]

    def get_outcome(self, url: str) -> TaskOutcome | None:
        query = select(tasks.c.outcome).where(self._in_crawl, tasks.c.key == make_key(url))
        return next((TaskOutcome(name) for (name,) in self._database.fetch_all(query) if name), None)

    def count_waiting(self, max_depth: int) -> int:
        return self._count(tasks.c.state.in_([QUEUED, LEASED]), tasks.c.depth <= max_depth)

    def get_counts(self, max_depth: int) -> QueueCounts:
        is_waiting = tasks.c.state.in_([QUEUED, LEASED]) & (tasks.c.depth <= max_depth)
        conditions = (tasks.c.depth != IMAGE_DEPTH, is_waiting, tasks.c.depth > max_depth)
        query = select(tasks.c.outcome, *(func.count(case((condition, 1))) for condition in conditions))
        rows = self._database.fetch_all(query.where(self._in_crawl).group_by(tasks.c.outcome))
        outcomes = {TaskOutcome(name): count for name, count, _, _ in rows if name and count}
        return QueueCounts(sum(row[2] for row in rows), sum(row[3] for row in rows), outcomes)

    def close(self, *, keep: bool) -> None:
        try:
            if not keep:
                self._execute(tasks.delete().where(self._in_crawl))
        finally:
            if self._lock:
                self._lock.release()

    def _task_to_row(self, task: CrawlTask) -> dict[str, Any]:
        return {
            "crawl": self._crawl,
            "key": task.key,
            "url": task.url,
            "host": task.host,
            "depth": task.depth,
            "referrer": task.referrer,
            "via": task.via,
            "custom": task.custom.to_json() if task.custom else None,
            "state": QUEUED,
        }

    def _count(self, *conditions: Any) -> int:
        return int(self._database.fetch_all(select(func.count()).where(self._in_crawl, *conditions))[0][0])

    def _execute(self, statement: Executable) -> None:
        self._database.write(lambda connection: connection.execute(statement))


@cache
def _build_enqueue(dialect: str) -> Insert:
    """Return the statement that inserts a task, or updates a known task if it is now found at a lower depth."""

    def changes(new: Any) -> dict[str, Any]:
        # The state is a literal, because PyMySQL accepts no parameter in this clause of a multi-row insert.
        state = case((tasks.c.state == literal_column(f"'{DONE}'"), new.state), else_=tasks.c.state)
        return {"state": state, "referrer": new.referrer, "via": new.via, "depth": new.depth}

    return build_upsert(dialect, tasks, ["crawl", "key"], changes, only_if=lambda new: new.depth < tasks.c.depth)


def _row_to_task(row: Row[Any]) -> CrawlTask:
    outcome = TaskOutcome(row.outcome) if row.outcome else None
    custom = CustomRequest.from_json(row.custom) if row.custom else None
    return CrawlTask(row.url, row.depth, row.referrer, tuple(row.via), outcome, custom=custom)
