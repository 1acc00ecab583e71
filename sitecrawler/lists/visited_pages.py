"""The pages that one walk has read, and what they show about the list."""

import re
from dataclasses import dataclass

from sitecrawler.extract.session_ids import find_session_candidate, remove_parameter
from sitecrawler.extract.urls import strip_origin
from sitecrawler.items import Row
from sitecrawler.lists.list_parser import ListPage
from sitecrawler.lists.page_requests import PageRequest

_LAST_NUMBER = re.compile(r"(\d{1,9})\D*$")


@dataclass(frozen=True, slots=True)
class VisitedPage:
    turn: PageRequest
    listing: ListPage
    # It has a row that no earlier page had.
    is_fresh: bool
    # Shorter than the page before it, as a last page is.
    is_short: bool
    # An earlier page that had the same rows.
    twin: PageRequest | None


class VisitedPages:
    def __init__(self, size: int | None) -> None:
        self._size = size or 0
        self._turn_that_gave: dict[int, PageRequest] = {}
        self._first_links: list[str] = []
        self._last_day: str | None = None
        self._rises = self._falls = 0
        self.first: VisitedPage | None = None
        self.last: VisitedPage | None = None
        self.seen: set[str] = set()
        self.pages = 0
        self.repeats_in_a_row = 0
        # Rows of earlier pages have come again, so new ones may have pushed them down.
        self.has_moved = False

    def add(self, turn: PageRequest, listing: ListPage) -> VisitedPage:
        urls = listing.urls
        twin = self._turn_that_gave.get(hash(urls))
        visit = VisitedPage(turn, listing, not urls <= self.seen, self._is_short(turn, listing), twin)
        if turn.number > 1:  # page 1 has the pinned rows
            self._note_dates(listing)
        if turn.number <= 2 and listing.next:
            link = str(listing.next)
            parameter = find_session_candidate([link])  # a session id's digits are no page number
            self._first_links.append(remove_parameter(link, parameter) if parameter else link)
        self.has_moved |= not urls.isdisjoint(self.seen)
        self.seen |= urls
        self.pages += visit.is_fresh
        self.repeats_in_a_row = 0 if visit.is_fresh else self.repeats_in_a_row + 1
        self._turn_that_gave[hash(urls)] = turn
        self.first, self.last = self.first or visit, visit
        return visit

    def is_an_echo(self, listing: ListPage) -> bool:
        """Whether it is the last page or the first again, but for a parameter of its links, such as its number."""
        earlier = (visit.listing.rows for visit in (self.first, self.last) if visit)
        return listing.urls.isdisjoint(self.seen) and any(_are_the_same(rows, listing.rows) for rows in earlier)

    @property
    def is_oldest_first(self) -> bool | None:
        """None if its dates do not tell."""
        return self._rises > 3 * self._falls if self._rises or self._falls else None

    @property
    def may_end_short(self) -> bool:
        """Page 2 is shorter than page 1: either it is the last, or page 1 has pinned rows."""
        first, last = self.first, self.last
        return bool(first and last and last.turn.number == 2 and last.listing.match_count < first.listing.match_count)

    @property
    def may_count_down(self) -> bool:
        """By the links to pages 2 and 3."""
        paths = (link.split("/", 3)[-1] for link in dict.fromkeys(self._first_links))
        numbers = [int(found[1]) for path in paths if (found := _LAST_NUMBER.search(path))]
        return numbers == [1] or (len(numbers) == 2 and numbers[1] == numbers[0] - 1)

    def _is_short(self, turn: PageRequest, listing: ListPage) -> bool:
        if self.last is None:
            return False
        before = self.last.listing
        if listing.urls == before.urls:
            return self.last.is_short
        # Page 1 may be longer than the rest by its pinned rows.
        return listing.match_count < (before.match_count if turn.number > 2 else min(before.match_count, self._size))

    def _note_dates(self, listing: ListPage) -> None:
        for day in (row.published[:10] for row in listing.rows if row.published and row.url not in self.seen):
            self._rises += day > (self._last_day or day)
            self._falls += day < (self._last_day or day)
            self._last_day = day


def _are_the_same(rows: list[Row], others: list[Row]) -> bool:
    """Each pair has one title, and the part of their URLs that they share tells them from the other pairs."""
    if [(row.title, row.published) for row in rows] != [(row.title, row.published) for row in others]:
        return False
    shared = set()
    for row, other in zip(rows, others, strict=True):
        (path, _, query), (other_path, _, other_query) = row.url.partition("?"), other.url.partition("?")
        parameters = frozenset(query.split("&")) & frozenset(other_query.split("&"))
        if path != other_path or not (parameters or re.search(r"\d", strip_origin(path)) or len(rows) > 1):
            return False
        shared.add((path, parameters))
    return len(shared) == len(rows)
