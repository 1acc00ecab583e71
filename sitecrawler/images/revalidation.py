"""Keeps track of the image URLs that must be fetched again, because a site may replace or remove a file.

Such a URL is *stale* until it has given a picture or a 304, so a failed or interrupted check is repeated.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

from sqlalchemy import Connection, delete, select, update

from sitecrawler.config.environment import MinimumSize
from sitecrawler.extract.responses.validators import build_conditional_headers, get_reliable_date, get_reliable_etag
from sitecrawler.items import Page, utc_timestamp
from sitecrawler.store import failures, pages
from sitecrawler.store.bulk import batched, upsert
from sitecrawler.store.schema import images, make_key, page_images
from sitecrawler.store.schema import pages as pages_table

# A list may run every few minutes, so it does not retry an image for ever.
_LIST_RETRY_TIME = timedelta(days=7)


@dataclass(frozen=True, slots=True)
class Delivery:
    """Holds how an image was served: its validators, and the URL at which its redirects ended. These are columns."""

    etag: str | None = None
    last_modified: str | None = None
    redirected_to: str | None = None

    @classmethod
    def from_headers(cls, get_header: Callable[[str], str | None], redirected_to: str | None) -> Self:
        if redirected_to:  # The target's validators say nothing about where the URL will lead next time.
            return cls(redirected_to=redirected_to)
        etag, last_modified, date = (get_header(name) or "" for name in ("etag", "last-modified", "date"))
        return cls(get_reliable_etag(etag, last_modified, date), get_reliable_date(last_modified, date))


def has_changed(stored: Page | None, page: Page) -> bool:
    """Return True if a page differs from its stored version. One of format 4 was read too differently to tell."""
    if not stored or not stored.extractor:
        return False
    old, new = ((each.title, each.text or each.other_text, each.markup) for each in (stored, page))
    return old != new


def mark_stale(connection: Connection, urls: Iterable[str]) -> None:
    for keys in batched(map(make_key, urls)):
        is_fresh = images.c.key.in_(keys) & images.c.stale_since.is_(None)
        connection.execute(update(images).where(is_fresh).values(stale_since=utc_timestamp()))


def mark_unchanged(connection: Connection, url: str) -> None:
    values = {"stale_since": None, "is_removed": None, "fetched_at": utc_timestamp()}
    connection.execute(update(images).where(images.c.key == make_key(url)).values(values))
    failures.save(connection, "", {url: None})


def mark_removed(connection: Connection, url: str) -> None:
    connection.execute(update(images).where(images.c.key == make_key(url)).values(is_removed=True))


def keep_old_version(connection: Connection, url: str, sha256: str) -> str | None:
    """Keep the record of the picture that a URL gave before it gave the file `sha256`, and return that file's hash.

    The picture is then shown as gone, and `forget` can still find it.
    """
    key = make_key(url)
    old = connection.execute(select(images).where(images.c.key == key)).mappings().first()
    if not old or old["sha256"] == sha256:
        return old["old_sha256"] if old else None
    connection.execute(delete(images).where(images.c.replaced_by == key, images.c.sha256 == sha256))
    if old["picture_id"]:
        row = {name: value for name, value in old.items() if name != "id"}
        upsert(connection, images, [row | {"key": make_key(f"{old['sha256']} {url}"), "replaced_by": key}])
    return str(old["sha256"])


def get_conditions(connection: Connection, url: str) -> dict[str, str]:
    """Return the headers that ask for a stored picture only if it has changed."""
    query = select(*images.c["etag", "last_modified"]).where(images.c.picture_id.is_not(None))
    row = connection.execute(query.where(images.c.key == make_key(url))).first()
    return build_conditional_headers(row.etag or "", row.last_modified) if row else {}


def find_due_on_list(connection: Connection, list_name: str, minimum: MinimumSize) -> list[tuple[str, str, str]]:
    """Return (URL, page's URL, referrer policy) for a list's images that are stale, or are no longer too small."""
    is_stale = (images.c.stale_since > utc_timestamp(-_LIST_RETRY_TIME)) & images.c.is_removed.is_(None)
    is_large_enough = images.c.is_too_small & (images.c.width >= minimum.width) & (images.c.height >= minimum.height)
    query = (
        select(images.c.url, pages_table.c.url, page_images.c.referrer_policy)
        .join_from(images, page_images, page_images.c.image_key == images.c.key)
        .join(pages_table, pages_table.c.key == page_images.c.page_key)
        .where(is_stale | is_large_enough, page_images.c.page_key.in_(pages.select_page_keys(list_name)))
    )
    return list({url: (url, page, policy or "") for url, page, policy in connection.execute(query)}.values())
