"""The URLs whose last fetch failed."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict

from sqlalchemy import Connection, bindparam, delete, func, select

from sitecrawler.extract.urls import site_of
from sitecrawler.items import FAILURE_FIELDS, Failure
from sitecrawler.store.database import upsert
from sitecrawler.store.pages import on_site
from sitecrawler.store.schema import failures, key_of

_CLEAR = delete(failures).where(failures.c.key == bindparam("wanted"))


def save(connection: Connection, crawl: str, latest: Mapping[str, Failure | None]) -> None:
    """Record each URL's failure, or with None that it no longer has one."""
    if cleared := [{"wanted": key_of(url)} for url, failure in latest.items() if failure is None]:
        connection.execute(_CLEAR, cleared)
    rows = [
        asdict(failure) | {"key": key_of(url), "crawl": crawl, "site": site_of(url)}
        for url, failure in latest.items()
        if failure
    ]
    if rows:
        connection.execute(upsert(failures), rows)


def forget(connection: Connection, crawl: str, *, only_transient: bool) -> None:
    """Drop the failures of the URLs that `crawl` is about to try again."""
    statement = delete(failures).where(failures.c.crawl == crawl)
    connection.execute(statement.where(failures.c.is_transient) if only_transient else statement)


def stream(connection: Connection, site: str | None = None) -> Iterator[Failure]:
    query = select(*failures.c[(*FAILURE_FIELDS, "is_transient")]).where(on_site(failures.c.site, site))
    for row in connection.execute(query.order_by(failures.c.url)):
        yield Failure(*row)


def count_by_site(connection: Connection) -> dict[str, int]:
    query = select(failures.c.site, func.count()).group_by(failures.c.site)
    return {site: count for site, count in connection.execute(query)}  # noqa: C416 (a result has keys())
