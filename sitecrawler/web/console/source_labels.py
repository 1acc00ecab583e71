"""Reads the little that a screen needs to name a source, which is quick even for hundreds of them."""

from typing import NamedTuple

from sqlalchemy import Connection, func, select

from sitecrawler.store.schedules import Hold
from sitecrawler.store.schema import sources
from sitecrawler.store.sources import SourceKind

_SELECT = select(
    sources.c.id,
    func.coalesce(sources.c.label, sources.c.name),
    *sources.c["kind", "name", "site", "hold", "problem", "last_success_at"],
).order_by(sources.c.id)


class SourceLabel(NamedTuple):
    """Holds a source's title, the names by which a search knows it, and whether it works."""

    id: int
    title: str
    kind: str
    name: str
    site: str
    hold: str | None
    problem: str | None
    last_success_at: str | None

    @property
    def is_listed(self) -> bool:
        return self.hold != Hold.REMOVED

    @property
    def search_filter(self) -> dict[str, str]:
        """Return the parameter with which the search page shows this source's pages."""
        return {"list": self.name} if self.kind == SourceKind.LIST else {"site": self.site}


def get_source_labels(connection: Connection) -> dict[int, SourceLabel]:
    """Return every source by its id, oldest first, also those that were removed without their data."""
    return {row[0]: SourceLabel(*row) for row in connection.execute(_SELECT).all()}
