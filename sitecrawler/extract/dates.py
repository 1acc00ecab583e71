"""Finds the day on which a page was published. No date is better than a wrong one."""

import re
from collections.abc import Iterable, Iterator
from datetime import date

from selectolax.lexbor import LexborNode

from sitecrawler.extract.clock import at_its_time
from sitecrawler.extract.landmarks import Landmark, Landmarks

_META_NAMES = frozenset(
    """article:published_time og:published_time datepublished pubdate publishdate publish_date publish-date
    publication_date firstpublishedtime date dc.date dc.date.issued dcterms.date dcterms.issued
    dcterms.created citation_publication_date""".split()
)
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
MONTH = (
    "(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
YEAR = r"(?P<year>(?:19|20)\d\d)"
DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
# 01/02/2024 is not here: it names two different days.
SPELLINGS = [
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


def find_published(page: Landmarks, lines: list[str], text_start: int, url: str) -> str | None:
    """The publication date in ISO 8601, with the time of day if the page's metadata gives it."""
    return next(filter(None, _candidates(page, lines, text_start, url)), None)


def parse_date(text: str) -> str | None:
    """The date that `text` starts with, in ISO 8601."""
    text = text.strip()
    day = next((_day(found) for spelling in SPELLINGS if (found := spelling.match(text))), None)
    if day and _ISO_MOMENT.match(text):
        return at_its_time(date.fromisoformat(day), text[len(day) :]).isoformat()
    return day


def month_number(month: str) -> int:
    return int(month) if month.isdigit() else _MONTHS.index(month[:3].lower()) + 1


def _candidates(page: Landmarks, lines: list[str], text_start: int, url: str) -> Iterator[str | None]:
    for meta in page.named("meta"):
        if not _META_NAMES.isdisjoint(meta.get(attribute).lower() for attribute in ("name", "property", "itemprop")):
            yield parse_date(meta.get("content"))
    for script in page.named("script"):
        if script.get("type").lower() == "application/ld+json":
            yield from map(parse_date, _JSON_DATE.findall(script.node.text()))

    nearby = lines[max(text_start - _BYLINE_REACH, 0) : text_start + _BYLINE_REACH]
    bylines = [line for line in nearby if len(line) <= _BYLINE_LENGTH]
    joined = "\n".join(bylines) if any(map(_ANY_YEAR.search, bylines)) else ""
    yield _marked_up([each.node for each in page.all if _is_marked_as_published(each)])
    yield _the_only(parse_date(joined[label.end() :]) for label in _PUBLISHED_LABEL.finditer(joined))
    if page.named("time"):
        yield _marked_up(page.root.css(_OWN_TIMES))
    if found := _URL_DATE.search(url):
        yield _day(found)
    dated = [
        (line, found)
        for line in bylines
        if _ANY_YEAR.search(line)
        for each in SPELLINGS
        if (found := each.search(line))
    ]
    yield _the_only(_day(found) for line, found in dated if _CREDIT.search(line) and "。" not in line)
    yield _the_only(_day(found) for line, found in dated if _LONE_DATE.fullmatch(line.replace(found[0], "\0")))


def _is_marked_as_published(element: Landmark) -> bool:
    return element.get("itemprop") == "datePublished" or (element.tag == "time" and "pubdate" in element.attributes)


def _marked_up(times: list[LexborNode]) -> str | None:
    # A page with many times is a list, and none of them is its own.
    return parse_date(times[0].attrs.sget("datetime") or times[0].text()) if 0 < len(times) <= 2 else None


def _the_only(dates: Iterable[str | None]) -> str | None:
    distinct = set(dates) - {None}
    return distinct.pop() if len(distinct) == 1 else None


def _day(found: re.Match[str]) -> str | None:
    try:
        day = date(int(found["year"]), month_number(found["month"]), int(found["day"]))
    except ValueError:
        return None
    # Publishing systems fill an unknown date with 1970.
    return day.isoformat() if day.year > 1970 else None
