"""Chooses the stored rows whose pages are fetched again, to see whether they were amended or withdrawn."""

from collections.abc import Mapping
from datetime import timedelta

from sqlalchemy import Connection, case, func, select, update

from sitecrawler.config.lists import ListConfig
from sitecrawler.items import FactValue, Novelty, RowState, utc_timestamp
from sitecrawler.lists.rows.row_urls import is_unlinked
from sitecrawler.store.bulk import batched
from sitecrawler.store.schema import list_rows, pages

# A config without `recheck` has its procurement notices, and any item with a deadline, rechecked for this long.
DEFAULT_PERIOD = timedelta(days=30)
# This is less than a day, so that a daily run which starts a little early skips nothing.
_INTERVAL = timedelta(hours=23)
# Of the rows that a list already had when it was first read, so many of the newest are rechecked whatever their date.
_BACKLOG_ROWS = 200
# A run that a user asks for rechecks so many rows, which keeps it short on a busy board.
_LATEST_ROWS = 50


def schedule_rechecks(connection: Connection, config: ListConfig, list_id: int, *, is_full: bool) -> None:
    """Make due the rows that are within their period and were last checked a day ago, or with `is_full` at any time.

    A row outside its period counts as checked too, so that only one run a day reads its facts.
    """
    period = DEFAULT_PERIOD if config.recheck is None else config.recheck
    if not (period and config.detail):
        return
    rows = list_rows.c
    in_list = rows.list_id == list_id
    is_waiting = in_list & rows.due_at.is_(None) & rows.state.in_([RowState.STORED, RowState.INCOMPLETE])
    if not is_full:
        is_waiting &= func.coalesce(rows.checked_at, rows.stored_at) <= utc_timestamp(-_INTERVAL)
    published = func.coalesce(rows.published, pages.c.published).label("published")
    query = select(*rows["id", "url", "link", "novelty", "first_seen"], published, pages.c.facts)
    waiting = connection.execute(query.join_from(list_rows, pages, pages.c.key == rows.key).where(is_waiting)).all()
    if not waiting:
        return
    by_age = select(rows.id).where(in_list, rows.novelty == Novelty.BACKLOG)
    by_age = by_age.order_by(case((rows.published.is_(None), 1), else_=0), rows.published.desc(), rows.id)
    newest_backlog = set(connection.scalars(by_age.limit(_BACKLOG_ROWS)))
    start, takes_all_backlog = utc_timestamp(-period), is_full and config.recheck is not None
    due_ids = []
    for row in waiting:
        facts = row.facts or {}
        is_archived = row.novelty == Novelty.BACKLOG and (row.published or "") < start[:10]
        is_current = row.first_seen > start and (not is_archived or takes_all_backlog or row.id in newest_backlog)
        is_watched = config.recheck is not None or "kind" in facts or "deadline" in facts
        if is_watched and (is_current or _is_open(facts)) and not is_unlinked(row.link or row.url):
            due_ids.append(row.id)
    now = utc_timestamp()
    connection.execute(update(list_rows).where(is_waiting).values(checked_at=now))
    for ids in batched(due_ids):
        connection.execute(update(list_rows).where(rows.id.in_(ids)).values(due_at=now, attempts=0))


def expire_latest_checks(connection: Connection, list_id: int) -> None:
    """Let a list's next run recheck its newest rows, however recently they were checked.

    Someone who asks for a run has often just seen an amendment, which would otherwise wait for up to a day.
    """
    rows = list_rows.c
    newest = select(rows.id).where(rows.list_id == list_id, rows.stored_at.is_not(None))
    newest = newest.order_by(rows.published.is_(None), rows.published.desc(), rows.first_seen.desc(), rows.id)
    ids = connection.scalars(newest.limit(_LATEST_ROWS)).all()
    connection.execute(update(list_rows).where(rows.id.in_(ids)).values(checked_at=utc_timestamp(-_INTERVAL)))


def _is_open(facts: Mapping[str, FactValue]) -> bool:
    """Return True until the day after a page's deadline, since one is often extended in its last hours."""
    deadline = facts.get("deadline")
    return isinstance(deadline, str) and deadline[:1].isdigit() and deadline >= utc_timestamp(-timedelta(days=1))[:10]
