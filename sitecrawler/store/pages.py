"""Stored pages, their links, and the outbox that tells the index of changes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, delete, func, insert, or_, select, true, update

from sitecrawler.items import Links, Page
from sitecrawler.store.database import upsert
from sitecrawler.store.schema import key_of, links, outbox, pages

_COLUMNS = [column for column in pages.c if column.name not in ("id", "key")]
_FIND = select(*_COLUMNS).where(pages.c.key == bindparam("wanted"))
_SAVE = upsert(pages, keep=("first_seen",))
_SAVE_LINKS = upsert(links)
_SET_DEPTH = update(pages).where(pages.c.key == bindparam("wanted"))


def find(connection: Connection, url: str) -> Page | None:
    row = connection.execute(_FIND, {"wanted": key_of(url)}).mappings().first()
    return _page(row) if row else None


def save(connection: Connection, batch: Sequence[tuple[Page, bool]]) -> None:
    """Save each page, with an outbox row for those flagged as news to the index."""
    if batch:
        rows = [
            {"key": key_of(page.url)} | {column.name: getattr(page, column.name) for column in _COLUMNS}
            for page, _ in batch
        ]
        connection.execute(_SAVE, rows)
    if news := [{"page_key": key_of(page.url)} for page, is_news in batch if is_news]:
        connection.execute(insert(outbox), news)


def set_depths(connection: Connection, depths: Mapping[str, int]) -> None:
    if depths:
        connection.execute(_SET_DEPTH, [{"wanted": key_of(url), "depth": depths[url]} for url in depths])


def save_links(connection: Connection, found: Mapping[str, Links]) -> None:
    if found:
        rows = [{"key": key_of(url), "clicks": to.clicks, "forwards": to.forwards} for url, to in found.items()]
        connection.execute(_SAVE_LINKS, rows)


def links_of(connection: Connection, url: str) -> Links:
    row = connection.execute(select(links).where(links.c.key == key_of(url))).one()
    return Links(tuple(row.clicks), tuple(row.forwards))


def stream(connection: Connection, site: str | None = None) -> Iterator[tuple[int, Page]]:
    """Every page with its id, in the order in which they were first stored."""
    query = select(pages.c.id, *_COLUMNS).where(on_site(pages.c.site, site)).order_by(pages.c.id)
    for row in connection.execute(query.execution_options(stream_results=True, max_row_buffer=20)).mappings():
        yield row["id"], _page(row)


def on_site(column: ColumnElement[str], site: str | None) -> ColumnElement[bool]:
    """Matches `site`, which without a port stands for every port."""
    return or_(column == site, column.startswith(f"{site}:", autoescape=True)) if site else true()


def count_by_site(connection: Connection) -> list[tuple[str, int, str]]:
    """Each site, its number of pages, and when one was last fetched."""
    query = select(pages.c.site, func.count(), func.max(pages.c.fetched_at)).group_by(pages.c.site)
    return [(site, count, fetched_at) for site, count, fetched_at in connection.execute(query)]


def read_outbox(connection: Connection, characters: int) -> tuple[list[int], dict[int, Page]]:
    """The oldest outbox rows' ids and their pages by id, up to about so many `characters` of text."""
    query = (
        select(outbox.c.id.label("entry"), pages.c.id, *_COLUMNS)
        .join_from(outbox, pages, outbox.c.page_key == pages.c.key)
        .order_by(outbox.c.id)
        .limit(500)
    )
    entries, found = [], {}
    with connection.execute(query) as rows:
        for row in rows.mappings():
            entries.append(row["entry"])
            found[row["id"]] = _page(row)
            characters -= len(row["text"]) + len(row["other_text"])
            if characters <= 0:
                break
    return entries, found


def clear_outbox(connection: Connection, entries: Sequence[int]) -> None:
    connection.execute(delete(outbox).where(outbox.c.id.in_(entries)))


def count_outbox(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(outbox)).scalar_one()


def _page(row: Mapping[Any, Any]) -> Page:
    return Page(**{column.name: row[column.name] for column in _COLUMNS})
