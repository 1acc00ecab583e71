"""Stores the log of each source's runs, and whether the source is broken.

A run without an end time is still going, or was killed.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from enum import StrEnum

from sqlalchemy import Connection, bindparam, case, delete, func, insert, select, update

from sitecrawler.items import utc_timestamp
from sitecrawler.store import schema, sources
from sitecrawler.store.events import EventKind, EventLog
from sitecrawler.store.history_limits import may_need_pruning, prune_history
from sitecrawler.store.schema import runs

# A list may be run every minute, so only this many of its runs are kept. A crawl's runs are all kept, because they
# hold the ids under which its links are stored.
MAX_LIST_RUNS = 100

_OF_SOURCE = runs.c.source_id == bindparam("source")
_SELECT_OLDEST_KEPT = select(runs.c.id).where(_OF_SOURCE).order_by(runs.c.id.desc()).offset(MAX_LIST_RUNS - 1).limit(1)
# MySQL lets a DELETE read its own table only through a derived one.
_OLDEST_KEPT = select(_SELECT_OLDEST_KEPT.subquery()).scalar_subquery()
_DELETE_OLDER = delete(runs).where(_OF_SOURCE, runs.c.id < _OLDEST_KEPT, runs.c.crawl.is_(None))
_UPDATE = update(runs).where(runs.c.id == bindparam("run"))


class RunEnding(StrEnum):
    """Enumerates how a run can end: finished, at a limit, interrupted or failed."""

    FINISHED = "finished"
    MAX_PAGES = "max_pages"
    SCRAPY_LIMIT = "scrapy_limit"
    INTERRUPTED = "interrupted"
    FAILED = "failed"

    @property
    def exit_status(self) -> int:
        return 1 if self in (RunEnding.FAILED, RunEnding.INTERRUPTED) else 0


@dataclass(frozen=True, slots=True)
class RunRecord:
    """Holds one run as the `runs` table records it. The last six fields are None until the run ends."""

    id: int
    source_id: int
    # The next three fields are None for a list. `start` has the start URLs, joined by spaces.
    crawl: str | None
    start: str | None
    max_depth: int | None
    started_at: str
    ended_at: str | None
    ending: str | None
    exit_status: int | None
    stored: int | None
    failed: int | None
    problem: str | None


def start_run(connection: Connection, /, source_id: int, **crawl_values: object) -> EventLog:
    """Record the start of a source's run, and return its event log. A crawl gives `crawl`, `start` and `max_depth`."""
    result = connection.execute(insert(runs), {"source_id": source_id, "started_at": utc_timestamp(), **crawl_values})
    assert result.inserted_primary_key is not None
    connection.execute(_DELETE_OLDER, {"source": source_id})
    return EventLog(source_id, int(result.inserted_primary_key[0]))


def finish_run(
    connection: Connection,
    log: EventLog,
    ending: RunEnding,
    *,
    problem: str | None = None,
    stored: int = 0,
    failed: int = 0,
    stats: Mapping[str, int] | None = None,
) -> None:
    """Record how a run has ended, with the cause of a failure, its counts of pages, and any other `stats`.

    A failed run makes its source broken, and a successful one makes it recover, each with an event if that is a change.
    An interrupted run proves neither. The history of changes is pruned too.
    """
    now = utc_timestamp()
    values = {"ending": ending, "exit_status": ending.exit_status, "problem": problem, "stats": stats}
    connection.execute(_UPDATE, {"run": log.run_id, "ended_at": now, "stored": stored, "failed": failed, **values})
    query = select(schema.sources.c.problem.is_not(None), may_need_pruning(log))
    was_broken, should_prune = connection.execute(query.where(schema.sources.c.id == log.source_id)).one()
    if should_prune:
        prune_history(connection, log)
    if ending is RunEnding.FAILED:
        sources.edit(connection, log.source_id, problem=problem or "The run failed.")
        if not was_broken:
            log.add_for_source(connection, EventKind.BROKEN, problem)
    elif ending is not RunEnding.INTERRUPTED:
        sources.edit(connection, log.source_id, problem=None, last_success_at=now)
        if was_broken:
            log.add_for_source(connection, EventKind.RECOVERED, None)


def record_failed_run(connection: Connection, source_id: int, problem: str) -> None:
    """Record a run that failed before it could fetch anything, as with a bad config. Its source is then broken."""
    finish_run(connection, start_run(connection, source_id), RunEnding.FAILED, problem=problem)


def record_cookies(connection: Connection, run: int) -> None:
    """Record that a site has set cookies during this run."""
    connection.execute(_UPDATE, {"run": run, "got_cookies": True})


def record_joining(connection: Connection, run: int) -> None:
    """Record that this run has joined others of its crawl, so that those are not taken to have been killed."""
    connection.execute(_UPDATE, {"run": run, "has_joined": True})


def has_received_cookies(connection: Connection, crawl: str) -> bool:
    """Return True if a site has set cookies during any run of this crawl."""
    query = select(runs.c.id).where(runs.c.crawl == crawl, runs.c.got_cookies).limit(1)
    return connection.execute(query).first() is not None


def find_crawls(connection: Connection, start: str | None = None) -> list[str]:
    """Return the ids of all crawls that have run, latest first, or of those from these space-separated start URLs."""
    query = select(runs.c.crawl).where(runs.c.start == start if start else runs.c.crawl.is_not(None))
    return list(connection.scalars(query.group_by(runs.c.crawl).order_by(func.max(runs.c.id).desc())))


def get_last_runs(
    connection: Connection, source_ids: Sequence[int] | None = None, *, after_id: int = 0
) -> dict[int, RunRecord]:
    """Return the last run of these sources, or of all, by the source's id, newest first.

    That is the run that started or ended last, since the last of a crawl's workers to join may not be the last to
    leave. Only runs with ids above `after_id` count.
    """
    source, run = schema.sources.c, runs.alias().c
    ids = select(run.id).where(run.source_id == source.id, run.id > after_id).limit(1)
    last_active = ids.order_by(func.coalesce(run.ended_at, run.started_at).desc(), run.id.desc()).scalar_subquery()
    # A list's runs never overlap, so the index alone gives its last one.
    newest = ids.order_by(run.id.desc()).scalar_subquery()
    last_ids = select(case((source.kind == sources.SourceKind.CRAWL, last_active), else_=newest))
    if source_ids is not None:
        last_ids = last_ids.where(source.id.in_(source_ids))
    query = select(*(runs.c[field.name] for field in fields(RunRecord))).where(runs.c.id.in_(last_ids))
    return {row.source_id: RunRecord(*row) for row in connection.execute(query.order_by(runs.c.id.desc()))}
