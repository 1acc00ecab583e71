"""Keeps a list's rows in the store as a queue of detail pages to fetch, with retries and backoff.

A row is enqueued as soon as its list page is read. It stays pending until it is acknowledged, in the transaction that
saves its page, so a killed run loses no row.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, bindparam, func, insert, or_, select, update

from sitecrawler.config.lists import ListConfig
from sitecrawler.exceptions import HELD_BACK_PREFIX
from sitecrawler.extract.session_ids import find_session_candidate, remove_parameter
from sitecrawler.extract.urls import get_site, get_url_variants
from sitecrawler.items import Failure, Row, RowState, utc_timestamp
from sitecrawler.lists.list_queries import DUE_IMMEDIATELY, IS_FAILING
from sitecrawler.lists.new_items import NewItems, save_announcements
from sitecrawler.lists.result import CertificateFailure
from sitecrawler.store import duplicate_buckets, failures, outbox
from sitecrawler.store.bulk import batched
from sitecrawler.store.database import Database
from sitecrawler.store.schema import list_rows, make_key

# A failed row is retried on every run at first, and then after 1, 2, 4 … 64 hours, because an outage may last for days.
ATTEMPTS_BEFORE_BACKOFF = 5
MAX_ATTEMPTS = 12
# A row that the guard holds back is retried on every run for this long. After that, its link counts as broken.
MAX_HOLD_TIME = timedelta(days=3)

# The `kept` column lists what was saved of a row's page, such as "text files", and these two flags.
# The run warned of garbled text, so the row is fetched again by the next full pass.
GARBLED_FLAG = "garbled"
# The page showed the row's title.
TITLED_FLAG = "titled"

_SELECT_BY_KEYS = select(*list_rows.c["key", "id", "state", "url", "title", "stored_at"]).where(
    list_rows.c.list_id == bindparam("list"), list_rows.c.key.in_(bindparam("keys", expanding=True))
)
_SELECT_BY_ID = select(list_rows).where(list_rows.c.id == bindparam("row"))
_SELECT_STORED = select(list_rows.c.kept, list_rows.c.path).where(
    list_rows.c.key == bindparam("wanted"),
    list_rows.c.state == RowState.STORED,
    list_rows.c.stored_at >= bindparam("since"),
    list_rows.c.due_at.is_(None),
)
_UPDATE_BY_ID = update(list_rows).where(list_rows.c.id == bindparam("row"))


@dataclass(frozen=True, slots=True)
class PendingRow:
    """Holds a row whose detail page is due, with the state that it had when it was taken from the queue."""

    id: int
    row: Row
    referrer: str
    state: RowState
    attempts: int
    # The time since which the guard has held the row back, if it does.
    held_since: str | None
    stored_at: str | None

    @property
    def can_stay_pending(self) -> bool:
        """Return True if the row may stay pending, with no attempt counted, when its page looks like an error page.

        That ends after ATTEMPTS_BEFORE_BACKOFF attempts, or once it has stayed so for MAX_HOLD_TIME.
        """
        is_hold_expired = self.held_since and self.held_since <= utc_timestamp(-MAX_HOLD_TIME)
        return self.attempts < ATTEMPTS_BEFORE_BACKOFF and not is_hold_expired


@dataclass(frozen=True, slots=True)
class RowOutcome:
    """Records how the fetch of a row ended: its new state, its failures, and what was saved.

    The state PENDING means that its page looked like an error page, and was not stored.
    """

    state: RowState
    failures: list[Failure] = field(default_factory=list)
    # The value for the `kept` column.
    saved_parts: frozenset[str] = frozenset()
    path: str | None = None
    # Of these, only a transient failure causes a retry of the row.
    failed_images: list[Failure] = field(default_factory=list)
    # Maps each saved document's URL to the failure to read it, or to None. These cause no retry.
    document_failures: dict[str, Failure | None] = field(default_factory=dict)
    # The row's count of attempts is raised to at least this, which starts its backoff early.
    min_attempts: int = 0


class RowQueue:
    """Reads and writes one list's rows in the `list_rows` table. `list_id` is the list's id in the `lists` table."""

    def __init__(self, database: Database, config: ListConfig, list_id: int) -> None:
        self._database = database
        self._config = config
        self._list_id = list_id
        self._in_list = list_rows.c.list_id == list_id

    def match_stored(self, rows: Sequence[Row]) -> tuple[list[Row], list[int | None]]:
        """Look up a page's rows in the store. Return the rows, and for each its stored id, or None if it is unknown.

        If a row is stored under an earlier URL, it is returned with that URL, so that it does not count as new. That
        happens when a site moves to or from https or www, or changes a session id.
        """
        known_ids = {stored.key: stored.id for stored in self._find_by_urls([row.url for row in rows])}
        unknown = [row for row in rows if make_key(row.url) not in known_ids]
        earlier_urls = self._find_url_variants(unknown) | self._find_other_session_ids(unknown)
        if earlier_urls:
            return self.match_stored([replace(row, url=earlier_urls.get(row.url, row.url)) for row in rows])
        return list(rows), [known_ids.get(make_key(row.url)) for row in rows]

    def enqueue(self, rows: Sequence[Row], page_url: str, new_items: NewItems | None) -> None:
        """Store the unknown rows of the list page at `page_url` as pending, and queue `new_items` for the webhook.

        Known rows that are not fully stored get the latest title, date and fields. All of it is one transaction.
        """
        rows_by_key = {make_key(row.url): row for row in rows}
        referrer = self._config.redact(page_url)

        def save(connection: Connection) -> None:
            known = connection.execute(_SELECT_BY_KEYS, {"list": self._list_id, "keys": list(rows_by_key)}).all()
            # Rows without a stored page take the latest values, because a corrected config may parse them better.
            updates = [
                {"row": stored.id, **_get_parsed_columns(rows_by_key[stored.key])}
                for stored in known
                if stored.state != RowState.STORED
            ]
            if updates:
                connection.execute(_UPDATE_BY_ID, updates)
            known_keys = {stored.key for stored in known}
            if unknown := [row for key, row in rows_by_key.items() if key not in known_keys]:
                self._insert(connection, unknown, referrer)
            if new_items:
                save_announcements(connection, self._list_id, new_items)

        self._database.write(save)

    def contains(self, url: str) -> bool:
        """Return True if the list has a row with this URL, or with its https or www variant."""
        return bool(self._find_by_urls([url, *get_url_variants(url)]))

    def has_enough_rows(self) -> bool:
        """Return True if as many untried rows are pending as `max_items` lets one run collect.

        It is always False without `max_items`, or with the config's `reset`.
        """
        if not self._config.max_items or self._config.reset:
            return False
        query = select(func.count()).where(self._in_list, list_rows.c.due_at == DUE_IMMEDIATELY)
        [(untried,)] = self._database.fetch_all(query)
        return bool(untried >= self._config.max_items)

    def get_due_ids(self) -> list[int]:
        """Return the ids of the rows to fetch now: first the untried ones, then those that have waited longest."""
        query = select(list_rows.c.id).where(self._in_list, list_rows.c.due_at <= utc_timestamp())
        query = query.order_by(list_rows.c.due_at, list_rows.c.id)
        return self._database.read(lambda connection: list(connection.scalars(query)))

    def load(self, row_id: int) -> PendingRow | None:
        """Return a row by its id, or None if another process has finished, postponed or deleted it since."""
        stored = self._database.read(lambda connection: connection.execute(_SELECT_BY_ID, {"row": row_id}).first())
        if stored is None or stored.due_at is None or stored.due_at > utc_timestamp():
            return None
        row = Row(stored.url, stored.title, stored.published, stored.fields)
        # The stored reason is the only record that a row is held back.
        held_since = stored.due_at if (stored.reason or "").startswith(HELD_BACK_PREFIX) else None
        state = RowState(stored.state)
        return PendingRow(row_id, row, stored.referrer, state, stored.attempts, held_since, stored.stored_at)

    def find_stored_by_other_list(self, url: str, since: str) -> RowOutcome | None:
        """Return a STORED outcome to reuse if a list has stored `url` at or after `since`, and otherwise None.

        That list must have saved all that this one saves, such as text and files.
        """
        values = {"wanted": make_key(url), "since": since}
        for kept, path in self._database.read(lambda connection: connection.execute(_SELECT_STORED, values).all()):
            saved_parts = frozenset(kept.split())
            if self._config.saved_parts <= saved_parts:
                return RowOutcome(RowState.STORED, saved_parts=saved_parts, path=path)
        return None

    def acknowledge(self, connection: Connection, pending: PendingRow, outcome: RowOutcome) -> bool:
        """Record a row's outcome and its failures, and schedule a retry if it needs one.

        Return False, and change nothing, if another worker has acknowledged the row since it was loaded.
        """
        current = connection.execute(_SELECT_BY_ID, {"row": pending.id}).first()
        if not current or (current.attempts, current.stored_at) != (pending.attempts, pending.stored_at):
            return False
        url = self._config.redact(pending.row.url)
        retry_causes = outcome.failures + [failure for failure in outcome.failed_images if failure.is_transient]
        values: dict[str, object] = {"state": outcome.state, "reason": _join_reasons(url, retry_causes)}
        if outcome.state is RowState.PENDING:
            values["due_at"] = pending.held_since or utc_timestamp()
        else:
            values["attempts"] = attempts = max(pending.attempts + 1, outcome.min_attempts)
            values["due_at"] = _get_retry_time(attempts) if retry_causes else None
        if outcome.state not in (RowState.FAILED, RowState.PENDING):
            kept = " ".join(sorted(outcome.saved_parts))
            values |= {"stored_at": utc_timestamp(), "kept": kept, "path": outcome.path}
        elif pending.state in (RowState.INCOMPLETE, RowState.STORED):
            values["state"] = pending.state  # What was stored of the row earlier is still there.
        if any(isinstance(failure, CertificateFailure) for failure in retry_causes):
            values["due_at"] = utc_timestamp()  # The user or the site may fix the certificate problem at any time.
        connection.execute(_UPDATE_BY_ID, {"row": pending.id, **values})

        if pending.state is RowState.INCOMPLETE:
            failures.clear_for_referrer(connection, self._config.list_id, referrer=url)
        failures_by_url = {failure.url: failure for failure in (*outcome.failed_images, *outcome.failures)}
        failures.save(connection, self._config.list_id, {url: None} | outcome.document_failures | failures_by_url)
        return True

    def requeue(self, connection: Connection, urls: Sequence[str]) -> None:
        """Make the rows with these URLs pending again, with no attempts counted."""
        for batch in batched(urls):
            statement = update(list_rows).where(self._in_list, list_rows.c.key.in_(map(make_key, batch)))
            connection.execute(statement.values(state=RowState.PENDING, due_at=utc_timestamp(), attempts=0))

    def requeue_for_full_pass(self, connection: Connection) -> None:
        """Make failed rows due with their backoff reset, and requeue stored rows that may be garbled or are outdated.

        A row is outdated if it lacks something that the config now saves, such as files. With the config's `reset`, all
        rows are requeued. The rows that were stored longest ago come first.
        """
        statement = update(list_rows).where(self._in_list)
        connection.execute(statement.where(IS_FAILING).values(due_at=utc_timestamp(), attempts=1))
        missing_parts = (~list_rows.c.kept.contains(part) for part in self._config.saved_parts)
        is_outdated = or_(list_rows.c.kept.contains(GARBLED_FLAG), *missing_parts)
        needs_refetch = ~IS_FAILING if self._config.reset else (list_rows.c.state == RowState.STORED) & is_outdated
        due_at = func.coalesce(list_rows.c.stored_at, DUE_IMMEDIATELY)
        connection.execute(
            statement.where(needs_refetch).values(state=RowState.PENDING, due_at=due_at, attempts=0, reason=None)
        )

    def get_most_common_site(self) -> str | None:
        """Return the site that most of the list's rows link to, or None if it has no rows."""
        query = select(list_rows.c.site).where(self._in_list).group_by(list_rows.c.site)
        sites = self._database.fetch_all(query.order_by(func.count().desc(), list_rows.c.site).limit(1))
        return sites[0].site if sites else None

    def have_latest_rows_failed(self, count: int) -> bool:
        """Return True if the `count` rows that were found last, in whichever runs, have all failed."""
        query = select(list_rows.c.state).where(self._in_list).order_by(list_rows.c.id.desc()).limit(count)
        return [state for (state,) in self._database.fetch_all(query)] == [RowState.FAILED] * count

    def count_failing(self) -> int:
        """Count the rows that have failed, lack a file or a further page, or are pending after an error page."""
        is_failing = IS_FAILING | list_rows.c.reason.is_not(None)  # A row that is held back is pending, with a reason.
        [(count,)] = self._database.fetch_all(select(func.count()).where(self._in_list, is_failing))
        return int(count)

    def _insert(self, connection: Connection, rows: list[Row], referrer: str) -> None:
        common = {"list_id": self._list_id, "referrer": referrer, "first_seen": utc_timestamp(), "kept": ""}
        common |= {"state": RowState.PENDING, "attempts": 0, "due_at": DUE_IMMEDIATELY}
        values = [
            {"key": make_key(row.url), "url": row.url, "site": get_site(row.url), **_get_parsed_columns(row), **common}
            for row in rows
        ]
        connection.execute(insert(list_rows), values)
        # A page that is already stored is now on one more list, so the index and its near-duplicates need an update.
        urls = [row.url for row in rows]
        outbox.add(connection, urls)
        duplicate_buckets.mark_for_recheck(connection, urls)

    def _find_by_urls(self, urls: Sequence[str]) -> list[Any]:
        """Return the table rows of this list that have one of these URLs."""
        queries = (_SELECT_BY_KEYS.params(list=self._list_id, keys=keys) for keys in batched(map(make_key, urls)))
        return [stored for query in queries for stored in self._database.fetch_all(query)]

    def _find_url_variants(self, rows: Sequence[Row]) -> dict[str, str]:
        """Map the URL of each row that is stored with the same title under its https or www variant to that URL."""
        variants = [(url, row) for row in rows for url in get_url_variants(row.url)]
        # Failed rows are left out, because their pages may only be available at the new URL.
        titles = {
            stored.url: stored.title
            for stored in self._find_by_urls([url for url, _ in variants])
            if stored.stored_at and stored.state != RowState.FAILED
        }
        # The title must match too, because a host's www name may be a different site.
        return {row.url: url for url, row in variants if titles.get(url) == row.title}

    def _find_other_session_ids(self, rows: Sequence[Row]) -> dict[str, str]:
        """Map the URL of each row that is stored with the same title and date, but another session id, to that URL.

        This catches the session ids that a fetch in a new session cannot prove, such as those tied to the IP address.
        """
        parameter = find_session_candidate(row.url for row in rows) if len(rows) > 1 else None
        if not parameter:
            return {}
        stored_urls = {}
        for titles in batched({row.title for row in rows}):
            query = select(*list_rows.c["url", "title", "published"]).where(
                self._in_list, list_rows.c.title.in_(titles), list_rows.c.state == RowState.STORED
            )
            for url, title, published in self._database.fetch_all(query):
                old_parameter = find_session_candidate([url])
                stored_urls[remove_parameter(url, old_parameter) if old_parameter else url, title, published] = url
        identities = {
            row.url: (remove_parameter(row.url, parameter), row.title, row.published)
            for row in rows
            if parameter in row.url
        }
        return {url: stored_urls[identity] for url, identity in identities.items() if identity in stored_urls}


def _get_parsed_columns(row: Row) -> dict[str, object]:
    return {"title": row.title, "published": row.published, "fields": row.fields}


def _get_retry_time(attempts: int) -> str | None:
    """Return when to retry a row that has failed this many times, or None to give it up."""
    if attempts >= MAX_ATTEMPTS:
        return None
    if attempts < ATTEMPTS_BEFORE_BACKOFF:
        return utc_timestamp()
    return utc_timestamp(timedelta(hours=2 ** (attempts - ATTEMPTS_BEFORE_BACKOFF)))


def _join_reasons(row_url: str, causes: list[Failure]) -> str | None:
    """Return the failures of a row as one text, in which those of attachments and images name their URLs."""
    reasons = (cause.reason if cause.url == row_url else f"{cause.url}: {cause.reason}" for cause in causes)
    return "; ".join(reasons) or None
