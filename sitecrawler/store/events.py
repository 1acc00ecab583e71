"""Records what happens to sources and their pages. Alerts and feeds only read these events.

An event is written in the transaction that makes the change, whether or not a receiver is set. Write transactions are
serialized, so ids commit in order, and a reader that has seen one id has missed no lower one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import Connection, func, insert, select

from sitecrawler.extract.changes.comparison import Change
from sitecrawler.items import PAGE_FIELDS, Page, utc_timestamp
from sitecrawler.store.columns import dump_json
from sitecrawler.store.schema import events, make_key

_INSERT = insert(events).inline()
_LAST_VERSION_FIELDS = (*PAGE_FIELDS, "other_text", "fact_quotes", "markup", "extractor")


class EventKind(StrEnum):
    """Enumerates what can happen: a page is new, changed or withdrawn, and a source is broken or has recovered."""

    NEW = "new"
    CHANGED = "changed"
    WITHDRAWN = "withdrawn"
    BROKEN = "broken"
    RECOVERED = "recovered"


@dataclass(frozen=True, slots=True)
class EventLog:
    """Writes the events of one run of one source."""

    source_id: int
    run_id: int

    def add_for_pages(self, connection: Connection, kind: EventKind, urls: Sequence[str]) -> None:
        """Record that the pages at `urls` are new, or are withdrawn but still stored."""
        if urls:
            shared = self._get_values(kind)
            connection.execute(_INSERT, [shared | {"key": make_key(url), "url": url} for url in urls])

    def add_changes(self, connection: Connection, changes: Mapping[str, Change]) -> None:
        """Record what their sites have changed on the pages with these URLs."""
        shared = self._get_values(EventKind.CHANGED)
        for url, change in changes.items():
            values = {"key": make_key(url), "url": url, "changes": change.values, "diff": change.diff}
            connection.execute(_INSERT, shared | values)

    def add_removal(self, connection: Connection, page: Page) -> None:
        """Record that a page is withdrawn, with its last version, as it is about to be removed from the store."""
        shared = self._get_values(EventKind.WITHDRAWN)
        last_version = {name: getattr(page, name) for name in _LAST_VERSION_FIELDS} | {"withdrawn_at": shared["at"]}
        values = {"key": make_key(page.url), "url": page.url, "last_version": dump_json(last_version)}
        connection.execute(_INSERT, shared | values)

    def add_for_source(self, connection: Connection, kind: EventKind, message: str | None) -> None:
        """Record that the source is broken, with the cause as `message`, or that it has recovered."""
        connection.execute(_INSERT, self._get_values(kind) | {"message": message})

    def _get_values(self, kind: EventKind) -> dict[str, object]:
        return {"source_id": self.source_id, "run_id": self.run_id, "kind": kind, "at": utc_timestamp()}


def get_last_id(connection: Connection) -> int:
    """Return the id of the latest event, or 0 if there is none."""
    return connection.scalar(select(func.max(events.c.id))) or 0
