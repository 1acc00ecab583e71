"""Gathers the state of the whole collection, for `sitecrawler status` and for the status page."""

from collections.abc import Mapping
from dataclasses import asdict
from datetime import date, timedelta
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection

from sitecrawler.alerts import outbox
from sitecrawler.crawl.queue import SqlQueue
from sitecrawler.credentials import redact_urls
from sitecrawler.exceptions import StorageError
from sitecrawler.formatting import pluralize
from sitecrawler.images import storage
from sitecrawler.items import utc_timestamp
from sitecrawler.lists.list_queries import (
    DAYS_CONSIDERED,
    RowCounts,
    count_rows,
    get_days_with_new_rows,
    has_gone_quiet,
)
from sitecrawler.search.index import SearchIndex
from sitecrawler.search.sync import get_index_lag
from sitecrawler.store import failures, pages, runs, sources
from sitecrawler.store.database import Database
from sitecrawler.store.redis_connection import RedisConnection, uses_redis
from sitecrawler.store.shared_queue import list_shared_queues
from sitecrawler.store.sources import Source, SourceKind

# A list counts as unwatched after this long without a run. It allows for lists that are collected once a week.
_UNWATCHED_AFTER = timedelta(days=8)
# This stands for the problem of a list whose last run has not ended, if the run before it had none.
_UNFINISHED = "running, or stopped before its end"


class Health(StrEnum):
    """Enumerates a source's states in `sitecrawler status`, from worst to best.

    Its last run that ended has failed (BROKEN), its last run was long ago (UNWATCHED) or has not ended (UNFINISHED),
    something such as a field is missing (WARNING), or it has had no new row for unusually long (QUIET).
    """

    BROKEN = "broken"
    UNWATCHED = "unwatched"
    UNFINISHED = "unfinished"
    WARNING = "warning"
    QUIET = "quiet"
    OK = "ok"


def gather_status(database: Database, index: SearchIndex, settings: Mapping[Any, Any]) -> dict[str, Any]:
    """Return the sites, lists, last runs, workers and backlogs, as the object that `status --json` prints."""
    with database.reading() as connection:
        stored = {site: (count, fetched_at) for site, count, fetched_at in pages.count_by_site(connection)}
        failed = failures.count_by_site(connection)
        last_runs = runs.get_latest_runs(connection)
        row_counts = count_rows(connection)
        lists = [
            _get_list_status(connection, source, last_runs[source.id], row_counts.get(source.id, RowCounts()))
            for source in sorted(sources.get_all(connection, SourceKind.LIST), key=lambda source: source.name)
            if source.id in last_runs
        ]
        images = storage.get_image_totals(connection)
        unsent = outbox.count_pending(connection)
    sites = []
    for site in sorted(stored.keys() | failed.keys()):
        count, fetched_at = stored.get(site, (0, None))
        sites.append({"site": site, "pages": count, "failures": failed.get(site, 0), "fetched_at": fetched_at})
    index_lag, index_problem = get_index_lag(database, index)
    shared, redis_problem = _read_shared_crawls(database, settings)
    return {
        "sites": sites,
        "lists": lists,
        "runs": [_get_run_status(database, run, shared) for run in last_runs.values() if run.crawl],
        "shared": [crawl | {"title": redact_urls(crawl["title"])} for crawl in shared.values()],
        "redis_problem": redis_problem,
        "images": images,
        "index_lag": index_lag,
        "index_problem": index_problem,
        "webhook_waiting": unsent,
    }


def sort_worst_first(lists: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the status records of lists sorted by health, with the broken ones first."""
    return sorted(lists, key=lambda status: list(Health).index(status["health"]))


def describe_lag(page_count: int) -> str:
    """Return the message for an index that lacks this many pages."""
    return f"The index lags by {pluralize(page_count, 'page')}. Catch up with: sitecrawler index sync"


def _read_shared_crawls(database: Database, settings: Mapping[Any, Any]) -> tuple[dict[str, Any], str | None]:
    """Return (this store's crawls in Redis by id, None), or ({}, the error message) if Redis cannot be reached."""
    if not uses_redis(settings):
        return {}, None
    try:
        return list_shared_queues(RedisConnection(settings), database.identity), None
    except StorageError as error:
        return {}, str(error)


def _get_list_status(connection: Connection, source: Source, run: runs.RunRecord, counts: RowCounts) -> dict[str, Any]:
    """Return the status record of a list whose last run is `run`, with its health, such as broken or quiet."""
    days = get_days_with_new_rows(connection, source.id, DAYS_CONSIDERED)
    if source.problem:
        health = Health.BROKEN
    elif run.started_at < utc_timestamp(-_UNWATCHED_AFTER):
        health = Health.UNWATCHED
    elif not run.ended_at:
        health = Health.UNFINISHED
    elif source.warnings:
        health = Health.WARNING
    elif has_gone_quiet([date.fromisoformat(day) for day in days], date.fromisoformat(run.started_at[:10])):
        health = Health.QUIET
    else:
        health = Health.OK
    return {
        "name": source.name,
        "site": source.site,
        **asdict(counts),
        "last_run_at": run.started_at,
        "last_success_at": source.last_success_at,
        "problem": source.problem or (None if run.ended_at else _UNFINISHED),
        "newest_item": days[0] if days else None,
        "health": health,
        "warnings": list(source.warnings.values()),
        "config": source.config,
        "moved_from": source.moved_from,
        "moved_to": source.moved_to,
    }


def _get_run_status(database: Database, run: runs.RunRecord, shared: dict[str, Any]) -> dict[str, Any]:
    assert run.crawl is not None
    assert run.start is not None
    assert run.max_depth is not None
    in_redis = shared.get(run.crawl)
    return {
        "start": redact_urls(run.start),
        "started_at": run.started_at,
        "ended_at": run.ended_at,
        "ending": run.ending,
        "exit_status": run.exit_status,
        "stored": run.stored,
        "failed": run.failed,
        "queued": in_redis["queued"] if in_redis else SqlQueue(database, run.crawl).count_waiting(run.max_depth),
    }
