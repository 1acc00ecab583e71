"""One list's rows: which are known, which are owed, and how far the list is whole."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from datetime import timedelta
from functools import partial
from typing import Any

from sqlalchemy import Connection, Select, bindparam, func, insert, or_, select, update

from sitecrawler.config.certificates import is_certificate_failure
from sitecrawler.config.lists import ListConfig
from sitecrawler.exceptions import HELD_BACK_PREFIX
from sitecrawler.extract.urls import get_site, get_url_variants
from sitecrawler.items import Failure, Page, Row, RowHistory, RowState, utc_timestamp
from sitecrawler.lists import announcements
from sitecrawler.lists.checkpoint import Checkpoint
from sitecrawler.lists.list_queries import AT_ONCE, IS_FAILING, UNFINISHED
from sitecrawler.lists.moved_rows import as_first_stored
from sitecrawler.lists.new_items import Findings, NewItemDetector
from sitecrawler.store import duplicate_buckets, failures, masking, outbox
from sitecrawler.store.bulk import batched, stream_rows
from sitecrawler.store.database import Database
from sitecrawler.store.pages import row_to_page
from sitecrawler.store.schema import list_rows, lists, make_key, pages

# A failed row is tried on every run at first, and then after 1, 2, 4 … 64 hours: an outage may last for days.
PROMPT_ATTEMPTS = 5
MAX_ATTEMPTS = 12

# In what was kept of a row. It is fetched again once the config may have been put right.
GARBLED = "garbled"
# In what was kept of a row: its page showed the row's title.
TITLED = "titled"
# An article that showed its title may still be an error if it is no longer than this.
_SHORT_TEXT = 1000
# A row that the guard holds back is tried on every run for so long. Then its link is taken to be broken.
LONGEST_HOLD = timedelta(days=3)

_KNOWN = select(list_rows.c.key, list_rows.c.id, list_rows.c.state).where(
    list_rows.c.list_id == bindparam("list"), list_rows.c.key.in_(bindparam("keys", expanding=True))
)
_ROW = select(list_rows).where(list_rows.c.id == bindparam("row"))
_STORED = select(list_rows.c.kept, list_rows.c.path).where(
    list_rows.c.key == bindparam("wanted"),
    list_rows.c.state == RowState.STORED,
    list_rows.c.stored_at >= bindparam("since"),
    list_rows.c.due_at.is_(None),
)
_CHANGE = update(list_rows).where(list_rows.c.id == bindparam("row"))


@dataclass(frozen=True, slots=True)
class PendingRow:
    id: int
    row: Row
    referrer: str
    state: RowState
    attempts: int
    # Since when the guard has held it back, if it does.
    held_since: str | None
    stored_at: str | None

    @property
    def may_be_held_back(self) -> bool:
        """Whether the guard can keep it pending, or it has been failing for so long that its link counts as broken."""
        return self.attempts < PROMPT_ATTEMPTS and (
            not self.held_since or self.held_since > utc_timestamp(-LONGEST_HOLD)
        )


@dataclass(frozen=True, slots=True)
class RowOutcome:
    state: RowState
    failures: list[Failure] = field(default_factory=list)
    kept: frozenset[str] = frozenset()
    path: str | None = None
    # Only one that may pass is a reason to fetch the row again.
    failed_images: list[Failure] = field(default_factory=list)
    # By URL, each saved file's failure to be read, or None. It is no reason to fetch the row again.
    documents: dict[str, Failure | None] = field(default_factory=dict)
    # A row whose hold has run out skips the prompt attempts, since it has been tried on every run for days.
    least_attempts: int = 0


class RowQueue:
    def __init__(self, database: Database, config: ListConfig, *, has_a_webhook: bool = False) -> None:
        self._database = database
        self._config = config
        self._has_a_webhook = has_a_webhook
        self._newness: NewItemDetector | None = None
        self._crawl = config.list_id
        self._id = database.write(self._open)
        self._ours = list_rows.c.list_id == self._id
        self._update = update(lists).where(lists.c.id == self._id)

    def begin(self, *, is_full: bool) -> None:
        """For the one who walks the list."""
        self._database.write(self._begin, is_full=is_full)
        self._known_through = self._wholeness.known_through
        self.has_checkpoint = self._known_through > 0

    def enqueue(self, rows: Sequence[Row], page_url: str) -> list[RowHistory]:
        keys = list(dict.fromkeys(make_key(row.url) for row in rows))
        # Apart from the write, which would know every row if it were done twice.
        known = self._database.fetch_all(_KNOWN.params(list=self._id, keys=keys))
        unknown = set(keys) - {key for key, _, _ in known}
        if moved := as_first_stored(self._database, self._id, [row for row in rows if make_key(row.url) in unknown]):
            return self.enqueue([moved.get(row.url, row) for row in rows], page_url)
        findings = self._newness.judge(rows, {key: id_ for key, id_, _ in known}) if self._newness else Findings()
        self._database.write(self._save, rows, self._config.redact(page_url), findings)
        standings = {
            key: RowHistory.CHECKPOINTED if id_ <= self._known_through else RowHistory.SEEN for key, id_, _ in known
        }
        return [standings.get(key, RowHistory.NEW) for key in keys]

    def has_enough_rows(self) -> bool:
        if not self._config.max_items or self._config.reset:
            return False
        [(pending,)] = self._database.fetch_all(select(func.count()).where(self._ours, list_rows.c.due_at == AT_ONCE))
        return bool(pending >= self._config.max_items)

    def end_walk(self, *, is_sure: bool, is_oldest_first: bool) -> None:
        """For a walk that came to an end, and left no page out."""
        [(last_row,)] = self._database.fetch_all(select(func.max(list_rows.c.id)).where(self._ours))
        after = self._wholeness.finished if is_sure else self._wholeness.doubted
        values = asdict(after(self._known_through, last_row or 0)) | {"is_oldest_first": is_oldest_first}
        self._database.write(lambda connection: connection.execute(self._update.values(values)))

    def end_at_the_only_page(self) -> None:
        """Such a list never counts as whole, since its pager may have been missed. Its later rows are still news."""
        self._database.write(announcements.set_baseline, self._id, self._config.config_hash)

    def note_walk(self, failure: Failure | None) -> None:

        def save(connection: Connection) -> None:
            failures.clear_for_referrer(connection, self._crawl, referrer=None)
            failures.save(connection, self._crawl, {failure.url: failure} if failure else {})

        self._database.write(save)

    def due(self) -> list[int]:
        """Those that have waited longest come first, and before them those never tried."""
        query = select(list_rows.c.id).where(self._ours, list_rows.c.due_at <= utc_timestamp())
        query = query.order_by(list_rows.c.due_at, list_rows.c.id)
        return self._database.read(lambda connection: list(connection.scalars(query)))

    def is_due(self, id_: int) -> bool:
        query = select(list_rows.c.id).where(list_rows.c.id == id_, list_rows.c.due_at <= utc_timestamp())
        return bool(self._database.fetch_all(query))

    def owed(self, id_: int) -> PendingRow:
        row = self._database.read(lambda connection: connection.execute(_ROW, {"row": id_}).one())
        listed = Row(row.url, row.title, row.published, row.fields)
        held_since = row.due_at if (row.reason or "").startswith(HELD_BACK_PREFIX) else None
        return PendingRow(id_, listed, row.referrer, RowState(row.state), row.attempts, held_since, row.stored_at)

    def has(self, url: str) -> bool:
        keys = [make_key(each) for each in (url, *get_url_variants(url))]
        return bool(self._database.fetch_all(_KNOWN.params(list=self._id, keys=keys)))

    def main_site(self) -> str | None:
        """Where most rows lead, which is not the list's site if that is an API."""
        query = select(list_rows.c.site).where(self._ours).group_by(list_rows.c.site)
        commonest = self._database.fetch_all(query.order_by(func.count().desc(), list_rows.c.site).limit(1))
        return commonest[0].site if commonest else None

    def settled_elsewhere(self, url: str, wanted: frozenset[str], since: str) -> RowOutcome | None:
        """If another list has stored this URL with all that is `wanted` of it."""
        values = {"wanted": make_key(url), "since": since}
        stored = self._database.read(lambda connection: connection.execute(_STORED, values).all())
        others = [(frozenset(kept.split()), path) for kept, path in stored]
        return next((RowOutcome(RowState.STORED, [], kept, path) for kept, path in others if wanted <= kept), None)

    def settle(self, connection: Connection, owed: PendingRow, settlement: RowOutcome) -> bool:
        """Record how a row's fetch ended. Return False, and change nothing, if another worker has done so first."""
        present = connection.execute(_ROW, {"row": owed.id}).first()
        if not present or (present.attempts, present.stored_at) != (owed.attempts, owed.stored_at):
            return False
        causes = settlement.failures + [each for each in settlement.failed_images if each.is_transient]
        shown_url = self._config.redact(owed.row.url)
        values: dict[str, object] = {"row": owed.id, "state": settlement.state, "reason": _reason(shown_url, causes)}
        if settlement.state is RowState.PENDING:
            values |= {"due_at": owed.held_since or utc_timestamp()}
        else:
            attempts = max(owed.attempts + 1, settlement.least_attempts)
            values |= {"attempts": attempts, "due_at": _next_try(attempts) if causes else None}
        if settlement.state not in (RowState.FAILED, RowState.PENDING):
            values |= {"stored_at": utc_timestamp(), "kept": " ".join(sorted(settlement.kept)), "path": settlement.path}
        elif owed.state in (RowState.INCOMPLETE, RowState.STORED):
            values["state"] = owed.state  # what was stored of it stays
        if any(is_certificate_failure(each.reason) for each in causes):
            values["due_at"] = utc_timestamp()  # the user or the site may mend it at any time
        connection.execute(_CHANGE, values)
        if owed.state is RowState.INCOMPLETE:
            failures.clear_for_referrer(connection, self._crawl, referrer=shown_url)
        listed = {each.url: each for each in (*settlement.failed_images, *settlement.failures)}
        failures.save(connection, self._crawl, {shown_url: None} | settlement.documents | listed)
        return True

    def recent_articles(self, site: str, limit: int) -> list[tuple[Page, bool]]:
        """Return the latest web pages that this list has stored from `site`, each with whether it showed its title."""
        query = self._articles().add_columns(list_rows.c.kept).where(list_rows.c.site == site)
        rows = self._database.fetch_all(query.order_by(list_rows.c.stored_at.desc(), list_rows.c.id).limit(limit))
        return [(_as_listed(row._mapping), TITLED in row.kept) for row in rows]

    def refetch_articles(self, choose: Callable[[Iterable[Page]], list[str]]) -> None:
        """Make pending again the stored articles that `choose` picks."""
        query = self._articles().where(~list_rows.c.kept.contains(TITLED) | (func.length(pages.c.text) < _SHORT_TEXT))

        def chosen(connection: Connection) -> list[str]:
            return choose(_as_listed(row._mapping) for row in stream_rows(connection, query, buffer_size=20))

        for urls in batched(self._database.read(chosen)):
            again = update(list_rows).where(self._ours, list_rows.c.key.in_(map(make_key, urls)))
            statement = again.values(state=RowState.PENDING, due_at=utc_timestamp(), attempts=0)
            self._database.write(partial(Connection.execute, statement=statement))

    def _articles(self) -> Select[*tuple[Any, ...]]:
        is_an_article = list_rows.c.kept.contains("text") & pages.c.content_type.contains("html")
        query = select(pages, list_rows.c.title.label("row_title")).join_from(
            list_rows, pages, pages.c.key == list_rows.c.key
        )
        return query.where(self._ours, list_rows.c.state == RowState.STORED, is_an_article)

    def have_the_last_failed(self, count: int) -> bool:
        """Of the rows that were recorded last, in whichever runs."""
        query = select(list_rows.c.state).where(self._ours).order_by(list_rows.c.id.desc()).limit(count)
        return [state for (state,) in self._database.fetch_all(query)] == [RowState.FAILED] * count

    def close(self, problem: str | None) -> int:
        """Returns how many rows are still in trouble."""

        def save(connection: Connection) -> int:
            outcome = {"problem": problem} | ({} if problem else {"last_success_at": utc_timestamp()})
            connection.execute(self._update.values(outcome))
            is_in_trouble = IS_FAILING | list_rows.c.reason.is_not(None)  # one that is held back is still pending
            return connection.execute(select(func.count()).where(self._ours, is_in_trouble)).scalar_one()

        return self._database.write(save)

    def _open(self, connection: Connection) -> int:
        config, its_id = self._config, select(lists.c.id).where(lists.c.crawl == self._crawl)
        masking.rename_list(connection, config)
        if not connection.scalar(its_id):
            named = {"crawl": self._crawl, "name": config.name, "site": config.site}
            connection.execute(insert(lists).values(recipe=config.config_hash, last_run_at=utc_timestamp(), **named))
        return int(connection.execute(its_id).scalar_one())

    def _begin(self, connection: Connection, *, is_full: bool) -> None:
        config, found = self._config, connection.execute(select(lists).where(lists.c.id == self._id)).one()
        connection.execute(
            self._update.values(recipe=config.config_hash, last_run_at=utc_timestamp(), problem=UNFINISHED)
        )
        if config.secrets:
            masking.mask_list(connection, config, self._id)
        self._wholeness = Checkpoint(*(getattr(found, each.name) for each in fields(Checkpoint)))
        self.is_oldest_first: bool = found.is_oldest_first
        if self._has_a_webhook:
            self._newness = announcements.start_detection(connection, found, config.config_hash)
        if is_full or config.reset or found.recipe != config.config_hash:
            self._start_anew(connection)

    def _start_anew(self, connection: Connection) -> None:
        """Written at once, so that the next run carries on if this one does not finish."""
        self._wholeness = Checkpoint()
        connection.execute(self._update.values(asdict(self._wholeness)))
        connection.execute(update(list_rows).where(self._ours, IS_FAILING).values(due_at=utc_timestamp(), attempts=1))
        lacks = {name: ~list_rows.c.kept.contains(name) for name in self._config.saved_parts}
        if "documents" in lacks and "files" not in lacks:
            lacks["documents"] &= list_rows.c.path.is_not(None)  # only a row that is a file can have one
        lacks_something = or_(list_rows.c.kept.contains(GARBLED), *lacks.values())
        is_wanted = ~IS_FAILING if self._config.reset else (list_rows.c.state == RowState.STORED) & lacks_something
        longest_ago_first = func.coalesce(list_rows.c.stored_at, AT_ONCE)
        again = update(list_rows).where(self._ours, is_wanted)
        connection.execute(again.values(state=RowState.PENDING, due_at=longest_ago_first, attempts=0, reason=None))

    def _save(self, connection: Connection, rows: Sequence[Row], referrer: str, findings: Findings) -> None:
        values = {
            make_key(row.url): {"title": row.title, "published": row.published, "fields": row.fields} for row in rows
        }
        known = connection.execute(_KNOWN, {"list": self._id, "keys": list(values)}).all()
        # A config that has been put right reads its unstored rows better.
        if unstored := [{"row": id_} | values[key] for key, id_, state in known if state != RowState.STORED]:
            connection.execute(_CHANGE, unstored)
        keys = {key for key, _, _ in known}
        if fresh := [row for row in rows if make_key(row.url) not in keys]:
            self._insert(connection, fresh, referrer)
        announcements.save_findings(connection, self._id, findings)

    def _insert(self, connection: Connection, rows: list[Row], referrer: str) -> None:
        shared = {"list_id": self._id, "referrer": referrer, "first_seen": utc_timestamp(), "kept": ""}
        shared |= {"state": RowState.PENDING, "attempts": 0, "due_at": AT_ONCE}
        own = [
            {"key": make_key(row.url), "url": row.url, "site": get_site(row.url)}
            | {"title": row.title, "published": row.published, "fields": row.fields}
            for row in rows
        ]
        connection.execute(insert(list_rows), [shared | each for each in own])
        # A page that is stored already is now on one more list, which the index must hear of.
        outbox.add(connection, [row.url for row in rows])
        duplicate_buckets.mark_for_recheck(connection, [row.url for row in rows])


def _as_listed(article: Mapping[Any, Any]) -> Page:
    """Return a stored article under its row's title, which is the one that the guard looks for."""
    return replace(row_to_page(article), title=article["row_title"])


def _next_try(attempts: int) -> str | None:
    if attempts >= MAX_ATTEMPTS:
        return None
    return (
        utc_timestamp()
        if attempts < PROMPT_ATTEMPTS
        else utc_timestamp(timedelta(hours=2 ** (attempts - PROMPT_ATTEMPTS)))
    )


def _reason(url: str, causes: list[Failure]) -> str | None:
    return "; ".join(each.reason if each.url == url else f"{each.url}: {each.reason}" for each in causes) or None
