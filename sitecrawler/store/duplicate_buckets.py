"""Keeps each page in a bucket of possible near-duplicates, in the transaction that changes the page.

A bucket (a `family` in the schema) holds the pages of one site that have the same longest line. A bucket that changes
is flagged, and `search.near_duplicates.marking` compares its pages at the next sync of the index.
"""

from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, delete, insert, select

from sitecrawler.extract.boilerplate import find_longest_line
from sitecrawler.items import Page
from sitecrawler.store.bulk import batched, upsert
from sitecrawler.store.schema import make_key, page_families, page_references, pages, unsorted_families

# These scalar subqueries add a page's rel=canonical and references to a SELECT from `pages`.
CANONICAL_COLUMN = select(page_families.c.canonical).where(page_families.c.key == pages.c.key).label("canonical")
REFERENCES_COLUMN = select(page_references.c.urls).where(page_references.c.key == pages.c.key).label("reference_urls")

_HAS_KEY = page_families.c.key == bindparam("page_key")
_SELECT_BUCKETS = select(page_families.c.family).where(page_families.c.key.in_(bindparam("keys", expanding=True)))
_FLAG_BUCKETS_OF_PAGES = insert(unsorted_families).from_select(["family"], _SELECT_BUCKETS)
_FLAG_BUCKET = insert(unsorted_families).inline()


def assign_buckets(connection: Connection, batch: Sequence[Page]) -> None:
    """Store each page's rel=canonical, its link and image URLs, and its bucket of possible near-duplicates.

    A bucket is a site's pages that have the same longest line. The old and the new one are flagged to be compared
    again.
    """
    if batch:
        mark_for_recheck(connection, [page.url for page in batch])
        rows = [
            {"key": make_key(page.url), "family": _get_bucket_key(page), "canonical": page.canonical} for page in batch
        ]
        upsert(connection, page_families, rows)
        known = [page for page in batch if page.references is not None]
        upsert(connection, page_references, [{"key": make_key(page.url), "urls": page.references} for page in known])
        connection.execute(_FLAG_BUCKET, [{"family": row["family"]} for row in rows])


def mark_for_recheck(connection: Connection, urls: Sequence[str]) -> None:
    """Flag these pages and their possible near-duplicates to be compared again at the next sync of the index.

    This is needed when the pages join or leave a list, or their links change.
    """
    for keys in batched(map(make_key, urls)):
        connection.execute(_FLAG_BUCKETS_OF_PAGES, {"keys": keys})


def remove_from_buckets(connection: Connection, keys: Sequence[str]) -> None:
    """Delete the near-duplicate data of the pages with these keys, and flag similar pages to be compared again.

    The duplicates of a deleted page then return to search results.
    """
    values = [{"page_key": key} for key in keys]
    connection.execute(_FLAG_BUCKETS_OF_PAGES, {"keys": keys})
    connection.execute(delete(page_families).where(_HAS_KEY), values)
    connection.execute(delete(page_references).where(page_references.c.key == bindparam("page_key")), values)


def _get_bucket_key(page: Page) -> str:
    return make_key(f"{page.site} {find_longest_line(page.text)}")
