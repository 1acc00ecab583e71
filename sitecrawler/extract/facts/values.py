"""Reads a text as a number, an amount of money or a date. A text that does not clearly fit gives None."""

import re
import unicodedata
from datetime import date, datetime
from decimal import Decimal

from sitecrawler.extract.dates.formats import add_time_of_day, find_dates
from sitecrawler.extract.facts.amounts import Amount, find_amounts, merge_amounts, read_numerals
from sitecrawler.extract.facts.model import FactType
from sitecrawler.extract.keywords import CHINESE_WEEKDAY
from sitecrawler.extract.lazy_regex import lazy_regex

# A longer text is prose and no value.
MAX_VALUE_CHARACTERS = 300

# A percentage is no money, and 100w (100万) and $5MM are too informal to be sure of.
_NO_MONEY = lazy_regex(r"[%％]|\d ?(?:w|mm)(?![a-z])", re.IGNORECASE)
# This is a unit that may stand apart from its number, as in "(万元) 100".
_LARGE_UNIT = lazy_regex("[千万萬亿億][美欧港日]?元")
# 9时30分, 9点半 and "9 : 30" are times of day. 时, 点, 分, 秒 and 半 mean hour, o'clock, minute, second and half.
_SPELLED_TIME = lazy_regex(
    r"(?<![\d:])(?P<hour>\d\d?) ?(?:[时点](?:整|(?P<half>半))?|:(?= ?\d\d)) ?:? ?"
    r"(?:(?P<minute>\d\d?)(?!\d) ?分?(?: ?:? ?(?<=[分: ])(?P<second>\d\d)(?![\d:]) ?秒?)?)?"
)
_BARE_HOUR = lazy_regex(r"(?<![\d:.])(\d\d?)(?:\.(\d\d))? ?(?=[ap]\.?m\b)", re.IGNORECASE)
# Some programs write 上午 (a.m.) and 下午 (p.m.) after the time.
_HALF_AFTER_TIME = lazy_regex(r"(?<![\d:午])(\d\d?:\d\d(?::\d\d)?) ?([上下]午)(?! ?\d)")
# These words put an hour after midday, and 中午 (midday) does so for 1 and 2 o'clock.
_AFTERNOON = lazy_regex(r"(?:[傍夜]?晚[上间]?|夜[间里]|午后)(?= ?(?:0?[5-9]|1[01])\D)|(?:中午|午后)(?= ?0?[1-4]\D)")
_MIDNIGHT = lazy_regex(r"(?:晚上?|夜[间里]) ?12(?=\D)")
_NOON = lazy_regex(r"\b(?:12(?::00)? ?)?noon\b", re.IGNORECASE)
# A weekday or 北京时间 (Beijing time) may stand between a day and its time, and so may 中午 (midday) or "by".
_BEFORE_TIME = lazy_regex(
    rf"(?:[ ,()日号@]|{CHINESE_WEEKDAY}|北京时间|中午|早上|\b(?:at|by|before|until|no later than)\b|- )*"
)
_TIME_BEFORE_DAY = lazy_regex(r"(?<![\d:])\d\d?:\d\d")
# The end of a range often has no year, as in 5月4日至9日 and "4-9 May".
_RANGE_OF_DAYS = lazy_regex(r"日 ?[-—~至到] ?\d\d? ?[月日]|(?<![\d:-])\d\d? ?(?:[-–]|to) ?\d\d? [A-Z][a-z]{2}")
_SPACE_IN_DATE = lazy_regex(r"(?<=\d) (?=[年月日])")
# A year, a month, a day, an hour or a minute in Chinese numerals, as in 二〇二六年五月四日上午九时.
_CHINESE_DATE_PART = lazy_regex(
    r"二[〇○零O0][〇○零O0一二三四五六七八九]{2}(?=年)|"
    r"(?<=[年月日午晚上时点])零?[一二两三四五六七八九十]{1,3}(?=[月日时点分])"
)


def read_value(text: str, fact_type: FactType) -> int | float | str | None:
    """Return `text` as a value of this type, or None if it does not clearly fit. A date is given in ISO 8601."""
    if fact_type is FactType.TEXT:
        return text.strip() or None
    if fact_type is FactType.DATE:
        moment = read_date(text)
        return moment.isoformat() if moment else None
    amount = read_money(text) if fact_type is FactType.MONEY else _read_amount(text)
    return to_number(amount.value) if amount else None


def read_money(text: str) -> Amount | None:
    """Return the one amount that `text` states, with its currency if it names one. A percentage is no money."""
    return None if _NO_MONEY.search(text) else _read_amount(text)


def read_date(text: str) -> date | None:
    """Return the one date that `text` states, as a datetime if it has a time of day."""
    if len(text) > MAX_VALUE_CHARACTERS or _RANGE_OF_DAYS.search(text := normalize(text)):
        return None
    moments = set(find_moments(text))
    return moments.pop() if len(moments) == 1 else None


def find_moments(text: str) -> list[date]:
    """Return the dates of a short, normalized text in order, each as a datetime if it has a time of day."""
    text = write_dates_in_digits(text)
    dates = find_dates(text)
    moments = []
    for written in dates:
        following = text[written.end :]
        if (filler := _BEFORE_TIME.match(following)) and filler.end():
            following = following[filler.end() :]
        moment = add_time_of_day(written.day, _write_times_in_digits(following))
        if len(dates) == 1 and not isinstance(moment, datetime):
            # English often puts the time first, as in "2 p.m. EST on May 4, 2026".
            preceding = _write_times_in_digits(text[: written.start])
            if len(clocks := list(_TIME_BEFORE_DAY.finditer(preceding))) == 1:
                moment = add_time_of_day(written.day, preceding[clocks[0].start() :])
        moments.append(moment)
    return moments


def write_dates_in_digits(text: str) -> str:
    """Return `text` with its Chinese dates in the form that `find_dates` reads."""
    text = _SPACE_IN_DATE.sub("", text).replace("点一刻", "点15分").replace("点三刻", "点45分")
    text = _AFTERNOON.sub("下午", _CHINESE_DATE_PART.sub(_write_in_digits, text))
    # 上午12 is noon in Chinese, where "12 a.m." is midnight. 晚上12 is 24:00, so the day is left without a time.
    return _HALF_AFTER_TIME.sub(r"\2\1", _MIDNIGHT.sub("24", text).replace("上午12", "12"))


def normalize(text: str) -> str:
    """Return `text` with full-width digits, letters and punctuation in their ASCII forms."""
    return unicodedata.normalize("NFKC", text)


def to_number(value: Decimal) -> int | float:
    """Return `value` as an int if it is whole, and otherwise as the float that prints the same."""
    return int(value) if value == value.to_integral_value() else float(value)


def _read_amount(text: str) -> Amount | None:
    if len(text) > MAX_VALUE_CHARACTERS:
        return None
    text = " ".join(normalize(text).split())
    amount = merge_amounts([*find_amounts(text)])
    return None if amount and not amount.has_unit and _LARGE_UNIT.search(text) else amount


def _write_times_in_digits(text: str) -> str:
    def write_time(match: re.Match[str]) -> str:
        minute = 30 if match["half"] else int(match["minute"] or 0)
        seconds = f":{match['second']}" if match["second"] else ""
        return f"{match['hour']}:{minute:02}{seconds}"

    text = _BARE_HOUR.sub(lambda match: f"{match[1]}:{match[2] or '00'} ", _NOON.sub("12:00", text))
    return _SPELLED_TIME.sub(write_time, text)


def _write_in_digits(match: re.Match[str]) -> str:
    return str(read_numerals(re.sub("[〇○O0]", "零", match[0])) or match[0])
