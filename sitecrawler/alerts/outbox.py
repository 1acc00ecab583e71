"""Queries the webhook's outbox, which is the `announcements` table.

An entry is written together with its list row, and becomes pending once the row's page is stored.
"""

from collections.abc import Sequence

from sqlalchemy import Connection, func, select, update

from sitecrawler.items import Page, RowState
from sitecrawler.lists.new_items import NEW, SENT
from sitecrawler.store import pages
from sitecrawler.store.schema import announcements, list_rows, lists

_PENDING_KEYS = (
    select(announcements.c.key)
    .join_from(announcements, list_rows, list_rows.c.id == announcements.c.row_id)
    .where(announcements.c.state == NEW, list_rows.c.stored_at.is_not(None), list_rows.c.state != RowState.DROPPED)
    .group_by(announcements.c.key)
)


def count_pending(connection: Connection) -> int:
    """Return the number of pages that are stored and are waiting to be sent to the webhook."""
    return connection.execute(select(func.count()).select_from(_PENDING_KEYS.subquery())).scalar_one()


def list_pending(connection: Connection) -> dict[str, int]:
    """Map the key of each page waiting for the webhook to its failed attempts, fewest first and then oldest first."""
    attempts = func.max(announcements.c.setbacks)
    query = _PENDING_KEYS.add_columns(attempts).order_by(attempts, func.min(announcements.c.row_id))
    return {key: count for key, count in connection.execute(query)}  # noqa: C416 (dict() would use its keys())


def load_page(connection: Connection, key: str) -> Page | None:
    """Return the page to send to the webhook for the list row with this key, or None if that row has been deleted.

    A config that keeps only files stores no pages. In that case a page without text is built from the row.
    """
    query = select(list_rows, lists.c.name).join_from(list_rows, lists, list_rows.c.list_id == lists.c.id)
    if not (row := connection.execute(query.where(list_rows.c.key == key).order_by(list_rows.c.id)).first()):
        return None
    row_values = {name: getattr(row, name) for name in ("url", "site", "title", "published", "fields", "first_seen")}
    files = [{"url": row.url, "path": row.path}] if row.path else []
    times = dict.fromkeys(("changed_at", "fetched_at"), row.stored_at or row.first_seen)
    return pages.find(connection, row.url) or Page(text="", depth=1, list=row.name, files=files, **row_values, **times)


def mark_sent(connection: Connection, keys: Sequence[str]) -> None:
    """Record that the receiver has accepted these pages, so that no list sends them again."""
    connection.execute(update(announcements).where(announcements.c.key.in_(keys)).values(state=SENT))


def record_failed_attempt(connection: Connection, keys: Sequence[str]) -> None:
    """Add one to the failed attempts of these pages. Later deliveries send each of them last and alone."""
    statement = update(announcements).where(announcements.c.key.in_(keys))
    connection.execute(statement.values(setbacks=announcements.c.setbacks + 1))
