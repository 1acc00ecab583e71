"""The robots.txt files that were read lately."""

from datetime import timedelta

from sqlalchemy import Connection, delete, select

from sitecrawler.items import utc_timestamp
from sitecrawler.store.bulk import upsert
from sitecrawler.store.schema import make_key, robots_files

# The most that RFC 9309 allows.
_LIFE = timedelta(hours=24)


def find(connection: Connection, url: str) -> bytes | None:
    is_fresh = robots_files.c.fetched_at.between(utc_timestamp(-_LIFE), utc_timestamp())
    body: bytes | None = connection.scalar(
        select(robots_files.c.body).where(robots_files.c.key == make_key(url), is_fresh)
    )
    return body


def save(connection: Connection, url: str, body: bytes) -> None:
    upsert(connection, robots_files, [{"key": make_key(url), "body": body, "fetched_at": utc_timestamp()}])


def remove(connection: Connection, url: str) -> None:
    connection.execute(delete(robots_files).where(robots_files.c.key == make_key(url)))
