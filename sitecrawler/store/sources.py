"""Stores the sources. A source is one list or one crawl, under an id that lasts while its name and config change.

Each engine decides which source a config describes: see `lists/identity.py` and `crawl/identity.py`.
"""

import secrets
from dataclasses import dataclass, fields
from enum import StrEnum

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from sitecrawler.store.schema import (
    UNKNOWN_CONFIG_HASH,
    deliveries,
    events,
    fact_types,
    list_states,
    misfits,
    runs,
    sources,
    subscriptions,
)


class SourceKind(StrEnum):
    """Enumerates the two kinds of source."""

    LIST = "list"
    CRAWL = "crawl"


@dataclass(frozen=True, slots=True)
class Source:
    """Holds one row of the `sources` table, whose definition explains the fields."""

    id: int
    key: str
    name: str
    site: str
    start: str | None
    config: str | None
    config_hash: str
    moved_from: str | None
    moved_to: str | None
    problem: str | None
    # Maps what each warning is about, such as a field, to its message.
    warnings: dict[str, str]
    last_success_at: str | None


_SELECT = select(*(sources.c[field.name] for field in fields(Source)))
_SELECT_BY_ID = _SELECT.where(sources.c.id == bindparam("source"))
_UPDATE = update(sources).where(sources.c.id == bindparam("source"))


def get(connection: Connection, source_id: int) -> Source:
    return Source(*connection.execute(_SELECT_BY_ID, {"source": source_id}).one())


def get_all(connection: Connection, kind: SourceKind) -> list[Source]:
    """Return the sources of one kind, oldest first."""
    return [Source(*row) for row in connection.execute(_SELECT.where(sources.c.kind == kind).order_by(sources.c.id))]


def add(connection: Connection, kind: SourceKind, name: str, site: str, **values: object) -> Source:
    """Store and return a new source. `values` are any further columns."""
    key = secrets.token_hex(8)
    values = {"config_hash": UNKNOWN_CONFIG_HASH, "warnings": {}} | values
    connection.execute(insert(sources).inline().values(key=key, kind=kind, name=name, site=site, **values))
    return Source(*connection.execute(_SELECT.where(sources.c.key == key)).one())


def edit(connection: Connection, /, source_id: int, **values: object) -> None:
    """Set the given columns of a source."""
    connection.execute(_UPDATE, {"source": source_id, **values})


def add_former_name(connection: Connection, source: Source) -> None:
    """Record the name of a list that is about to be renamed, so that `find_lists` still finds it by that name."""
    names = connection.scalar(select(sources.c.former_names).where(sources.c.id == source.id)) or []
    edit(connection, source.id, former_names=sorted({*names, source.name}))


def find_lists(connection: Connection, name: str) -> dict[int, str]:
    """Return the present names, by id, of the lists that have this name, or else of those that once had it."""
    query = select(sources.c.id, sources.c.name, sources.c.former_names).where(sources.c.kind == SourceKind.LIST)
    rows = connection.execute(query.order_by(sources.c.id)).all()
    named = [row for row in rows if row.name == name] or [row for row in rows if name in (row.former_names or ())]
    return {row.id: row.name for row in named}


def count_broken(connection: Connection) -> int:
    """Return how many lists and crawls are broken."""
    has_run = select(runs.c.id).where(runs.c.source_id == sources.c.id).exists()
    return connection.execute(select(func.count()).where(sources.c.problem.is_not(None), has_run)).scalar_one()


def remove(connection: Connection, source_id: int) -> None:
    """Delete a source with its runs, its events and its receivers' progress. Its rows and pages are left in place."""
    own_events = select(events.c.id).where(events.c.source_id == source_id)
    connection.execute(delete(deliveries).where(deliveries.c.event_id.in_(own_events)))
    for table in (subscriptions, events, runs, list_states, fact_types, misfits):
        connection.execute(delete(table).where(table.c.source_id == source_id))
    connection.execute(delete(sources).where(sources.c.id == source_id))
