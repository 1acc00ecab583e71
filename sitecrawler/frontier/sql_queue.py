"""The local queue, in the store's database.

A file lock admits one process to a crawl, and the system frees it when that process dies. So every lease
found at opening is abandoned, and a killed crawl resumes without waiting for any to expire.
"""

from collections.abc import Iterable
from typing import Any

from filelock import BaseFileLock
from sqlalchemy import Connection, Integer, Row, bindparam, case, delete, func, select, update
from sqlalchemy.dialects.sqlite import insert

from sitecrawler.errors import SitecrawlerError
from sitecrawler.frontier.queue import Counts
from sitecrawler.frontier.task import IMAGE_DEPTH, Outcome, Result, Task
from sitecrawler.store.database import Database
from sitecrawler.store.locks import take_lock
from sitecrawler.store.schema import key_of, tasks

QUEUED, LEASED, DONE = "queued", "leased", "done"

_INSERT = insert(tasks).values(state=QUEUED)
_OFFER = _INSERT.on_conflict_do_update(
    ["crawl", "key"],
    set_={
        "depth": _INSERT.excluded.depth,
        "referrer": _INSERT.excluded.referrer,
        "via": _INSERT.excluded.via,
        "state": case((tasks.c.state == DONE, QUEUED), else_=tasks.c.state),
    },
    where=_INSERT.excluded.depth < tasks.c.depth,
)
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
        self._lock: BaseFileLock | None = None

    def open(self, *, restart: bool) -> bool:
        self._lock = take_lock(self._database.folder, self._crawl)
        if self._lock is None:
            raise SitecrawlerError(
                f"Another process is already running this crawl in {self._database.folder.path}. "
                "Wait for it, or stop it: this command will then carry on from there."
            )
        self.requeue(Outcome.UNREACHED)
        with self._database.writing() as connection:
            if restart:
                connection.execute(delete(tasks).where(self._ours))
            connection.execute(update(tasks).where(self._ours, tasks.c.state == LEASED).values(state=QUEUED))
            return connection.execute(select(tasks.c.id).where(self._ours).limit(1)).first() is not None

    def requeue(self, outcome: Outcome) -> None:
        ended_so = update(tasks).where(self._ours, tasks.c.outcome == outcome)
        with self._database.writing() as connection:
            connection.execute(ended_so.values(state=QUEUED, outcome=None))

    def update(self, found: Iterable[Task], settled: Iterable[Result], stored: int = 0) -> None:
        offers = [
            {
                "crawl": self._crawl,
                "key": task.key,
                "url": task.url,
                "host": task.host,
                "depth": task.depth,
                "referrer": task.referrer,
                "via": task.via,
            }
            for task in found
        ]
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
        with self._database.writing() as connection:
            if offers:
                connection.execute(_OFFER, offers)
            if endings:
                connection.execute(_SETTLE, endings)

    def hosts(self, max_depth: int) -> list[str]:
        query = select(tasks.c.host).distinct().where(self._ours, tasks.c.state == QUEUED, tasks.c.depth <= max_depth)
        with self._database.reading() as connection:
            return list(connection.scalars(query))

    def is_finished(self, max_depth: int) -> bool:
        return not self.hosts(max_depth)

    def claim(self, host: str, max_depth: int, limit: int) -> list[Task]:
        query = select(tasks).where(
            self._ours, tasks.c.state == QUEUED, tasks.c.host == host, tasks.c.depth <= max_depth
        )
        with self._database.writing() as connection:
            rows = connection.execute(query.order_by(tasks.c.depth, tasks.c.id).limit(limit)).all()
            if rows:
                connection.execute(update(tasks).where(tasks.c.id.in_(row.id for row in rows)).values(state=LEASED))
        return [_task(row) for row in rows]

    def starts(self) -> list[Task]:
        query = select(tasks).where(self._ours, tasks.c.depth == 0).order_by(tasks.c.id)
        with self._database.reading() as connection:
            return [_task(row) for row in connection.execute(query)]

    def outcome(self, url: str) -> Outcome | None:
        with self._database.reading() as connection:
            found = connection.scalar(select(tasks.c.outcome).where(self._ours, tasks.c.key == key_of(url)))
        return Outcome(found) if found else None

    def waiting(self, max_depth: int) -> int:
        with self._database.reading() as connection:
            return self._count(connection, tasks.c.state.in_([QUEUED, LEASED]), tasks.c.depth <= max_depth)

    def counts(self, max_depth: int) -> Counts:
        by_outcome = select(tasks.c.outcome, func.count()).where(self._ours, tasks.c.depth != IMAGE_DEPTH)
        with self._database.reading() as connection:
            outcomes = {
                Outcome(name): count for name, count in connection.execute(by_outcome.group_by(tasks.c.outcome)) if name
            }
            too_deep = self._count(connection, tasks.c.depth > max_depth)
        return Counts(self.waiting(max_depth), too_deep, outcomes)

    def close(self, *, keep: bool) -> None:
        try:
            if not keep:
                with self._database.writing() as connection:
                    connection.execute(delete(tasks).where(self._ours))
        finally:
            if self._lock:
                self._lock.release()

    def _count(self, connection: Connection, *conditions: Any) -> int:
        return connection.execute(select(func.count()).where(self._ours, *conditions)).scalar_one()


def _task(row: Row[Any]) -> Task:
    return Task(row.url, row.depth, row.referrer, tuple(row.via), Outcome(row.outcome) if row.outcome else None)
