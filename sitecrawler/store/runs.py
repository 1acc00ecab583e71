"""Stores the log of crawl runs. A run without an end time is still going, or was killed."""

from dataclasses import dataclass

from sqlalchemy import Connection, func, insert, select, update

from sitecrawler.items import utc_timestamp
from sitecrawler.store.schema import runs


@dataclass(frozen=True, slots=True)
class RunRecord:
    """Holds one run of a crawl as the `runs` table records it. The last five fields are None until the run ends."""

    id: int
    crawl: str
    # The start URLs, joined by spaces.
    start: str
    max_depth: int
    started_at: str
    got_cookies: bool
    ended_at: str | None
    ending: str | None
    exit_status: int | None
    stored: int | None
    failed: int | None


def start_run(connection: Connection, crawl: str, start: str, max_depth: int) -> int:
    """Record the start of a run, and return the run's id."""
    values = {"crawl": crawl, "start": start, "max_depth": max_depth}
    result = connection.execute(insert(runs).values(started_at=utc_timestamp(), **values))
    assert result.inserted_primary_key is not None
    return int(result.inserted_primary_key[0])


def record_cookies(connection: Connection, run: int) -> None:
    """Record that a site has set cookies during this run."""
    connection.execute(update(runs).where(runs.c.id == run).values(got_cookies=True))


def has_received_cookies(connection: Connection, crawl: str) -> bool:
    """Return True if a site has set cookies during any run of this crawl."""
    query = select(runs.c.id).where(runs.c.crawl == crawl, runs.c.got_cookies).limit(1)
    return connection.execute(query).first() is not None


def find_crawls_by_start(connection: Connection, start: str) -> list[str]:
    """Return the ids of all crawls that have run from these start URLs, which are joined by spaces."""
    return list(connection.scalars(select(runs.c.crawl).distinct().where(runs.c.start == start)))


def finish_run(connection: Connection, run: int, *, ending: str, exit_status: int, stored: int, failed: int) -> None:
    """Record the end of a run: how it ended, its exit status, and how many pages it stored and how many failed."""
    values = {"ending": ending, "exit_status": exit_status, "stored": stored, "failed": failed}
    connection.execute(update(runs).where(runs.c.id == run).values(ended_at=utc_timestamp(), **values))


def get_latest_runs(connection: Connection) -> list[RunRecord]:
    """Return the last run of each crawl, newest first.

    The last run is chosen by its end time, since the last of several workers to join may not be the last to leave.
    """
    last_activity = func.coalesce(runs.c.ended_at, runs.c.started_at)
    rank = func.row_number().over(partition_by=runs.c.crawl, order_by=(last_activity.desc(), runs.c.id.desc()))
    ranked = select(runs.c.id, rank.label("rank")).subquery()
    last_ids = select(ranked.c.id).where(ranked.c.rank == 1)
    query = select(runs).where(runs.c.id.in_(last_ids)).order_by(runs.c.id.desc())
    return [RunRecord(*row) for row in connection.execute(query)]
