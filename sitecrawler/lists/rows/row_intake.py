"""Stores the rows of each list page as it is read: enqueues the unknown ones, and keeps the known ones up to date."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from sqlalchemy import Connection, bindparam, func, select, update

from sitecrawler.config.lists import ListConfig
from sitecrawler.extract.urls import get_site
from sitecrawler.items import Novelty, Row, RowState, utc_timestamp
from sitecrawler.lists.list_queries import DUE_IMMEDIATELY
from sitecrawler.lists.paging.checkpoint import save_state
from sitecrawler.lists.rows import new_items
from sitecrawler.lists.rows.recheck_state import RecheckState
from sitecrawler.lists.rows.row_amendments import find_amended, find_counter_fields
from sitecrawler.lists.rows.row_identity import KnownRow, MatchedRow, make_guid_key, match_rows
from sitecrawler.lists.rows.row_urls import is_unlinked
from sitecrawler.store import duplicate_buckets, failures, outbox
from sitecrawler.store.bulk import insert_missing
from sitecrawler.store.columns import sanitize_text
from sitecrawler.store.database import Database
from sitecrawler.store.events import EventLog
from sitecrawler.store.schema import list_rows, make_key

# A title that changes only in its digits may show a view counter, so its page is fetched again at most this often.
_MIN_RENUMBERING_INTERVAL = timedelta(days=1)
_DIGITS = re.compile(r"\d+")

_UPDATE_BY_ID = update(list_rows).where(list_rows.c.id == bindparam("row"))


class RowIntake:
    """Commits the rows that one run reads from a list's pages, with what `detector` says about which are news.

    `relinked_through` is that of the list's stored state. With `is_full`, any change to a title counts.
    """

    def __init__(
        self,
        database: Database,
        config: ListConfig,
        log: EventLog,
        source_key: str,
        detector: new_items.NewItemDetector,
        *,
        relinked_through: int,
        is_full: bool,
    ) -> None:
        self._database = database
        self._config = config
        self._log = log
        self._list_id = log.source_id
        self._source_key = source_key
        self._detector = detector
        self._relinked_through = relinked_through
        self._is_full = is_full
        self._row_fields_hash = config.row_fields_hash
        self._in_list = list_rows.c.list_id == log.source_id
        # Only the first sighting of a row in a run counts, since a pinned row may have another title in its place.
        self._seen_keys: set[str] = set()

    def enqueue(self, rows: Sequence[Row], page_url: str) -> list[int | None]:
        """Store the unknown rows of the list page at `page_url` as pending, and update the known ones, in one go.

        Return the stored id that each row had before, or None for an unknown row.
        """
        page = self._database.read(match_rows, self._list_id, rows, self._relinked_through)
        items = self._detector.classify(page.rows)
        unknown = [matched for matched in page.rows if not matched.known]
        counter_fields = find_counter_fields(page.rows)
        updates = [
            {"row": matched.known.id, **values}
            for matched in page.rows
            if matched.known
            and matched.key not in self._seen_keys
            and (values := self._get_changes(matched, counter_fields))
        ]

        def save(connection: Connection) -> None:
            if page.is_relinked:
                self._relinked_through = connection.scalar(select(func.max(list_rows.c.id)).where(self._in_list)) or 0
                save_state(connection, self._list_id, relinked_through=self._relinked_through)
            for values in updates:
                connection.execute(_UPDATE_BY_ID, values)
            old_urls = (matched.known.url for matched in page.rows if matched.known and matched.takes_new_url)
            failures.save(connection, self._source_key, dict.fromkeys(map(self._config.redact, old_urls)))
            self._insert(connection, unknown, self._config.redact(page_url), items)
            new_items.confirm(connection, self._log, items.confirmed)

        if unknown or updates or items.confirmed or page.is_relinked:
            self._database.write(save)
        self._seen_keys.update(matched.key for matched in page.rows)
        return [matched.known.id if matched.known else None for matched in page.rows]

    def _get_changes(self, matched: MatchedRow, counter_fields: set[str]) -> dict[str, object]:
        """Return the columns to update in a known row. One that is amended becomes due, for a new fetch."""
        row, known = matched
        assert known is not None
        changes: dict[str, object] = {}
        if matched.takes_new_url:
            changes |= {"key": matched.key, "url": row.url, "site": get_site(row.url), "link": None, "link_key": None}
            changes |= {"due_at": DUE_IMMEDIATELY, "attempts": 0}
        elif row.url != known.link and not is_unlinked(row.url):
            link = None if row.url == known.url else row.url
            changes |= {"link": link, "link_key": link and make_key(link)}
            if is_unlinked(known.link):  # The row has gained a link, and so a page to fetch.
                changes |= {"due_at": utc_timestamp(), "attempts": 0}
        if row.guid and (guid_key := make_guid_key(row)) != known.guid_key:
            changes["guid_key"] = guid_key
        state = RecheckState.from_column(known.recheck_state)
        is_read_alike = state.row_fields_hash == self._row_fields_hash
        amended = find_amended(matched, state, counter_fields) if known.stored_at and is_read_alike else []
        has_page = known.state in (RowState.STORED, RowState.INCOMPLETE)
        if has_page and state.has_relative_date and row.published and not row.has_relative_date:
            state = replace(state, had_relative_date=True)
        is_newly_dated = state.had_relative_date and state.has_relative_date
        if is_due := has_page and (bool(amended) or is_newly_dated or _is_retitled(row, known, is_full=self._is_full)):
            changes |= {"due_at": utc_timestamp(), "attempts": 0}
            state = replace(state, conditions={url: each for url, each in state.conditions.items() if url != known.url})
        # Rows without a stored page take the latest values, because a corrected config may parse them better.
        if is_due or known.state != RowState.STORED or not is_read_alike:
            if known.stored_at:  # A counter keeps its first value, or the page would differ in it.
                counters = {
                    name: known.fields[name] for name in counter_fields & known.fields.keys() & row.fields.keys()
                }
                row = replace(row, fields=row.fields | counters)
            changes |= self._get_parsed_columns(row, replace(state, amended=sorted({*state.amended, *amended})))
        return changes

    def _get_parsed_columns(self, row: Row, state: RecheckState) -> dict[str, object]:
        state = replace(state, row_fields_hash=self._row_fields_hash, has_relative_date=row.has_relative_date)
        return {
            "title": row.title,
            "published": row.published,
            "fields": row.fields,
            "recheck_state": state.to_column(),
        }

    def _insert(self, connection: Connection, rows: list[MatchedRow], referrer: str, items: new_items.NewItems) -> None:
        if not rows:
            return
        common = {"list_id": self._list_id, "run_id": self._log.run_id, "referrer": referrer, "kept": ""}
        common |= {"first_seen": utc_timestamp(), "state": RowState.PENDING, "attempts": 0, "due_at": DUE_IMMEDIATELY}
        values = [
            {"key": key, "url": row.url, "site": get_site(row.url), "guid_key": make_guid_key(row), **common}
            | {"novelty": items.novelties.get(key, Novelty.BACKLOG), **self._get_parsed_columns(row, RecheckState())}
            for key, row in {matched.key: matched.row for matched in rows}.items()
        ]
        insert_missing(connection, list_rows, ("key", "list_id"), values)
        # A page that is already stored is now on one more list, so the index and its near-duplicates need an update.
        urls = [matched.row.url for matched in rows]
        outbox.add(connection, urls)
        duplicate_buckets.mark_for_recheck(connection, urls)


def _is_retitled(row: Row, known: KnownRow, *, is_full: bool) -> bool:
    """Return True if a stored row has a new title. A change only in digits counts once a day, or with `is_full`."""
    title = sanitize_text(row.title)
    if not title or title == known.title:
        return False
    is_renumbered = _DIGITS.sub("", title) == _DIGITS.sub("", known.title)
    return not is_renumbered or is_full or bool(known.stored_at <= utc_timestamp(-_MIN_RENUMBERING_INTERVAL))
