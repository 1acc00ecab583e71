"""Provides quick checks for dates in and around rows. Inference runs them on far more text than it could parse."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from itertools import islice, pairwise

from sitecrawler.extract.dates.formats import MONTH_ABBREVIATIONS, NUMBER_RANGE, OTHER_MONTH
from sitecrawler.extract.dates.list_dates import parse_list_date
from sitecrawler.extract.keywords import CHINESE_WEEKDAY, ENGLISH_WEEKDAY
from sitecrawler.lists.infer.page import (
    Element,
    HtmlPage,
    contains_link,
    get_selector_tag,
    get_self_and_ancestors,
    get_stable_classes,
    true_ratio,
)
from sitecrawler.lists.parsing.anchors import HEADINGS

MAX_BYLINE_LENGTH = 120
_MAX_SIBLINGS = 4

_MONTH = "(?:" + "|".join(f"{name.title()}|{name.upper()}" for name in MONTH_ABBREVIATIONS) + ")[A-Za-z]{0,6}"
_DATE = re.compile(
    r"(?<![\d.])(?:(?:19|20)\d\d ?[-/.年년] ?[01]?\d(?!\d)|[0-3]?\d(?: ?[-/月] ?[0-3]?\d(?![\d.])|\.[01]?\d\.20\d\d)"
    r"|[01]\d\.[0-3]\d(?![\d.%])|20[0-3]\d[01]\d[0-3]\d(?!\d)|[0-3]\d [01]\d[-/. ]20\d\d(?!\d)"
    rf"|\d\d\.\d\d\.\d\d(?![\d.])|\d\d?\.? (?:de )?(?i:{OTHER_MONTH})\b"
    rf"|\d\d?(?:st|nd|rd|th|\.)?[-/ ]{_MONTH}\b|\d+ ?(?:[分小天日周个]\w?前|[a-z]{{3,7}} ago))"
    rf"|\b(?:{_MONTH}\.?|十?[一二三四五六七八九十]月) \d\d?(?!\d)"
)
_NAMED_DAY = re.compile("[昨前今]天|[Yy]esterday|[Tt]oday")
_DIGIT = re.compile(r"\d")
_DATE_WORDS_ONLY = re.compile(
    rf"(?:[\W\d年月日]|[一二三四五六七八九十]+月|{_MONTH}|{CHINESE_WEEKDAY}|{ENGLISH_WEEKDAY}|(?<=\d)(?:st|nd|rd|th)|(?:发布)?(?:时间|日期))+"
)
_DATE_PART = re.compile(rf"\W*(?:(?:\d{{4}}|\d\d?|{_MONTH})(?![\dA-Za-z])[\W年月日]*){{1,2}}")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d|\d\d[-年]\d\d?[-月]\d|['’]\d\d\b")
# A fixed "now" makes inference give the same result on any day. On the last day of a leap year, no day and month
# lies in the future.
_NOW = datetime(2024, 12, 31, tzinfo=UTC)


def may_contain_date(text: str) -> bool:
    """Return whether `text` has something that looks like a date. Of a long text, only the ends are searched."""
    ends = text if len(text) < 800 else f"{text[:500]} {text[-300:]}"
    # The pattern is slow, and everything that it matches is near a digit.
    start = max(digit.start() - 12, 0) if (digit := _DIGIT.search(ends)) else len(ends)
    return bool((_DATE.search(ends, start) and _DATE.search(NUMBER_RANGE.sub("", ends))) or _NAMED_DAY.match(ends))


def has_adjacent_date(page: HtmlPage, row: Element) -> bool:
    """Return whether a date is next to a row, as in the <dd> after a <dt>, the text after a link, or a byline."""
    if row.tag == "td":
        return False
    if row.tag in ("li", "tr") and (following := row.getnext()) is not None and following.tag == row.tag:
        text = page.get_text(following)
        if len(text) < MAX_BYLINE_LENGTH / 2 and not contains_link(following) and may_contain_date(text):
            return True
    if row.tag == "li":
        return False
    if row.tail and may_contain_date(row.tail):
        return True
    before = row.getprevious()
    return is_only_date((before.tail or "").strip() if before is not None else "") or any(iter_date_siblings(page, row))


def iter_date_siblings(page: HtmlPage, row: Element) -> Iterator[str]:
    """Yield a selector for each sibling that shows a date, between a row with no wrapper and the rows on either side.

    Beside a heading, a short byline counts. Otherwise the sibling must hold only a date.
    """
    is_heading = row.tag in (*HEADINGS, "dt") or (len(row) == 1 and row[0].tag in HEADINGS)
    for axis in ("following", "preceding"):
        for step, sibling in enumerate(islice(row.itersiblings("*", preceding=axis == "preceding"), _MAX_SIBLINGS), 1):
            text = page.get_text(sibling)
            if contains_link(sibling) and (sibling.tag == row.tag or not is_heading):
                break
            if len(text) < MAX_BYLINE_LENGTH / 2 and may_contain_date(text) if is_heading else is_only_date(text):
                by_class = "".join(f"[contains(@class, '{name}')]" for name in get_stable_classes(sibling)[:1])
                yield f"xpath:{axis}-sibling::{get_selector_tag(sibling)}{by_class}[1]"
                yield f"xpath:{axis}-sibling::*[{step}]"


def is_under_month_heading(page: HtmlPage, row: Element) -> bool:
    """Return whether a row's parent follows a heading with a year, such as "April 2024".

    Such a row may show only its day.
    """
    heading = next(get_self_and_ancestors(row)[:2][-1].itersiblings("*", preceding=True), None)
    return heading is not None and is_date_part(page.get_text(heading)) and has_year(page.get_text(heading))


def is_only_date(text: str) -> bool:
    """Return whether `text` is a date with nothing else but a weekday, a time or a label such as "发布日期"."""
    return len(text) < 40 and may_contain_date(text) and bool(_DATE_WORDS_ONLY.fullmatch(text))


def is_date_part(text: str) -> bool:
    """Return whether `text` is one or two parts of a date, such as "15", "Apr", "2024年" or "2024-04"."""
    return len(text) < 20 and bool(_DATE_PART.fullmatch(text))


def has_year(text: str) -> bool:
    return bool(_YEAR.search(text))


def measure_sortedness(days: list[str]) -> float:
    """Return the fraction of adjacent dates that are in order, descending or ascending, whichever fits better."""
    return max(true_ratio(first >= second for first, second in pairwise(order)) for order in (days, days[::-1]))


@lru_cache(maxsize=1024)
def parse_day(text: str) -> str:
    """Return the date in `text` as YYYY-MM-DD, or "" if it has none."""
    return (parse_list_date(text, _NOW) or "")[:10]
