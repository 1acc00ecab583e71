"""Decides how to learn whether a stored page has changed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime, timedelta
from email.utils import parsedate_tz

from sqlalchemy import Connection, bindparam, delete, select, update

from sitecrawler.items import Outlinks, PageVersion, utc_timestamp
from sitecrawler.store.bulk import batched, upsert
from sitecrawler.store.outlinks import make_crawl_key
from sitecrawler.store.schema import make_key, outlinks, pages, versions

# Many sitemaps are not kept up, so a page is not left unasked for longer.
_LASTMOD_IS_TRUSTED_FOR = timedelta(days=7)
_LONGEST_TAG = 500
_TIME_AND_SIZE = re.compile(r'(?:W/)?"[0-9a-f]{8}-[0-9a-f]+"')


def trusted_date(last_modified: str, date: str) -> str | None:
    """A date in whole seconds cannot show a second edit in the second of the response."""
    modified, sent = parsedate_tz(last_modified), parsedate_tz(date)
    return last_modified if modified and not (sent and modified[:6] >= sent[:6]) else None


def get_reliable_etag(etag: str, last_modified: str, date: str) -> str:
    """nginx makes its tag of that date and the size, so it misses such an edit too."""
    may_miss_an_edit = date and last_modified == date and _TIME_AND_SIZE.fullmatch(etag)
    return etag if etag.isprintable() and len(etag) <= _LONGEST_TAG and not may_miss_an_edit else ""


def without_dates(version: PageVersion) -> PageVersion:
    """Return the version of a page that may be a maintenance page, and so is not to be asked for by date.

    The real page is older. Many servers would answer 304 once it is back, and the maintenance page would stay for good.
    The empty string, unlike None, tells later crawls to leave the date out for as long as the text stays.
    """
    return replace(version, last_modified="", lastmod=None)


def is_another_version(version: PageVersion, last_modified: str) -> bool:
    """Return whether the Last-Modified of a 304 shows that the page has gone back to an earlier state."""
    given, stored = parsedate_tz(last_modified), parsedate_tz(version.last_modified or "")
    return bool(given and stored and given[:6] < stored[:6])


def conditions(version: PageVersion) -> dict[str, str]:
    etag = version.etag
    if etag and etag.endswith('-gzip"'):  # Apache adds this to the tag that it sends, and then does not know it
        etag += ", " + etag.replace('-gzip"', '"')
    headers = {"If-None-Match": etag, "If-Modified-Since": version.last_modified}
    return {name: value for name, value in headers.items() if value}


def is_vouched_for(version: PageVersion, lastmod: str | None) -> bool:
    """Whether the sitemap's word spares the request. A server that can be asked knows better."""
    if conditions(version) or not lastmod or lastmod != version.lastmod:
        return False
    try:
        modified = datetime.fromisoformat(lastmod)
    except ValueError:
        return False
    read_at = datetime.fromisoformat(version.read_at)
    # A date alone may be of any hour in any zone.
    if not modified.tzinfo:
        read_at = read_at.replace(tzinfo=None) - timedelta(hours=36)
    return modified < read_at and version.read_at > utc_timestamp(-_LASTMOD_IS_TRUSTED_FOR)


# MERGED store.versions: What a crawl needs to ask whether a page has changed, and to go on without its body if it has
# not.


_FIELDS = [each.name for each in fields(PageVersion)]
_FORGET = delete(versions).where(versions.c.key == bindparam("wanted"))
_FIND = (
    select(versions.c.links_key, outlinks.c.clicks, outlinks.c.forwards, *versions.c[tuple(_FIELDS)])
    .join_from(versions, outlinks, versions.c.links_key == outlinks.c.key)
    .join(pages, pages.c.key == versions.c.key)
    .where(versions.c.key == bindparam("wanted"))
)


@dataclass(frozen=True, slots=True)
class StoredVersion:
    version: PageVersion
    links: Outlinks
    # Another crawl that reads pages the same way may have been the last to fetch it.
    is_of_this_crawl: bool


def save(connection: Connection, crawl: str, latest: Mapping[str, PageVersion | None]) -> None:
    """To be done whenever the links of these URLs' pages are saved: the two must be of one response."""
    if stale := [{"wanted": make_key(url)} for url, version in latest.items() if version is None]:
        connection.execute(_FORGET, stale)
    rows = [
        {"key": make_key(url), "links_key": make_crawl_key(crawl, url)}
        | {name: getattr(version, name) for name in _FIELDS}
        for url, version in latest.items()
        if version
    ]
    upsert(connection, versions, rows)


def set_links_aside(connection: Connection, crawl: str, urls: Sequence[str]) -> None:
    """Keep the links of these URLs' stored pages, which those of a redirect or a suspect reply are about to overwrite.

    When the page is back and answers 304, its own links are the ones to follow.
    """
    by_key = {make_key(url): url for url in urls}
    for keys in batched(by_key):
        query = select(versions.c.key.label("page"), outlinks).where(versions.c.links_key == outlinks.c.key)
        for row in connection.execute(query.where(versions.c.key.in_(keys))).all():
            if row.key == make_crawl_key(crawl, by_key[row.page]):
                aside = make_key(f"aside {row.page}")
                links = {"key": aside, "site": row.site, "clicks": row.clicks, "forwards": row.forwards}
                upsert(connection, outlinks, [links])
                connection.execute(update(versions).where(versions.c.key == row.page).values(links_key=aside))


def find(connection: Connection, crawl: str, url: str) -> StoredVersion | None:
    """Only of a page that is stored."""
    if not (row := connection.execute(_FIND, {"wanted": make_key(url)}).first()):
        return None
    links_key, clicks, forwards, *values = row
    return StoredVersion(
        PageVersion(*values), Outlinks(tuple(clicks), tuple(forwards)), links_key == make_crawl_key(crawl, url)
    )


def are_there_any(connection: Connection) -> bool:
    return connection.execute(select(versions.c.key).limit(1)).first() is not None
