"""The stamps by which an index shows that it has missed no change. Their first half names the store."""

import secrets
from collections.abc import Iterable

from sqlalchemy import Connection, delete, insert, select

from sitecrawler.store.schema import index_stamps

_HALF = 16


def known(connection: Connection) -> set[str]:
    """An index with one of these lacks only what is in the outbox."""
    return set(connection.scalars(select(index_stamps.c.stamp)))


def is_of_this_store(stamp: str, known_stamps: Iterable[str]) -> bool:
    return any(each[:_HALF] == stamp[:_HALF] for each in known_stamps)


def issue(connection: Connection) -> str:
    """A stamp for the next write to an index. The old one stays good, in case that write never happens."""
    fresh = secrets.token_hex(_HALF)
    stamp = min(known(connection), default=fresh)[:_HALF] + fresh[_HALF:]
    connection.execute(insert(index_stamps).values(stamp=stamp))
    return stamp


def keep_only(connection: Connection, stamp: str) -> None:
    # Another process has written meanwhile, as it can once a server has forgotten a lock. So no index is vouched for.
    if stamp not in known(connection):
        stamp = issue(connection)
    connection.execute(delete(index_stamps).where(index_stamps.c.stamp != stamp))
