"""Stores and reads the URLs whose last fetch failed."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict

from sqlalchemy import Connection, bindparam, delete, func, select

from sitecrawler.extract.urls import get_site
from sitecrawler.items import FAILURE_FIELDS, Failure
from sitecrawler.store.bulk import batched, stream_rows, upsert
from sitecrawler.store.pages import select_page_keys
from sitecrawler.store.schema import failures, make_key, matches_site, sources

_DELETE = delete(failures).where(failures.c.key.in_(bindparam("keys", expanding=True)))


def save(connection: Connection, crawl: str, latest: Mapping[str, Failure | None]) -> None:
    """Record the failure of each URL in `latest`. A value of None clears the URL's earlier failure."""
    for keys in batched(make_key(url) for url, failure in latest.items() if failure is None):
        connection.execute(_DELETE, {"keys": keys})
    rows = [
        asdict(failure) | {"key": make_key(url), "crawl": crawl, "site": get_site(url)}
        for url, failure in latest.items()
        if failure
    ]
    upsert(connection, failures, rows)


def clear_for_crawl(connection: Connection, crawl: str, *, only_transient: bool) -> None:
    """Delete the failures of a crawl, or only the transient ones, before the crawl retries those URLs."""
    statement = delete(failures).where(failures.c.crawl == crawl)
    connection.execute(statement.where(failures.c.is_transient) if only_transient else statement)


def clear_for_referrer(connection: Connection, crawl: str, *, referrer: str | None) -> None:
    """Delete the failures of the list with the key `crawl` that have this `referrer`. Its own list pages have None."""
    connection.execute(delete(failures).where(failures.c.crawl == crawl, failures.c.referrer == referrer))


def stream(
    connection: Connection,
    site: str | None = None,
    on_list: str | None = None,
    *,
    limit: int | None = None,
    offset: int = 0,
) -> Iterator[Failure]:
    """Yield the failures in order of URL, optionally only those of one site or of the list named `on_list`."""
    query = select(*failures.c[(*FAILURE_FIELDS, "is_transient")]).where(matches_site(failures.c.site, site))
    if on_list:
        is_recorded_by_list = failures.c.crawl.in_(select(sources.c.key).where(sources.c.name == on_list))
        query = query.where(is_recorded_by_list | failures.c.key.in_(select_page_keys(on_list)))
    query = query.order_by(failures.c.url, failures.c.key).limit(limit).offset(offset)
    return (Failure(*row) for row in stream_rows(connection, query))


def count_by_site(connection: Connection) -> dict[str, int]:
    query = select(failures.c.site, func.count()).group_by(failures.c.site)
    return {site: count for site, count in connection.execute(query)}  # noqa: C416 (a result has keys())
