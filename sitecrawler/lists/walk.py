"""Walks a list from its first page until nothing unknown can lie further on.

A list is whole down from the rows of a walk that finished. A later walk may stop at a page of such rows, and at no
other. So every way to end is judged: is it sure that no row was passed over? When in doubt the walk does not count
as finished, and the next one goes over the same pages again.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Protocol

from sitecrawler.config.lists import BY_ROW_NUMBER, ListConfig
from sitecrawler.errors import ListError, PageError
from sitecrawler.items import Row
from sitecrawler.lists.empty_pages import Emptiness
from sitecrawler.lists.inference import Run
from sitecrawler.lists.listing import Listing
from sitecrawler.lists.messages import Call
from sitecrawler.lists.pager import Grounds, Pager, Turn

# What sites answer past the last page.
_NO_SUCH_PAGE = (400, 404, 410, 416)
_MOST_PAGES_OF_REPEATS = 20
_LAST_NUMBER = re.compile(r"(\d{1,9})\D*$")


class Stop(Enum):
    LAST_PAGE = "reached the last page"
    ONLY_PAGE = "found no next page"
    EMPTY = "the next page has no rows"
    REPEATED = "the next page repeats earlier rows"
    CAUGHT_UP = "caught up with the rows already collected"
    MAX_ITEMS = "reached max_items; the next run continues"
    MOVED = "the list kept changing; the next run walks it again"
    UNSURE = "unsure of its end; the next run walks it again"

    @property
    def is_finished(self) -> bool:
        # ONLY_PAGE may be a selector that has stopped matching, and doubting it costs no request.
        return self in (Stop.LAST_PAGE, Stop.EMPTY, Stop.REPEATED, Stop.CAUGHT_UP)


class Reader(Protocol):
    async def __call__(self, call: Call, run: Run | None) -> Listing:
        """Raises PageError."""


class Memory(Protocol):
    def record(self, rows: Sequence[Row], page_url: str) -> bool:
        """Returns whether every one of the rows is from a walk that finished."""

    def has_enough(self) -> bool:
        """Whether as many rows are owed as one run may collect."""


@dataclass(frozen=True, slots=True)
class _Visit:
    turn: Turn
    listing: Listing
    # Shorter than the page before it, as only a last page is.
    is_short: bool


class Walk:
    def __init__(self, config: ListConfig, read: Reader, memory: Memory) -> None:
        self._config = config
        self._read = read
        self._memory = memory
        self._pager = Pager(config)
        self._first: _Visit | None = None
        self._last: _Visit | None = None
        self._seen: set[str] = set()
        self._turn_that_gave: dict[int, Turn] = {}
        self._asked: set[int] = set()
        self._first_links: list[str] = []
        self._repeats_in_a_row = 0
        self._has_moved = False
        self._has_news = False
        self.pages = 0
        self.notes: list[str] = []
        # Faults that leave rows out, and yet let the walk go on.
        self.problems: list[str] = []

    async def run(self) -> Stop:
        """Raises ListError or PageError if it cannot go on."""
        step: Turn | Stop = self._pager.first()
        while isinstance(step, Turn):
            step = await self._visit(step)
        if step.is_finished and await self._has_been_renumbered():
            return Stop.MOVED
        return Stop.UNSURE if step.is_finished and self.problems else step

    async def _visit(self, turn: Turn) -> Turn | Stop:
        self._asked.add(hash(turn.call))
        found = await self._try(turn)
        if isinstance(found, PageError) or not found.rows:
            return await self._after_nothing(turn, found)
        return await self._after_rows(turn, found)

    async def _try(self, turn: Turn) -> Listing | PageError:
        try:
            return await self._read(turn.call, self._first.listing.run if self._first else None)
        except PageError as error:
            # ASP.NET answers a page that its pager does not offer with an error.
            is_refused = self._config.pages.submit and error.status == 500 and self._last and self._last.is_short
            if self._last and (error.status in _NO_SUCH_PAGE or is_refused):
                return error
            raise

    async def _after_rows(self, turn: Turn, listing: Listing) -> Turn | Stop:
        visit = _Visit(turn, listing, self._is_short(turn, listing))
        urls = _urls_of(listing)
        is_fresh = not urls <= self._seen
        self._has_moved |= not urls.isdisjoint(self._seen)
        self._seen |= urls
        self.pages += is_fresh
        self._check(visit, is_fresh)
        is_known = self._memory.record(listing.rows, listing.url)
        self._has_news |= not is_known
        if listing.next and turn.number <= 2:
            self._first_links.append(str(listing.next))

        self._repeats_in_a_row = 0 if is_fresh else self._repeats_in_a_row + 1
        # Pinned rows may fill page 1, and some lists grow at their end.
        if is_known and turn.number > 1 and not _is_oldest_first(listing.rows):
            return Stop.CAUGHT_UP
        if stop := await self._end_by_repeating(visit):
            return stop
        self._turn_that_gave[hash(urls)] = turn
        self._first, self._last = self._first or visit, visit

        following = self._pager.after(
            turn, listing, rows_seen=len(self._seen), is_short=visit.is_short, has_moved=self._has_moved
        )
        if following is None or (hash(following.call) in self._asked and not self._config.pages.submit):
            return self._end_of_the_pager(visit, following)
        return Stop.MAX_ITEMS if self._memory.has_enough() else following

    def _is_short(self, turn: Turn, listing: Listing) -> bool:
        if self._last is None:
            return False
        before = self._last.listing.matches
        if _urls_of(listing) == _urls_of(self._last.listing):
            return self._last.is_short
        # Page 1 may be longer than the rest by its pinned rows.
        return listing.matches < (before if turn.number > 2 else min(before, self._config.pages.size or 0))

    def _check(self, visit: _Visit, is_fresh: bool) -> None:
        paging, listing = self._config.pages, visit.listing
        if not self.notes:
            self.notes += listing.notes
        if self._last is None:
            self.notes += (f"{missed}\nThe list was walked without that count." for missed in listing.missed_counts)
        elif is_fresh and visit.turn.number == 2 and paging.placeholders & BY_ROW_NUMBER:
            given, asked = self._last.listing.matches, paging.size or 0
            message = f"Page 1 has {given} rows, but each page starts {asked} rows on, so rows may be left out."
            if given < asked:
                (self.problems if listing.matches == given else self.notes).append(
                    f"{message} Set the size to {given}."
                )

    async def _end_by_repeating(self, visit: _Visit) -> Stop | None:
        """A page repeats past the end of some lists. It also does when a page's worth of rows has just come in."""
        urls = _urls_of(visit.listing)
        if self._repeats_in_a_row >= _MOST_PAGES_OF_REPEATS:
            return Stop.MOVED
        earlier = self._turn_that_gave.get(hash(urls))
        # Page 0 and page 1 are one page on many sites.
        if earlier is None or earlier.number == visit.turn.number or visit.turn.number == 2:
            return None
        assert self._first is not None
        # Past the end, some sites show page 1. If that has changed, rows are missing between the two.
        if earlier.number > 2 and not visit.is_short and await self._urls_now(self._first.turn) == urls:
            return Stop.MOVED
        if await self._urls_now(earlier) != urls:
            return None
        if self.pages == 1 and self._pager.has_more_than(1):
            self.problems.append("Every page has the rows of page 1, so the site ignores the page that is asked for.")
        elif self.pages == 1:
            self.notes.append("Every page has the rows of page 1. If the list is longer, check how it is paged.")
        elif self._pager.has_more_than(earlier.number) and not visit.is_short:
            return self._unsure(f"Page {visit.turn.number} repeats page {earlier.number}, though the site counts more.")
        return Stop.REPEATED

    def _end_of_the_pager(self, visit: _Visit, repeated: Turn | None) -> Stop:
        number, url, selector = visit.turn.number, visit.listing.url, self._config.pages.next
        if self._pager.has_more_than(number) and not visit.is_short:
            cause = selector.missed(url) if selector and not repeated else "nothing in the config asks for the next."
            raise ListError(f"Page {number} is not the last of {self._pager.total_pages:,}, but {cause}")
        if selector and number == 1:
            if self._has_news and not repeated:
                self.notes.append(f"{selector.missed(url)}\nThat is right only if the list has one page.")
            return Stop.ONLY_PAGE
        if selector and repeated and repeated.call != visit.turn.call and not visit.is_short:
            self.notes.append(f"{selector.label} leads from page {number} back to an earlier one, {repeated.call.url}")
        return Stop.LAST_PAGE

    async def _after_nothing(self, turn: Turn, found: Listing | PageError) -> Turn | Stop:
        cause = f"{turn.call.url} gave {found}" if isinstance(found, PageError) else found.why_no_rows
        if self._last is None:
            raise ListError(cause)
        emptiness = None if isinstance(found, PageError) else found.look.beside(self._last.listing.look)
        if self._last.is_short and not (emptiness is Emptiness.FOREIGN and turn.grounds is Grounds.GUESSED):
            return Stop.EMPTY
        if turn.grounds is Grounds.GUESSED:
            beyond = self._pager.beyond(turn) if self._has_news else None
            if beyond and (listing := await self._rows_beyond(beyond)):
                self.problems.append(f"Page {turn.number} is missing from the middle of the list: {cause}")
                return await self._after_rows(beyond, listing)
            is_sure = emptiness is not Emptiness.FOREIGN or self._last.is_short
        elif emptiness in (None, Emptiness.FOREIGN):
            raise ListError(f"Page {turn.number - 1} says that there is another, but {cause}")
        else:
            is_sure = emptiness is Emptiness.OWN and turn.grounds is Grounds.LINKED
        return Stop.EMPTY if is_sure else self._unsure(f"Page {turn.number} may have failed: {cause}")

    async def _rows_beyond(self, turn: Turn) -> Listing | None:
        found = await self._try(turn)
        return found if isinstance(found, Listing) and not _urls_of(found) <= self._seen else None

    async def _has_been_renumbered(self) -> bool:
        """Where pages count down, a new page renames all the others, and a link in hand skips one."""
        first = self._first
        if not (first and self._has_news and self._config.pages.next and _may_count_down(self._first_links)):
            return False
        return (await self._read(first.turn.call, first.listing.run)).next != first.listing.next

    async def _urls_now(self, turn: Turn) -> frozenset[str]:
        return _urls_of(await self._read(turn.call, self._first.listing.run if self._first else None))

    def _unsure(self, note: str) -> Stop:
        self.notes.append(note)
        return Stop.UNSURE


def _urls_of(listing: Listing) -> frozenset[str]:
    return frozenset(row.url for row in listing.rows)


def _is_oldest_first(rows: list[Row]) -> bool:
    days = [row.published[:10] for row in rows if row.published]
    return len(set(days)) > 1 and days == sorted(days)


def _may_count_down(links: list[str]) -> bool:
    """`links` lead to pages 2 and 3, if there are so many."""
    numbers = [int(found[1]) for link in dict.fromkeys(links) if (found := _LAST_NUMBER.search(link.split("/", 3)[-1]))]
    return numbers == [1] or (len(numbers) == 2 and numbers[1] == numbers[0] - 1)
