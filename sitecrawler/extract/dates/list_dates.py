"""Parses the many date formats that lists use, such as 2026年4月5日, (04-15), 3小时前 and Unix time."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta, tzinfo
from email.utils import parsedate_to_datetime
from unicodedata import normalize

from sitecrawler.extract.dates.bylines import is_deadline
from sitecrawler.extract.dates.formats import (
    DAY,
    FULL_DATE_PATTERNS,
    MONTH,
    NUMBER_RANGE,
    TIME_OF_DAY,
    YEAR,
    add_time_of_day,
    parse_month,
    translate_months,
)
from sitecrawler.extract.lazy_regex import lazy_regex

_EPOCH = lazy_regex(r"(?:/Date\()?((?!20[0-3]\d[01]\d)\d{10})(?:\d{3}|\.\d+)?(?:[+-]\d{4})?(?:\)/)?")
# An RSS feed may use the RFC 822 format with a North American zone name, such as EST.
_RFC_822 = lazy_regex(r"\d\d? [A-Z][a-z]{2} \d{4} \d\d:\d\d(?::\d\d)? [ECMP][SD]T\b")
_MONTH_DAY = r"(?P<month>\d\d?)\s*[-/.月]\s*(?P<day>\d\d?)日?"
_YEAR_MONTH = rf"{YEAR}\s*[-/.年]\s*(?P<month>\d\d?)月?"
_SHORT_YEAR = r"'?(?P<year>\d\d)(?=\W*$|,? \d\d?:)"  # The 12 in "5 Apr 12 comments" is not a year.
# The common formats are tried first, then those of a date that is split over several elements, and abbreviated ones.
_PATTERNS_WITH_YEAR = FULL_DATE_PATTERNS + [
    lazy_regex(rf"(?<!\d)(?<!\d:){pattern}(?![\d:])", re.IGNORECASE)
    for pattern in (
        rf"{YEAR}(?P<month>[01]\d)(?P<day>[0-3]\d)(?:\d\d){{0,3}}",
        rf"{YEAR} {_MONTH_DAY}",
        rf"{_MONTH_DAY},? {YEAR}",
        rf"(?P<day>\d\d?)日? {_YEAR_MONTH}",
        rf"(?P<day>\d\d?) (?P<month>[01]\d)[-/.]{YEAR}",
        rf"{MONTH} {DAY},? ['’](?P<year>\d\d)",
        rf"{DAY} {MONTH},? ['’](?P<year>\d\d)",
        rf"{_YEAR_MONTH} (?P<day>\d\d?)",
        rf"{YEAR},? {MONTH} {DAY}",
        rf"{DAY}\.?[-/ ]{MONTH}[-/, ]?{YEAR}",
        rf"(?P<day>1[3-9]|[23]\d)[-/.](?P<month>\d\d?)[-/.]{YEAR}",
        rf"(?P<month>\d\d?)[-/.](?P<day>1[3-9]|[23]\d)[-/.]{YEAR}",
        rf"{YEAR}년 ?(?P<month>\d\d?)월 ?(?P<day>\d\d?)",
        r"(?P<year>\d\d)[-年](?P<month>\d\d?)[-月](?P<day>\d\d?)(?<!\d{4})",
        rf"{DAY}[- ]{MONTH}[- ]{_SHORT_YEAR}",
        rf"\b{MONTH} {DAY}, {_SHORT_YEAR}",
    )
]
_HAS_YEAR = lazy_regex(rf"(?<!\d){YEAR}(?:\d\d?:|(?!\d))|[\d〇一二三四五六七八九去] ?年 ?\d")
_PATTERNS_WITHOUT_YEAR = [
    lazy_regex(rf"(?<!\d)(?<!\d[:/.-]){pattern}(?![\d:]|[-/.]\d)", re.IGNORECASE)
    for pattern in (_MONTH_DAY, rf"\b{MONTH} {DAY}", rf"{DAY} {MONTH}")
]
_UNITS = {
    name: length
    for names, length in (
        ("秒 second sec", timedelta(seconds=1)),
        ("分 minute min", timedelta(minutes=1)),
        ("小时 小時 hour hr", timedelta(hours=1)),
        ("天 日 day", timedelta(days=1)),
        ("周 週 星期 week", timedelta(weeks=1)),
        ("个月 個月 month 年 year", timedelta()),  # These are too vague to identify a day.
    )
    for name in names.split()
}
_AMOUNTS = {"半": 0.5, "两": 2, "a": 1, "an": 1} | {
    digit: value for value, digit in enumerate("一二三四五六七八九十", 1)
}
_DURATION = lazy_regex(rf"(\d{{1,4}}(?:\.\d)?|\ban?|[半两一二三四五六七八九十])\s*[个個]?({'|'.join(_UNITS)})[钟鐘s]?")
_AGO = lazy_regex(
    r"(?<![\d.月个個几幾数數一二两三四五六七八九十])(?<!\d,)"
    rf"(?:{_DURATION.pattern}(?:,? |,? and )?){{1,3}}(?:[之以]?前|ago)"
)
# The order matters, because the longer names contain the shorter ones.
_DAYS_AGO = {"大前天": 3, "前天": 2, "before yesterday": 2, "昨天": 1, "昨日": 1, "yesterday": 1}
_DAYS_AGO |= {"今天": 0, "今日": 0, "today": 0}
_JUST_NOW = lazy_regex("刚刚|剛剛|just now")


def parse_list_date(text: str, now: datetime, zone: tzinfo | None = None) -> str | None:
    """Return the date in `text` in ISO 8601, with the time of day if it has one, or None if it cannot be parsed.

    `text` must be known to hold a date, since even "04-15" is accepted. Relative and yearless dates count back from
    `now`. If the site's `zone` is given, `now` must be in it, and a time is converted to it.
    """
    text = _normalize(text)
    if zone and now.utcoffset() == timedelta(hours=8):
        text = text.replace(" CST", "")  # Here it means China Standard Time, not the American zone.
    for parse in _PARSERS:
        with suppress(ValueError, OverflowError):
            if parsed := parse(text, now):
                return convert_to_zone(parsed.isoformat(), zone) if parsed.year > 1970 else None
    return None


def find_full_date(text: str) -> str | None:
    """Return as YYYY-MM-DD the date that `text` gives with its year, or None if it has none or several that differ.

    A date that is labelled as a deadline does not count.
    """
    days = set()
    for pattern in FULL_DATE_PATTERNS:
        for match in pattern.finditer(text):
            with suppress(ValueError):
                if not is_deadline(text, *match.span()):
                    days.add(_build_date(match, int(match["year"])).isoformat())
    return days.pop() if len(days) == 1 else None


def is_relative_date(text: str) -> bool:
    """Return whether `text` gives an age, such as "2 weeks ago", which tells a date only roughly."""
    text = _normalize(text).lower()
    return bool(_JUST_NOW.search(text) or _AGO.search(text))


def lacks_year(text: str, now: datetime) -> bool:
    """Return whether `text` gives a month and a day, so that `parse_list_date` has to guess the year."""
    text = _normalize(text)
    with suppress(ValueError, OverflowError):
        return [bool(parse(text, now)) for parse in _PARSERS] == [False, False, False, True]
    return False


def get_local_now(zone: tzinfo | None) -> datetime:
    """Return the current time in `zone`, or in this machine's zone if that is None."""
    return datetime.now(zone).astimezone(zone)


def convert_to_zone(published: str, zone: tzinfo | None) -> str:
    """Convert an ISO 8601 time to the site's `zone`, so that its first ten characters are the site's local date.

    A time with no offset is assumed to be in `zone` already. A date with no time, or a `zone` of None, is not
    converted.
    """
    if "T" not in published:
        return published
    moment = datetime.fromisoformat(published)
    if zone:
        moment = moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)
    return moment.isoformat(timespec="seconds")


def _normalize(text: str) -> str:
    return translate_months(" ".join(normalize("NFKC", text).split()))


def _parse_timestamp(text: str, now: datetime) -> date | None:
    if match := _EPOCH.fullmatch(text):
        return datetime.fromtimestamp(int(match[1]), now.tzinfo)
    if match := _RFC_822.search(text):
        return parsedate_to_datetime(match[0])
    return None


def _parse_with_year(text: str, now: datetime) -> date | None:
    for match in filter(None, (pattern.search(text) for pattern in _PATTERNS_WITH_YEAR)):
        year = int(match["year"])
        if year < 100:
            year += 1900 if year >= 70 else 2000
        with suppress(ValueError):
            return add_time_of_day(_build_date(match, year), text[match.end() :])
    return None


def _parse_relative(text: str, now: datetime) -> date | None:
    """Parse "3 hours ago", "昨天 09:30" or a bare time of day relative to `now`. Months or years ago give None."""
    text = text.lower()
    if _JUST_NOW.search(text):
        return now
    if match := _AGO.search(text):
        parts = [(_AMOUNTS.get(amount) or float(amount), _UNITS[unit]) for amount, unit in _DURATION.findall(match[0])]
        if not (smallest_unit := min(unit for _, unit in parts)):
            return None
        moment = now - sum((amount * unit for amount, unit in parts), timedelta())
        return moment.date() if smallest_unit.days else moment
    for name, days in _DAYS_AGO.items():
        if name in text:
            return add_time_of_day(now.date() - timedelta(days), text.partition(name)[2])
    return add_time_of_day(now.date(), text) if TIME_OF_DAY.fullmatch(text) else None


def _parse_without_year(text: str, now: datetime) -> date | None:
    """Parse a month and a day as the latest such date up to tomorrow. Return None if `text` has a year, or no date."""
    if _HAS_YEAR.search(text):
        return None  # The text has a year, but in a format that is ambiguous or invalid.
    text = NUMBER_RANGE.sub("", text)
    for match in filter(None, (pattern.search(text) for pattern in _PATTERNS_WITHOUT_YEAR)):
        # The site's clock may be a day ahead of ours, and the last 29 February may be four years back.
        for year in range(now.year + 1, now.year - 5, -1):
            with suppress(ValueError):
                if (day := _build_date(match, year)) <= now.date() + timedelta(days=1):
                    return add_time_of_day(day, text[match.end() :])
    return None


def _build_date(match: re.Match[str], year: int) -> date:
    return date(year, parse_month(match["month"]), int(match["day"]))


_PARSERS = (_parse_timestamp, _parse_with_year, _parse_relative, _parse_without_year)
