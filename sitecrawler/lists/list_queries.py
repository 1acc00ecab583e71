"""Reads the stored lists and their rows for reports and exports, and tells when a list has stopped getting new rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import pairwise
from statistics import median
from typing import Any

from sqlalchemy import Connection, Select, case, func, select, true

from sitecrawler.items import LINK_FIELDS, RowState, StoredRow
from sitecrawler.store.bulk import stream_rows
from sitecrawler.store.schema import list_rows, matches_site, pages, sources
from sitecrawler.store.sources import SourceKind

# The due time of a row that has never been tried. It sorts before every timestamp.
DUE_IMMEDIATELY = ""
IS_FAILING = list_rows.c.state.in_([RowState.FAILED, RowState.INCOMPLETE])

# A list's usual publishing rhythm is taken from this many of its latest days with new rows.
DAYS_CONSIDERED = 20
# A list is quiet after this many times its usual gap, but not sooner than a long holiday would last.
_QUIET_GAP_FACTOR = 5
_MIN_QUIET_TIME = timedelta(days=14)


@dataclass(frozen=True, slots=True)
class RowCounts:
    """Holds how many rows a list has, how many of them are pending or failing, and when the latest was found."""

    rows: int = 0
    pending: int = 0
    failed: int = 0
    last_new_at: str | None = None


def count_rows(connection: Connection) -> dict[int, RowCounts]:
    """Return the counts of each list that has rows, by the id of its source."""
    query: Select[*tuple[Any, ...]] = select(
        list_rows.c.list_id,
        func.count(),
        func.count(case((list_rows.c.state == RowState.PENDING, 1))),
        func.count(case((IS_FAILING, 1))),
        func.max(list_rows.c.first_seen),
    )
    return {list_id: RowCounts(*counts) for list_id, *counts in connection.execute(query.group_by(list_rows.c.list_id))}


def get_days_with_new_rows(connection: Connection, list_id: int, limit: int) -> list[str]:
    """Return the latest days on which a list got new rows, newest first, as YYYY-MM-DD.

    A row counts for its published date, or else for that of its page. If that is after the day it was found, it is a
    deadline, and is ignored.
    """
    page_date = select(pages.c.published).where(pages.c.key == list_rows.c.key).scalar_subquery()
    published, first_seen = func.coalesce(list_rows.c.published, page_date), list_rows.c.first_seen
    day = func.substr(case((published < first_seen, published), else_=first_seen), 1, 10).label("day")
    query = select(day).distinct().where(list_rows.c.list_id == list_id)
    return list(connection.scalars(query.order_by(day.desc()).limit(limit)))


def has_gone_quiet(days_with_new_rows: Sequence[date], today: date) -> bool:
    """Return True if a list has had no new row for much longer than is usual for it, or ever.

    The days are newest first. A site that moves often leaves its old list online, so every run succeeds but finds
    nothing new.
    """
    if not days_with_new_rows:
        return True
    gaps = [(later - earlier).days for later, earlier in pairwise(days_with_new_rows)]
    limit = max(_MIN_QUIET_TIME, timedelta(days=_QUIET_GAP_FACTOR * median(gaps or [0])))
    return today - days_with_new_rows[0] > limit


def get_list_names(connection: Connection) -> list[str]:
    query = select(sources.c.name).distinct().where(sources.c.kind == SourceKind.LIST)
    return list(connection.scalars(query.order_by(sources.c.name)))


def stream_stored_rows(connection: Connection, site: str | None = None, name: str | None = None) -> Iterator[StoredRow]:
    """Yield the stored rows as export records, in the order found. `site` and the list's `name` narrow them down."""
    columns = [sources.c.name if field == "list" else list_rows.c[field] for field in LINK_FIELDS]
    query = select(*columns).join_from(list_rows, sources, list_rows.c.list_id == sources.c.id)
    query = query.where(matches_site(list_rows.c.site, site), sources.c.name == name if name else true())
    for row in stream_rows(connection, query.order_by(list_rows.c.id)):
        link = StoredRow(*row)
        yield replace(link, due_at=link.first_seen) if link.due_at == DUE_IMMEDIATELY else link
