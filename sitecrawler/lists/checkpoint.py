"""How far a list is known to be whole, and so where a walk may stop."""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Self

from sitecrawler.items import utc_timestamp

# A page that failed in a way that looked like the end, or a row that slipped past a page as it was turned, shows on a
# second reading. So what one walk found is walked once more, when such a fault has had time to pass.
SECOND_LOOK_AFTER = timedelta(hours=1)
# An end that has looked the same for so long is the end.
DOUBT_LASTS = timedelta(days=1)


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """Row ids, and times. The defaults are those of a list that has to be walked in full."""

    whole_through: int = 0
    checked_through: int = 0
    unchecked_since: str | None = None
    unsure_since: str | None = None

    @property
    def known_through(self) -> int:
        """The rows up to this id may stop a walk that starts now."""
        is_due = self.unchecked_since and self.unchecked_since <= utc_timestamp(-SECOND_LOOK_AFTER)
        return self.checked_through if is_due else self.whole_through

    def finished(self, known_through: int, last_row: int) -> Self:
        """After a walk that went down to the rows up to `known_through`."""
        is_second_look = known_through < self.whole_through
        checked = self.whole_through if is_second_look else self.checked_through
        since = None if is_second_look else self.unchecked_since
        return type(self)(last_row, checked, since or (utc_timestamp() if last_row > checked else None))

    def doubted(self, known_through: int, last_row: int) -> Self:
        if self.unsure_since and self.unsure_since <= utc_timestamp(-DOUBT_LASTS):
            return self.finished(known_through, last_row)
        return replace(self, unsure_since=self.unsure_since or utc_timestamp())
