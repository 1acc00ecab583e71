"""Stores each page's validators (ETag, Last-Modified and sitemap lastmod), and decides which of them to trust.

With these (the page's "version") and its stored links, a crawl can send a conditional request and carry on after a 304.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime, timedelta
from email.utils import parsedate_tz

from sqlalchemy import Connection, bindparam, delete, select, update

from sitecrawler.items import Outlinks, PageVersion, utc_timestamp
from sitecrawler.store.bulk import batched, upsert
from sitecrawler.store.outlinks import make_crawl_key
from sitecrawler.store.schema import make_key, outlinks, pages, versions

# Many sitemaps are not maintained, so after this long a page is requested whatever its lastmod is.
_LASTMOD_TRUST_PERIOD = timedelta(days=7)

# The columns are in the order of PageVersion's fields. `recipe` holds the config hash.
_COLUMNS = ("recipe", "etag", "last_modified", "lastmod", "read_at", "images")
_FIELD_BY_COLUMN = dict(zip(_COLUMNS, (field.name for field in fields(PageVersion)), strict=True))
_DELETE = delete(versions).where(versions.c.key == bindparam("page_key"))
_FIND = (
    select(versions.c.key, versions.c.links_key, outlinks.c.clicks, outlinks.c.forwards, *versions.c[_COLUMNS])
    .join_from(versions, outlinks, versions.c.links_key == outlinks.c.key)
    .join(pages, pages.c.key == versions.c.key)
    .where(versions.c.key.in_(bindparam("page_keys", expanding=True)))
)


@dataclass(frozen=True, slots=True)
class StoredVersion:
    """Holds a stored page's validators, and the links to follow if the page has not changed."""

    version: PageVersion
    links: Outlinks
    # False if another crawl was the last to fetch the page.
    is_of_this_crawl: bool


def drop_date_validators(version: PageVersion) -> PageVersion:
    """Return `version` with Last-Modified set to "" and no sitemap lastmod, for what may be a maintenance page.

    The real page is older, so many servers would answer 304 once it is back, and the maintenance page would stay stored
    for good. The empty string, unlike None, tells later crawls to omit the date for as long as the text is the same.
    """
    return replace(version, last_modified="", lastmod=None)


def is_rolled_back(version: PageVersion, last_modified: str) -> bool:
    """Return whether the Last-Modified header of a 304 is older than that of the stored version."""
    received, stored = parsedate_tz(last_modified), parsedate_tz(version.last_modified or "")
    return bool(received and stored and received[:6] < stored[:6])


def is_unchanged_by_lastmod(version: PageVersion, lastmod: str | None) -> bool:
    """Return whether a sitemap's `lastmod` shows that the page is unchanged, so that it need not be requested.

    It must equal the stored lastmod and precede the last fetch, which must be less than a week old. A page with an ETag
    or a Last-Modified date is always requested, since a conditional request is more reliable.
    """
    if version.etag or version.last_modified or not lastmod or lastmod != version.lastmod:
        return False
    try:
        modified = datetime.fromisoformat(lastmod)
    except ValueError:
        return False
    read_at = datetime.fromisoformat(version.read_at)
    if not modified.tzinfo:  # A bare date may mean any hour in any time zone.
        read_at = read_at.replace(tzinfo=None) - timedelta(hours=36)
    return modified < read_at and version.read_at > utc_timestamp(-_LASTMOD_TRUST_PERIOD)


def save(connection: Connection, crawl: str, by_url: Mapping[str, PageVersion | None]) -> None:
    """Store each URL's version (its ETag and other validators), or delete it where the value is None.

    Call this whenever a page's links are saved, because the links and the version must come from one response.
    """
    if stale := [{"page_key": make_key(url)} for url, version in by_url.items() if version is None]:
        connection.execute(_DELETE, stale)
    rows = [
        {"key": make_key(url), "links_key": make_crawl_key(crawl, url)}
        | {column: getattr(version, name) for column, name in _FIELD_BY_COLUMN.items()}
        for url, version in by_url.items()
        if version
    ]
    upsert(connection, versions, rows)


def preserve_links(connection: Connection, crawl: str, urls: Sequence[str]) -> None:
    """Copy the stored links of these pages to another key, before a redirect or an error page overwrites them.

    When such a page is back and answers 304, its own links are the ones to follow.
    """
    url_by_key = {make_key(url): url for url in urls}
    for keys in batched(url_by_key):
        query = select(versions.c.key.label("page"), outlinks).where(versions.c.links_key == outlinks.c.key)
        for row in connection.execute(query.where(versions.c.key.in_(keys))).all():
            if row.key == make_crawl_key(crawl, url_by_key[row.page]):
                copy_key = make_key(f"aside {row.page}")
                links = {"key": copy_key, "site": row.site, "clicks": row.clicks, "forwards": row.forwards}
                upsert(connection, outlinks, [links])
                connection.execute(update(versions).where(versions.c.key == row.page).values(links_key=copy_key))


def find(connection: Connection, crawl: str, url: str) -> StoredVersion | None:
    """Return the validators and links of the page at `url`, or None if the page or its version record is not stored."""
    return find_all(connection, [url], crawl)[url]


def find_all(connection: Connection, urls: Sequence[str], crawl: str) -> dict[str, StoredVersion | None]:
    """Return what `find` returns for each of a few hundred URLs."""
    by_key = {make_key(url): url for url in urls}
    found: dict[str, StoredVersion | None] = dict.fromkeys(urls)
    for key, links_key, hrefs, redirects, *values in connection.execute(_FIND, {"page_keys": list(by_key)}):
        url, links = by_key[key], Outlinks(tuple(hrefs), tuple(redirects))
        found[url] = StoredVersion(PageVersion(*values), links, links_key == make_crawl_key(crawl, url))
    return found


def has_any(connection: Connection) -> bool:
    """Return whether any page has stored validators, such as an ETag, so that looking them up is worthwhile."""
    return connection.execute(select(versions.c.key).limit(1)).first() is not None
