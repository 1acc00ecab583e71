"""Gathers the state of the whole collection, for `sitecrawler status` and for the status page."""

from collections.abc import Mapping
from dataclasses import asdict
from datetime import date
from typing import Any

from sqlalchemy import Connection

from sitecrawler.alerts import subscriptions
from sitecrawler.alerts.status import describe_alerts, describe_webhook_problem
from sitecrawler.crawl.sql_queue import SqlQueue
from sitecrawler.credentials import redact_urls
from sitecrawler.exceptions import StorageError
from sitecrawler.formatting import pluralize
from sitecrawler.images import storage
from sitecrawler.lists.list_queries import (
    DAYS_CONSIDERED,
    RowCounts,
    count_rows,
    get_days_with_new_rows,
    has_gone_quiet,
)
from sitecrawler.runs.source_health import get_health_record
from sitecrawler.search.index import SearchIndex
from sitecrawler.search.sync import get_index_lag
from sitecrawler.store import failures, pages, runs, schedules, schema, sources
from sitecrawler.store.database import Database
from sitecrawler.store.redis_connection import RedisConnection, uses_redis
from sitecrawler.store.runs import RunRecord
from sitecrawler.store.shared_queue import list_shared_queues
from sitecrawler.store.sources import Source, SourceKind


def gather_status(database: Database, index: SearchIndex, settings: Mapping[Any, Any]) -> dict[str, Any]:
    """Return the sites, lists, last runs, workers, backlogs and alerts, as the object that `status --json` prints."""
    with database.reading() as connection:
        stored = {site: (count, fetched_at) for site, count, fetched_at in pages.count_by_site(connection)}
        failed = failures.count_by_site(connection)
        last_runs = runs.get_last_runs(connection)
        row_counts = count_rows(connection)
        # A source that was removed in the console is no longer meant to run, so its health says nothing.
        removed = {source.id for source in schedules.find(connection, schema.sources.c.hold == schedules.Hold.REMOVED)}
        lists = [
            _get_list_status(connection, source, last_runs.get(source.id), row_counts.get(source.id, RowCounts()))
            for source in sorted(sources.get_all(connection, SourceKind.LIST), key=lambda source: source.name)
            if source.id not in removed
        ]
        crawls = {source.id: source for source in sources.get_all(connection, SourceKind.CRAWL)}
        images = storage.get_image_totals(connection)
    sites = []
    for site in sorted(stored.keys() | failed.keys()):
        count, fetched_at = stored.get(site, (0, None))
        sites.append({"site": site, "pages": count, "failures": failed.get(site, 0), "fetched_at": fetched_at})
    shared, redis_problem = _read_shared_crawls(database, settings)
    return {
        "sites": sites,
        "lists": lists,
        "runs": [
            _get_crawl_status(database, crawls[run.source_id], run, shared)
            for run in last_runs.values()
            if run.source_id in crawls and run.source_id not in removed
        ],
        "images": images,
        **_describe_services(database, index, shared, redis_problem),
    }


def gather_service_status(database: Database, index: SearchIndex, settings: Mapping[Any, Any]) -> dict[str, Any]:
    """Return the keys of `gather_status` that are about workers, the index and alerts, which are quick to read."""
    return _describe_services(database, index, *_read_shared_crawls(database, settings))


def _describe_services(
    database: Database, index: SearchIndex, shared: Mapping[str, Any], redis_problem: str | None
) -> dict[str, Any]:
    with database.reading() as connection:
        unsent, webhook_problem = subscriptions.count_waiting(connection), describe_webhook_problem(connection)
        alerts = describe_alerts(connection)
    index_lag, index_problem = get_index_lag(database, index)
    return {
        "shared": [crawl | {"title": redact_urls(crawl["title"])} for crawl in shared.values()],
        "redis_problem": redis_problem,
        "index_lag": index_lag,
        "index_problem": index_problem,
        "webhook_waiting": unsent,
        "webhook_problem": webhook_problem,
        "alerts": alerts,
    }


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


def _get_list_status(
    connection: Connection, source: Source, run: RunRecord | None, counts: RowCounts
) -> dict[str, Any]:
    """Return the status record of a list. `run` is its last run, or None if its first has not started."""
    days = get_days_with_new_rows(connection, source.id, DAYS_CONSIDERED)
    last_run_day = date.fromisoformat(run.started_at[:10]) if run else date.today()
    is_quiet = has_gone_quiet([date.fromisoformat(day) for day in days], last_run_day)
    return {
        "name": source.name,
        **get_health_record(source, run, is_quiet=is_quiet),
        **asdict(counts),
        "last_run_at": run.started_at if run else None,
        "newest_item": days[0] if days else None,
    }


def _get_crawl_status(database: Database, source: Source, run: RunRecord, shared: dict[str, Any]) -> dict[str, Any]:
    """Return the status record of a crawl. Its last run has no queue and no start URLs if its config was bad."""
    if run.crawl in shared:
        queued = shared[run.crawl]["queued"]
    else:
        queued = SqlQueue(database, run.crawl).count_waiting(run.max_depth or 0) if run.crawl else 0
    return {
        "start": redact_urls(run.start or source.start or source.name),
        "spider": source.name if run.crawl and source.name != source.start else None,
        "depth": run.max_depth,
        "started_at": run.started_at,
        "ended_at": run.ended_at,
        "ending": run.ending,
        "exit_status": run.exit_status,
        "stored": run.stored,
        "failed": run.failed,
        "queued": queued,
        **get_health_record(source, run),
    }
