"""Records what happens to sources and their pages. The webhook and the feeds only read these events.

An event is written in the transaction that makes the change, whether or not a receiver is set. Write transactions are
serialized, so ids commit in order, and a reader that has seen one id has missed no lower one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import Connection, func, insert, select

from sitecrawler.items import utc_timestamp
from sitecrawler.store.schema import events, make_key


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
        """Record that the pages at `urls` are new, changed or withdrawn."""
        if urls:
            shared = self._get_values(kind)
            connection.execute(insert(events), [shared | {"key": make_key(url), "url": url} for url in urls])

    def add_for_source(self, connection: Connection, kind: EventKind, message: str | None) -> None:
        """Record that the source is broken, with the cause as `message`, or that it has recovered."""
        connection.execute(insert(events), self._get_values(kind) | {"message": message})

    def _get_values(self, kind: EventKind) -> dict[str, object]:
        return {"source_id": self.source_id, "run_id": self.run_id, "kind": kind, "at": utc_timestamp()}


def get_last_id(connection: Connection) -> int:
    """Return the id of the latest event, or 0 if there is none."""
    return connection.scalar(select(func.max(events.c.id))) or 0
