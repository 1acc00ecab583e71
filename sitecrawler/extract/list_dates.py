"""Reads text that is known to hold a date, however a list writes it: 2026年4月5日, (04-15), 3小时前, epoch time."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, timedelta, tzinfo
from email.utils import parsedate_to_datetime
from unicodedata import normalize

from sitecrawler.extract.dates import DAY, FULL_DATE_PATTERNS, MONTH, TIME_OF_DAY, YEAR, add_time_of_day, parse_month

_EPOCH = re.compile(r"(?:/Date\()?((?!20[0-3]\d[01]\d)\d{10})(?:\d{3}|\.\d+)?(?:[+-]\d{4})?(?:\)/)?")
# A feed may name a zone of the United States.
_MAIL_MOMENT = re.compile(r"\d\d? [A-Z][a-z]{2} \d{4} \d\d:\d\d(?::\d\d)? [ECMP][SD]T\b")
_MONTH_DAY = r"(?P<month>\d\d?)\s*[-/.月]\s*(?P<day>\d\d?)日?"
_YEAR_MONTH = rf"{YEAR}\s*[-/.年]\s*(?P<month>\d\d?)月?"
_SHORT_YEAR = r"'?(?P<year>\d\d)(?=\W*$|,? \d\d?:)"  # not the 12 of "5 Apr 12 comments"
# After the usual spellings come those of a date that is split over boxes, and the short ones.
_WITH_A_YEAR = FULL_DATE_PATTERNS + [
    re.compile(rf"(?<!\d)(?<!\d:){spelling}(?![\d:])", re.IGNORECASE)
    for spelling in (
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
_HAS_A_YEAR = re.compile(rf"(?<!\d){YEAR}(?:\d\d?:|(?!\d))|[\d〇一二三四五六七八九去] ?年 ?\d")
_WITHOUT_A_YEAR = [
    re.compile(rf"(?<!\d)(?<!\d[:/.-]){spelling}(?![\d:]|[-/.]\d)", re.IGNORECASE)
    for spelling in (_MONTH_DAY, rf"\b{MONTH} {DAY}", rf"{DAY} {MONTH}")
]
# In Chinese, German, French, Spanish and Portuguese.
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
_NAMED = "|".join(f"(?P<{english}>{names})" for english, names in _OTHER_MONTHS.items())
_TRANSLATABLE = re.compile(rf"(?:(?<=\d)\.? (?:de )?|\b)(?:{_NAMED})\b(?: de\b)?", re.IGNORECASE)
_UNITS = {
    name: length
    for names, length in (
        ("秒 second sec", timedelta(seconds=1)),
        ("分 minute min", timedelta(minutes=1)),
        ("小时 小時 hour hr", timedelta(hours=1)),
        ("天 日 day", timedelta(days=1)),
        ("周 週 星期 week", timedelta(weeks=1)),
        ("个月 個月 month 年 year", timedelta()),  # too vague to name a day
    )
    for name in names.split()
}
_AMOUNTS = {"半": 0.5, "两": 2, "a": 1, "an": 1} | {
    digit: value for value, digit in enumerate("一二三四五六七八九十", 1)
}
_SPAN = re.compile(rf"(\d{{1,4}}(?:\.\d)?|\ban?|[半两一二三四五六七八九十])\s*[个個]?({'|'.join(_UNITS)})[钟鐘s]?")
_AGO = re.compile(
    r"(?<![\d.月个個几幾数數一二两三四五六七八九十])(?<!\d,)"
    rf"(?:{_SPAN.pattern}(?:,? |,? and )?){{1,3}}(?:[之以]?前|ago)"
)
_NAMED_DAYS = {
    name: days
    for days, names in ((3, "大前天"), (2, "前天|before yesterday"), (1, "昨天|昨日|yesterday"), (0, "今天|今日|today"))
    for name in names.split("|")
}
_JUST_NOW = re.compile("刚刚|剛剛|just now")


def parse_list_date(text: str, now: datetime, zone: tzinfo | None = None) -> str | None:
    """ISO 8601, with the time of day if `text` gives one. `now` is in the site's `zone`, if that is known."""
    text = " ".join(normalize("NFKC", text).split())
    if zone and now.utcoffset() == timedelta(hours=8):
        text = text.replace(" CST", "")  # China's, not Chicago's
    text = _TRANSLATABLE.sub(lambda found: f" {found.lastgroup}", text).replace("  ", " ").strip()
    readers: tuple[Callable[[str, datetime], date | None], ...] = (_moment, _with_a_year, _relative, _without_a_year)
    for reader in readers:
        with suppress(ValueError, OverflowError):
            if found := reader(text, now):
                return convert_to_zone(found.isoformat(), zone) if found.year > 1970 else None
    return None


def find_full_date(text: str) -> str | None:
    """The only day in `text` that is written out with its year."""
    days = set()
    for found in (found for spelling in FULL_DATE_PATTERNS for found in spelling.finditer(text)):
        with suppress(ValueError):
            days.add(_day(found, int(found["year"])).isoformat())
    return days.pop() if len(days) == 1 else None


def get_local_now(zone: tzinfo | None) -> datetime:
    """With no zone, in this machine's."""
    return datetime.now(zone).astimezone(zone)


def convert_to_zone(published: str, zone: tzinfo | None) -> str:
    """A time of day as the site's clock shows it, so that its first ten characters are the site's day."""
    if "T" not in published:
        return published
    moment = datetime.fromisoformat(published)
    if zone:
        moment = moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)
    return moment.isoformat(timespec="seconds")


def _moment(text: str, now: datetime) -> datetime | None:
    if found := _EPOCH.fullmatch(text):
        return datetime.fromtimestamp(int(found[1]), now.tzinfo)
    if found := _MAIL_MOMENT.search(text):
        return parsedate_to_datetime(found[0])
    return None


def _with_a_year(text: str, now: datetime) -> date | None:
    for found in filter(None, (spelling.search(text) for spelling in _WITH_A_YEAR)):
        year = int(found["year"])
        with suppress(ValueError):
            century = 0 if year > 99 else 1900 if year >= 70 else 2000
            return add_time_of_day(_day(found, century + year), text[found.end() :])
    return None


def _relative(text: str, now: datetime) -> date | None:
    text = text.lower()
    if _JUST_NOW.search(text):
        return now
    if found := _AGO.search(text):
        spans = [(_AMOUNTS.get(amount) or float(amount), _UNITS[unit]) for amount, unit in _SPAN.findall(found[0])]
        if not (finest := min(length for _, length in spans)):
            return None
        moment = now - sum((amount * length for amount, length in spans), timedelta())
        return moment.date() if finest.days else moment
    for name, days in _NAMED_DAYS.items():
        if name in text:
            return add_time_of_day(now.date() - timedelta(days), text.partition(name)[2])
    return add_time_of_day(now.date(), text) if TIME_OF_DAY.fullmatch(text) else None


def _without_a_year(text: str, now: datetime) -> date | None:
    if _HAS_A_YEAR.search(text):
        return None  # it has one, in a spelling that names two days or none
    for found in filter(None, (spelling.search(text) for spelling in _WITHOUT_A_YEAR)):
        # The latest such day that has come. The site's clock may be a day ahead, and 29 February is rare.
        for year in range(now.year + 1, now.year - 5, -1):
            with suppress(ValueError):
                if (day := _day(found, year)) <= now.date() + timedelta(days=1):
                    return add_time_of_day(day, text[found.end() :])
    return None


def _day(found: re.Match[str], year: int) -> date:
    return date(year, parse_month(found["month"]), int(found["day"]))
