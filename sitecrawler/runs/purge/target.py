"""Describes the site or list to purge, and finds the lists and crawls that the purge affects."""

from dataclasses import dataclass, replace

from sqlalchemy import ColumnElement, Connection, false, or_, select

from sitecrawler.extract.urls import get_host, get_site
from sitecrawler.store.schema import list_rows, matches_site, runs, sources, tasks
from sitecrawler.store.sources import SourceKind

_IS_LIST = sources.c.kind == SourceKind.LIST
_IS_CRAWL = sources.c.kind == SourceKind.CRAWL


@dataclass(frozen=True, slots=True)
class PurgeTarget:
    """Identifies what to purge: a whole site if `site` is set, and otherwise one list."""

    site: str | None = None
    list_name: str | None = None
    # The site of the list. It is needed only if several sites have a list of that name.
    list_site: str | None = None

    def __str__(self) -> str:
        if self.site:
            return f"the site {self.site}"
        return f'the list "{self.list_name}"' + (f" on {self.list_site}" if self.list_site else "")

    @property
    def key(self) -> str:
        """Return the key under which an unfinished purge is stored. It is the same with or without `list_site`."""
        return str(replace(self, list_site=None))

    def find_list_sites(self, connection: Connection) -> list[str]:
        """Return the sites that have a list of this name and match `list_site`.

        A `list_site` without a port matches any port, unless the site without a port has such a list itself. If no
        list matches, one that has moved from or to `list_site` does.
        """
        query = select(sources.c.site).distinct().where(_IS_LIST, sources.c.name == self.list_name)
        sites = sorted(connection.scalars(query.where(matches_site(sources.c.site, self.list_site))))
        sites = sites or sorted(connection.scalars(query.where(_is_or_was_on(self.list_site))))
        return [site for site in sites if site == self.list_site] or sites

    def matches_host(self, host: str) -> bool:
        """Return True if the host belongs to the target site. It is always False if the target is a list."""
        name = host.removeprefix("www.")
        return bool(self.site) and (name == self.site or name.startswith(f"{self.site}:"))

    def matches_start_urls(self, start: str) -> bool:
        """Return True if any of these space-separated start URLs is on the target site."""
        return any(self.matches_host(get_host(url)) for url in start.split() if "://" in url)

    def site_filter(self, column: ColumnElement[str]) -> ColumnElement[bool]:
        """Return the SQL condition that a site column holds the target site. It is false if the target is a list."""
        return matches_site(column, self.site) if self.site else false()

    @property
    def list_filter(self) -> ColumnElement[bool]:
        """Return the SQL condition for the lists to remove: the target list, or all that are or were on the site."""
        if self.site:
            return _IS_LIST & _is_or_was_on(self.site)
        is_named = _IS_LIST & (sources.c.name == self.list_name)
        return is_named & (sources.c.site == self.list_site) if self.list_site else is_named

    @property
    def row_filter(self) -> ColumnElement[bool]:
        """Return the SQL condition for the rows to remove: those of removed lists, and any that link to the site."""
        return list_rows.c.list_id.in_(select(sources.c.id).where(self.list_filter)) | self.site_filter(
            list_rows.c.site
        )

    def find_affected_lists(self, connection: Connection) -> set[str]:
        """Return the keys of the lists that the purge removes, or removes rows from."""
        links_to_target = sources.c.id.in_(select(list_rows.c.list_id).where(self.site_filter(list_rows.c.site)))
        return set(connection.scalars(select(sources.c.key).where(self.list_filter | links_to_target)))

    def find_crawl_sources(self, connection: Connection) -> set[int]:
        """Return the ids of the crawls' sources that have ever started on the target site, or have moved to it."""
        if not self.site:
            return set()
        starts = connection.execute(select(runs.c.source_id, runs.c.start).distinct().where(runs.c.crawl.is_not(None)))
        on_site = connection.scalars(select(sources.c.id).where(_IS_CRAWL, _is_or_was_on(self.site)))
        return {*on_site, *(source_id for source_id, start in starts if self.matches_start_urls(start))}

    def find_started_crawls(self, connection: Connection) -> set[str]:
        """Return all crawl ids under which those sources have run. There are none for a list target."""
        query = select(runs.c.crawl).distinct().where(runs.c.source_id.in_(self.find_crawl_sources(connection)))
        return set(filter(None, connection.scalars(query)))

    def find_sites_of_moves(self, connection: Connection) -> set[str]:
        """Return all sites of the lists and crawls to remove that have moved, since their pages may be on any of them.

        A crawl is left out if the target is only the site of one of its further start URLs.
        """
        is_removed = self.list_filter | sources.c.id.in_(self.find_crawl_sources(connection))
        moved = connection.execute(select(sources).where(is_removed, sources.c.moved_from.is_not(None))).all()
        all_sites: set[str] = set()
        for source in moved:
            starts = connection.scalars(select(runs.c.start).distinct().where(runs.c.source_id == source.id))
            sites = {source.site, source.moved_from, source.moved_to}
            sites |= {get_site(start.split()[0]) for start in starts if start}
            if not self.site or any(map(self.matches_host, sites)):
                all_sites |= sites
        return all_sites

    def find_affected_crawls(self, connection: Connection) -> set[str]:
        """Return the ids of the crawls that start on the target site or have queued its pages. Images do not count."""
        queued = connection.execute(select(tasks.c.crawl, tasks.c.host).distinct().where(tasks.c.depth >= 0))
        return {crawl for crawl, host in queued if self.matches_host(host)} | self.find_started_crawls(connection)


def _is_or_was_on(site: str | None) -> ColumnElement[bool]:
    """Return the SQL condition that a source is on `site`, or has moved from it or to it."""
    return or_(*(matches_site(column, site) for column in sources.c["site", "moved_from", "moved_to"]))
