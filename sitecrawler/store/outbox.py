"""The changes that the index has yet to hear of, and the stamps by which an index shows that it missed none."""

import uuid
from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, delete, func, insert, select

from sitecrawler.items import Page
from sitecrawler.store.pages import ITS_LISTS, page_of
from sitecrawler.store.schema import index_stamps, key_of, outbox, pages

_ADD = insert(outbox).from_select(["page_id"], select(pages.c.id).where(pages.c.key == bindparam("wanted")))


def add(connection: Connection, urls: Sequence[str]) -> None:
    if urls:
        connection.execute(_ADD, [{"wanted": key_of(url)} for url in urls])


def read(connection: Connection, characters: int) -> tuple[list[int], dict[int, Page]]:
    """The oldest entries' ids and their pages by id, up to about so many `characters` of text."""
    query = select(outbox.c.id.label("entry"), pages, ITS_LISTS)
    query = query.join_from(outbox, pages, outbox.c.page_id == pages.c.id)
    entries, found = [], {}
    with connection.execute(query.order_by(outbox.c.id).limit(500)) as rows:
        for row in rows.mappings():
            entries.append(row["entry"])
            found[row["id"]] = page_of(row)
            characters -= len(row["text"]) + len(row["other_text"])
            if characters <= 0:
                break
    return entries, found


def count(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(outbox)).scalar_one()


def stamps(connection: Connection) -> set[str]:
    """An index with one of these lacks only what is in the outbox."""
    return set(connection.scalars(select(index_stamps.c.stamp)))


def issue_stamp(connection: Connection) -> str:
    """A stamp for the next write to the index. The old one stays good, in case that write never happens."""
    stamp = uuid.uuid4().hex
    connection.execute(insert(index_stamps).values(stamp=stamp))
    return stamp


def confirm(connection: Connection, stamp: str, entries: Sequence[int] = ()) -> None:
    connection.execute(delete(outbox).where(outbox.c.id.in_(entries)))
    connection.execute(delete(index_stamps).where(index_stamps.c.stamp != stamp))
