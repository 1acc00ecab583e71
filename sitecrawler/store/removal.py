"""Takes pages out of the store, and through the outbox out of the index."""

from collections.abc import Sequence

from sqlalchemy import Connection, delete, insert, select

from sitecrawler.store.schema import outbox, page_images, pages, versions


def remove_pages(connection: Connection, keys: Sequence[str]) -> int:
    removed = 0
    for key in keys:
        connection.execute(insert(outbox).from_select(["page_id"], select(pages.c.id).where(pages.c.key == key)))
        connection.execute(delete(page_images).where(page_images.c.page_key == key))
        connection.execute(delete(versions).where(versions.c.key == key))
        removed += connection.execute(delete(pages).where(pages.c.key == key)).rowcount
    return removed
