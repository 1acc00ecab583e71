"""The webhook's outbox. An entry is written with its row, and waits from the commit that stores that row's page."""

from collections.abc import Sequence

from sqlalchemy import Connection, func, select, update

from sitecrawler.items import Page, RowState
from sitecrawler.lists.announcements import NEWS, SENT
from sitecrawler.store import pages
from sitecrawler.store.schema import announcements, list_rows, lists

_WAITING = (
    select(announcements.c.key)
    .join_from(announcements, list_rows, list_rows.c.id == announcements.c.row_id)
    .where(announcements.c.state == NEWS, list_rows.c.stored_at.is_not(None), list_rows.c.state != RowState.DROPPED)
    .group_by(announcements.c.key)
)


def count_pending(connection: Connection) -> int:
    """Of the pages that wait."""
    return connection.execute(select(func.count()).select_from(_WAITING.subquery())).scalar_one()


def list_pending(connection: Connection) -> dict[str, int]:
    """The key of each page, and how often it has met with a setback. The least troubled come first."""
    setbacks = func.max(announcements.c.setbacks)
    query = _WAITING.add_columns(setbacks).order_by(setbacks, func.min(announcements.c.row_id))
    return {key: times for key, times in connection.execute(query)}  # noqa: C416 (a result has keys())


def load_page(connection: Connection, key: str) -> Page | None:
    """A row that has no page, because its config keeps only files, speaks for itself. None if it was forgotten."""
    query = select(list_rows, lists.c.name).join_from(list_rows, lists, list_rows.c.list_id == lists.c.id)
    if not (row := connection.execute(query.where(list_rows.c.key == key).order_by(list_rows.c.id)).first()):
        return None
    listed = {name: getattr(row, name) for name in ("url", "site", "title", "published", "fields", "first_seen")}
    files = [{"url": row.url, "path": row.path}] if row.path else []
    times = dict.fromkeys(("changed_at", "fetched_at"), row.stored_at or row.first_seen)
    return pages.find(connection, row.url) or Page(text="", depth=1, list=row.name, files=files, **listed, **times)


def mark_sent(connection: Connection, keys: Sequence[str]) -> None:
    connection.execute(update(announcements).where(announcements.c.key.in_(keys)).values(state=SENT))


def count_failed_attempt(connection: Connection, keys: Sequence[str]) -> None:
    statement = update(announcements).where(announcements.c.key.in_(keys))
    connection.execute(statement.values(setbacks=announcements.c.setbacks + 1))
