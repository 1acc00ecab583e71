"""Where each fetched URL leads, so that its links can be followed again without fetching it."""

from collections.abc import Iterable, Mapping

from sqlalchemy import Connection, select

from sitecrawler.extract.urls import site_of
from sitecrawler.items import Links
from sitecrawler.store.schema import key_of, outlinks
from sitecrawler.store.upserts import upsert


def save(connection: Connection, crawl: str, found: Mapping[str, Links]) -> None:
    rows = [
        {"key": key_in(crawl, url), "site": site_of(url), "clicks": links.clicks, "forwards": links.forwards}
        for url, links in found.items()
    ]
    upsert(connection, outlinks, rows)


def find(connection: Connection, crawl: str, url: str) -> Links:
    row = connection.execute(select(outlinks).where(outlinks.c.key == key_in(crawl, url))).one()
    return Links(tuple(row.clicks), tuple(row.forwards))


def first_clicks(connection: Connection, crawls: Iterable[str], url: str) -> list[str] | None:
    """As the first of `crawls` that has fetched it found them."""
    keys = [key_in(crawl, url) for crawl in crawls]
    found = {row.key: row.clicks for row in connection.execute(select(outlinks).where(outlinks.c.key.in_(keys)))}
    return next((found[key] for key in keys if key in found), None)


def was_crawled(connection: Connection, crawls: Iterable[str], url: str) -> bool:
    keys = [key_in(crawl, url) for crawl in crawls]
    return bool(keys and connection.scalar(select(outlinks.c.key).where(outlinks.c.key.in_(keys)).limit(1)))


def key_in(crawl: str, url: str) -> str:
    return key_of(f"{crawl} {url}")
