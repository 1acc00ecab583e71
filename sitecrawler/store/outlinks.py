"""Stores the links and redirects of each URL that a crawl has fetched, to follow them again without a download."""

from collections import Counter
from collections.abc import Iterable, Mapping

from sqlalchemy import Connection, select

from sitecrawler.extract.urls import get_site
from sitecrawler.items import Outlinks
from sitecrawler.store.bulk import upsert
from sitecrawler.store.schema import make_key, outlinks


def save(connection: Connection, crawl: str, by_url: Mapping[str, Outlinks]) -> None:
    rows = [
        {"key": make_crawl_key(crawl, url), "site": get_site(url), "clicks": links.hrefs, "forwards": links.redirects}
        for url, links in by_url.items()
    ]
    upsert(connection, outlinks, rows)


def find(connection: Connection, crawl: str, url: str) -> Outlinks:
    """Return the links and redirect targets that this crawl stored for `url`. Raise if it has not fetched `url`."""
    row = connection.execute(select(outlinks).where(outlinks.c.key == make_crawl_key(crawl, url))).one()
    return Outlinks(tuple(row.clicks), tuple(row.forwards))


def find_hrefs(connection: Connection, crawls: Iterable[str], url: str) -> list[str] | None:
    """Return the links of `url` as stored by the first of `crawls` that has fetched it, or None if none has."""
    keys = [make_crawl_key(crawl, url) for crawl in crawls]
    found = {row.key: row.clicks for row in connection.execute(select(outlinks).where(outlinks.c.key.in_(keys)))}
    return next((found[key] for key in keys if key in found), None)


def count_redirects(connection: Connection, site: str) -> Counter[str]:
    """Return how many of a site's URLs redirected to each target when they were last fetched."""
    query = select(outlinks.c.forwards).where(outlinks.c.site == site, outlinks.c.forwards != ())
    return Counter(target for targets in connection.scalars(query) for target in targets)


def was_crawled(connection: Connection, crawls: Iterable[str], url: str) -> bool:
    """Return whether any of these crawls has ever fetched `url`."""
    keys = [make_crawl_key(crawl, url) for crawl in crawls]
    return bool(keys and connection.scalar(select(outlinks.c.key).where(outlinks.c.key.in_(keys)).limit(1)))


def make_crawl_key(crawl: str, url: str) -> str:
    """Return the key of `url` in a table that holds separate rows for each crawl."""
    return make_key(f"{crawl} {url}")
