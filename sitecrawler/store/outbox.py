"""The changes that the index has yet to hear of. An entry whose page is gone, or a copy, is a removal."""

import secrets
from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import Connection, bindparam, delete, func, insert, select

from sitecrawler.items import Page
from sitecrawler.store.bulk import batched
from sitecrawler.store.pages import LIST_NAMES, row_to_page
from sitecrawler.store.schema import index_stamps, make_key, outbox, pages

_MAX_BATCH_ENTRIES = 500
_ADD = insert(outbox).from_select(["page_id"], select(pages.c.id).where(pages.c.key == bindparam("wanted")))
_READ = (
    select(outbox.c.id.label("entry"), outbox.c.page_id, pages, LIST_NAMES)
    .join_from(outbox, pages, outbox.c.page_id == pages.c.id, isouter=True)
    .where(outbox.c.id.in_(bindparam("entries", expanding=True)))
    .order_by(outbox.c.id)
    .execution_options(stream_results=True, max_row_buffer=20)
)


def add(connection: Connection, urls: Sequence[str]) -> None:
    if urls:
        connection.execute(_ADD, [{"wanted": make_key(url)} for url in urls])


def get_entry_ids(connection: Connection) -> list[int]:
    return list(connection.scalars(select(outbox.c.id).order_by(outbox.c.id)))


def read_batch(connection: Connection, waiting: Sequence[int], characters: int) -> tuple[int, dict[int, Page | None]]:
    """How many of the `waiting` entries make up about so many `characters` of text, and their pages by id."""
    batch = waiting[:_MAX_BATCH_ENTRIES]
    changes: dict[int, Page | None] = {}
    with connection.execute(_READ, {"entries": batch}) as rows:
        for row in rows.mappings():
            page = changes[row["page_id"]] = row_to_page(row) if row["url"] and not row["duplicate_of"] else None
            characters -= len(page.text) + len(page.other_text) if page else 0
            if characters <= 0:
                return batch.index(row["entry"]) + 1, changes
    return len(batch), changes


def count_pages(connection: Connection) -> int:
    """Of pages, not of entries."""
    return connection.execute(select(func.count(outbox.c.page_id.distinct()))).scalar_one()


def acknowledge(connection: Connection, stamp: str, done: Sequence[int], refused_pages: Collection[int]) -> None:
    """The index with `stamp` has heard of the entries that are `done`. What it refused goes to the back."""
    for batch in batched(done):
        connection.execute(delete(outbox).where(outbox.c.id.in_(batch)))
    if refused_pages:
        connection.execute(insert(outbox), [{"page_id": page_id} for page_id in refused_pages])
    if done:  # any other index has now missed them
        revoke_other_stamps(connection, stamp)


# MERGED store.stamps: The stamps by which an index shows that it has missed no change. Their first half names the
# store.


_HALF = 16


def get_valid_stamps(connection: Connection) -> set[str]:
    """An index with one of these lacks only what is in the outbox."""
    return set(connection.scalars(select(index_stamps.c.stamp)))


def is_own_stamp(stamp: str, known_stamps: Iterable[str]) -> bool:
    return any(each[:_HALF] == stamp[:_HALF] for each in known_stamps)


def issue_stamp(connection: Connection) -> str:
    """A stamp for the next write to an index. The old one stays good, in case that write never happens."""
    fresh = secrets.token_hex(_HALF)
    stamp = min(get_valid_stamps(connection), default=fresh)[:_HALF] + fresh[_HALF:]
    connection.execute(insert(index_stamps).values(stamp=stamp))
    return stamp


def revoke_other_stamps(connection: Connection, stamp: str) -> None:
    # Another process has written meanwhile, as it can once a server has forgotten a lock. So no index is vouched for.
    if stamp not in get_valid_stamps(connection):
        stamp = issue_stamp(connection)
    connection.execute(delete(index_stamps).where(index_stamps.c.stamp != stamp))
