"""The pages that one walk has read, and what they show about the list."""

import re
from dataclasses import dataclass

from sitecrawler.lists.listing import Listing
from sitecrawler.lists.pager import Turn

_LAST_NUMBER = re.compile(r"(\d{1,9})\D*$")


@dataclass(frozen=True, slots=True)
class Visit:
    turn: Turn
    listing: Listing
    # It has a row that no earlier page had.
    is_fresh: bool
    # Shorter than the page before it, as a last page is.
    is_short: bool
    # An earlier page that had the same rows.
    twin: Turn | None


class Trail:
    def __init__(self, size: int | None) -> None:
        self._size = size or 0
        self._turn_that_gave: dict[int, Turn] = {}
        self._first_links: list[str] = []
        self._last_day: str | None = None
        self._rises = self._falls = 0
        self.first: Visit | None = None
        self.last: Visit | None = None
        self.seen: set[str] = set()
        self.pages = 0
        self.repeats_in_a_row = 0
        # Rows of earlier pages have come again, so new ones may have pushed them down.
        self.has_moved = False

    def add(self, turn: Turn, listing: Listing) -> Visit:
        urls = listing.urls
        twin = self._turn_that_gave.get(hash(urls))
        visit = Visit(turn, listing, not urls <= self.seen, self._is_short(turn, listing), twin)
        if turn.number > 1:  # page 1 has the pinned rows
            self._note_dates(listing)
        if turn.number <= 2 and listing.next:
            self._first_links.append(str(listing.next))
        self.has_moved |= not urls.isdisjoint(self.seen)
        self.seen |= urls
        self.pages += visit.is_fresh
        self.repeats_in_a_row = 0 if visit.is_fresh else self.repeats_in_a_row + 1
        self._turn_that_gave[hash(urls)] = turn
        self.first, self.last = self.first or visit, visit
        return visit

    def is_an_echo(self, listing: Listing) -> bool:
        """Whether it is the last page or the first again, but with other links, such as ones that hold its number."""
        titles = [(row.title, row.published) for row in listing.rows]
        return listing.urls.isdisjoint(self.seen) and any(
            titles == [(row.title, row.published) for row in visit.listing.rows]
            and (len(set(titles)) > 1 or visit.is_short)
            for visit in (self.first, self.last)
            if visit
        )

    @property
    def is_oldest_first(self) -> bool | None:
        """None if its dates do not tell."""
        return self._rises > 3 * self._falls if self._rises or self._falls else None

    @property
    def may_count_down(self) -> bool:
        """By the links to pages 2 and 3."""
        paths = (link.split("/", 3)[-1] for link in dict.fromkeys(self._first_links))
        numbers = [int(found[1]) for path in paths if (found := _LAST_NUMBER.search(path))]
        return numbers == [1] or (len(numbers) == 2 and numbers[1] == numbers[0] - 1)

    def _is_short(self, turn: Turn, listing: Listing) -> bool:
        if self.last is None:
            return False
        before = self.last.listing
        if listing.urls == before.urls:
            return self.last.is_short
        # Page 1 may be longer than the rest by its pinned rows.
        return listing.matches < (before.matches if turn.number > 2 else min(before.matches, self._size))

    def _note_dates(self, listing: Listing) -> None:
        for day in (row.published[:10] for row in listing.rows if row.published and row.url not in self.seen):
            self._rises += day > (self._last_day or day)
            self._falls += day < (self._last_day or day)
            self._last_day = day
