"""The one way in which pages leave the store."""

from collections.abc import Iterable

from sqlalchemy import Connection, delete, insert, select

from sitecrawler.store import families
from sitecrawler.store.batches import in_batches
from sitecrawler.store.schema import outbox, page_images, pages, versions


def remove_pages(connection: Connection, keys: Iterable[str]) -> int:
    """With all that is keyed by them. The index hears of it through the outbox. Returns how many were stored."""
    removed = 0
    for batch in in_batches(keys):
        is_meant = pages.c.key.in_(batch)
        connection.execute(insert(outbox).from_select(["page_id"], select(pages.c.id).where(is_meant)))
        connection.execute(delete(page_images).where(page_images.c.page_key.in_(batch)))
        connection.execute(delete(versions).where(versions.c.key.in_(batch)))
        families.forget(connection, batch)
        removed += connection.execute(delete(pages).where(is_meant)).rowcount
    return removed
