"""Caches robots.txt files in the store for a day, so that a list polled every few minutes does not refetch them."""

from datetime import timedelta

from sqlalchemy import Connection, delete, select

from sitecrawler.items import utc_timestamp
from sitecrawler.store.bulk import upsert
from sitecrawler.store.schema import make_key, robots_files

# RFC 9309 allows no longer.
_MAX_AGE = timedelta(hours=24)


def find(connection: Connection, url: str) -> bytes | None:
    """Return the cached body of the robots.txt at `url`, or None if it is missing or has expired."""
    is_fresh = robots_files.c.fetched_at.between(utc_timestamp(-_MAX_AGE), utc_timestamp())
    return connection.scalars(select(robots_files.c.body).where(robots_files.c.key == make_key(url), is_fresh)).first()


def save(connection: Connection, url: str, body: bytes) -> None:
    upsert(connection, robots_files, [{"key": make_key(url), "body": body, "fetched_at": utc_timestamp()}])


def remove(connection: Connection, url: str) -> None:
    connection.execute(delete(robots_files).where(robots_files.c.key == make_key(url)))
