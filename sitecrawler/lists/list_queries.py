"""Reads the stored lists and their rows for reports and exports, and tells when a list has stopped getting new rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from enum import StrEnum
from itertools import pairwise
from statistics import median
from typing import Any

from sqlalchemy import Connection, Select, case, func, select, true

from sitecrawler.items import LINK_FIELDS, RowState, StoredRow
from sitecrawler.store.bulk import stream_rows
from sitecrawler.store.schema import list_rows, lists, matches_site

# The due time of a row that has never been tried. It sorts before every timestamp.
DUE_IMMEDIATELY = ""
# The stored problem of a list from the start of a run until its end, so that a killed run leaves it behind.
UNFINISHED = "running, or stopped before its end"
IS_FAILING = list_rows.c.state.in_([RowState.FAILED, RowState.INCOMPLETE])

# A list's usual publishing rhythm is taken from this many of its latest days with new rows.
DAYS_CONSIDERED = 20
# A list is quiet after this many times its usual gap, but not sooner than a long holiday would last.
_QUIET_GAP_FACTOR = 5
_MIN_QUIET_TIME = timedelta(days=14)


class ListHealth(StrEnum):
    """Enumerates a list's states in `sitecrawler status`, from worst to best.

    Its last run failed (BROKEN), was long ago (UNWATCHED) or has not ended (UNFINISHED), or it has had no new row for
    unusually long (QUIET).
    """

    BROKEN = "broken"
    UNWATCHED = "unwatched"
    UNFINISHED = "unfinished"
    QUIET = "quiet"
    OK = "ok"


@dataclass(frozen=True, slots=True)
class ListStatus:
    """Holds a stored list's row counts, the times of its latest runs, and the problem of its last run."""

    name: str
    site: str
    rows: int
    pending: int
    failed: int
    last_run_at: str
    last_success_at: str | None
    last_new_at: str | None
    problem: str | None


def get_statuses(connection: Connection) -> list[ListStatus]:
    """Return the status of every stored list, ordered by name."""
    query: Select[*tuple[Any, ...]] = select(
        *lists.c["name", "site"],
        func.count(list_rows.c.id),
        func.count(case((list_rows.c.state == RowState.PENDING, 1))),
        func.count(case((IS_FAILING, 1))),
        *lists.c["last_run_at", "last_success_at"],
        func.max(list_rows.c.first_seen),
        lists.c.problem,
    ).join_from(lists, list_rows, list_rows.c.list_id == lists.c.id, isouter=True)
    query = query.group_by(lists.c.id).order_by(lists.c.name, lists.c.id)
    return [ListStatus(*row) for row in connection.execute(query)]


def get_days_with_new_rows(connection: Connection, status: ListStatus, limit: int) -> list[str]:
    """Return the latest days on which a list got new rows, newest first, as YYYY-MM-DD.

    A row counts for its published date. If that is after the day it was found, it is a deadline, and is ignored.
    """
    published, first_seen = list_rows.c["published", "first_seen"]
    day = func.substr(case((published < first_seen, published), else_=first_seen), 1, 10).label("day")
    # This is a subquery, because with a join SQLite would read the rows of every list.
    list_id = select(lists.c.id).where(lists.c.name == status.name, lists.c.site == status.site)
    query = select(day).distinct().where(list_rows.c.list_id.in_(list_id))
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
    return list(connection.scalars(select(lists.c.name).distinct().order_by(lists.c.name)))


def stream_stored_rows(connection: Connection, site: str | None = None, name: str | None = None) -> Iterator[StoredRow]:
    """Yield the stored rows as export records, in the order found. `site` and the list's `name` narrow them down."""
    columns = [lists.c.name if field == "list" else list_rows.c[field] for field in LINK_FIELDS]
    query = select(*columns).join_from(list_rows, lists, list_rows.c.list_id == lists.c.id)
    query = query.where(matches_site(list_rows.c.site, site), lists.c.name == name if name else true())
    for row in stream_rows(connection, query.order_by(list_rows.c.id)):
        link = StoredRow(*row)
        yield replace(link, due_at=link.first_seen) if link.due_at == DUE_IMMEDIATELY else link
