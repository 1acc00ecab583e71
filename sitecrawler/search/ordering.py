"""Decides where a page stands when hits are sorted newest first, in the same way for both back ends."""

import math
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple, Protocol

from sitecrawler.items import ListPosition

_NOON_UTC = time(12, tzinfo=UTC)
# A date may be this far ahead of our clock and still be today somewhere.
_MAX_TIME_AHEAD = timedelta(hours=36)
# This sorts before any real date.
_UNDATED = -(2**40)
_DATE_LENGTH = len("2026-04-15")


class Dated(Protocol):
    """Describes anything that has a day for date filters: a page, a hit or a list's item."""

    @property
    def published(self) -> str | None: ...

    @property
    def first_seen(self) -> str: ...


class SortKey(NamedTuple):
    """Holds the numbers by which pages are sorted newest first, each in descending order. Times are Unix seconds."""

    # It is when the page was published, or when news with no date was found.
    sort_time: int
    found_time: int
    found_run: int
    # It falls down the list, so that the top row comes first.
    row_rank: int


def get_sort_key(
    published: str | None, first_seen: str, position: ListPosition | None, *, is_news: bool = False
) -> SortKey:
    """Return a page's place among the newest: by its date, then by the run that found it, then in its list's order.

    News with no date, or with one in the future, counts as published when it was found. Backlog with such a date comes
    after all other pages, since it is seldom as new as its first crawl. A list's page counts as found when its run
    found its first row, because detail pages are stored in any order.
    """
    position = position or ListPosition(first_seen, run_id=0, row_id=0)
    found_time = _to_seconds(parse_moment(position.found_at))
    time_if_undated = found_time if is_news else _UNDATED
    sort_time = _to_seconds(parse_moment(published)) if is_dated(published) else time_if_undated
    return SortKey(sort_time, found_time, position.run_id, -position.row_id)


def get_day(page: Dated) -> str:
    """Return the day that date filters use: the publication day in the page's own time zone, or the day first seen."""
    return (page.published if page.published and is_dated(page.published) else page.first_seen)[:10]


def is_dated(published: str | None) -> bool:
    """Return whether a page's date can be that of its publication. One in the future is a deadline or a mistake."""
    moment = parse_moment(published)
    return moment is not None and moment <= datetime.now(UTC) + _MAX_TIME_AHEAD


def get_run_order(run_id: int, published: str | None) -> tuple[int, float]:
    """Return an ascending sort key for news: later runs first, and in each the undated pages and then the latest."""
    moment = parse_moment(published)
    return -run_id, -moment.timestamp() if moment else -math.inf


def parse_moment(published: str | None) -> datetime | None:
    """Return an ISO 8601 date or time as a moment with a time zone, or None if it is missing or invalid.

    A date with no time gets noon UTC, which falls on the same day in nearly every zone. A time with no zone is taken as
    this machine's local time.
    """
    if not published:
        return None
    try:
        if len(published) <= _DATE_LENGTH:
            return datetime.combine(date.fromisoformat(published), _NOON_UTC)
        moment = datetime.fromisoformat(published)
        in_utc = moment.astimezone(UTC)
        return moment if moment.tzinfo else in_utc.astimezone()
    except (ValueError, OverflowError):
        return None


def _to_seconds(moment: datetime | None) -> int:
    return int(moment.timestamp()) if moment else 0
