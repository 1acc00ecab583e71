"""Keeps a crawl's tasks in the store's database, for a single process."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, TypeVar

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    Insert,
    Integer,
    Row,
    bindparam,
    case,
    func,
    literal_column,
    select,
)

from sitecrawler.crawl.queue import QueueCounts
from sitecrawler.crawl.task import IMAGE_DEPTH, CrawlTask, CustomRequest, TaskOutcome, TaskResult
from sitecrawler.exceptions import SitecrawlerError
from sitecrawler.store.bulk import batched, build_upsert
from sitecrawler.store.database import Database, acquire_lock
from sitecrawler.store.locks import Lock
from sitecrawler.store.schema import make_key, tasks

QUEUED, LEASED, DONE = "queued", "leased", "done"

Result = TypeVar("Result")
Rows = Sequence[Row[*tuple[Any, ...]]]

# The queries that look for work name each lease that is not yet written, so there must not be many.
_MAX_UNWRITTEN_LEASES = 500
_MAX_KNOWN_KEYS = 20_000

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
    abandoned, and a killed crawl resumes without waiting for leases to expire. As nobody else changes its
    tasks, it writes a lease only with its next update, and remembers what it has read until then.
    """

    is_shared = False
    other_workers = 0

    def __init__(self, database: Database, crawl: str) -> None:
        self._database = database
        self._crawl = crawl
        self._in_crawl = tasks.c.crawl == crawl
        self._lock: Lock | None = None
        # The keys of the tasks that were leased since the last write, and those of these tasks that have no row yet.
        self._unwritten_leases: list[str] = []
        self._unwritten_tasks: list[CrawlTask] = []
        # The keys of all tasks, while a crawl that this process has begun on a distant server is small.
        self._known_keys: set[str] | None = None
        self._answers: dict[tuple[str, int], Rows] = {}
        # For each host, the depth up to which all its tasks have been claimed since the last write.
        self._drained_depths: dict[str, int] = {}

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
        elif self._database.is_distant:
            self._known_keys = set()
        return is_resumed

    def update(self, found: Iterable[CrawlTask], results: Iterable[TaskResult], stored: int = 0) -> None:
        found, results = list(found), list(results)
        if found or results or self._unwritten_tasks:
            self.update_after(lambda _: None, found, results)

    def update_after(
        self, work: Callable[[Connection], Result], found: Sequence[CrawlTask], results: Sequence[TaskResult]
    ) -> Result:
        """Return `work(connection)`, which writes to the store, and do what `update` does in the same transaction."""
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

        def save(connection: Connection) -> Result:
            value = work(connection)
            self._enqueue(connection, found)
            if acknowledgements:
                connection.execute(_ACKNOWLEDGE, acknowledgements)
            return value

        self._remember_keys(found)
        return self._write(save)

    def has_requests_in_memory(self) -> bool:
        """Return whether any task stands for a request that only the process which queued it has had."""
        # Only a memory key, which comes last, makes the JSON end in a string.
        query = select(tasks.c.id).where(self._in_crawl, tasks.c.custom.like('%"]'))
        return bool(self._database.fetch_all(query.limit(1)))

    def check_leases(self) -> None:
        """Do nothing, because one process holds all the leases of a local queue."""

    def requeue(self, outcome: TaskOutcome) -> None:
        statement = tasks.update().where(self._in_crawl, tasks.c.outcome == outcome)
        self._execute(statement.values(state=QUEUED, outcome=None))

    def get_hosts(self, max_depth: int) -> list[str]:
        query = select(tasks.c.host).where(self._can_claim(max_depth)).distinct()
        return [host for (host,) in self._fetch_once(("hosts", max_depth), query)]

    def is_finished(self, max_depth: int) -> bool:
        return not self.get_hosts(max_depth)

    def claim(self, host: str, max_depth: int, limit: int) -> list[CrawlTask]:
        if self._is_drained(host, max_depth):
            return []
        if len(self._unwritten_leases) > _MAX_UNWRITTEN_LEASES:
            self._write(lambda _: None)
        query = select(tasks).where(self._can_claim(max_depth), tasks.c.host == host)
        if rows := self._database.fetch_all(query.order_by(tasks.c.depth, tasks.c.id).limit(limit)):
            self._unwritten_leases += (row.key for row in rows)
            self._answers.clear()
        if len(rows) < limit:
            self._drained_depths[host] = max_depth
        return [_row_to_task(row) for row in rows]

    def claim_found(self, host: str, max_depth: int, found: Sequence[CrawlTask]) -> bool:
        """Lease these tasks of `host` with no query, if `update` and then `claim` would surely give just them.

        Return whether it did. They are enqueued by the next write, so no later than the acknowledgement of the pages
        that link to them. A chain of "next" links would otherwise wait for a distant server at every page.
        """
        keys = {task.key for task in found}
        if self._known_keys is None or not self._is_drained(host, max_depth):
            return False
        if len(keys) < len(found) or not self._known_keys.isdisjoint(keys):
            return False
        self._remember_keys(found)
        self._unwritten_tasks += found
        self._unwritten_leases += keys
        return True

    def get_start_tasks(self) -> list[CrawlTask]:
        query = select(tasks).where(self._in_crawl, tasks.c.depth == 0).order_by(tasks.c.id)
        return [_row_to_task(row) for row in self._database.fetch_all(query)]

    def get_outcome(self, url: str) -> TaskOutcome | None:
        query = select(tasks.c.outcome).where(self._in_crawl, tasks.c.key == make_key(url))
        return next((TaskOutcome(name) for (name,) in self._database.fetch_all(query) if name), None)

    def filter_unfetched(self, urls: Sequence[str]) -> list[str]:
        by_key = {make_key(url): url for url in urls}
        query = select(tasks.c.key).where(self._in_crawl, tasks.c.key.in_(by_key), tasks.c.outcome.is_not(None))
        fetched = {key for (key,) in self._database.fetch_all(query)}
        return [url for key, url in by_key.items() if key not in fetched]

    def count_waiting(self, max_depth: int) -> int:
        query = select(func.count()).where(self._in_crawl, _is_waiting(max_depth))
        [(count,)] = self._fetch_once(("waiting", max_depth), query)
        return int(count) + len(self._unwritten_tasks)

    def get_counts(self, max_depth: int) -> QueueCounts:
        conditions = (tasks.c.depth != IMAGE_DEPTH, _is_waiting(max_depth), tasks.c.depth > max_depth)
        query = select(tasks.c.outcome, *(func.count(case((condition, 1))) for condition in conditions))
        rows = self._fetch_once(("counts", max_depth), query.where(self._in_crawl).group_by(tasks.c.outcome))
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

    def _enqueue(self, connection: Connection, found: Sequence[CrawlTask]) -> None:
        for batch in batched(found):  # One sitemap can bring 50,000 tasks.
            connection.execute(_build_enqueue(connection.dialect.name), list(map(self._task_to_row, batch)))

    def _remember_keys(self, found: Sequence[CrawlTask]) -> None:
        if self._known_keys is not None:
            self._known_keys.update(task.key for task in found)
            if len(self._known_keys) > _MAX_KNOWN_KEYS:
                self._known_keys = None

    def _is_drained(self, host: str, max_depth: int) -> bool:
        return host in self._drained_depths and max_depth <= self._drained_depths[host]

    def _can_claim(self, max_depth: int) -> ColumnElement[bool]:
        is_queued = self._in_crawl & (tasks.c.state == QUEUED) & (tasks.c.depth <= max_depth)
        return is_queued & tasks.c.key.not_in(self._unwritten_leases) if self._unwritten_leases else is_queued

    def _fetch_once(self, key: tuple[str, int], query: Executable) -> Rows:
        """Return the rows of a query, which is sent again only after the tasks have changed."""
        if key not in self._answers:
            self._answers[key] = self._database.fetch_all(query)
        return self._answers[key]

    def _execute(self, statement: Executable) -> None:
        self._write(lambda connection: connection.execute(statement))

    def _write(self, work: Callable[[Connection], Result]) -> Result:
        """Return `work(connection)` from a transaction that first records the leases given since the last one."""

        def save(connection: Connection) -> Result:
            self._enqueue(connection, self._unwritten_tasks)
            for keys in batched(self._unwritten_leases):
                connection.execute(tasks.update().where(self._in_crawl, tasks.c.key.in_(keys)).values(state=LEASED))
            return work(connection)

        self._answers.clear()
        self._drained_depths.clear()
        value = self._database.write(save)
        self._unwritten_leases, self._unwritten_tasks = [], []
        return value


def _is_waiting(max_depth: int) -> ColumnElement[bool]:
    return tasks.c.state.in_([QUEUED, LEASED]) & (tasks.c.depth <= max_depth)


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
