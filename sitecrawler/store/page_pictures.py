"""Gives the search index each page's downloaded pictures and alt texts, and queues a page again when those change."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy import Connection, func, insert, select

from sitecrawler.items import PageImages
from sitecrawler.store.bulk import batched
from sitecrawler.store.pages import build_image_rows, save_page_images
from sitecrawler.store.schema import images, make_key, outbox, page_images, pages

# An icon is recorded in `images`, but is no picture.
_PICTURES = page_images.join(images, (images.c.key == page_images.c.image_key) & images.c.picture_id.is_not(None))
_SELECT_URLS = select(func.aggregate_strings(images.c.url, "\n")).select_from(_PICTURES)
# This extra column for a query on `pages` has the URLs of the page's pictures, one per line.
PICTURE_URLS = _SELECT_URLS.where(page_images.c.page_key == pages.c.key).scalar_subquery().label("picture_urls")
_SELECT_ALT_TEXTS = select(func.aggregate_strings(page_images.c.alt, "\n"))
# This one has the alt texts of all the page's images. They are stored with the page, so they wait for no download.
ALT_TEXTS = _SELECT_ALT_TEXTS.where(page_images.c.page_key == pages.c.key).scalar_subquery().label("alt_texts")


def read_picture_urls(row: Mapping[Any, Any]) -> list[str]:
    """Return the distinct URLs in a result's PICTURE_URLS column, sorted."""
    return sorted(set(row["picture_urls"].split("\n"))) if row["picture_urls"] else []


def find_alt_texts(connection: Connection, page_keys: Iterable[str]) -> dict[str, set[str]]:
    """Return the alt texts of these pages by page key. A page that has none is left out."""
    query = select(page_images.c.page_key, page_images.c.alt).where(page_images.c.alt.is_not(None))
    found = defaultdict(set)
    for batch in batched(page_keys):
        for page_key, alt in connection.execute(query.where(page_images.c.page_key.in_(batch))):
            found[page_key].add(alt)
    return dict(found)


def add_alt_texts(other_text: str, alt_texts: Iterable[str]) -> str:
    """Return a page's `other_text` as it is searched: with a line for each alt text, before any attachment's text."""
    return "\n".join(filter(None, [*sorted(set(alt_texts)), other_text]))


def update(connection: Connection, images_by_page: Mapping[str, PageImages]) -> None:
    """Record the images of pages that are otherwise unchanged, and queue those whose pictures or alt texts differ."""
    if not (images_by_page := _filter_changed(connection, images_by_page)):
        return
    keys = list(map(make_key, images_by_page))
    before, old_texts = _find_pictures(connection, keys), find_alt_texts(connection, keys)
    save_page_images(connection, images_by_page)
    new_texts = find_alt_texts(connection, keys)
    changed = {page_key for page_key, _ in before ^ _find_pictures(connection, keys)}
    changed.update(key for key in keys if old_texts.get(key) != new_texts.get(key))
    for batch in batched(changed):
        connection.execute(insert(outbox).from_select(["page_id"], select(pages.c.id).where(pages.c.key.in_(batch))))


def queue_pages_with(connection: Connection, *image_urls: str) -> None:
    """Queue the stored pages that show these images for the index, as they may have been sent before a download."""
    keys = select(page_images.c.page_key).where(page_images.c.image_key.in_(map(make_key, image_urls)))
    connection.execute(insert(outbox).from_select(["page_id"], select(pages.c.id).where(pages.c.key.in_(keys))))


def _filter_changed(connection: Connection, images_by_page: Mapping[str, PageImages]) -> dict[str, PageImages]:
    """Leave out the pages whose images are already recorded just so, as nearly all are in a second run."""
    stored = defaultdict(set)
    for keys in batched(map(make_key, images_by_page)):
        for row in connection.execute(select(page_images).where(page_images.c.page_key.in_(keys))):
            stored[row.page_key, row.picked_by].add(frozenset(row._mapping.items()))
    return {
        url: found
        for url, found in images_by_page.items()
        if stored[make_key(url), found.selector] != {frozenset(row.items()) for row in build_image_rows(url, found)}
    }


def _find_pictures(connection: Connection, page_keys: Iterable[str]) -> set[tuple[str, str]]:
    """Return `(page's key, picture's key)` for each picture on these pages."""
    query = select(page_images.c.page_key, page_images.c.image_key).select_from(_PICTURES)
    batches = (connection.execute(query.where(page_images.c.page_key.in_(batch))) for batch in batched(page_keys))
    return {(page_key, image_key) for rows in batches for page_key, image_key in rows}
