"""Stores each list's checkpoint, the highest row id as of its last finished pass (one reading of its pages).

A later pass may stop when it reaches the rows up to that id, unless there is reason to look further down.
"""

from dataclasses import asdict, dataclass, fields, replace
from datetime import timedelta
from typing import Any, Self

from sqlalchemy import Connection, Row, bindparam, case, func, insert, select, update

from sitecrawler.items import RowHistory, utc_timestamp
from sitecrawler.lists.paging.stop_reasons import StopReason
from sitecrawler.lists.paging.visited_pages import VisitedPages
from sitecrawler.store.database import Database
from sitecrawler.store.schema import UNKNOWN_CONFIG_HASH, list_rows, list_states

# A failed page can look like the list's end, and a row can slip from one page to another during a pass. So the rows
# that a pass has added are read once more, after this delay, when such a fault has probably gone.
RECHECK_DELAY = timedelta(hours=1)
# An uncertain end is accepted as the real end once it has lasted this long.
MAX_UNSURE_TIME = timedelta(days=1)
# A deep pass reads this many pages even if their rows are known, to find those that were put in far down.
DEEP_PASS_PAGES = 30
DEEP_PASS_INTERVAL = timedelta(days=6, hours=12)  # It is under a week, so that a weekly run always makes one.
_MAX_STATED_ROWS_FACTOR = 2

_SELECT_STATE = select(list_states).where(list_states.c.source_id == bindparam("source"))
_UPDATE_STATE = update(list_states).where(list_states.c.source_id == bindparam("source"))


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """Records two row ids: up to which a list has been read without gaps, and up to which a second pass confirmed it.

    The second id may lag behind the first. The defaults make the next pass over the list's pages read them all.
    The fields are columns of the `list_states` table. Row ids rise in the order in which the rows were found.
    """

    # The highest row id at the end of the last finished pass.
    complete_through: int = 0
    # The highest row id that a second pass has confirmed.
    checked_through: int = 0
    # The time since which some rows have waited for that second pass.
    unchecked_since: str | None = None
    # The time since which every pass has been unsure of the list's end.
    unsure_since: str | None = None

    def get_stop_id(self) -> int:
        """Return the row id up to which a list is known to be complete, so that pagination may stop at such rows.

        Once newer rows have waited RECHECK_DELAY for a second reading, it is the last id that was read twice.
        """
        is_recheck_due = self.unchecked_since and self.unchecked_since <= utc_timestamp(-RECHECK_DELAY)
        return self.checked_through if is_recheck_due else self.complete_through

    def advance(self, stop_id: int, last_row_id: int) -> Self:
        """Return the checkpoint moved to `last_row_id`, after pagination has read all rows with ids above `stop_id`.

        `stop_id` is the highest row id at which that pagination was allowed to stop.
        Rows that this has read for the second time become confirmed, and the others wait for their second reading.
        """
        was_recheck = stop_id < self.complete_through
        checked_through = self.complete_through if was_recheck else self.checked_through
        unchecked_since = None if was_recheck else self.unchecked_since
        if not unchecked_since and last_row_id > checked_through:
            unchecked_since = utc_timestamp()
        return type(self)(last_row_id, checked_through, unchecked_since)

    def record_unsure_end(self, stop_id: int, last_row_id: int) -> Self:
        """Return the checkpoint after pagination that may have stopped short of the list's end.

        It only notes since when that has been so, and moves to `last_row_id` once that has lasted for a day.
        """
        if self.unsure_since and self.unsure_since <= utc_timestamp(-MAX_UNSURE_TIME):
            return self.advance(stop_id, last_row_id)
        return replace(self, unsure_since=self.unsure_since or utc_timestamp())


class CheckpointTracker:
    """Decides how far a pass must read a list, from what earlier passes have stored, and saves what this one learns.

    `state` is the list's row in the `list_states` table, and `rows_hash` is that of its present config.
    """

    def __init__(self, database: Database, state: Row[Any], rows_hash: str) -> None:
        self._database = database
        self._state = state
        self._rows_hash = rows_hash
        self._in_list = list_rows.c.list_id == state.source_id
        self._checkpoint = Checkpoint(*(getattr(state, field.name) for field in fields(Checkpoint)))
        self._stop_id = self._checkpoint.get_stop_id()
        self.is_deep_pass_due = (state.deep_pass_at or "") <= utc_timestamp(-DEEP_PASS_INTERVAL)
        self.was_oldest_first: bool = state.is_oldest_first
        # After an upgrade the config is taken to be unchanged, because the other guess could miss a new row.
        self.is_upgraded: bool = state.baseline == UNKNOWN_CONFIG_HASH
        self.has_baseline = self.is_upgraded or state.baseline == rows_hash
        self.is_end_known: bool = self.has_baseline and state.is_end_known

    @property
    def exists(self) -> bool:
        """Return True if earlier runs have read some rows without gaps, so that pagination may stop at those rows."""
        return self._stop_id > 0

    def get_history(self, row_id: int | None) -> RowHistory:
        """Return NEW if `row_id` is None, CHECKPOINTED if pagination may stop at this stored row, or else SEEN."""
        if row_id is None:
            return RowHistory.NEW
        return RowHistory.CHECKPOINTED if row_id <= self._stop_id else RowHistory.SEEN

    def must_read_on(self, visited: VisitedPages) -> bool:
        """Return True if a pass must go on past known rows, because rows may have been put in further down.

        That is so within the first pages of a weekly deep pass, and while the list's own count has risen by more than
        the new rows found so far. A count of pages tells only that there is at least one new row.
        """
        if self.is_deep_pass_due and visited.page_count < DEEP_PASS_PAGES:
            return True
        assert visited.first is not None
        page, state = visited.first.page, self._state
        if page.stated_rows and state.stated_rows:
            expected = page.stated_rows - state.stated_rows
        else:
            expected = int(bool(page.total_pages and state.stated_pages and page.total_pages > state.stated_pages))
        if expected <= 0:
            return False
        is_new = list_rows.c.id > self._checkpoint.complete_through
        [(stored, found)] = self._database.fetch_all(
            select(func.count(), func.count(case((is_new, 1)))).where(self._in_list)
        )
        # A number far above the rows that the list has ever shown counts something else, such as the whole site.
        return bool(found < expected and (state.stated_rows or 0) <= _MAX_STATED_ROWS_FACTOR * stored)

    def reset(self, connection: Connection) -> None:
        """Forget how far the list was read, here and in the store, so that runs read every page until one finishes."""
        self._checkpoint, self._stop_id = Checkpoint(), 0
        save_state(connection, self._state.source_id, **asdict(self._checkpoint))

    def save(self, connection: Connection, reason: StopReason, visited: VisitedPages, *, is_oldest_first: bool) -> bool:
        """Store that all of the list's rows so far were read without gaps, and what the pass has seen of the list.

        If `reason` is UNSURE, the rows count as read without gaps only once runs have been unsure for a day. Return
        True if they count so now.
        """
        last_row_id = connection.scalar(select(func.max(list_rows.c.id)).where(self._in_list)) or 0
        advance = self._checkpoint.advance if reason.is_finished else self._checkpoint.record_unsure_end
        checkpoint = advance(self._stop_id, last_row_id)
        values = asdict(checkpoint) | {"is_oldest_first": is_oldest_first}
        if is_complete := checkpoint.unsure_since is None:
            assert visited.first is not None
            page, has_reached_end = visited.first.page, reason is not StopReason.CAUGHT_UP
            values |= {"baseline": self._rows_hash, "stated_rows": page.stated_rows, "stated_pages": page.total_pages}
            values["is_end_known"] = self.is_end_known or (
                has_reached_end and reason.is_finished and visited.proves_end
            )
            # A list without `pages` uses its deep pass to look for a pager, which reading its one page does not do.
            is_deep = (has_reached_end and reason is not StopReason.UNPAGED) or visited.page_count >= DEEP_PASS_PAGES
            if is_deep or self.is_deep_pass_due:
                values["deep_pass_at"] = utc_timestamp()
        save_state(connection, self._state.source_id, **values)
        return is_complete

    def save_baseline(self, connection: Connection) -> None:
        """Store only that the list was read as far as its config reaches, so that rows found later are probably new."""
        save_state(connection, self._state.source_id, baseline=self._rows_hash, is_end_known=self.is_end_known)


def load_state(connection: Connection, source_id: int) -> Row[Any]:
    """Return a list's row of the `list_states` table, where it is added on the list's first run."""
    if not (state := connection.execute(_SELECT_STATE, {"source": source_id}).first()):
        connection.execute(insert(list_states).values(source_id=source_id))
        return load_state(connection, source_id)
    return state


def save_state(connection: Connection, /, source_id: int, **values: object) -> None:
    """Set the given columns in a list's row of the `list_states` table."""
    connection.execute(_UPDATE_STATE, {"source": source_id, **values})
