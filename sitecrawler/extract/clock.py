"""Reads the time of day that follows a date, with its half of the day and its offset from UTC."""

import re
from datetime import UTC, date, datetime, time, timedelta, timezone

CLOCK = re.compile(
    r"(?P<half>上午|下午|晚上)?\s*(?<!\d)(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d)(?:[.,]\d+)?)?(?: ?(?P<latin_half>[ap])\.?m(?![a-z])\.?)?",
    re.IGNORECASE,
)
_LEAD = re.compile(r"T|,?(?: at)?\s*")
_OFFSET = re.compile(r"(?: ?(?:UTC|GMT) ?| ?(?=[+-]\d\d))([+-])(0?\d|1[0-4])(?::?([0-5]\d))?(?![\d:])")
_UTC = re.compile(r" ?(?:Z|UTC?|GMT)(?![A-Za-z])")


def at_its_time(day: date, rest: str) -> date:
    """`day` with the time that `rest` starts with, if it does."""
    lead = _LEAD.match(rest)
    if not lead or not (clock := CLOCK.match(rest, lead.end())):
        return day
    hour, half = int(clock["hour"]), (clock["half"] or clock["latin_half"] or "").lower()
    if half and hour <= 12:
        hour = hour % 12 + 12 * (half not in ("上午", "a"))
    after = rest[clock.end() :]
    # 09:00-11:30 is how long a meeting lasts.
    is_a_span = after.lstrip().startswith("-") and ":" in after[:5] and lead[0] != "T" and not clock["second"]
    zone = None if is_a_span else _zone(after)
    return datetime.combine(day, time(hour, int(clock["minute"]), int(clock["second"] or 0)), zone)


def _zone(text: str) -> timezone | None:
    if offset := _OFFSET.match(text):
        return timezone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    return UTC if _UTC.match(text) else None
