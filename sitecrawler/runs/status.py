"""How the collection stands, for `sitecrawler status` and for the status page."""

from collections.abc import Mapping
from dataclasses import asdict
from datetime import date, timedelta
from typing import Any

from sqlalchemy import Connection

from sitecrawler.alerts import outbox
from sitecrawler.crawl.queue import SqlQueue
from sitecrawler.credentials import redact_urls
from sitecrawler.exceptions import StorageError
from sitecrawler.formatting import pluralize
from sitecrawler.images import storage
from sitecrawler.items import utc_timestamp
from sitecrawler.lists import list_queries
from sitecrawler.lists.health import DAYS_CONSIDERED, ListHealth, has_gone_quiet
from sitecrawler.search.index import SearchIndex
from sitecrawler.search.sync import get_index_lag
from sitecrawler.store import failures, pages, runs
from sitecrawler.store.database import Database
from sitecrawler.store.redis_connection import RedisConnection as Redis
from sitecrawler.store.redis_connection import uses_redis
from sitecrawler.store.shared_queue import list_shared_crawls

# A list may be checked only once a week.
_LONGEST_BETWEEN_RUNS = timedelta(days=8)


def gather_status(database: Database, index: SearchIndex, settings: Mapping[Any, Any]) -> dict[str, Any]:
    with database.reading() as connection:
        stored = {site: (count, fetched_at) for site, count, fetched_at in pages.count_by_site(connection)}
        failed = failures.count_by_site(connection)
        latest = runs.latest(connection)
        watched = [_list_status(connection, each) for each in list_queries.get_statuses(connection)]
        images = storage.get_image_totals(connection)
        unsent = outbox.count_pending(connection)
    sites = []
    for site in sorted(stored.keys() | failed.keys()):
        count, fetched_at = stored.get(site, (0, None))
        sites.append({"site": site, "pages": count, "failures": failed.get(site, 0), "fetched_at": fetched_at})
    index_lag, index_problem = get_index_lag(database, index)
    shared, redis_problem = _shared(database, settings)
    return {
        "sites": sites,
        "lists": watched,
        "runs": [_run_status(database, each, shared) for each in latest],
        "shared": [each | {"title": redact_urls(each["title"])} for each in shared.values()],
        "redis_problem": redis_problem,
        "images": images,
        "index_lag": index_lag,
        "index_problem": index_problem,
        "webhook_waiting": unsent,
    }


def sort_worst_first(watched: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return sorted(watched, key=lambda each: list(ListHealth).index(each["health"]))


def _shared(database: Database, settings: Mapping[Any, Any]) -> tuple[dict[str, Any], str | None]:
    try:
        return list_shared_crawls(Redis(settings), database.identity) if uses_redis(settings) else {}, None
    except StorageError as error:
        return {}, str(error)


def _list_status(connection: Connection, status: list_queries.ListStatus) -> dict[str, Any]:
    days = list_queries.get_days_with_new_rows(connection, status, DAYS_CONSIDERED)
    if status.problem not in (None, list_queries.UNFINISHED):
        health = ListHealth.BROKEN
    elif status.last_run_at < utc_timestamp(-_LONGEST_BETWEEN_RUNS):
        health = ListHealth.UNWATCHED
    elif status.problem:
        health = ListHealth.UNFINISHED
    elif has_gone_quiet([date.fromisoformat(day) for day in days], date.fromisoformat(status.last_run_at[:10])):
        health = ListHealth.QUIET
    else:
        health = ListHealth.OK
    return asdict(status) | {"newest_item": days[0] if days else None, "health": health}


def _run_status(database: Database, last: runs.Run, shared: dict[str, Any]) -> dict[str, Any]:
    in_redis = shared.get(last.crawl)
    return {
        "start": redact_urls(last.start),
        "started_at": last.started_at,
        "ended_at": last.ended_at,
        "ending": last.ending,
        "exit_status": last.exit_status,
        "stored": last.stored,
        "failed": last.failed,
        "queued": in_redis["queued"] if in_redis else SqlQueue(database, last.crawl).count_waiting(last.max_depth),
    }


def describe_lag(pages: int) -> str:
    return f"The index lags by {pluralize(pages, 'page')}. Catch up with: sitecrawler index sync"
