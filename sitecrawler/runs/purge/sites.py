"""Removes what the store keeps about a whole site, and what a purged crawl has left on the sites that it moved between.

Another crawl or list may use such a site too, so only what belongs to the purged source alone is removed there.
"""

from collections.abc import Collection
from itertools import product

from sqlalchemy import Connection, delete, select

from sitecrawler.store import robots_cache
from sitecrawler.store.bulk import batched
from sitecrawler.store.outlinks import make_crawl_key, was_crawled
from sitecrawler.store.runs import find_crawls
from sitecrawler.store.schema import failures, list_rows, outlinks, pages, private_sites, sources, suspects


def release_pages(connection: Connection, crawl_ids: Collection[str], sites: Collection[str]) -> set[str]:
    """Delete the links that these crawls stored for the pages of `sites`, and return the keys of the pages to remove.

    Those are the pages that no list and no other crawl has.
    """
    other_ids = [crawl for crawl in find_crawls(connection) if crawl not in crawl_ids]
    stored = connection.execute(select(*pages.c["key", "url", "list"]).where(pages.c.site.in_(sites))).all()
    own = [page for page in stored if was_crawled(connection, crawl_ids, page.url)]
    for keys in batched(make_crawl_key(crawl, page.url) for page in own for crawl in crawl_ids):
        connection.execute(delete(outlinks).where(outlinks.c.key.in_(keys)))
    return {page.key for page in own if not (page.list or was_crawled(connection, other_ids, page.url))}


def clear_if_unused(connection: Connection, site: str) -> None:
    """Delete a site's links, failures, private mark and robots.txt, if it has no page, row or source any more."""
    users = (pages.c.site, list_rows.c.site, sources.c.site, sources.c.moved_to)
    if any(connection.scalar(select(column).where(column == site).limit(1)) for column in users):
        return
    for table in (outlinks, suspects, failures, private_sites):
        connection.execute(delete(table).where(table.c.site == site))
    remove_robots_files(connection, site)


def remove_robots_files(connection: Connection, site: str) -> None:
    """Delete the cached robots.txt of a site, over HTTP or HTTPS, and with or without `www.`."""
    for scheme, prefix in product(("http", "https"), ("", "www.")):
        robots_cache.remove(connection, f"{scheme}://{prefix}{site}/robots.txt")
