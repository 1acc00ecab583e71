"""Finds the date on which a page was published. An ambiguous page gets no date, since a wrong one is worse."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, time, timedelta, timezone

from selectolax.lexbor import LexborNode

from sitecrawler.extract.element_index import ElementIndex, IndexedElement
from sitecrawler.extract.layout import TextLayout

MONTH_ABBREVIATIONS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
MONTH = (
    "(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
YEAR = r"(?P<year>(?:19|20)\d\d)"
DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
# A date such as 01/02/2024 is left out, because the order of its day and month is ambiguous.
FULL_DATE_PATTERNS = [
    re.compile(rf"(?<!\d){pattern}(?!\d)", re.IGNORECASE)
    for pattern in (
        rf"{YEAR}\s*[-/.年]\s*(?P<month>\d\d?)\s*[-/.月]\s*(?P<day>\d\d?)日?",
        rf"\b{MONTH} {DAY},? {YEAR}",
        rf"{DAY} {MONTH},? {YEAR}",
    )
]
TIME_OF_DAY = re.compile(
    r"(?P<half>上午|下午|晚上)?\s*(?<!\d)(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d)(?:[.,]\d+)?)?(?: ?(?P<latin_half>[ap])\.?m(?![a-z])\.?)?",
    re.IGNORECASE,
)

_TIME_SEPARATOR = re.compile(r"T|,?(?: at)?\s*")
_UTC_OFFSET = re.compile(r"(?: ?(?:UTC|GMT) ?| ?(?=[+-]\d\d))([+-])(0?\d|1[0-4])(?::?([0-5]\d))?(?![\d:])")
_UTC_NAME = re.compile(r" ?(?:Z|UTC?|GMT)(?![A-Za-z])")
_META_NAMES = frozenset(
    """article:published_time og:published_time datepublished pubdate publishdate publish_date publish-date
    publication_date firstpublishedtime date dc.date dc.date.issued dcterms.date dcterms.issued
    dcterms.created citation_publication_date""".split()
)
_ANY_YEAR = re.compile(YEAR)
_ISO_DATETIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")
_JSON_LD_DATE = re.compile(r'"datePublished"\s*:\s*"([^"]+)"')
_PUBLISHED_LABEL = re.compile(
    r"(?:(?:发布|發[布佈]|发表|發表|发文|添加|录入|创建|信息)(?:时间|日期|時間|于|於)|公告(?:时间|日期)"
    r"|\b(?:published|posted|publication date)(?: on| at)?)[\s:：\]】]*",
    re.IGNORECASE,
)
_BYLINE_WORDS = re.compile(r"作者|来源|编辑|点击|浏览|阅读|^by ", re.IGNORECASE)
# Matches a line that holds only a date, which is replaced by \0. "Closing date: …" and "时间：…上午九点" do not match.
_LONE_DATE = re.compile(
    r"(?:(?:更新)?(?:时间|日期)|date)?[\s:：\[(（【]*\0[\s\])）】]*(?:\d\d?:\d\d(?::\d\d)?)?", re.IGNORECASE
)
_URL_DATE = re.compile(rf"[/_t-]{YEAR}[/-]?(?P<month>[01]\d)[/-]?(?P<day>[0-3]\d)(?=[/_.-]|$)")
_TIMES_OUTSIDE_COMMENTS = 'time:not(body > footer *, aside *, [class*="comment-"] *, [id*="comment"] *, .comment *)'
# A byline is looked for this many lines above and below the start of the main text.
_BYLINE_DISTANCE = 8
_MAX_BYLINE_LENGTH = 160


def find_publication_date(
    page: ElementIndex, layout: TextLayout, main_lines: list[int], headline: str, url: str
) -> str | None:
    """Return a page's publication date in ISO 8601, from its metadata, byline, <time> tags or URL, or None.

    `lines` is the page's visible text. The byline is sought around `text_start`, the index of the main text's first
    line. Only an ISO 8601 value on the page gives a time of day.
    """
    text_start = main_lines[0] if main_lines else 0
    return next(filter(None, _iter_candidates(page, layout.lines, text_start, url)), None)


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


def _iter_candidates(page: ElementIndex, lines: list[str], text_start: int, url: str) -> Iterator[str | None]:
    """Yield the date from each possible source, the most reliable first. A source with no date may yield None."""
    for meta in page.find_by_tag("meta"):
        if not _META_NAMES.isdisjoint(meta.get(attribute).lower() for attribute in ("name", "property", "itemprop")):
            yield _parse_leading_date(meta.get("content"))
    for script in page.find_by_tag("script"):
        if script.get("type").lower() == "application/ld+json":
            yield from map(_parse_leading_date, _JSON_LD_DATE.findall(script.node.text()))
    yield _parse_date_elements([element.node for element in page.elements if _is_marked_as_published(element)])

    nearby = lines[max(text_start - _BYLINE_DISTANCE, 0) : text_start + _BYLINE_DISTANCE]
    bylines = [line for line in nearby if len(line) <= _MAX_BYLINE_LENGTH]
    if any(map(_ANY_YEAR.search, bylines)):
        text = "\n".join(bylines)
        yield _get_only_date(_parse_leading_date(text[label.end() :]) for label in _PUBLISHED_LABEL.finditer(text))
    if page.find_by_tag("time"):
        yield _parse_date_elements(page.root.css(_TIMES_OUTSIDE_COMMENTS))
    if in_url := _URL_DATE.search(url):
        yield _format_date(in_url)

    dated = [
        (line, match)
        for line in bylines
        if _ANY_YEAR.search(line)
        for pattern in FULL_DATE_PATTERNS
        if (match := pattern.search(line))
    ]
    yield _get_only_date(_format_date(match) for line, match in dated if _is_credit_line(line))
    yield _get_only_date(_format_date(match) for line, match in dated if _is_lone_date(line, match[0]))


def _is_marked_as_published(element: IndexedElement) -> bool:
    return element.get("itemprop") == "datePublished" or (element.tag == "time" and "pubdate" in element.attributes)


def _is_credit_line(line: str) -> bool:
    """Return whether `line` names an author, a source or a view count, and has no Chinese full stop."""
    return bool(_BYLINE_WORDS.search(line)) and "。" not in line


def _is_lone_date(line: str, date_text: str) -> bool:
    return bool(_LONE_DATE.fullmatch(line.replace(date_text, "\0")))


def _parse_date_elements(nodes: list[LexborNode]) -> str | None:
    """Return the date in the first of `nodes`, or None if it has none. Over two nodes give None: they date a list."""
    return _parse_leading_date(nodes[0].attrs.sget("datetime") or nodes[0].text()) if 0 < len(nodes) <= 2 else None


def _parse_leading_date(text: str) -> str | None:
    """Return the date that `text` starts with as ISO 8601, or None. A time is kept only if `text` is ISO 8601 too."""
    text = text.strip()
    day = next((_format_date(match) for pattern in FULL_DATE_PATTERNS if (match := pattern.match(text))), None)
    if day and _ISO_DATETIME.match(text):
        return add_time_of_day(date.fromisoformat(day), text[len(day) :]).isoformat()
    return day


def _parse_zone(text: str) -> timezone | None:
    if offset := _UTC_OFFSET.match(text):
        delta = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-delta if offset[1] == "-" else delta)
    return UTC if _UTC_NAME.match(text) else None


def _get_only_date(dates: Iterable[str | None]) -> str | None:
    """Return the date on which all of `dates` agree, ignoring None, or None if they disagree."""
    distinct = set(dates) - {None}
    return distinct.pop() if len(distinct) == 1 else None


def _format_date(match: re.Match[str]) -> str | None:
    """Return the year, month and day groups of `match` as an ISO date, or None if it is invalid or before 1971."""
    try:
        day = date(int(match["year"]), parse_month(match["month"]), int(match["day"]))
    except ValueError:
        return None
    # Content management systems show an unknown date as 1970.
    return day.isoformat() if day.year > 1970 else None
