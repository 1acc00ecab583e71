"""The changes that the index has yet to hear of. An entry whose page is gone, or a copy, is a removal."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, bindparam, delete, func, insert, select

from sitecrawler.items import Page
from sitecrawler.store import stamps
from sitecrawler.store.batches import in_batches
from sitecrawler.store.pages import ITS_LISTS, page_of
from sitecrawler.store.schema import key_of, outbox, pages

_AT_ONCE = 500
_ADD = insert(outbox).from_select(["page_id"], select(pages.c.id).where(pages.c.key == bindparam("wanted")))
_READ = (
    select(outbox.c.id.label("entry"), outbox.c.page_id, pages, ITS_LISTS)
    .join_from(outbox, pages, outbox.c.page_id == pages.c.id, isouter=True)
    .where(outbox.c.id.in_(bindparam("entries", expanding=True)))
    .order_by(outbox.c.id)
    .execution_options(stream_results=True, max_row_buffer=20)
)


def add(connection: Connection, urls: Sequence[str]) -> None:
    if urls:
        connection.execute(_ADD, [{"wanted": key_of(url)} for url in urls])


def entries(connection: Connection) -> list[int]:
    return list(connection.scalars(select(outbox.c.id).order_by(outbox.c.id)))


def read(connection: Connection, waiting: Sequence[int], characters: int) -> tuple[int, dict[int, Page | None]]:
    """How many of the `waiting` entries make up about so many `characters` of text, and their pages by id."""
    batch = waiting[:_AT_ONCE]
    changes: dict[int, Page | None] = {}
    with connection.execute(_READ, {"entries": batch}) as rows:
        for row in rows.mappings():
            page = changes[row["page_id"]] = page_of(row) if row["url"] and not row["duplicate_of"] else None
            characters -= len(page.text) + len(page.other_text) if page else 0
            if characters <= 0:
                return batch.index(row["entry"]) + 1, changes
    return len(batch), changes


def count(connection: Connection) -> int:
    """Of pages, not of entries."""
    return connection.execute(select(func.count(outbox.c.page_id.distinct()))).scalar_one()


def confirm(connection: Connection, stamp: str, done: Sequence[int], refused_pages: Collection[int]) -> None:
    """The index with `stamp` has heard of the entries that are `done`. What it refused goes to the back."""
    for batch in in_batches(done):
        connection.execute(delete(outbox).where(outbox.c.id.in_(batch)))
    if refused_pages:
        connection.execute(insert(outbox), [{"page_id": page_id} for page_id in refused_pages])
    if done:  # any other index has now missed them
        stamps.keep_only(connection, stamp)
