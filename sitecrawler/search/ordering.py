"""Decides where a page stands when hits are sorted newest first, in the same way for both back ends."""

from datetime import UTC, date, datetime, time

from sitecrawler.items import Page

_NOON_UTC = time(12, tzinfo=UTC)
_DATE_LENGTH = len("2026-04-15")


def get_sort_time(page: Page) -> int:
    """Return the moment by which a page is sorted, in Unix seconds: when it was published, or else first seen."""
    moment = parse_moment(page.published) or parse_moment(page.first_seen)
    return int(moment.timestamp()) if moment else 0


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
