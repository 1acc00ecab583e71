"""The webhook's outbox. An entry is written with its row, and waits from the commit that stores that row's page."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, delete, func, insert, literal, select, update

from sitecrawler.items import Page, RowState
from sitecrawler.store import pages
from sitecrawler.store.batches import in_batches
from sitecrawler.store.newness import Findings, Newness
from sitecrawler.store.schema import announcements, baselines, list_rows, lists

DOUBTFUL, NEWS, SENT = "doubtful", "news", "sent"

_WAITING = (
    select(announcements.c.key)
    .join_from(announcements, list_rows, list_rows.c.id == announcements.c.row_id)
    .where(announcements.c.state == NEWS, list_rows.c.stored_at.is_not(None), list_rows.c.state != RowState.DROPPED)
    .group_by(announcements.c.key)
)


def begin_walk(connection: Connection, found: Row[Any], recipe: str) -> Newness | None:
    """`found` is the list as the last run left it. None for its first walk, in which nothing is news."""
    its_baseline, its_rows = baselines.c.list_id == found.id, list_rows.c.list_id == found.id
    if found.whole_through:
        set_baseline(connection, found.id, found.recipe)
        # A whole walk has found no earlier row below them.
        judged = select(list_rows.c.id).where(its_rows, list_rows.c.id <= found.whole_through)
        connection.execute(
            delete(announcements).where(announcements.c.state == DOUBTFUL, announcements.c.row_id.in_(judged))
        )
    if not connection.scalar(select(list_rows.c.id).where(its_rows).limit(1)):
        return None
    was_whole = connection.scalar(select(baselines.c.recipe).where(its_baseline)) == recipe
    in_doubt = select(announcements.c.key).join(list_rows, list_rows.c.id == announcements.c.row_id)
    in_doubt = in_doubt.where(its_rows, announcements.c.state == DOUBTFUL)
    return Newness(was_whole=was_whole, in_doubt=set(connection.scalars(in_doubt)))


def set_baseline(connection: Connection, list_id: int, recipe: str) -> None:
    connection.execute(delete(baselines).where(baselines.c.list_id == list_id))
    connection.execute(insert(baselines).values(list_id=list_id, recipe=recipe))


def add(connection: Connection, list_id: int, findings: Findings) -> None:
    """A page that was sent for one list is not sent again for another."""
    rows = select(list_rows.c.id).where(list_rows.c.list_id == list_id)
    is_covered = (announcements.c.row_id == list_rows.c.id) | (announcements.c.state == SENT)
    lacks_an_entry = ~select(announcements).where(announcements.c.key == list_rows.c.key, is_covered).exists()
    for state, keys in ((NEWS, findings.news), (DOUBTFUL, findings.doubtful)):
        for batch in in_batches(keys):
            entries = rows.add_columns(list_rows.c.key, literal(state), literal(0))
            entries = entries.where(list_rows.c.key.in_(batch), lacks_an_entry)
            connection.execute(insert(announcements).from_select(["row_id", "key", "state", "setbacks"], entries))
    for batch in in_batches(findings.confirmed):
        is_confirmed = announcements.c.row_id.in_(rows.where(list_rows.c.key.in_(batch)))
        connection.execute(
            update(announcements).where(announcements.c.state == DOUBTFUL, is_confirmed).values(state=NEWS)
        )


def count(connection: Connection) -> int:
    """Of the pages that wait."""
    return connection.execute(select(func.count()).select_from(_WAITING.subquery())).scalar_one()


def waiting(connection: Connection) -> dict[str, int]:
    """The key of each page, and how often it has met with a setback. The least troubled come first."""
    setbacks = func.max(announcements.c.setbacks)
    query = _WAITING.add_columns(setbacks).order_by(setbacks, func.min(announcements.c.row_id))
    return {key: times for key, times in connection.execute(query)}  # noqa: C416 (a result has keys())


def page_for(connection: Connection, key: str) -> Page | None:
    """A row that has no page, because its config keeps only files, speaks for itself. None if it was forgotten."""
    query = select(list_rows, lists.c.name).join_from(list_rows, lists, list_rows.c.list_id == lists.c.id)
    if not (row := connection.execute(query.where(list_rows.c.key == key).order_by(list_rows.c.id)).first()):
        return None
    listed = {name: getattr(row, name) for name in ("url", "site", "title", "published", "fields", "first_seen")}
    files = [{"url": row.url, "path": row.path}] if row.path else []
    times = dict.fromkeys(("changed_at", "fetched_at"), row.stored_at or row.first_seen)
    return pages.find(connection, row.url) or Page(text="", depth=1, list=row.name, files=files, **listed, **times)


def confirm(connection: Connection, keys: Sequence[str]) -> None:
    connection.execute(update(announcements).where(announcements.c.key.in_(keys)).values(state=SENT))


def set_back(connection: Connection, keys: Sequence[str]) -> None:
    statement = update(announcements).where(announcements.c.key.in_(keys))
    connection.execute(statement.values(setbacks=announcements.c.setbacks + 1))
