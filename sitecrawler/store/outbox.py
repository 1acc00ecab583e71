"""Queues the page changes that the search index has not yet received, and tracks which index is in sync.

An entry names a page. If that page is gone or is a near-duplicate, the entry means a removal from the index.

Every write to an index leaves a new random stamp both there and in the store. An index whose stamp is still valid lacks
only what is in the outbox. Any other has missed changes or is another store's, or one of the two was restored.
"""

import secrets
from array import array
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, delete, exists, func, insert, select

from sitecrawler.items import Page
from sitecrawler.store import list_positions
from sitecrawler.store.bulk import batched, stream_rows
from sitecrawler.store.events import EventKind
from sitecrawler.store.page_pictures import ALT_TEXTS, PICTURE_URLS, add_alt_texts, read_picture_urls
from sitecrawler.store.pages import LIST_NAMES, row_to_page
from sitecrawler.store.schema import events, index_stamps, list_rows, make_key, outbox, pages

_MAX_BATCH_ENTRIES = 500
_IDS_PER_QUERY = 50_000
# All stamps of one store share a prefix of this length, which is half of a stamp.
_STAMP_PREFIX_LENGTH = 16
_SELECT_IDS = select(pages.c.id).where(pages.c.key.in_(bindparam("keys", expanding=True))).order_by(pages.c.id)
_ADD = insert(outbox).from_select(["page_id"], _SELECT_IDS)
_IS_NEWS = exists().where(events.c.key == pages.c.key, events.c.kind == EventKind.NEW).label("is_news")
_FOR_THE_INDEX = (LIST_NAMES, PICTURE_URLS, ALT_TEXTS, _IS_NEWS)
_READ = list_positions.add_to_query(
    select(outbox.c.id.label("entry_id"), outbox.c.page_id, pages, *_FOR_THE_INDEX)
    .join_from(outbox, pages, outbox.c.page_id == pages.c.id, isouter=True)
    .where(outbox.c.id.in_(bindparam("entry_ids", expanding=True)))
    .order_by(outbox.c.id)
    .execution_options(stream_results=True, max_row_buffer=100)
)


def add(connection: Connection, urls: Sequence[str]) -> None:
    """Queue the stored pages with these URLs for indexing."""
    for keys in batched(map(make_key, urls)):
        connection.execute(_ADD, {"keys": keys})


def get_entry_ids(connection: Connection, after_id: int = 0) -> "array[int]":
    """Return the ids of the changes that wait for the search index, oldest first, and packed: they may be millions."""
    entry_ids, query = array("q"), select(outbox.c.id).order_by(outbox.c.id).limit(_IDS_PER_QUERY)
    while True:
        entry_ids.extend(found := connection.scalars(query.where(outbox.c.id > after_id)).all())
        if len(found) < _IDS_PER_QUERY:
            return entry_ids
        after_id = found[-1]


def get_last_entry_id(connection: Connection) -> int:
    return connection.scalar(select(func.max(outbox.c.id))) or 0


def read_batch(connection: Connection, entry_ids: Sequence[int], max_chars: int) -> tuple[int, dict[int, Page | None]]:
    """Read the pages of the leading `entry_ids` (pending index changes), up to 500 or about `max_chars` of text.

    Return the number of entries read, and the pages by page id. None stands for a page to remove from the index,
    because it is deleted or is a near-duplicate.
    """
    batch = list(entry_ids[:_MAX_BATCH_ENTRIES])
    changes: dict[int, Page | None] = {}
    chars = 0
    keys = select(pages.c.key).join(outbox, outbox.c.page_id == pages.c.id).where(outbox.c.id.in_(batch))
    positions = list_positions.PositionReader(connection, list_rows.c.key.in_(keys))
    with connection.execute(_READ, {"entry_ids": batch}) as rows:
        for row in rows.mappings():
            if row["page_id"] in changes:
                continue
            is_indexed = row["url"] and not row["duplicate_of"]
            page = changes[row["page_id"]] = _read_page(row, positions) if is_indexed else None
            chars += len(page.text) + len(page.other_text) if page else 0
            if chars >= max_chars:
                return batch.index(row["entry_id"]) + 1, changes
    return len(batch), changes


def stream_pages(connection: Connection) -> Iterator[tuple[int, Page]]:
    """Yield `(id, page)` for every stored page, read as `read_batch` reads it, for the rebuilding of an index."""
    query = list_positions.add_to_query(select(pages, *_FOR_THE_INDEX)).order_by(pages.c.id)
    positions = list_positions.PositionReader(connection)
    return ((row.id, _read_page(row._mapping, positions)) for row in stream_rows(connection, query, buffer_size=20))


def _read_page(row: Mapping[Any, Any], positions: list_positions.PositionReader) -> Page:
    page = row_to_page(row, positions.read(row))
    page.image_urls, page.is_news = read_picture_urls(row), bool(row["is_news"])
    page.other_text = add_alt_texts(page.other_text, (row["alt_texts"] or "").split("\n"))
    return page


def count_pages(connection: Connection) -> int:
    """Count the distinct pages that wait to be indexed. One page may have several entries."""
    return connection.execute(select(func.count(outbox.c.page_id.distinct()))).scalar_one()


def acknowledge(connection: Connection, stamp: str, entry_ids: Sequence[int], rejected_pages: Collection[int]) -> None:
    """Delete the pending changes that were sent to the index, and queue the pages that it rejected again.

    If any were sent, `stamp`, the sync token of that write, becomes the only valid one.
    """
    for batch in batched(entry_ids):
        connection.execute(delete(outbox).where(outbox.c.id.in_(batch)))
    if rejected_pages:
        connection.execute(insert(outbox), [{"page_id": page_id} for page_id in rejected_pages])
    if entry_ids:  # Every other index has now missed these entries.
        revoke_other_stamps(connection, stamp)


def get_valid_stamps(connection: Connection) -> set[str]:
    """Return the tokens of index writes that are still valid. An index with one of them lacks only pending changes."""
    return set(connection.scalars(select(index_stamps.c.stamp)))


def is_own_stamp(stamp: str, valid_stamps: Iterable[str]) -> bool:
    """Return whether an index's sync token, valid or not, has the prefix of the store that issued `valid_stamps`."""
    return any(valid[:_STAMP_PREFIX_LENGTH] == stamp[:_STAMP_PREFIX_LENGTH] for valid in valid_stamps)


def issue_stamp(connection: Connection, valid_stamps: Collection[str] | None = None) -> str:
    """Create, store and return the random token that the next write leaves in an index, to show that it is in sync.

    Older tokens stay valid, in case that write never happens. `valid_stamps` spares a query for them.
    """
    token = secrets.token_hex(_STAMP_PREFIX_LENGTH)
    stamp = (
        min(valid_stamps or get_valid_stamps(connection), default=token)[:_STAMP_PREFIX_LENGTH]
        + token[_STAMP_PREFIX_LENGTH:]
    )
    connection.execute(insert(index_stamps).values(stamp=stamp))
    return stamp


def revoke_other_stamps(connection: Connection, stamp: str) -> None:
    """Make `stamp` the only valid sync token, so that an index with any other must be rebuilt.

    If `stamp` has been revoked itself, every index must be. That happens when two processes wrote at once, as they can
    after a server restart.
    """
    if stamp not in get_valid_stamps(connection):
        stamp = issue_stamp(connection)
    connection.execute(delete(index_stamps).where(index_stamps.c.stamp != stamp))
