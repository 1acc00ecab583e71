"""Finds the stored source that a crawl's config describes."""

from sqlalchemy import Connection, select

from sitecrawler.config.site import SiteConfig
from sitecrawler.extract.urls import get_site
from sitecrawler.store import sources
from sitecrawler.store.schema import runs
from sitecrawler.store.sources import Source, SourceKind


def identify_crawl(connection: Connection, config: SiteConfig) -> Source:
    """Return the source of a crawl, which is added to the store on the crawl's first run."""
    if source_id := connection.scalar(select(runs.c.source_id).where(runs.c.crawl == config.crawl_id).limit(1)):
        return sources.get(connection, source_id)
    start = " ".join(config.start)
    return sources.add(connection, SourceKind.CRAWL, start, get_site(config.start[0]), start=start)
