"""Reads the forms in which dates, times of day and time zones are written, for both pages and lists."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone
from functools import lru_cache
from typing import NamedTuple

from sitecrawler.extract.lazy_regex import lazy_regex

MONTH_ABBREVIATIONS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
MONTH = (
    "(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
YEAR = r"(?P<year>(?:19|20)\d\d)"
DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
# A date such as 01/02/2024 is left out, because the order of its day and month is ambiguous.
FULL_DATE_PATTERNS = [
    lazy_regex(rf"(?<!\d){pattern}(?!\d)", re.IGNORECASE)
    for pattern in (
        rf"{YEAR}\s*[-/.年]\s*(?P<month>\d\d?)\s*[-/.月]\s*(?P<day>\d\d?)日?",
        rf"\b{MONTH} {DAY},? {YEAR}",
        rf"{DAY} {MONTH},? {YEAR}",
    )
]
TIME_OF_DAY = lazy_regex(
    r"(?P<half>上午|下午|晚上)?\s*(?<!\d)(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d)(?:[.,]\d+)?)?(?: ?(?P<latin_half>[ap])\.?m(?![a-z])\.?)?",
    re.IGNORECASE,
)
# Two numbers that look like a month and a day, but are an amount: "1 - 3 Tage", "10-14 days", "3-5个工作日", "1/2 页".
NUMBER_RANGE = lazy_regex(
    r"(?<![\d/.-])(?<![-/] )(?:[1-9] - \d\d?(?!\d| ?[-/:])"
    rf"|[1-9]-\d\d? ?(?!(?i:{'|'.join(MONTH_ABBREVIATIONS)}|mon\b|tue|wed|thu|fri|sat|sun|by\b))(?=[A-Za-z]{{2}})"
    r"|[1-9]\d? ?[-/] ?\d\d?(?: ?(?:[个個天周岁人页折]|小时|分钟|工作日)(?![^\W工月])|个?工作日"
    r"| ?(?i:(?:werk|arbeits)?tage|wochen|(?:business |working )?days|weeks|months|years|hours|jours|días)))"
)

_TIME_SEPARATOR = lazy_regex(r"T|,?(?: at)?\s*")
_UTC_OFFSET = lazy_regex(r"(?: ?(?:UTC|GMT) ?| ?(?=[+-]\d\d))([+-])(0?\d|1[0-4])(?::?([0-5]\d))?(?![\d:])")
_ZONE_NAME = lazy_regex(r"(?: Uhr)? ?\(?([A-Z]{1,4})(?![A-Za-z])")
# The hours by which each zone is ahead of UTC. Names that several zones share, such as CST and IST, are left out.
_ZONE_HOURS = {
    name: hours
    for hours, names in {
        -10: "HST",
        -9: "AKST",
        -8: "AKDT",
        -7: "PDT MST",
        -6: "MDT",
        -5: "EST CDT",
        -4: "EDT",
        -3: "BRT ART",
        0: "Z UT UTC GMT WET",
        1: "CET MEZ BST WEST WAT",
        2: "CEST MESZ EET SAST CAT",
        3: "EEST MSK EAT",
        5: "PKT",
        7: "WIB ICT",
        8: "HKT SGT MYT PHT AWST",
        9: "JST KST",
        9.5: "ACST",
        10: "AEST",
        10.5: "ACDT",
        11: "AEDT",
        12: "NZST",
        13: "NZDT",
    }.items()
    for name in names.split()
}
# These are the month names in Chinese, German, French, Spanish and Portuguese.
_OTHER_MONTHS = {
    "Jan": "一月|januar|janvier|enero|janeiro",
    "Feb": "二月|februar|février|febrero|fevereiro",
    "Mar": "三月|märz|mars|marzo|março",
    "Apr": "四月|avril|abril",
    "May": "五月|mai|mayo|maio",
    "Jun": "六月|juni|juin|junio|junho",
    "Jul": "七月|juli|juillet|julio|julho",
    "Aug": "八月|août|agosto",
    "Sep": "九月|septembre|septiembre|setembro",
    "Oct": "十月|oktober|octobre|octubre|outubro",
    "Nov": "十一月|novembre|noviembre|novembro",
    "Dec": "十二月|dezember|décembre|diciembre|dezembro",
}
OTHER_MONTH = "|".join(_OTHER_MONTHS.values())
_MONTH_GROUPS = "|".join(f"(?P<{english}>{names})" for english, names in _OTHER_MONTHS.items())
_FOREIGN_MONTH = lazy_regex(rf"(?:(?<=\d)\.? (?:de )?|\b)(?:{_MONTH_GROUPS})\b(?: de\b)?", re.IGNORECASE)

ANY_YEAR = lazy_regex(YEAR)
_DATE_DIGITS = lazy_regex(r"[0-3](?:(?<=1)9[7-9][0-9]|(?<=2)0[0-9][0-9]|[0-9][.-][01][0-9][.-][0-9][0-9])")
_DATE_OUTLINE = lazy_regex(
    rf"(?<!\d)\d\d?(?:[-/.]|\D{{0,22}}[ -])(?:19|20)\d\d|{YEAR}(?: ?[-/.年년] ?\d|\. \w+\.? \d|[01]\d[0-3]\d)"
    r"|\d\d[.-]\d\d[.-]\d\d"
)
_DATE_REACH = 24
# A day and its time are often in two elements with no space between them, as in 2026-05-0409:15.
_DATE_BEFORE_TIME = lazy_regex(rf"(?<!\d){YEAR}[-/.](?P<month>\d\d)[-/.](?P<day>\d\d)(?=\d\d:\d\d)")
# Java and C print a moment as "Mon May 04 09:15:00 CST 2026".
_YEAR_AFTER_TIME = lazy_regex(rf"\b{MONTH} {DAY} \d\d:\d\d:\d\d (?:[A-Z]{{3,4}} )?{YEAR}", re.IGNORECASE)
_KOREAN_DATE = lazy_regex(rf"{YEAR}년 ?(?P<month>\d\d?)월 ?(?P<day>\d\d?)일?")
_DAY_DOT_MONTH = lazy_regex(rf"(?<![\d.])(?P<day>\d\d?)(?:\. ?|-){MONTH}[-, ] ?{YEAR}(?!\d)", re.IGNORECASE)
_YEAR_LAST = lazy_regex(
    r"(?<!\d)(?<!\d[/.-])(?P<first>\d\d?)(?P<separator>[/-]|\. ?)(?P<second>\d\d?)(?P=separator)"
    r"(?P<year>(?:19|20)\d\d|(?<=\d\d\.\d\d\.)\d\d)(?!\d(?!\d:\d)|[/.]\d)"
)
# A day, a word and a year, as in "5 maja 2021" and "5 de mayo de 2021", or the same with the word or the year first.
_WORD = r"[^\W\d_][^\s -@]{2,14}\.?"
_NAMED_MONTH_PATTERNS = [
    lazy_regex(rf"(?<![\w.]){pattern}(?!\d)")
    for pattern in (
        rf"(?P<day>\d\d?)(?:er|[.º°])? ?(?:de |d['’])?(?P<month>{_WORD}),? (?:del? )?{YEAR}",
        rf"(?P<month>{_WORD}) (?P<day>\d\d?), {YEAR}",
        rf"{YEAR}\. (?P<month>{_WORD}) (?P<day>\d\d?)",
    )
]
_FIRST_CJK_CHARACTER = "\u3000"
_WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
_WEEKDAY = lazy_regex(rf"\b({'|'.join(_WEEKDAYS)})(?:|s|rs?|(?:|s|nes|rs|ur)day)\b\W*$", re.IGNORECASE)
# These languages put the day before the month. Plain "en" and "en-US" say nothing, as templates set them everywhere.
_DAY_FIRST_LANGUAGE = lazy_regex(r"en-(?:gb|au|nz|ie|in)|(?:de|fr|es|pt|it|nl|pl|cs|ru|uk|tr|el|ro|da|nb|fi|vi|id)\b")
# A month's name is looked up in these after the page's own language. Loading all 200 of dateparser's takes a second.
_COMMON_LANGUAGES = ("de", "fr", "es", "it", "pt", "nl", "pl", "ru", "tr", "sv", "id")


class WrittenDate(NamedTuple):
    """Holds a date, and the range `start:end` of the text in which it is written."""

    day: date
    start: int
    end: int


def find_dates(text: str, language: str = "", *, in_any_language: bool = False) -> list[WrittenDate]:
    """Return the dates that `text` gives with their year, in order. One such as 04/05/2026 is left out if ambiguous.

    `language` is the page's language tag in lower case. Months are read in English and in `OTHER_MONTH`, unless
    `in_any_language` asks dateparser for the others, which is slow the first time.
    """
    dates: list[WrittenDate] = []
    for match, year, month, day in _iter_readings(text, language, in_any_language):
        # Content management systems show an unknown date as 1970.
        if year > 1970 and not any(other.start < match.end() and match.start() < other.end for other in dates):
            with suppress(ValueError):
                dates.append(WrittenDate(date(year, month, day), *match.span()))
    return sorted(dates, key=lambda written: written.start)


def may_hold_date(lines: list[str]) -> bool:
    """Return whether any of `lines` has a year beside another number. This is much quicker than finding dates."""
    text = "\n".join(lines)
    for digits in _DATE_DIGITS.finditer(text):
        if _DATE_OUTLINE.search(text, max(digits.start() - _DATE_REACH, 0), digits.end() + _DATE_REACH):
            return True
    return False


def translate_months(text: str) -> str:
    """Return `text` with the month names in `OTHER_MONTH` replaced by English abbreviations."""
    return _FOREIGN_MONTH.sub(lambda match: f" {match.lastgroup}", text).replace("  ", " ").strip()


def add_time_of_day(day: date, following_text: str) -> date:
    """Return `day` as a datetime if `following_text` starts with a time of day, and unchanged otherwise."""
    separator = _TIME_SEPARATOR.match(following_text)
    if not separator or not (clock := TIME_OF_DAY.match(following_text, separator.end())):
        return day
    hour, half = int(clock["hour"]), (clock["half"] or clock["latin_half"] or "").lower()
    if half and hour <= 12:
        hour = hour % 12 if half in ("上午", "a") else hour % 12 + 12
    suffix = following_text[clock.end() :]
    # In "09:00-11:30", the second part is the end of a time range and not a UTC offset.
    is_range = suffix.lstrip().startswith("-") and ":" in suffix[:5] and separator[0] != "T" and not clock["second"]
    zone = None if is_range else _parse_zone(suffix)
    return datetime.combine(day, time(hour, int(clock["minute"]), int(clock["second"] or 0)), zone)


def parse_month(month: str) -> int:
    """Return the number of a month that is given in digits or by its English name."""
    return int(month) if month.isdigit() else MONTH_ABBREVIATIONS.index(month[:3].lower()) + 1


def _parse_zone(text: str) -> timezone | None:
    if offset := _UTC_OFFSET.match(text):
        delta = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-delta if offset[1] == "-" else delta)
    name = _ZONE_NAME.match(text)
    return timezone(timedelta(hours=_ZONE_HOURS[name[1]])) if name and name[1] in _ZONE_HOURS else None


def _iter_readings(text: str, language: str, in_any_language: bool) -> Iterator[tuple[re.Match[str], int, int, int]]:
    """Yield each match of a date's form in `text`, with its year, month and day. These may not be a valid date."""
    for pattern in (*FULL_DATE_PATTERNS, _DAY_DOT_MONTH, _DATE_BEFORE_TIME, _YEAR_AFTER_TIME, _KOREAN_DATE):
        for match in pattern.finditer(text):
            yield match, int(match["year"]), parse_month(match["month"]), int(match["day"])
    for match in _YEAR_LAST.finditer(text):
        if reading := _read_numbers(match, language):
            yield match, *reading
    for pattern in _NAMED_MONTH_PATTERNS:
        for match in pattern.finditer(text):
            name = match["month"].rstrip(".").lower()
            if (known := _FOREIGN_MONTH.fullmatch(name)) and known.lastgroup:
                yield match, int(match["year"]), parse_month(known.lastgroup), int(match["day"])
            elif in_any_language and max(name) < _FIRST_CJK_CHARACTER and not re.fullmatch(MONTH, name):
                # In English, a word before the day is a name, as in "Python 3, 2008".
                is_name = match.start("month") < match.start("day") and language[:2] in ("", "en")
                if not is_name and (month := _look_up_month(name, language.partition("-")[0])):
                    yield match, int(match["year"]), month, int(match["day"])


def _read_numbers(match: re.Match[str], language: str) -> tuple[int, int, int] | None:
    """Return the year, month and day of a date such as 04/07/2026, or None if nothing settles their order.

    It is settled by a number over 12, by dots, by a weekday before the date, or by the page's language.
    """
    first, second, year = int(match["first"]), int(match["second"]), int(match["year"])
    is_day_first = _DAY_FIRST_LANGUAGE.match(language)
    if year < 100:
        return (2000 + year, second, first) if is_day_first else None
    readings = set()
    for month, day in ((second, first), (first, second)):
        with suppress(ValueError):
            readings.add(date(year, month, day))
    if len(readings) > 1 and (weekday := _WEEKDAY.search(match.string[: match.start()][-12:])):
        readings = {day for day in readings if _WEEKDAYS[day.weekday()] == weekday[1].lower()}
    if len(readings) == 1:
        return readings.pop().timetuple()[:3]
    return (year, second, first) if readings and (is_day_first or "." in match["separator"]) else None


@lru_cache(maxsize=1024)
def _look_up_month(name: str, language: str) -> int | None:
    """Return the number of the month that `name` means in `language` or in a common language, or None."""
    from dateparser.data.languages_info import language_order  # It is slow to import, and few pages need it.
    from dateparser.date import DateDataParser

    languages = [language] if language in language_order else list(_COMMON_LANGUAGES)
    if language == "en":  # Many templates claim English, whatever the language of the text.
        languages += _COMMON_LANGUAGES
    settings = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"]}
    # No month has the number 25, so the day cannot be taken for the month.
    moment = DateDataParser(languages, settings=settings).get_date_data(f"25 {name} 2001").date_obj
    return moment.month if moment and (moment.year, moment.day) == (2001, 25) else None
