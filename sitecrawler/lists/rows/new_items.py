"""Tells newly published rows from a list's backlog, and writes the event of each new row once its page is stored.

This is the only place that decides whether a list's row is news.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Connection, func, select, update

from sitecrawler.items import Novelty, Row, RowState, utc_timestamp
from sitecrawler.lists.rows.row_identity import MatchedRow
from sitecrawler.lists.rows.row_urls import has_shared_link, is_unlinked
from sitecrawler.store import outbox
from sitecrawler.store.bulk import batched
from sitecrawler.store.events import EventKind, EventLog
from sitecrawler.store.schema import list_rows, runs
from sitecrawler.store.sources import Source

_MAX_UTC_OFFSET = timedelta(hours=14)


@dataclass(slots=True)
class NewItems:
    """Holds the novelty of a list page's unknown rows by their keys, and the keys of rows that have proved new."""

    novelties: dict[str, Novelty] = field(default_factory=dict)
    # Unconfirmed rows, of this page or an earlier one, that stand above a row that was stored before them.
    confirmed: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class ListHistory:
    """Holds what earlier runs have seen of a list, as far as that bears on which of its unknown rows are new."""

    has_rows: bool
    # True if a pass has seemed to reach the list's end with the current config, or has found the list empty.
    has_baseline: bool
    # True if a short last page or the list's own count has proved that end.
    is_end_known: bool = False
    # True if the config can reach a second page.
    is_paginated: bool = False
    # True if no pass has finished yet, and the config is that of the last run.
    is_first_pass: bool = False
    # An unknown row that is dated on or after this day has appeared since the last run. It is "" in a first run.
    unseen_since: str = ""
    # The day of the last success. A row of that day or later is new if no known row stands above it.
    last_success_day: str = ""
    # True until the first finished pass after an upgrade from format 4, whose runs left some kinds of row out.
    is_upgraded: bool = False


class NewItemDetector:
    """Classifies the unknown rows of a list, page by page, as new, unconfirmed or backlog.

    A row is new if it stands where an earlier pass has surely looked, or if it is dated since the list was last read.
    Otherwise two signs suggest that it is new: the list has a baseline, and the row is not dated before the stored row
    above it. A row with both signs is new, and one with a single sign is unconfirmed. So is any other until the first
    pass has finished, and after that it is backlog.
    """

    def __init__(self, history: ListHistory) -> None:
        self._history = history
        self._has_baseline = history.has_baseline
        # Page 1 was surely read, unless it is a window into which an old row scrolls when a newer one is deleted.
        is_first_page_covered = history.has_baseline and (history.is_paginated or not history.has_rows)
        self._is_page_covered = history.is_end_known or is_first_page_covered
        self._today = utc_timestamp(_MAX_UTC_OFFSET)[:10]
        self._seen_keys: set[str] = set()
        self._known_day_above = ""
        # A stack of (id, key), with rising ids, of the unconfirmed rows below which no older row has appeared yet.
        self._unconfirmed_above: list[tuple[float, str]] = []
        self.has_met_known_row = False

    def classify(self, rows: Sequence[MatchedRow]) -> NewItems:
        """Return the novelty of a list page's unknown rows, and the rows that it confirms. Pages must come in order."""
        items = NewItems()
        for matched in rows:
            key, known = matched.key, matched.known
            if key in self._seen_keys:  # Pinned rows may be on every page.
                continue
            self._seen_keys.add(key)
            novelty = known.novelty if known else items.novelties.setdefault(key, self._judge(matched.row))
            row_id = known.id if known else math.inf
            while self._unconfirmed_above and self._unconfirmed_above[-1][0] > row_id:
                items.confirmed.append(self._unconfirmed_above.pop()[1])
            if novelty == Novelty.UNCONFIRMED:
                # Its date is ignored, because more new rows may stand below it.
                self._unconfirmed_above.append((row_id, key))
            elif known:
                self._known_day_above = matched.row.day
            self.has_met_known_row |= known is not None
        self._is_page_covered = self._history.is_end_known
        return items

    def _judge(self, row: Row) -> Novelty:
        history = self._history
        since = history.unseen_since if self.has_met_known_row else history.last_success_day or history.unseen_since
        # A later day than today is a deadline, and says nothing about when the row appeared.
        if since and since <= row.day <= self._today:
            return Novelty.NEW
        if history.is_upgraded and (is_unlinked(row.url) or has_shared_link(row.url)):
            return Novelty.BACKLOG
        if self._is_page_covered:
            return Novelty.NEW
        if not history.has_rows:
            return Novelty.BACKLOG
        is_recent = not row.day or row.day >= self._known_day_above
        if self._has_baseline and is_recent:
            return Novelty.NEW
        return Novelty.UNCONFIRMED if self._has_baseline or is_recent or history.is_first_pass else Novelty.BACKLOG


def get_first_unseen_day(connection: Connection, source: Source, run_id: int) -> str:
    """Return the first day that began, in any time zone, after a list's last success or else after its first run.

    Return "" if the run `run_id` is its first.
    """
    earlier_runs = select(func.min(runs.c.started_at)).where(runs.c.source_id == source.id, runs.c.id < run_id)
    moment = source.last_success_at or connection.scalar(earlier_runs)
    return (datetime.fromisoformat(moment) + timedelta(days=1) + _MAX_UTC_OFFSET).date().isoformat() if moment else ""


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
    rows = connection.execute(select(*list_rows.c["id", "url"]).where(is_waiting).order_by(list_rows.c.id))
    urls_by_id = {row.id: row.url for row in rows}
    announce_rows(connection, log, urls_by_id)
    return len(urls_by_id)


def announce_rows(connection: Connection, log: EventLog, urls_by_id: Mapping[int, str]) -> None:
    """Write the events of these new rows, and mark the rows as announced."""
    urls = list(urls_by_id.values())
    log.add_for_pages(connection, EventKind.NEW, urls)
    outbox.add(connection, urls)  # A page may have been indexed as backlog, which sorts elsewhere if it has no date.
    for ids in batched(urls_by_id):
        connection.execute(update(list_rows).where(list_rows.c.id.in_(ids)).values(novelty=Novelty.ANNOUNCED))
