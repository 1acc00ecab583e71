"""Tracks the pages that one pass through a list has read, and what they show about the list's order and its end."""

import re
from dataclasses import dataclass

from sitecrawler.extract.sessions.ids import find_session_candidate, remove_parameter
from sitecrawler.extract.urls import strip_origin
from sitecrawler.items import Row
from sitecrawler.lists.paging.page_requests import PageRequest
from sitecrawler.lists.parsing.list_parser import ListPage

_LAST_NUMBER = re.compile(r"(\d{1,9})\D*$")


@dataclass(frozen=True, slots=True)
class VisitedPage:
    """Holds a list page that was read, and whether it has unseen rows, is shorter than the last, or repeats a page."""

    requested: PageRequest
    page: ListPage
    has_unseen_rows: bool
    # True if it has fewer rows than the page before it, as a last page usually has.
    is_short: bool
    # The request of an earlier page that had exactly the same rows.
    duplicate_of: PageRequest | None


class VisitedPages:
    """Tracks the pages and row URLs seen in one reading of a list. Only the first and latest are kept in full."""

    def __init__(self, page_size: int | None) -> None:
        self._page_size = page_size or 0
        self._requests_by_rows_hash: dict[int, PageRequest] = {}
        # The "next" links of pages 1 and 2.
        self._early_next_links: list[str] = []
        self._previous_day: str | None = None
        self._date_rises = self._date_falls = 0
        self.first: VisitedPage | None = None
        self.last: VisitedPage | None = None
        self.row_urls: set[str] = set()
        # The number of pages that had at least one unseen row.
        self.page_count = 0
        self.consecutive_repeats = 0
        # True once rows of earlier pages have appeared again, which suggests that new rows have pushed them down.
        self.has_moved = False

    def add(self, requested: PageRequest, page: ListPage) -> VisitedPage:
        """Record a page that has rows, and return how it compares to the earlier pages."""
        urls = page.urls
        visit = VisitedPage(
            requested,
            page,
            has_unseen_rows=not urls <= self.row_urls,
            is_short=self._is_short(requested.number, page),
            duplicate_of=self._requests_by_rows_hash.get(hash(urls)),
        )
        if requested.number > 1:  # Page 1 may have pinned rows, which are out of order.
            self._count_date_changes(page)
        if requested.number <= 2 and page.next:
            link = str(page.next)
            parameter = find_session_candidate([link])  # The digits of a session id are not a page number.
            self._early_next_links.append(remove_parameter(link, parameter) if parameter else link)
        if visit.has_unseen_rows:
            self.page_count += 1
            self.consecutive_repeats = 0
        else:
            self.consecutive_repeats += 1
        self.has_moved |= not urls.isdisjoint(self.row_urls)
        self.row_urls |= urls
        self._requests_by_rows_hash[hash(urls)] = requested
        self.first = self.first or visit
        self.last = visit
        return visit

    def is_repeat_with_other_links(self, page: ListPage) -> bool:
        """Return True if a page has the rows of the first or the latest page, under links with another parameter.

        Some sites put the page number into every row's link, so a repeated page would otherwise look new.
        """
        if not page.urls.isdisjoint(self.row_urls):
            return False
        return any(_are_same_rows(visit.page.rows, page.rows) for visit in (self.first, self.last) if visit)

    @property
    def is_oldest_first(self) -> bool | None:
        """Return whether dates after page 1 rise over three times as often as they fall, or None if none differ."""
        if not (self._date_rises or self._date_falls):
            return None
        return self._date_rises > 3 * self._date_falls

    @property
    def proves_end(self) -> bool:
        """Return True if the latest page is surely the list's last: it is short, or the list's own count is reached.

        Any other end may be a fault that hides the later pages.
        """
        assert self.first is not None
        assert self.last is not None
        stated_rows = self.first.page.stated_rows
        is_short = self.last.is_short or self.may_end_short
        return len(self.row_urls) >= stated_rows if stated_rows and self.page_count > 1 else is_short

    @property
    def may_end_short(self) -> bool:
        """Return True if the latest page is page 2, and is shorter than page 1.

        Either it is the last page, or page 1 has pinned rows.
        """
        first, last = self.first, self.last
        return bool(first and last and last.requested.number == 2 and last.page.match_count < first.page.match_count)

    @property
    def may_count_down(self) -> bool:
        """Return True if the links to the second and third page suggest that the site numbers its pages downwards."""
        paths = (link.split("/", 3)[-1] for link in dict.fromkeys(self._early_next_links))
        numbers = [int(match[1]) for path in paths if (match := _LAST_NUMBER.search(path))]
        return numbers == [1] or (len(numbers) == 2 and numbers[1] == numbers[0] - 1)

    def _is_short(self, number: int, page: ListPage) -> bool:
        if self.last is None:
            return False
        previous = self.last.page
        if page.urls == previous.urls:
            return self.last.is_short
        # Page 1 may be longer than the others by its pinned rows, so page 2 is compared with the page size too.
        full_length = previous.match_count if number > 2 else min(previous.match_count, self._page_size)
        return page.match_count < full_length

    def _count_date_changes(self, page: ListPage) -> None:
        for row in page.rows:
            if (day := row.day) and row.url not in self.row_urls:
                if self._previous_day and day > self._previous_day:
                    self._date_rises += 1
                elif self._previous_day and day < self._previous_day:
                    self._date_falls += 1
                self._previous_day = day


def _are_same_rows(rows: list[Row], other_rows: list[Row]) -> bool:
    """Return True if two pages have the same titles, dates and URL paths, and differ at most in needless parameters.

    A parameter is needless if the path and the remaining parameters still tell the rows of a page apart.
    """
    if [(row.title, row.published) for row in rows] != [(row.title, row.published) for row in other_rows]:
        return False
    identities = set()
    for row, other in zip(rows, other_rows, strict=True):
        path, _, query = row.url.partition("?")
        other_path, _, other_query = other.url.partition("?")
        common_parameters = frozenset(query.split("&")) & frozenset(other_query.split("&"))
        can_identify = common_parameters or re.search(r"\d", strip_origin(path)) or len(rows) > 1
        if path != other_path or not can_identify:
            return False
        identities.add((path, common_parameters))
    return len(identities) == len(rows)
