"""Stores each list's checkpoint, the highest row id as of its last finished pass (one reading of its pages).

A later pass may stop when it reaches the rows up to that id.
"""

from dataclasses import asdict, dataclass, fields, replace
from datetime import timedelta
from typing import Any, Self

from sqlalchemy import Connection, Row, func, select, update

from sitecrawler.items import RowHistory, utc_timestamp
from sitecrawler.store.schema import list_rows, lists

# A failed page can look like the list's end, and a row can slip from one page to another during a pass. So the rows
# that a pass has added are read once more, after this delay, when such a fault has probably gone.
RECHECK_DELAY = timedelta(hours=1)
# An uncertain end is accepted as the real end once it has lasted this long.
MAX_UNSURE_TIME = timedelta(days=1)


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """Records two row ids: up to which a list has been read without gaps, and up to which a second pass confirmed it.

    The second id may lag behind the first. The defaults make the next pass over the list's pages read them all.
    The fields are columns of the `lists` table. Row ids rise in the order in which the rows were found.
    """

    # The highest row id at the end of the last finished pass.
    whole_through: int = 0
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
        return self.checked_through if is_recheck_due else self.whole_through

    def advance(self, stop_id: int, last_row_id: int) -> Self:
        """Return the checkpoint moved to `last_row_id`, after pagination has read all rows with ids above `stop_id`.

        `stop_id` is the highest row id at which that pagination was allowed to stop.
        Rows that this has read for the second time become confirmed, and the others wait for their second reading.
        """
        was_recheck = stop_id < self.whole_through
        checked_through = self.whole_through if was_recheck else self.checked_through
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
    """Loads, applies and saves a list's checkpoint: the row id up to which earlier runs have read it without gaps.

    `stored_list` is the list's row in the `lists` table.
    """

    def __init__(self, stored_list: Row[Any]) -> None:
        self._list_id: int = stored_list.id
        self._checkpoint = Checkpoint(*(getattr(stored_list, field.name) for field in fields(Checkpoint)))
        self._stop_id = self._checkpoint.get_stop_id()
        self.was_oldest_first: bool = stored_list.is_oldest_first

    @property
    def exists(self) -> bool:
        """Return True if earlier runs have read some rows without gaps, so that pagination may stop at those rows."""
        return self._stop_id > 0

    def get_history(self, row_id: int | None) -> RowHistory:
        """Return NEW if `row_id` is None, CHECKPOINTED if pagination may stop at this stored row, or else SEEN."""
        if row_id is None:
            return RowHistory.NEW
        return RowHistory.CHECKPOINTED if row_id <= self._stop_id else RowHistory.SEEN

    def reset(self, connection: Connection) -> None:
        """Forget how far the list was read, here and in the store, so that runs read every page until one finishes."""
        self._checkpoint, self._stop_id = Checkpoint(), 0
        connection.execute(update(lists).where(lists.c.id == self._list_id).values(asdict(self._checkpoint)))

    def save(self, connection: Connection, *, is_sure_of_end: bool, is_oldest_first: bool) -> None:
        """Store that all of the list's rows so far were read without gaps, and whether it shows its oldest rows first.

        Without `is_sure_of_end`, the rows count as read without gaps only once runs have been unsure for a day.
        """
        last_row_id = connection.scalar(select(func.max(list_rows.c.id)).where(list_rows.c.list_id == self._list_id))
        advance = self._checkpoint.advance if is_sure_of_end else self._checkpoint.record_unsure_end
        values = asdict(advance(self._stop_id, last_row_id or 0)) | {"is_oldest_first": is_oldest_first}
        connection.execute(update(lists).where(lists.c.id == self._list_id).values(values))
