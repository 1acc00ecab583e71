"""The lists and their rows, for reading. A run writes them through its Ledger."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection, Select, case, func, select, true

from sitecrawler.items import LINK_FIELDS, Link, RowState
from sitecrawler.store.bulk import stream_rows
from sitecrawler.store.schema import list_rows, lists, matches_site

# The due time of a row that has never been tried. It sorts before every other.
AT_ONCE = ""
# A list's problem from the start of a run until its end.
UNFINISHED = "running, or stopped before its end"
IS_FAILING = list_rows.c.state.in_([RowState.FAILED, RowState.INCOMPLETE])


@dataclass(frozen=True, slots=True)
class ListStatus:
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


def get_days_with_new_rows(connection: Connection, status: ListStatus, most: int) -> list[str]:
    """The latest days on which a list's rows appeared, newest first. A date ahead is a deadline, and does not count."""
    published, first_seen = list_rows.c["published", "first_seen"]
    day = func.substr(case((published < first_seen, published), else_=first_seen), 1, 10).label("day")
    # Given a join, SQLite reads the rows of every list.
    its_id = select(lists.c.id).where(lists.c.name == status.name, lists.c.site == status.site)
    query = select(day).distinct().where(list_rows.c.list_id.in_(its_id))
    return list(connection.scalars(query.order_by(day.desc()).limit(most)))


def get_list_names(connection: Connection) -> list[str]:
    return list(connection.scalars(select(lists.c.name).distinct().order_by(lists.c.name)))


def stream_links(connection: Connection, site: str | None = None, name: str | None = None) -> Iterator[Link]:
    columns = [lists.c.name if field == "list" else list_rows.c[field] for field in LINK_FIELDS]
    query = select(*columns).join_from(list_rows, lists, list_rows.c.list_id == lists.c.id)
    query = query.where(matches_site(list_rows.c.site, site), lists.c.name == name if name else true())
    for row in stream_rows(connection, query.order_by(list_rows.c.id)):
        link = Link(*row)
        yield replace(link, due_at=link.first_seen) if link.due_at == AT_ONCE else link
