"""Stored pages."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, delete, func, insert, select, true, update

from sitecrawler.items import Page, PageImages, utc_timestamp
from sitecrawler.store import duplicate_buckets, list_membership
from sitecrawler.store.bulk import batched, stream_rows, upsert
from sitecrawler.store.schema import make_key, matches_site, outbox, page_images, pages, versions

LIST_NAMES = list_membership.select_list_names(pages.c.key)

_FIELDS = [column.name for column in pages.c if column.name not in ("id", "key")]
_WHOLE = select(pages, duplicate_buckets.CANONICAL_COLUMN, duplicate_buckets.REFERENCES_COLUMN)
_FIND = _WHOLE.where(pages.c.key == bindparam("wanted"))
_FIND_ALL = _WHOLE.where(pages.c.key.in_(bindparam("wanted", expanding=True)))
_AMONG = select(pages.c.key).where(pages.c.key.in_(bindparam("wanted", expanding=True)))
_CHANGE = update(pages).where(pages.c.key == bindparam("wanted"))


def find(connection: Connection, url: str) -> Page | None:
    row = connection.execute(_FIND, {"wanted": make_key(url)}).mappings().first()
    return row_to_page(row) if row else None


def find_all(connection: Connection, urls: Sequence[str]) -> dict[str, Page]:
    """Return the stored pages among `urls`, by URL."""
    by_key = {make_key(url): url for url in urls}
    rows = (row for keys in batched(by_key) for row in connection.execute(_FIND_ALL, {"wanted": keys}).mappings())
    return {by_key[row["key"]]: row_to_page(row) for row in rows}


def filter_unlisted(connection: Connection, urls: Sequence[str]) -> list[str]:
    """Return those of `urls` whose page is stored, and not by a list. A crawl may remove no others."""
    by_key = {make_key(url): url for url in urls}
    query = _AMONG.where(pages.c.list.is_(None))
    return [by_key[key] for keys in batched(by_key) for key in connection.scalars(query, {"wanted": keys})]


def filter_missing(connection: Connection, urls: Sequence[str]) -> set[str]:
    by_key = {make_key(url): url for url in urls}
    stored = {key for keys in batched(by_key) for key in connection.scalars(_AMONG, {"wanted": keys})}
    return {url for key, url in by_key.items() if key not in stored}


def save(connection: Connection, batch: Sequence[Page]) -> None:
    """Overwrite the records. Crawls and lists go through `saving.save_pages`, which merges first."""
    if batch:
        rows = [{"key": make_key(page.url)} | {name: getattr(page, name) for name in _FIELDS} for page in batch]
        upsert(connection, pages, rows, preserve=("first_seen", "duplicate_of"))
        duplicate_buckets.assign_buckets(connection, batch)
        save_page_images(connection, {page.url: page.page_images for page in batch if page.page_images})


def touch(connection: Connection, depths: Mapping[str, int]) -> None:
    """They were found unchanged, at these depths."""
    if depths:
        moment = utc_timestamp()
        connection.execute(
            _CHANGE, [{"wanted": make_key(url), "depth": depths[url], "fetched_at": moment} for url in depths]
        )


def set_depths(connection: Connection, depths: Mapping[str, int]) -> None:
    if depths:
        connection.execute(_CHANGE, [{"wanted": make_key(url), "depth": depths[url]} for url in depths])


def stream(connection: Connection, site: str | None = None, on_list: str | None = None) -> Iterator[tuple[int, Page]]:
    """Every page with its id, in the order in which they were first stored."""
    is_listed = pages.c.key.in_(list_membership.select_page_keys(on_list)) if on_list else true()
    query = select(pages, LIST_NAMES).where(matches_site(pages.c.site, site), is_listed).order_by(pages.c.id)
    for row in stream_rows(connection, query, buffer_size=20):
        yield row.id, row_to_page(row._mapping)


def get_sites(connection: Connection) -> list[str]:
    return list(connection.scalars(select(pages.c.site).distinct()))


def find_not_fetched_after(connection: Connection, moment: str, on_sites: Sequence[str]) -> list[tuple[str, int, bool]]:
    """The URL of each, its depth, and whether a list has stored it."""
    query = select(pages.c.url, pages.c.depth, pages.c.list).where(pages.c.fetched_at <= moment)
    rows = (row for site in on_sites for row in connection.execute(query.where(pages.c.site == site)))
    return [(url, depth, on_list is not None) for url, depth, on_list in rows]


def get_url(connection: Connection, page_id: int) -> str | None:
    return connection.execute(select(pages.c.url).where(pages.c.id == page_id)).scalar_one_or_none()


def count(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(pages)).scalar_one()


def count_by_site(connection: Connection) -> list[tuple[str, int, str]]:
    """Each site, its number of pages, and when one was last fetched."""
    query = select(pages.c.site, func.count(), func.max(pages.c.fetched_at)).group_by(pages.c.site)
    return [(site, count, fetched_at) for site, count, fetched_at in connection.execute(query)]


def row_to_page(row: Mapping[Any, Any]) -> Page:
    on_lists = tuple(sorted((row.get("lists") or "").splitlines()))
    references = None if (urls := row.get("reference_urls")) is None else tuple(urls)
    columns = {name: row[name] for name in _FIELDS}
    return Page(**columns, lists=on_lists, canonical=row.get("canonical"), references=references)


def get_latest_urls(connection: Connection, site: str, limit: int) -> list[str]:
    query = select(pages.c.url).where(pages.c.site == site).order_by(pages.c.fetched_at.desc(), pages.c.depth.desc())
    return list(connection.scalars(query.limit(limit)))


# MERGED store.removal: The one way in which pages leave the store.


def remove_pages(connection: Connection, keys: Iterable[str]) -> int:
    """With all that is keyed by them. The index hears of it through the outbox. Returns how many were stored."""
    removed = 0
    for batch in batched(keys):
        is_meant = pages.c.key.in_(batch)
        connection.execute(insert(outbox).from_select(["page_id"], select(pages.c.id).where(is_meant)))
        connection.execute(delete(page_images).where(page_images.c.page_key.in_(batch)))
        connection.execute(delete(versions).where(versions.c.key.in_(batch)))
        duplicate_buckets.remove_from_buckets(connection, batch)
        removed += connection.execute(delete(pages).where(is_meant)).rowcount
    return removed


_DELETE_PAGE_IMAGES = delete(page_images).where(
    page_images.c.page_key == bindparam("page"), page_images.c.picked_by == bindparam("selector")
)


def save_page_images(connection: Connection, shown: Mapping[str, PageImages]) -> None:
    """Replace what each page is known to show, as far as its selector sees."""
    looked_at = {(make_key(page), each.selector): each.urls for page, each in shown.items()}
    if looked_at:
        connection.execute(_DELETE_PAGE_IMAGES, [{"page": page, "selector": selector} for page, selector in looked_at])
    rows = [
        {"page_key": page, "picked_by": selector, "image_key": make_key(url)}
        for (page, selector), urls in looked_at.items()
        for url in urls
    ]
    if rows:
        connection.execute(insert(page_images), rows)
