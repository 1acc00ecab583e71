"""Reads the time of day that follows a date, with its half of the day and its offset from UTC."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, time, timedelta, timezone

from selectolax.lexbor import LexborNode

from sitecrawler.extract.element_index import ElementIndex, IndexedElement

TIME_OF_DAY = re.compile(
    r"(?P<half>上午|下午|晚上)?\s*(?<!\d)(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d)(?:[.,]\d+)?)?(?: ?(?P<latin_half>[ap])\.?m(?![a-z])\.?)?",
    re.IGNORECASE,
)
_LEAD = re.compile(r"T|,?(?: at)?\s*")
_OFFSET = re.compile(r"(?: ?(?:UTC|GMT) ?| ?(?=[+-]\d\d))([+-])(0?\d|1[0-4])(?::?([0-5]\d))?(?![\d:])")
_UTC = re.compile(r" ?(?:Z|UTC?|GMT)(?![A-Za-z])")


def add_time_of_day(day: date, rest: str) -> date:
    """`day` with the time that `rest` starts with, if it does."""
    lead = _LEAD.match(rest)
    if not lead or not (clock := TIME_OF_DAY.match(rest, lead.end())):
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


# MERGED extract.dates: Finds the day on which a page was published. No date is better than a wrong one.


_META_NAMES = frozenset(
    """article:published_time og:published_time datepublished pubdate publishdate publish_date publish-date
    publication_date firstpublishedtime date dc.date dc.date.issued dcterms.date dcterms.issued
    dcterms.created citation_publication_date""".split()
)
MONTH_ABBREVIATIONS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
MONTH = (
    "(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
YEAR = r"(?P<year>(?:19|20)\d\d)"
DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
# 01/02/2024 is not here: it names two different days.
FULL_DATE_PATTERNS = [
    re.compile(rf"(?<!\d){spelling}(?!\d)", re.IGNORECASE)
    for spelling in (
        rf"{YEAR}\s*[-/.年]\s*(?P<month>\d\d?)\s*[-/.月]\s*(?P<day>\d\d?)日?",
        rf"\b{MONTH} {DAY},? {YEAR}",
        rf"{DAY} {MONTH},? {YEAR}",
    )
]
_ANY_YEAR = re.compile(YEAR)
_ISO_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")
_JSON_DATE = re.compile(r'"datePublished"\s*:\s*"([^"]+)"')
_PUBLISHED_LABEL = re.compile(
    r"(?:(?:发布|發[布佈]|发表|發表|发文|添加|录入|创建|信息)(?:时间|日期|時間|于|於)|公告(?:时间|日期)"
    r"|\b(?:published|posted|publication date)(?: on| at)?)[\s:：\]】]*",
    re.IGNORECASE,
)
_CREDIT = re.compile(r"作者|来源|编辑|点击|浏览|阅读|^by ", re.IGNORECASE)
# A line that is a date and no more. "Closing date: …" and "时间：…上午九点" are something else.
_LONE_DATE = re.compile(
    r"(?:(?:更新)?(?:时间|日期)|date)?[\s:：\[(（【]*\0[\s\])）】]*(?:\d\d?:\d\d(?::\d\d)?)?", re.IGNORECASE
)
_URL_DATE = re.compile(rf"[/_t-]{YEAR}[/-]?(?P<month>[01]\d)[/-]?(?P<day>[0-3]\d)(?=[/_.-]|$)")
_OWN_TIMES = 'time:not(body > footer *, aside *, [class*="comment-"] *, [id*="comment"] *, .comment *)'
# How far from the top of the main text a byline may stand, in lines.
_BYLINE_REACH = 8
_BYLINE_LENGTH = 160


def find_publication_date(page: ElementIndex, lines: list[str], text_start: int, url: str) -> str | None:
    """The publication date in ISO 8601, with the time of day if the page's metadata gives it."""
    return next(filter(None, _candidates(page, lines, text_start, url)), None)


def parse_date(text: str) -> str | None:
    """The date that `text` starts with, in ISO 8601."""
    text = text.strip()
    day = next((_day(found) for spelling in FULL_DATE_PATTERNS if (found := spelling.match(text))), None)
    if day and _ISO_MOMENT.match(text):
        return add_time_of_day(date.fromisoformat(day), text[len(day) :]).isoformat()
    return day


def parse_month(month: str) -> int:
    return int(month) if month.isdigit() else MONTH_ABBREVIATIONS.index(month[:3].lower()) + 1


def _candidates(page: ElementIndex, lines: list[str], text_start: int, url: str) -> Iterator[str | None]:
    for meta in page.find_by_tag("meta"):
        if not _META_NAMES.isdisjoint(meta.get(attribute).lower() for attribute in ("name", "property", "itemprop")):
            yield parse_date(meta.get("content"))
    for script in page.find_by_tag("script"):
        if script.get("type").lower() == "application/ld+json":
            yield from map(parse_date, _JSON_DATE.findall(script.node.text()))

    nearby = lines[max(text_start - _BYLINE_REACH, 0) : text_start + _BYLINE_REACH]
    bylines = [line for line in nearby if len(line) <= _BYLINE_LENGTH]
    joined = "\n".join(bylines) if any(map(_ANY_YEAR.search, bylines)) else ""
    yield _marked_up([each.node for each in page.elements if _is_marked_as_published(each)])
    yield _the_only(parse_date(joined[label.end() :]) for label in _PUBLISHED_LABEL.finditer(joined))
    if page.find_by_tag("time"):
        yield _marked_up(page.root.css(_OWN_TIMES))
    if found := _URL_DATE.search(url):
        yield _day(found)
    dated = [
        (line, found)
        for line in bylines
        if _ANY_YEAR.search(line)
        for each in FULL_DATE_PATTERNS
        if (found := each.search(line))
    ]
    yield _the_only(_day(found) for line, found in dated if _CREDIT.search(line) and "。" not in line)
    yield _the_only(_day(found) for line, found in dated if _LONE_DATE.fullmatch(line.replace(found[0], "\0")))


def _is_marked_as_published(element: IndexedElement) -> bool:
    return element.get("itemprop") == "datePublished" or (element.tag == "time" and "pubdate" in element.attributes)


def _marked_up(times: list[LexborNode]) -> str | None:
    # A page with many times is a list, and none of them is its own.
    return parse_date(times[0].attrs.sget("datetime") or times[0].text()) if 0 < len(times) <= 2 else None


def _the_only(dates: Iterable[str | None]) -> str | None:
    distinct = set(dates) - {None}
    return distinct.pop() if len(distinct) == 1 else None


def _day(found: re.Match[str]) -> str | None:
    try:
        day = date(int(found["year"]), parse_month(found["month"]), int(found["day"]))
    except ValueError:
        return None
    # Publishing systems fill an unknown date with 1970.
    return day.isoformat() if day.year > 1970 else None
