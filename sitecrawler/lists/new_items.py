"""Tells newly published rows from a list's backlog, and writes the event of each new row once its page is stored.

This is the only place that decides whether a list's row is news.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlalchemy import ColumnElement, Connection, select, update

from sitecrawler.items import Novelty, RowState
from sitecrawler.lists.row_identity import MatchedRow
from sitecrawler.store.bulk import batched
from sitecrawler.store.events import EventKind, EventLog
from sitecrawler.store.schema import list_rows


@dataclass(slots=True)
class NewItems:
    """Holds the novelty of a list page's unknown rows by their keys, and the keys of rows that have proved new."""

    novelties: dict[str, Novelty] = field(default_factory=dict)
    # Unconfirmed rows, of this page or an earlier one, that stand above a row that was stored before them.
    confirmed: list[str] = field(default_factory=list)


class NewItemDetector:
    """Classifies the unknown rows of a list, page by page, as new, unconfirmed or backlog.

    All are backlog if the list has no stored rows. All are new if `is_end_known`, which means that a pass has provably
    seen the whole list. Otherwise two signs suggest that a row is new. One is `has_baseline`, which means that a pass
    seemed to reach the list's end with the current config. The other is that the row is not dated before the stored row
    above it. A row with both signs is new, and one with a single sign is unconfirmed. On page 1 of a list that
    `is_paginated`, the first sign is enough.
    """

    def __init__(self, *, has_rows: bool, has_baseline: bool, is_end_known: bool, is_paginated: bool) -> None:
        self._has_rows = has_rows
        self._has_baseline = has_baseline
        # An old row scrolls into a list that is not paginated whenever a newer one is deleted.
        self._is_page_known = is_end_known or (has_baseline and is_paginated)
        self._is_end_known = is_end_known
        self._seen_keys: set[str] = set()
        self._known_day_above = ""
        # A stack of (id, key), with rising ids, of the unconfirmed rows below which no older row has appeared yet.
        self._unconfirmed_above: list[tuple[float, str]] = []

    def classify(self, rows: Sequence[MatchedRow]) -> NewItems:
        """Return the novelty of a list page's unknown rows, and the rows that it confirms. Pages must come in order."""
        items = NewItems()
        for matched in rows if self._has_rows else ():
            key, known = matched.key, matched.known
            if key in self._seen_keys:  # Pinned rows may be on every page.
                continue
            self._seen_keys.add(key)
            day = (matched.row.published or "")[:10]
            novelty = known.novelty if known else items.novelties.setdefault(key, self._judge(day))
            row_id = known.id if known else math.inf
            while self._unconfirmed_above and self._unconfirmed_above[-1][0] > row_id:
                items.confirmed.append(self._unconfirmed_above.pop()[1])
            if novelty == Novelty.UNCONFIRMED:
                # Its date is ignored, because more new rows may stand below it.
                self._unconfirmed_above.append((row_id, key))
            elif known:
                self._known_day_above = day
        self._is_page_known = self._is_end_known
        return items

    def _judge(self, day: str) -> Novelty:
        is_recent = not day or day >= self._known_day_above
        if self._is_page_known or (self._has_baseline and is_recent):
            return Novelty.NEW
        return Novelty.UNCONFIRMED if self._has_baseline or is_recent else Novelty.BACKLOG


def confirm(connection: Connection, log: EventLog, keys: Sequence[str]) -> None:
    """Mark the unconfirmed rows with these keys as new, and write the events of those whose pages are stored."""
    for batch in batched(keys):
        is_confirmed = (list_rows.c.list_id == log.source_id) & list_rows.c.key.in_(batch)
        statement = update(list_rows).where(is_confirmed, list_rows.c.novelty == Novelty.UNCONFIRMED)
        connection.execute(statement.values(novelty=Novelty.NEW))
        is_stored = list_rows.c.stored_at.is_not(None) & (list_rows.c.state != RowState.DROPPED)
        announce(connection, log, is_confirmed & is_stored)


def dismiss_unconfirmed(connection: Connection, list_id: int) -> None:
    """Make backlog of the rows that a finished pass has left unconfirmed."""
    statement = update(list_rows).where(list_rows.c.list_id == list_id, list_rows.c.novelty == Novelty.UNCONFIRMED)
    connection.execute(statement.values(novelty=Novelty.BACKLOG))


def announce(connection: Connection, log: EventLog, condition: ColumnElement[bool]) -> int:
    """Write the event of each new row that meets `condition`, unless it has one, and return their number."""
    is_waiting = condition & (list_rows.c.novelty == Novelty.NEW)
    urls = connection.scalars(select(list_rows.c.url).where(is_waiting).order_by(list_rows.c.id)).all()
    log.add_for_pages(connection, EventKind.NEW, urls)
    connection.execute(update(list_rows).where(is_waiting).values(novelty=Novelty.ANNOUNCED))
    return len(urls)
