"""Reads the pages that have arrived, which are the `new` events, for the feeds and the front page.

It also reads a list's rows in the same form, so that a list's feed needs no search index.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, FromClause, Row, Select, and_, case, func, select, true

from sitecrawler.items import ListPosition, RowState
from sitecrawler.store import list_positions
from sitecrawler.store.events import EventKind
from sitecrawler.store.schema import events, list_rows, pages, sources
from sitecrawler.store.sources import SourceKind

# Arrivals are listed only from among this many of the latest.
MAX_ARRIVALS = 20_000
_BATCH_SIZE = 500

_IS_ITS_ROW = (list_rows.c.key == events.c.key) & (list_rows.c.list_id == events.c.source_id)
_EVENTS_WITH_PAGES = (
    events.join(sources, sources.c.id == events.c.source_id)
    .outerjoin(list_rows, _IS_ITS_ROW)
    .outerjoin(pages, pages.c.key == events.c.key)
)
_ITEM_COLUMNS = (
    func.coalesce(pages.c.url, list_rows.c.url),
    pages.c.id,
    sources.c.id,
    case((sources.c.kind == SourceKind.LIST, sources.c.name)),
    func.coalesce(pages.c.site, list_rows.c.site),
    func.coalesce(pages.c.title, list_rows.c.title),
    func.coalesce(pages.c.published, list_rows.c.published),
    func.coalesce(pages.c.first_seen, list_rows.c.first_seen),
)


@dataclass(frozen=True, slots=True)
class SourceItem:
    """Describes a page that a source has found, without its text. `page_id` is None for a row that has no page."""

    url: str
    page_id: int | None
    source_id: int
    # It is None if the source is a crawl.
    list_name: str | None
    site: str
    title: str
    published: str | None
    first_seen: str


@dataclass(frozen=True, slots=True)
class Arrival:
    """Holds an item with the time and the run in which it was found to be new."""

    item: SourceItem
    at: str
    run_id: int


def stream_batches(
    connection: Connection, list_ids: Collection[int] = (), since: str | None = None, limit: int | None = None
) -> Iterator[list[Arrival]]:
    """Yield up to `limit`, or MAX_ARRIVALS, arrivals in batches of whole runs: later runs first, in their lists' order.

    A page comes once, at its first arrival on the lists with `list_ids`, or anywhere, from the time `since` on.
    """
    columns = (*_ITEM_COLUMNS, events.c.at, events.c.run_id)
    arrivals = _select_arrivals(columns, list_ids, since).order_by(events.c.run_id.desc(), list_rows.c.id, events.c.id)
    remaining, conditions = limit or MAX_ARRIVALS, _get_conditions(events, list_ids, since)
    if since:  # Events are read by run, so without this bound those of all earlier days would be read too.
        earliest = select(events.c.run_id).where(*conditions).order_by(events.c.at).limit(remaining).subquery()
        if (first_run := connection.scalar(select(func.min(earliest.c.run_id)))) is None:
            return
        conditions.append(events.c.run_id >= first_run)
    for is_in_batch in _split_runs(connection, conditions, remaining):
        rows = connection.execute(arrivals.where(is_in_batch).limit(remaining))
        yield (batch := [Arrival(_to_item(row), row.at, row.run_id) for row in rows])
        if not (remaining := remaining - len(batch)):
            return


def count(connection: Connection, since: str, limit: int) -> int:
    """Return how many pages have arrived from the time `since` on, but no more than `limit`, which bounds the time."""
    found = _select_arrivals([events.c.id], (), since).limit(limit).subquery()
    return connection.execute(select(func.count()).select_from(found)).scalar_one()


def get_last_time(connection: Connection) -> str | None:
    """Return when the last page arrived, or None if none ever has."""
    query = select(events.c.at).where(events.c.kind == EventKind.NEW).order_by(events.c.at.desc())
    return next(iter(connection.scalars(query.limit(1))), None)


def stream_list_items(
    connection: Connection, list_ids: Collection[int]
) -> Iterator[tuple[SourceItem, ListPosition | None]]:
    """Yield each row of these lists that has a page or is stored without one, be it news or backlog."""
    rows = list_rows.join(sources, sources.c.id == list_rows.c.list_id).outerjoin(pages, pages.c.key == list_rows.c.key)
    is_stored = pages.c.id.is_not(None) | list_rows.c.stored_at.is_not(None)
    query = select(*_ITEM_COLUMNS, *list_positions.get_columns(list_rows)).select_from(rows)
    query = query.where(list_rows.c.list_id.in_(list_ids), is_stored, list_rows.c.state != RowState.DROPPED)
    positions = list_positions.PositionReader(connection, list_rows.c.list_id.in_(list_ids))
    for row in connection.execute(query):
        yield _to_item(row), positions.read(row._mapping)


def _split_runs(
    connection: Connection, conditions: Sequence[ColumnElement[bool]], limit: int
) -> Iterator[ColumnElement[bool]]:
    """Yield a condition for each batch of the events that meet `conditions`, later runs first.

    A run with more than `limit` of them is cut after so many, since to sort all of a large crawl's takes seconds.
    """
    run_id, chosen = events.c.run_id, select(events.c.id).where(*conditions)
    run_ids = select(run_id).where(*conditions).order_by(run_id.desc()).offset(_BATCH_SIZE).limit(1)
    is_unread: ColumnElement[bool] = true()
    while (oldest_run := connection.scalar(run_ids.where(is_unread))) is not None:
        if end := connection.scalar(chosen.where(run_id == oldest_run).order_by(events.c.id).offset(limit).limit(1)):
            yield is_unread & (run_id > oldest_run)
            yield (run_id == oldest_run) & (events.c.id < end)
        else:
            yield is_unread & (run_id >= oldest_run)
        is_unread = run_id < oldest_run
    yield and_(is_unread, *conditions)


def _select_arrivals(columns: Sequence[Any], list_ids: Collection[int], since: str | None) -> Select[*tuple[Any, ...]]:
    """Return a query for each page's first arrival. Only a list's own arrivals include near-duplicates."""
    other = events.alias()
    # With these conditions in WHERE, a database might read all of a source's events in place of the page's few.
    counted_id = case((and_(*_get_conditions(other, list_ids, since)), other.c.id))
    first_id = select(func.min(counted_id)).where(other.c.key == events.c.key).scalar_subquery()
    still_exists = pages.c.id.is_not(None) | list_rows.c.id.is_not(None)
    query = select(*columns).select_from(_EVENTS_WITH_PAGES)
    query = query.where(*_get_conditions(events, list_ids, since), events.c.id == first_id, still_exists)
    return query if list_ids else query.where(pages.c.duplicate_of.is_(None))


def _get_conditions(table: FromClause, list_ids: Collection[int], since: str | None) -> list[ColumnElement[bool]]:
    conditions = [table.c.kind == EventKind.NEW]
    if list_ids:
        conditions.append(table.c.source_id.in_(list_ids))
    if since:
        conditions.append(table.c.at >= since)
    return conditions


def _to_item(row: Row[*tuple[Any, ...]]) -> SourceItem:
    return SourceItem(*row[: len(_ITEM_COLUMNS)])
