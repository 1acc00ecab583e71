"""The robots.txt files that were read lately."""

from datetime import timedelta

from sqlalchemy import Connection, delete, select

from sitecrawler.items import now
from sitecrawler.store.schema import key_of, robots_files
from sitecrawler.store.upserts import upsert

# The most that RFC 9309 allows.
_LIFE = timedelta(hours=24)


def find(connection: Connection, url: str) -> bytes | None:
    is_fresh = robots_files.c.fetched_at.between(now(-_LIFE), now())
    body: bytes | None = connection.scalar(
        select(robots_files.c.body).where(robots_files.c.key == key_of(url), is_fresh)
    )
    return body


def save(connection: Connection, url: str, body: bytes) -> None:
    upsert(connection, robots_files, [{"key": key_of(url), "body": body, "fetched_at": now()}])


def forget(connection: Connection, url: str) -> None:
    connection.execute(delete(robots_files).where(robots_files.c.key == key_of(url)))
