"""Notes which pages may be copies of each other, in the transaction that changes one."""

from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, delete, insert, select

from sitecrawler.extract.boilerplate import find_longest_line
from sitecrawler.items import Page
from sitecrawler.store.bulk import upsert
from sitecrawler.store.schema import make_key, page_families, page_references, pages, unsorted_families

CANONICAL_COLUMN = select(page_families.c.canonical).where(page_families.c.key == pages.c.key).label("canonical")
REFERENCES_COLUMN = select(page_references.c.urls).where(page_references.c.key == pages.c.key).label("reference_urls")

_IS_WANTED = page_families.c.key == bindparam("wanted")
_MARK = insert(unsorted_families).from_select(["family"], select(page_families.c.family).where(_IS_WANTED))
_ADD_MARK = insert(unsorted_families)


def assign_buckets(connection: Connection, batch: Sequence[Page]) -> None:
    """Both the family that a page leaves and the one that it joins are to be sorted."""
    if batch:
        mark_for_recheck(connection, [page.url for page in batch])
        rows = [{"key": make_key(page.url), "family": _family(page), "canonical": page.canonical} for page in batch]
        upsert(connection, page_families, rows)
        read = [page for page in batch if page.references is not None]
        upsert(connection, page_references, [{"key": make_key(page.url), "urls": page.references} for page in read])
        connection.execute(_ADD_MARK, [{"family": row["family"]} for row in rows])


def mark_for_recheck(connection: Connection, urls: Sequence[str]) -> None:
    """For pages that join or leave a list, or whose links may have changed."""
    if urls:
        connection.execute(_MARK, [{"wanted": make_key(url)} for url in urls])


def remove_from_buckets(connection: Connection, keys: Sequence[str]) -> None:
    """For pages that are removed. Their copies are found again after the next sync of the index."""
    wanted = [{"wanted": key} for key in keys]
    connection.execute(_MARK, wanted)
    connection.execute(delete(page_families).where(_IS_WANTED), wanted)
    connection.execute(delete(page_references).where(page_references.c.key == bindparam("wanted")), wanted)


def _family(page: Page) -> str:
    return make_key(f"{page.site} {find_longest_line(page.text)}")
