"""What is to be forgotten, and which lists and crawls that touches."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, false, select

from sitecrawler.extract.urls import host_of
from sitecrawler.store.schema import list_rows, lists, on_site, runs, tasks


@dataclass(frozen=True, slots=True)
class Subject:
    """One of the two."""

    site: str | None = None
    list_name: str | None = None

    def __str__(self) -> str:
        return f"the site {self.site}" if self.site else f'the list "{self.list_name}"'

    def has_host(self, host: str) -> bool:
        name = host.removeprefix("www.")
        return bool(self.site) and (name == self.site or name.startswith(f"{self.site}:"))

    def has_a_start_in(self, start: str) -> bool:
        return any(self.has_host(host_of(url)) for url in start.split() if "://" in url)

    def is_in(self, site: ColumnElement[str]) -> ColumnElement[bool]:
        return on_site(site, self.site) if self.site else false()

    @property
    def its_lists(self) -> ColumnElement[bool]:
        return on_site(lists.c.site, self.site) if self.site else lists.c.name == self.list_name

    @property
    def its_rows(self) -> ColumnElement[bool]:
        """Those of its lists, and those that lead to it from others."""
        return list_rows.c.list_id.in_(select(lists.c.id).where(self.its_lists)) | self.is_in(list_rows.c.site)

    def lists_touched(self, connection: Connection) -> set[str]:
        leads_to_it = lists.c.id.in_(select(list_rows.c.list_id).where(self.is_in(list_rows.c.site)))
        return set(connection.scalars(select(lists.c.crawl).where(self.its_lists | leads_to_it)))

    def crawls_begun(self, connection: Connection) -> set[str]:
        starts = connection.execute(select(runs.c.crawl, runs.c.start).distinct())
        return {crawl for crawl, start in starts if self.has_a_start_in(start)}

    def crawls_touched(self, connection: Connection) -> set[str]:
        """A crawl may have come to the site from another. One that only takes pictures from it does not count."""
        queued = connection.execute(select(tasks.c.crawl, tasks.c.host).distinct().where(tasks.c.depth >= 0))
        return {crawl for crawl, host in queued if self.has_host(host)} | self.crawls_begun(connection)
