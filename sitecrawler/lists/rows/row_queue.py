"""Keeps a list's rows in the store as a queue of detail pages to fetch, with retries and backoff.

`row_intake.py` enqueues a row as soon as its list page is read. It stays pending until it is acknowledged, in the
transaction that saves its page, so a killed run loses no row.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cached_property
from typing import Any

from sqlalchemy import Connection, bindparam, case, func, or_, select, update

from sitecrawler.config.lists import ListConfig
from sitecrawler.exceptions import HELD_BACK_PREFIX
from sitecrawler.extract.urls import get_url_variants
from sitecrawler.items import Failure, Novelty, Row, RowState, utc_timestamp
from sitecrawler.lists.list_queries import DUE_IMMEDIATELY, IS_FAILING
from sitecrawler.lists.result import CertificateFailure
from sitecrawler.lists.rows import new_items
from sitecrawler.lists.rows.recheck_state import Conditions, RecheckState
from sitecrawler.lists.rows.row_identity import KnownRow
from sitecrawler.lists.rows.row_urls import is_unlinked
from sitecrawler.store import failures
from sitecrawler.store.bulk import batched
from sitecrawler.store.database import Database
from sitecrawler.store.events import EventLog
from sitecrawler.store.schema import list_rows, make_key, pages

# A failed row is retried on every run at first, and then after 1, 2, 4 … 64 hours, because an outage may last for days.
ATTEMPTS_BEFORE_BACKOFF = 5
MAX_ATTEMPTS = 12
# A row that the guard holds back is retried on every run for this long. After that, its link counts as broken.
MAX_HOLD_TIME = timedelta(days=3)
# A new row whose page keeps failing is announced without it after this long, even if it is still retried.
_MAX_WAIT_FOR_PAGE = timedelta(days=6)

# The `kept` column lists what was saved of a row's page, such as "text files", and these two flags.
# The run warned of garbled text, so the row is fetched again by the next full pass.
GARBLED_FLAG = "garbled"
# The page showed the row's title.
TITLED_FLAG = "titled"


_SELECT_BY_IDS = select(list_rows).where(list_rows.c.id.in_(bindparam("ids", expanding=True)))
_SELECT_COPIES = select(*list_rows.c["key", "kept", "path", "detail_hash", "stored_at"]).where(
    list_rows.c.key.in_(bindparam("keys", expanding=True)),
    list_rows.c.state == RowState.STORED,
    list_rows.c.stored_at.is_not(None),
    list_rows.c.due_at.is_(None),
)
_SELECT_ANY = select(list_rows.c.id).where(list_rows.c.list_id == bindparam("list")).limit(1)
_UPDATE_BY_ID = update(list_rows).where(list_rows.c.id == bindparam("row"))


@dataclass(frozen=True, slots=True)
class PendingRow:
    """Holds a row whose detail page is due, with the state that it had when it was taken from the queue."""

    id: int
    row: Row
    # Where the row now leads. That differs from its URL after a move, or if its links have volatile tokens.
    link: str
    referrer: str
    state: RowState
    attempts: int
    # The time since which the guard has held the row back, if it does.
    held_since: str | None
    stored_at: str | None
    is_backlog: bool
    # When the row's stored page was first found to be gone, if that is still unconfirmed.
    missing_since: str | None
    recheck_state: RecheckState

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
    # The headers of a later conditional request for the page and for each attachment, by URL.
    conditions: dict[str, Conditions] = field(default_factory=dict)
    # The files that only one of the stored and the fetched page has.
    differing_paths: frozenset[str] = frozenset()
    # The site has said that it has no such page.
    is_missing: bool = False


class RowQueue:
    """Hands out one list's rows that are due, and records their outcomes, during the run that `log` belongs to.

    `source_key` names the list in `failures`.
    """

    def __init__(self, database: Database, config: ListConfig, log: EventLog, source_key: str) -> None:
        self._database = database
        self._config = config
        self._log = log
        self._list_id = log.source_id
        self._source_key = source_key
        self._in_list = list_rows.c.list_id == log.source_id

    def contains(self, url: str) -> bool:
        """Return True if the list has a row with this URL, or with its https or www variant."""
        keys = map(make_key, [url, *get_url_variants(url)])
        return bool(self._database.fetch_all(select(list_rows.c.id).where(self._in_list, list_rows.c.key.in_(keys))))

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

    def load(self, row_ids: Sequence[int]) -> list[PendingRow]:
        """Return the rows with these ids, except those that another process has finished, postponed or deleted."""
        rows, now = self._database.read(find_rows, row_ids).values(), utc_timestamp()
        return [_to_pending(stored) for stored in rows if stored and stored.due_at is not None and stored.due_at <= now]

    def reuse_copy(self, copies: Sequence[KnownRow], since: str) -> RowOutcome | None:
        """Return a STORED outcome if one of a row's `copies` on other lists was stored at or after `since`, or None.

        That list must have saved all that this one saves, such as text and files, and any fields and types.
        """
        needs_own_fields = self._config.types or (self._config.detail and self._config.detail.fields)
        for _, kept, path, detail_hash, _ in (copy for copy in copies if copy.stored_at >= since):
            saved_parts = frozenset(kept.split())
            if self._config.saved_parts <= saved_parts and (detail_hash == self._detail_hash or not needs_own_fields):
                return RowOutcome(RowState.STORED, saved_parts=saved_parts, path=path)
        return None

    def acknowledge(self, connection: Connection, current: KnownRow, pending: PendingRow, outcome: RowOutcome) -> None:
        """Record a row's outcome and its failures, schedule a retry if it needs one, and announce it if it is new.

        `current` is the row as this transaction has read it.
        """
        url = self._config.redact(pending.row.url)
        retry_causes = outcome.failures + [failure for failure in outcome.failed_images if failure.is_transient]
        values: dict[str, object] = {"state": outcome.state, "reason": _join_reasons(url, retry_causes)}
        if outcome.state is RowState.PENDING:
            values["due_at"] = pending.held_since or utc_timestamp()
        else:
            values["attempts"] = attempts = max(pending.attempts + 1, outcome.min_attempts)
            values["due_at"] = _get_retry_time(attempts) if retry_causes else None
        values["missing_since"] = (pending.missing_since or utc_timestamp()) if outcome.is_missing else None
        if outcome.state not in (RowState.FAILED, RowState.PENDING):
            state = replace(
                self._update_recheck_state(current.recheck_state, outcome), amended=[], had_relative_date=False
            )
            values |= {"recheck_state": state.to_column(), "checked_at": utc_timestamp()}
            kept = " ".join(sorted(outcome.saved_parts))
            values |= {
                "stored_at": utc_timestamp(),
                "kept": kept,
                "path": outcome.path,
                "detail_hash": self._detail_hash,
            }
        elif pending.state in (RowState.INCOMPLETE, RowState.STORED):
            values["state"] = pending.state  # What was stored of the row earlier is still there.
        if any(isinstance(failure, CertificateFailure) for failure in retry_causes):
            values["due_at"] = utc_timestamp()  # The user or the site may fix the certificate problem at any time.
        connection.execute(_UPDATE_BY_ID, {"row": pending.id, **values})
        if current.novelty == Novelty.NEW and outcome.state in (RowState.STORED, RowState.INCOMPLETE):
            new_items.announce_rows(connection, self._log, {current.id: current.url})

        if pending.state is RowState.INCOMPLETE:
            failures.clear_for_referrer(connection, self._source_key, referrer=url)
        failures_by_url = {failure.url: failure for failure in (*outcome.failed_images, *outcome.failures)}
        failures.save(connection, self._source_key, {url: None} | outcome.document_failures | failures_by_url)

    def acknowledge_recheck(
        self, connection: Connection, current: KnownRow, pending: PendingRow, outcome: RowOutcome | None
    ) -> None:
        """Record that a stored row was checked, and had nothing new to store. `outcome` is set if its page was read."""
        values: dict[str, object] = {
            "state": RowState.STORED,
            "attempts": pending.attempts + 1,
            "checked_at": utc_timestamp(),
        }
        if outcome:
            values["recheck_state"] = self._update_recheck_state(current.recheck_state, outcome).to_column()
        connection.execute(
            _UPDATE_BY_ID, {"row": pending.id, **values, **dict.fromkeys(("due_at", "reason", "missing_since"))}
        )
        url = self._config.redact(pending.row.url)
        if pending.state is RowState.INCOMPLETE:
            failures.clear_for_referrer(connection, self._source_key, referrer=url)
        failures.save(connection, self._source_key, {url: None})

    def find_probes(self, site: str, excluded_ids: Collection[int], limit: int) -> list[PendingRow]:
        """Return stored rows that lead to `site` to test whether its articles work, the likeliest to do so first."""
        is_live = list_rows.c.stored_at.is_not(None) & pages.c.withdrawn_at.is_(None)
        link = func.coalesce(list_rows.c.link, list_rows.c.url)
        is_on_site = or_(*(link.contains(f"//{host}/", autoescape=True) for host in (site, f"www.{site}")))
        query = select(list_rows).join(pages, pages.c.key == list_rows.c.key).where(self._in_list, is_live, is_on_site)
        checked_at = func.coalesce(list_rows.c.checked_at, list_rows.c.stored_at)
        query = query.order_by(list_rows.c.reason.is_not(None), checked_at.desc()).limit(limit + len(excluded_ids))
        found = map(_to_pending, self._database.fetch_all(query))
        return [each for each in found if each.id not in excluded_ids and not is_unlinked(each.link)][:limit]

    def requeue(self, connection: Connection, urls: Sequence[str]) -> None:
        """Make the rows with these URLs pending again, with no attempts counted."""
        for batch in batched(urls):
            statement = update(list_rows).where(self._in_list, list_rows.c.key.in_(map(make_key, batch)))
            connection.execute(statement.values(state=RowState.PENDING, due_at=utc_timestamp(), attempts=0))

    def requeue_for_full_pass(self, connection: Connection, *, is_full: bool) -> None:
        """Make failed rows due with their backoff reset, and requeue stored rows that may be garbled or are outdated.

        A row is outdated if it lacks something that the config now saves, such as files, and with `is_full` also if it
        was read with other selectors. With the config's `reset`, all rows are requeued. The rows that were stored
        longest ago come first.
        """
        statement = update(list_rows).where(self._in_list)
        self.retry_failing(connection)
        missing_parts = (~list_rows.c.kept.contains(part) for part in self._config.saved_parts)
        is_outdated = or_(list_rows.c.kept.contains(GARBLED_FLAG), *missing_parts)
        if is_full:
            is_outdated |= list_rows.c.detail_hash.is_distinct_from(self._detail_hash)
        needs_refetch = ~IS_FAILING if self._config.reset else (list_rows.c.state == RowState.STORED) & is_outdated
        due_at = func.coalesce(list_rows.c.stored_at, DUE_IMMEDIATELY)
        connection.execute(
            statement.where(needs_refetch).values(state=RowState.PENDING, due_at=due_at, attempts=0, reason=None)
        )

    def assume_current_config(self, connection: Connection) -> None:
        """Record that the rows of format 4, which have no hash of their config, were read with the present one."""
        statement = update(list_rows).where(self._in_list, list_rows.c.detail_hash.is_(None))
        connection.execute(statement.values(detail_hash=self._detail_hash))

    def retry_failing(self, connection: Connection) -> None:
        """Make all failed and incomplete rows due, with their backoff reset."""
        connection.execute(
            update(list_rows).where(self._in_list, IS_FAILING).values(due_at=utc_timestamp(), attempts=1)
        )

    def retry_latest_failed(self, connection: Connection, count: int) -> bool:
        """Make the `count` failed rows that were found last due, using up no attempt. Return False if there is none."""
        query = select(list_rows).where(self._in_list, list_rows.c.state == RowState.FAILED)
        latest, now = connection.execute(query.order_by(list_rows.c.id.desc()).limit(count)).all(), utc_timestamp()
        for stored in latest:
            if stored.due_at is None or stored.due_at > now:
                connection.execute(_UPDATE_BY_ID, {"row": stored.id, "due_at": now, "attempts": stored.attempts - 1})
        return bool(latest)

    def announce_given_up(self, connection: Connection) -> int:
        """Announce, without their text, the new rows whose pages are given up or overdue. Return their number."""
        is_overdue = list_rows.c.due_at.is_(None) | (list_rows.c.first_seen <= utc_timestamp(-_MAX_WAIT_FOR_PAGE))
        is_given_up = (list_rows.c.state == RowState.FAILED) & is_overdue
        return new_items.announce(connection, self._log, self._in_list & is_given_up)

    def get_most_common_site(self) -> str | None:
        """Return the site that most of the list's rows link to, or None if it has no rows."""
        query = select(list_rows.c.site).where(self._in_list).group_by(list_rows.c.site)
        sites = self._database.fetch_all(query.order_by(func.count().desc(), list_rows.c.site).limit(1))
        return sites[0].site if sites else None

    def find_cause_if_none_stored(self) -> str | None:
        """Return a failed row's URL and reason if the list has never stored any row's page, and otherwise None."""
        is_done = list_rows.c.stored_at.is_not(None)
        query = select(*list_rows.c["url", "reason", "stored_at"]).where(self._in_list, is_done | IS_FAILING)
        found = self._database.fetch_all(query.order_by(is_done.desc()).limit(1))
        return self._config.redact(f"{found[0].url}: {found[0].reason}") if found and not found[0].stored_at else None

    def have_latest_rows_failed(self, count: int) -> bool:
        """Return True if the `count` rows that were found last, in whichever runs, have all failed."""
        query = select(list_rows.c.state).where(self._in_list).order_by(list_rows.c.id.desc()).limit(count)
        return [state for (state,) in self._database.fetch_all(query)] == [RowState.FAILED] * count

    def count_failing(self) -> tuple[int, int]:
        """Count the rows that have failed, lack a file or a further page, or are pending after an error page.

        Return their number, and how many of them are new and still wait for their event.
        """
        is_failing = IS_FAILING | list_rows.c.reason.is_not(None)  # A row that is held back is pending, with a reason.
        query = select(func.count(), func.count(case((list_rows.c.novelty == Novelty.NEW, 1))))
        [(failing, unannounced)] = self._database.fetch_all(query.where(self._in_list, is_failing))
        return failing, unannounced

    def _update_recheck_state(self, stored: dict[str, Any] | None, outcome: RowOutcome) -> RecheckState:
        state = RecheckState.from_column(stored)
        conditions = {url: headers for url, headers in outcome.conditions.items() if headers}
        other_paths = sorted(outcome.differing_paths.union(state.other_paths))
        return replace(state, extractor=self._extractor, conditions=conditions, other_paths=other_paths)

    @cached_property
    def _detail_hash(self) -> str:
        return self._config.detail_hash

    @cached_property
    def _extractor(self) -> str:
        return self._config.extractor


def has_rows(connection: Connection, list_id: int) -> bool:
    """Return True if the list with this source id has ever had a row."""
    return connection.scalar(_SELECT_ANY, {"list": list_id}) is not None


def find_rows(connection: Connection, ids: Sequence[int]) -> dict[int, KnownRow | None]:
    """Return the row with each id, in their order, or None for one that is deleted."""
    return dict.fromkeys(ids) | {row.id: row for row in connection.execute(_SELECT_BY_IDS, {"ids": ids})}


def find_copies(connection: Connection, urls: Sequence[str]) -> dict[str, list[KnownRow]]:
    """Return for each URL the rows, on any list, whose page is stored and is not due to be fetched again."""
    by_key = {make_key(url): url for url in urls}
    copies: dict[str, list[KnownRow]] = {url: [] for url in urls}
    for row in connection.execute(_SELECT_COPIES, {"keys": list(by_key)}):
        copies[by_key[row.key]].append(row)
    return copies


def _to_pending(stored: KnownRow) -> PendingRow:
    state = RecheckState.from_column(stored.recheck_state)
    return PendingRow(
        id=stored.id,
        row=Row(stored.url, stored.title, stored.published, stored.fields),
        link=stored.link or stored.url,
        referrer=stored.referrer,
        state=RowState(stored.state),
        attempts=stored.attempts,
        # The stored reason is the only record that a row is held back.
        held_since=stored.due_at if (stored.reason or "").startswith(HELD_BACK_PREFIX) else None,
        stored_at=stored.stored_at,
        is_backlog=stored.novelty == Novelty.BACKLOG,
        missing_since=stored.missing_since,
        recheck_state=state,
    )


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
