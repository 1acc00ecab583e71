"""Reads, writes and removes stored pages. Crawls and lists write through `saving.save_pages`, which merges first."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Select, bindparam, delete, func, insert, select, update

from sitecrawler.items import ImageUse, ListPosition, Page, PageImages, utc_timestamp
from sitecrawler.store import duplicate_buckets, fact_types
from sitecrawler.store.bulk import batched, stream_rows, upsert
from sitecrawler.store.schema import list_rows, make_key, outbox, page_images, pages, sources, versions
from sitecrawler.store.statement_buffer import count_changed_rows

_ROWS_WITH_LISTS = list_rows.join(sources, list_rows.c.list_id == sources.c.id)
_SELECT_NAMES = select(func.aggregate_strings(sources.c.name, "\n")).select_from(_ROWS_WITH_LISTS)
# This extra column for a query on `pages` has the names of the lists that the page is on, one per line.
LIST_NAMES = _SELECT_NAMES.where(list_rows.c.key == pages.c.key).scalar_subquery().label("lists")

_FACT_FIELDS = ("facts", "fact_quotes")
_FIELDS = [column.name for column in pages.c if column.name not in ("id", "key", *_FACT_FIELDS)]
_HAS_KEY = pages.c.key == bindparam("url_key")
_HAS_ANY_KEY = pages.c.key.in_(bindparam("url_keys", expanding=True))
_SELECT = select(pages, duplicate_buckets.CANONICAL_COLUMN, duplicate_buckets.REFERENCES_COLUMN)
_FIND, _FIND_ALL = _SELECT.where(_HAS_KEY), _SELECT.where(_HAS_ANY_KEY)
_FIND_KEYS = select(pages.c.key).where(_HAS_ANY_KEY)
_UPDATE = update(pages).where(_HAS_KEY)
_DELETE_PAGE_IMAGES = delete(page_images).where(
    page_images.c.page_key == bindparam("page"), page_images.c.picked_by == bindparam("selector")
)


def find(connection: Connection, url: str) -> Page | None:
    row = connection.execute(_FIND, {"url_key": make_key(url)}).mappings().first()
    return row_to_page(row) if row else None


def find_or_build(connection: Connection, url: str, list_id: int) -> Page | None:
    """Return the page stored at `url`, or else one without text that is built from the list's row, or else None.

    A row has no page if its config keeps only files, or if its page could never be fetched.
    """
    if page := find(connection, url):
        return page
    query = select(list_rows, sources.c.name).select_from(_ROWS_WITH_LISTS)
    row = connection.execute(query.where(list_rows.c.key == make_key(url), list_rows.c.list_id == list_id)).first()
    if not row:
        return None
    row_values = {name: getattr(row, name) for name in ("url", "site", "title", "published", "fields", "first_seen")}
    files = [{"url": row.url, "path": row.path}] if row.path else []
    times = dict.fromkeys(("changed_at", "fetched_at"), row.stored_at or row.first_seen)
    return Page(text="", depth=1, list=row.name, files=files, **row_values, **times)


def find_all(connection: Connection, urls: Sequence[str]) -> dict[str, Page]:
    """Return the stored pages among `urls`, keyed by URL."""
    by_key = {make_key(url): url for url in urls}
    rows = (row for keys in batched(by_key) for row in connection.execute(_FIND_ALL, {"url_keys": keys}).mappings())
    return {by_key[row["key"]]: row_to_page(row) for row in rows}


def filter_crawl_only(connection: Connection, urls: Sequence[str]) -> list[str]:
    """Return those of `urls` whose page is stored, and not by a list. A crawl may remove only such pages."""
    by_key = {make_key(url): url for url in urls}
    query = _FIND_KEYS.where(pages.c.list.is_(None))
    return [by_key[key] for keys in batched(by_key) for key in connection.scalars(query, {"url_keys": keys})]


def filter_missing(connection: Connection, urls: Sequence[str]) -> set[str]:
    """Return those of `urls` that have no stored page."""
    by_key = {make_key(url): url for url in urls}
    stored = {key for keys in batched(by_key) for key in connection.scalars(_FIND_KEYS, {"url_keys": keys})}
    return {url for key, url in by_key.items() if key not in stored}


def stream_not_fetched_after(connection: Connection, moment: str, site: str) -> Iterator[tuple[str, int]]:
    """Yield the URL and depth of each page of `site` that no list has stored, and that was last fetched by `moment`."""
    query = select(pages.c.url, pages.c.depth).where(pages.c.site == site, pages.c.fetched_at <= moment)
    return ((url, depth) for url, depth in stream_rows(connection, query.where(pages.c.list.is_(None))))


def select_page_keys(list_name: str) -> Select[str]:
    """Return a query for the keys of a list's rows, which are also the keys of its pages."""
    return select(list_rows.c.key).select_from(_ROWS_WITH_LISTS).where(sources.c.name == list_name)


def get_list_names(connection: Connection, url: str) -> list[str]:
    """Return the names of all lists that have the page at `url`."""
    names = connection.scalar(select(LIST_NAMES).select_from(pages).where(_HAS_KEY), {"url_key": make_key(url)})
    return sorted(set((names or "").splitlines()))


def get_sites(connection: Connection) -> list[str]:
    """Return every site that has a stored page."""
    return list(connection.scalars(select(pages.c.site).distinct()))


def get_url(connection: Connection, page_id: int) -> str | None:
    return connection.execute(select(pages.c.url).where(pages.c.id == page_id)).scalar_one_or_none()


def get_last_id_before(connection: Connection, moment: str) -> int:
    """Return the id of the last page that was first seen before `moment`, or 0 if there is none."""
    return connection.scalar(select(func.max(pages.c.id)).where(pages.c.first_seen < moment)) or 0


def get_latest_urls(connection: Connection, site: str, limit: int, prefix: str = "") -> list[str]:
    """Return the URLs of a site's most recently fetched pages that start with `prefix`, newest first."""
    query = select(pages.c.url).where(pages.c.site == site).order_by(pages.c.fetched_at.desc(), pages.c.depth.desc())
    if prefix:
        query = query.where(func.substr(pages.c.url, 1, len(prefix)) == prefix)
    return list(connection.scalars(query.limit(limit)))


def count(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(pages)).scalar_one()


def count_by_site(connection: Connection) -> list[tuple[str, int, str]]:
    """Return `(site, number of pages, time of the last fetch)` for each site."""
    query = select(pages.c.site, func.count(), func.max(pages.c.fetched_at)).group_by(pages.c.site)
    return [(site, count, fetched_at) for site, count, fetched_at in connection.execute(query)]


def row_to_page(row: Mapping[Any, Any], position: ListPosition | None = None) -> Page:
    """Build a Page from a row of `pages`, with its lists, rel=canonical and links if the query selected them."""
    list_names = tuple(sorted((row.get("lists") or "").splitlines()))
    references = None if (urls := row.get("reference_urls")) is None else tuple(urls)
    columns: dict[str, Any] = {name: row[name] for name in _FIELDS} | {name: row[name] or {} for name in _FACT_FIELDS}
    return Page(**columns, lists=list_names, position=position, canonical=row.get("canonical"), references=references)


def _page_to_row(page: Page) -> dict[str, object]:
    facts = {name: getattr(page, name) or None for name in _FACT_FIELDS}
    return {"key": make_key(page.url)} | {name: getattr(page, name) for name in _FIELDS} | facts


def save(connection: Connection, batch: Sequence[Page]) -> None:
    """Insert or overwrite pages, without merging them or queueing them for the index.

    A stored page keeps its `first_seen` and `duplicate_of`. Each page's image URLs are recorded too, and it is flagged
    to be checked for near-duplicates.
    """
    if batch:
        upsert(connection, pages, [_page_to_row(page) for page in batch], preserve=("first_seen", "duplicate_of"))
        duplicate_buckets.assign_buckets(connection, batch)
        fact_types.add_names(connection, batch)
        save_page_images(connection, {page.url: page.page_images for page in batch if page.page_images})


def save_page_images(connection: Connection, images_by_page: Mapping[str, PageImages]) -> None:
    """Record which image URLs each page shows, replacing only those that the same selector found earlier."""
    selectors = [{"page": make_key(url), "selector": images.selector} for url, images in images_by_page.items()]
    if selectors:
        connection.execute(_DELETE_PAGE_IMAGES, selectors)
    if rows := [row for url, images in images_by_page.items() for row in build_image_rows(url, images)]:
        connection.execute(insert(page_images), rows)


def build_image_rows(page_url: str, images: PageImages) -> list[dict[str, str | None]]:
    """Return the rows of `page_images` for the images that one selector has found on a page."""
    return [
        {"page_key": make_key(page_url), "picked_by": images.selector, "image_key": make_key(url)}
        | {"link_key": make_key(images.links[url]) if url in images.links else None}
        | {name: text or None for name, text in images.uses.get(url, ImageUse())._asdict().items()}
        for url in images.urls
    ]


def touch(connection: Connection, depths: Mapping[str, int]) -> None:
    """Set the fetch time of unchanged pages to now, and their depth to the one given for their URL."""
    if depths:
        now = utc_timestamp()
        rows = [{"url_key": make_key(url), "depth": depth, "fetched_at": now} for url, depth in depths.items()]
        connection.execute(_UPDATE, rows)


def set_depths(connection: Connection, depths: Mapping[str, int]) -> None:
    if depths:
        connection.execute(_UPDATE, [{"url_key": make_key(url), "depth": depth} for url, depth in depths.items()])


def remove_pages(connection: Connection, keys: Iterable[str]) -> int:
    """Delete pages and their dependent rows, queue their removal from the index, and return how many were stored.

    Every removal of a page goes through this function.
    """
    removed = 0
    for batch in batched(keys):
        is_in_batch = pages.c.key.in_(batch)
        connection.execute(insert(outbox).from_select(["page_id"], select(pages.c.id).where(is_in_batch)))
        connection.execute(delete(page_images).where(page_images.c.page_key.in_(batch)))
        connection.execute(delete(versions).where(versions.c.key.in_(batch)))
        duplicate_buckets.remove_from_buckets(connection, batch)
        removed += count_changed_rows(connection, delete(pages).where(is_in_batch))
    return removed
