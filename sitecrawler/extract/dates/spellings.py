"""Rewrites the dates that a page splits over elements, or spells in other digits, into a form that can be read."""

import re
from dataclasses import replace

from sitecrawler.extract.dates.formats import MONTH, YEAR, find_dates, may_hold_date, parse_month, translate_months
from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.main_text.layout import TextLayout

_FULL_WIDTH_DATE = lazy_regex(r"２０[０-９]{2}[０-９年月日－／．： ./:-]+")
_TO_ASCII = str.maketrans("０１２３４５６７８９－／．：", "0123456789-/.:")
# Typists write the zero of 二〇二六年 with whatever looks like one.
_ZEROS, _NUMERALS = "〇○零0０OＯΟо", "一二三四五六七八九"
_SPELLED_DATE = lazy_regex(
    rf"(二[{_ZEROS}][{_ZEROS}{_NUMERALS}]{{2}})年([{_NUMERALS}十]{{1,2}})月([{_NUMERALS}十]{{1,3}})日"
)
_TO_DIGITS = str.maketrans(_ZEROS + _NUMERALS, "0" * len(_ZEROS) + "123456789")

_MAX_PARTS, _MAX_PART_LENGTH = 3, 24
_DAY, _MONTH = r"(?P<day>[0-3]?\d)日?", r"(?P<month>[01]?\d)"
# Among other numbers, a single digit is more likely a row's number than a day.
_PADDED_DAY = r"(?P<day>[0-3]\d)日?"
# Inline elements have no space between them.
_SPLIT_DATES = [
    lazy_regex(rf"{pattern}(?: ?\d\d:\d\d(?::\d\d)?)?", re.IGNORECASE)
    for pattern in (
        rf"{_PADDED_DAY}[ /]*{YEAR} ?[-/.年] ?{_MONTH}月?",
        rf"{YEAR}[-/.年]{_MONTH}(?:月 ?| |(?<=\d\d)){_PADDED_DAY}",
        rf"{YEAR}年?(?: |(?=\d\d/)){_MONTH}(?: ?[-/.月] ?| ){_PADDED_DAY}",
        rf"{_DAY} {_MONTH}月 ?{YEAR}年?",
        rf"{_MONTH}月 ?{_DAY} {YEAR}年?",
        rf"{_DAY} ?{MONTH},? ?{YEAR}",
        rf"{MONTH} ?{_DAY},? {YEAR}",
        rf"{_DAY} {YEAR} {MONTH}",
        rf"{YEAR} {MONTH} {_DAY}",
    )
]
# Only in Chinese is the month sure to come before the day.
_CHINESE_SPLIT_DATES = [*_SPLIT_DATES, lazy_regex(rf"{_MONTH}[-/.]{_DAY}(?: |(?<=\d\d)){YEAR}")]
_PART_WITH_YEAR = lazy_regex(r"[\d/ -]{0,6}(?:\w{2,9}[., ]+)?20\d\d[\d\s:./年月日-]*")


def may_show_any_date(lines: list[str]) -> bool:
    """Return whether `lines` may have a date once they are rewritten. This is much quicker than rewriting them."""
    text = "\n".join(lines)
    return may_hold_date([convert_digits(text)]) or ("20" in text and bool(_find_year_lines(lines)))


def rewrite_dates(layout: TextLayout, *, is_chinese: bool) -> TextLayout:
    """Return a layout in which each date is on one line, in ASCII digits. The lines that it has left are empty."""
    lines = [line if line.isascii() else convert_digits(line) for line in layout.lines]
    patterns = _CHINESE_SPLIT_DATES if is_chinese else _SPLIT_DATES
    for index in _find_year_lines(lines):
        if lines[index] and not find_dates(lines[index]):
            _join_parts(lines, index, patterns)
    return replace(layout, lines=lines)


def _find_year_lines(lines: list[str]) -> list[int]:
    return [
        index
        for index, line in enumerate(lines)
        if len(line) <= _MAX_PART_LENGTH and "20" in line and _PART_WITH_YEAR.fullmatch(line)
    ]


def _join_parts(lines: list[str], index: int, patterns: list[re.Pattern[str]]) -> None:
    """Replace with their date the fewest lines around `index`, which has a year, that are nothing but a date."""
    for count in range(1, _MAX_PARTS + 1):
        for start in range(max(index - count + 1, 0), min(index, len(lines) - count) + 1):
            parts = lines[start : start + count]
            if not all(0 < len(part) <= _MAX_PART_LENGTH for part in parts):
                continue
            text = translate_months(" ".join(parts))
            if match := next(filter(None, (pattern.fullmatch(text) for pattern in patterns)), None):
                lines[start : start + count] = [""] * count
                lines[start + count // 2] = f"{match['year']}-{parse_month(match['month']):02}-{match['day']:0>2}"
                return


def convert_digits(text: str) -> str:
    """Return `text` with ASCII digits in dates such as ２０２６－０５－０４ and 二〇二六年五月四日."""
    if "２" in text:
        text = _FULL_WIDTH_DATE.sub(lambda match: match[0].translate(_TO_ASCII), text)
    return _SPELLED_DATE.sub(_format_spelled_date, text) if "年" in text else text


def _format_spelled_date(match: re.Match[str]) -> str:
    year, month, day = (part.translate(_TO_DIGITS) for part in match.groups())
    return f"{year}年{_read_tens(month)}月{_read_tens(day)}日"


def _read_tens(number: str) -> str:
    """Return in digits a number such as 2十4, in which 十 means ten."""
    tens, ten, ones = number.partition("十")
    return f"{tens or 1}{ones or 0}" if ten else number
