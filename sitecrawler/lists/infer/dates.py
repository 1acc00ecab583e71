"""Tells quickly whether a text may hold a date, and reads it."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from itertools import pairwise

from sitecrawler.extract.list_dates import OTHER_MONTH, parse_list_date
from sitecrawler.lists.anchors import HEADINGS
from sitecrawler.lists.infer.page import Box, HtmlPage, lineage, share

_MONTH = r"(?:Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec|JAN|FEB|MA[RY]|APR|JU[NL]|AUG|SEP|OCT|NOV|DEC)[A-Za-z]{0,6}"
_DATE = re.compile(
    r"(?<![\d.])(?:(?:19|20)\d\d ?[-/.年년] ?[01]?\d(?!\d)|[0-3]?\d(?: ?[-/月] ?[0-3]?\d(?![\d.])|\.[01]?\d\.20\d\d)"
    r"|[01]\d\.[0-3]\d(?![\d.%])|20[0-3]\d[01]\d[0-3]\d(?!\d)|[0-3]\d [01]\d[-/. ]20\d\d(?!\d)"
    rf"|\d\d\.\d\d\.\d\d(?![\d.])|\d\d?\.? (?:de )?(?i:{OTHER_MONTH})\b"
    rf"|\d\d?(?:st|nd|rd|th|\.)?[-/ ]{_MONTH}\b|\d+ ?(?:[分小天日周个]\w?前|[a-z]{{3,7}} ago))"
    rf"|\b(?:{_MONTH}\.?|十?[一二三四五六七八九十]月) \d\d?(?!\d)"
)
_NAMED_DAY = re.compile("[昨前今]天|[Yy]esterday|[Tt]oday")
_DIGIT = re.compile(r"\d")
_WEEKDAY = r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6}|(?:星期|周)[一二三四五六日天]"
_ONLY_A_DATE = re.compile(
    rf"(?:[\W\d年月日]|[一二三四五六七八九十]+月|{_MONTH}|{_WEEKDAY}|(?<=\d)(?:st|nd|rd|th)|(?:发布)?(?:时间|日期))+"
)
_PART_OF_A_DATE = re.compile(rf"\W*(?:(?:\d{{4}}|\d\d?|{_MONTH})(?![\dA-Za-z])[\W年月日]*){{1,2}}")
_HAS_A_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d|\d\d[-年]\d\d?[-月]\d|['’]\d\d\b")
# Inference gives the same on any day. It is late in a leap year, so that every day of a year has come.
_NOW = datetime(2024, 12, 31, tzinfo=UTC)
LONGEST_BYLINE = 120


def looks_dated(text: str) -> bool:
    ends = text if len(text) < 800 else f"{text[:500]} {text[-300:]}"
    # Every spelling but a day's name is near a digit, and the pattern is slow.
    start = max(digit.start() - 12, 0) if (digit := _DIGIT.search(ends)) else len(ends)
    return bool(_DATE.search(ends, start) or _NAMED_DAY.match(ends))


def looks_dated_beside(page: HtmlPage, row: Box) -> bool:
    """As a <dt> is by its <dd>, or a link by the text after it. A heading may have a whole byline."""
    if row.tag == "td":
        return False
    if row.tag in ("li", "tr") and (after := row.getnext()) is not None and after.tag == row.tag:
        text = page.text(after)
        if len(text) < LONGEST_BYLINE / 2 and next(after.iter("a"), None) is None and looks_dated(text):
            return True
    if row.tag == "li":
        return False
    if row.tail and looks_dated(row.tail):
        return True
    beside = [box for box in (row.getnext(), row.getprevious()) if box is not None and isinstance(box.tag, str)]
    if row.tag in (*HEADINGS, "dt"):
        bylines = (page.text(box) for box in beside if box.tag != row.tag)
        return any(len(text) < LONGEST_BYLINE / 2 and looks_dated(text) for text in bylines)
    return any(box.find(".//a") is None and is_only_a_date(page.text(box)) for box in beside)


def is_under_a_month(page: HtmlPage, row: Box) -> bool:
    """Such a row need show only its day."""
    heading = next(lineage(row)[:2][-1].itersiblings("*", preceding=True), None)
    return heading is not None and is_a_part_of_a_date(text := page.text(heading)) and has_a_year(text)


def is_only_a_date(text: str) -> bool:
    return len(text) < 40 and looks_dated(text) and bool(_ONLY_A_DATE.fullmatch(text))


def is_a_part_of_a_date(text: str) -> bool:
    """Such as 15, Apr, 2024年 or 2024-04."""
    return len(text) < 20 and bool(_PART_OF_A_DATE.fullmatch(text))


def orderliness(days: list[str]) -> float:
    """The share of steps that go the list's way, be that down or up."""
    return max(share(one >= other for one, other in pairwise(each)) for each in (days, days[::-1]))


def has_a_year(text: str) -> bool:
    return bool(_HAS_A_YEAR.search(text))


@lru_cache(maxsize=1024)
def day_in(text: str) -> str | None:
    found = parse_list_date(text, _NOW)
    return found and found[:10]
