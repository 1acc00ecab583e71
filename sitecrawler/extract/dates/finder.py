"""Finds the date on which a page was published. An ambiguous page gets no date, since a wrong one is worse."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date

from selectolax.lexbor import LexborNode

from sitecrawler.extract.dates.bylines import (
    MAX_BYLINE_LENGTH,
    DateRole,
    announces_event,
    format_date,
    get_previous_line,
    read_byline,
)
from sitecrawler.extract.dates.formats import ANY_YEAR, YEAR, find_dates
from sitecrawler.extract.dates.spellings import convert_digits
from sitecrawler.extract.dates.visible_dates import VisibleDates, get_only_date, may_show_date
from sitecrawler.extract.element_index import ElementIndex, IndexedElement
from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.main_text.layout import TextLayout
from sitecrawler.extract.text import normalize_space

_PUBLISHED_META = lazy_regex(
    r"(?:\w+[:.-])*(?:(?:first|date[_-]?)?publish(?:ed)?(?:[_-]?(?:time|date|at))?|pub[_-]?(?:date|time)"
    r"|publication[_-]?date)|(?:dc\.|dcterms\.|sailthru\.|citation_)?date|(?:dc\.date|dcterms)\.(?:issued|created)"
    r"|citation_publication_date"
)
_JSON_LD_DATE = lazy_regex(r'"datePublished"\s*:\s*"([^"]+)"')
_JSON_LD_MODIFIED = lazy_regex(r'"dateModified"\s*:\s*"([^"]+)"')
_SCRIPT_DATE = lazy_regex(r"""[pP]ub(?:lished|lish|lication)?_?(?i:date|time|at)["']?\s*[:=]\s*["']([^"']{8,40})["']""")
_COMPACT_DATE = lazy_regex(rf"{YEAR}(?P<month>[01]\d)(?P<day>[0-3]\d)(?:T?\d{{4,6}}Z?)?")
_URL_DATES = [
    lazy_regex(rf"[/_t-]{YEAR}[/-]?(?P<month>[01]\d)[/-]?(?P<day>[0-3]\d)(?=[/_.-]|$)"),
    lazy_regex(rf"/{YEAR}/(?P<month>\d\d?)/(?P<day>\d\d?)/(?:art_|[^\d/])"),
    lazy_regex(rf"/(?P<day>1[3-9]|[23]\d)-(?P<month>[01]\d)-{YEAR}(?=[/_.-]|$)"),
]
_TIMES_OUTSIDE_COMMENTS = 'time:not(body > footer *, aside *, [class*="comment-"] *, [id*="comment"] *, .comment *)'

# A document's date is at the top, or under the signature at the end.
_FIRST_LINES, _LAST_LINES = 8, 3
_BYLINE_ROLES = (DateRole.PUBLISHED, DateRole.CREDITED, DateRole.BARE)
# A byline that is later than the metadata by more than this is the date of a revision.
_MAX_DRAFT_DAYS = 30


def find_publication_date(
    page: ElementIndex, layout: TextLayout, main_lines: list[int], headline: str, url: str
) -> str | None:
    """Return a page's publication date in ISO 8601, from its metadata, byline, <time> tags or URL, or None.

    Only an ISO 8601 value on the page gives a time of day.
    """
    language = _get_language(page)
    stated = list(filter(None, _iter_metadata(page, language)))
    if not (page.find_by_tag("time") or may_show_date(layout, main_lines)):
        return next(iter(stated), None) or _find_url_date(url) or _find_script_date(page)
    visible = VisibleDates(page, layout, main_lines, headline, language)
    return (
        _reconcile(stated, visible, page) if stated else next(filter(None, _iter_candidates(page, visible, url)), None)
    )


def find_document_date(lines: list[str], url: str) -> str | None:
    """Return the date of a document, such as a PDF, from its first and last lines or its URL, or None."""
    edges = list(map(convert_digits, lines[:_FIRST_LINES] + lines[_FIRST_LINES:][-_LAST_LINES:]))
    found = [
        each
        for index, line in enumerate(edges)
        for each in read_byline(line, get_previous_line(edges, index), is_event=announces_event(edges, index))
    ]
    published, credited, issued, bare = (
        get_only_date(each.value for each in found if each.role is role)
        for role in (DateRole.PUBLISHED, DateRole.CREDITED, DateRole.ISSUED, DateRole.BARE)
    )
    return published or _find_url_date(url) or credited or issued or bare


def _iter_candidates(page: ElementIndex, visible: VisibleDates, url: str) -> Iterator[str | None]:
    """Yield the date from each source other than metadata, the most reliable first. One with none may yield None."""
    times = page.root.css(_TIMES_OUTSIDE_COMMENTS) if page.find_by_tag("time") else []
    in_time = _parse_date_elements(times, visible.language)
    if in_time and visible.shows_other_date(times[0]):
        in_time = None
    shown = visible.find_by_headline(*_BYLINE_ROLES, DateRole.ISSUED) or visible.find_by_headline(DateRole.DATELINE)
    labelled = get_only_date(each.value for each in shown if each.role is DateRole.PUBLISHED)
    if day := labelled or visible.find_labelled() or get_only_date(each.value for each in shown):
        yield in_time if in_time and in_time.startswith(day) else day
    yield in_time
    yield _find_url_date(url)
    if shown:  # They disagree.
        return
    shown = visible.find_by_headline(*_BYLINE_ROLES, DateRole.DATELINE, in_any_language=True)
    yield get_only_date(each.value for each in shown)
    yield visible.find_labelled(in_any_language=True)
    yield visible.find_before_text()
    yield visible.find_in_text(DateRole.PUBLISHED)
    yield visible.find_in_text(DateRole.ISSUED)
    yield visible.find_signature()
    yield visible.find_at_end(*_BYLINE_ROLES)
    yield _find_script_date(page)
    yield get_only_date(each.value for each in visible.find_by_headline(DateRole.UPDATED, in_any_language=True))
    yield visible.find_at_end(DateRole.UPDATED)


def _iter_metadata(page: ElementIndex, language: str) -> Iterator[str | None]:
    """Yield the publication dates that a page states for machines: in <meta>, JSON-LD, microdata and microformats."""
    for meta in page.find_by_tag("meta"):
        if ANY_YEAR.search(content := meta.get("content")):
            names = (meta.get(attribute).lower() for attribute in ("name", "property", "itemprop"))
            if any(map(_PUBLISHED_META.fullmatch, names)):
                yield _parse_value(content)
    yield from map(_parse_value, _find_in_json_ld(page, _JSON_LD_DATE))
    yield _parse_date_elements(
        [element.node for element in page.elements if _is_marked_as_published(element)], language
    )


def _reconcile(stated: list[str], visible: VisibleDates, page: ElementIndex) -> str:
    """Return the date of a page whose metadata has the `stated` dates, the most reliable first.

    A byline that differs decides, since metadata is often in UTC, or is the day on which a draft was begun or the page
    was built. But a later byline does not if it seems to show the day of the last change. Nor does a bare date that
    is over a day off, as it may be an event's or a photo's, unless other metadata has it too.
    """
    shown = visible.find_by_headline(*_BYLINE_ROLES)
    byline = get_only_date(each.value for each in shown)
    if not byline or stated[0][:10] in visible.find_days_by_headline():
        return stated[0]
    days_later = (date.fromisoformat(byline[:10]) - date.fromisoformat(stated[0][:10])).days
    in_metas = (meta.get("content") for meta in page.find_metas("property", "article:modified_time"))
    modified = {value[:10] for value in (*in_metas, *_find_in_json_ld(page, _JSON_LD_MODIFIED))}
    if days_later > 1 and (byline[:10] in modified or days_later > _MAX_DRAFT_DAYS):
        return stated[0]
    is_doubtful = abs(days_later) > 1 and shown[0].role is DateRole.BARE
    return next((value for value in stated if value[:10] == byline[:10]), stated[0] if is_doubtful else byline)


def _find_in_json_ld(page: ElementIndex, pattern: re.Pattern[str]) -> list[str]:
    return [value for source in page.iter_json_ld() for value in pattern.findall(source)]


def _is_marked_as_published(element: IndexedElement) -> bool:
    if element.tag in ("time", "abbr") and (
        "pubdate" in element.attributes or "published" in element.get("class").split()
    ):
        return True
    return element.tag != "meta" and "datePublished" in element.get("itemprop")


def _parse_date_elements(nodes: list[LexborNode], language: str) -> str | None:
    """Return the date in the first of `nodes`, or None if it has none. Over two nodes give None: they date a list."""
    if not 0 < len(nodes) <= 2:
        return None
    values = (*(nodes[0].attrs.sget(name) for name in ("datetime", "content", "title")), nodes[0].text())
    return next(filter(None, (_parse_value(value, language) for value in values)), None)


def _parse_value(text: str, language: str = "") -> str | None:
    """Return as ISO 8601 the first date in a value that is known to be one, or None."""
    text = normalize_space(text[:1000])[:MAX_BYLINE_LENGTH]
    if compact := _COMPACT_DATE.fullmatch(text):
        return _format_match(compact)
    return next((format_date(day, text[start:]) for day, start, _ in find_dates(text, language)), None)


def _find_script_date(page: ElementIndex) -> str | None:
    """Return the date that a page's scripts give under a name such as `publishedDate`, if they give only one."""
    scripts = (script.node.text() for script in page.find_by_tag("script") if "src" not in script.attributes)
    return get_only_date(_parse_value(value) for script in scripts for value in _SCRIPT_DATE.findall(script))


def _find_url_date(url: str) -> str | None:
    return next((_format_match(match) for pattern in _URL_DATES if (match := pattern.search(url))), None)


def _format_match(match: re.Match[str]) -> str | None:
    """Return the year, month and day groups of `match` as an ISO date, or None if it is invalid or before 1971."""
    with suppress(ValueError):
        if (day := date(int(match["year"]), int(match["month"]), int(match["day"]))).year > 1970:
            return day.isoformat()
    return None


def _get_language(page: ElementIndex) -> str:
    """Return the language tag of a page's <html> in lower case, or "" if it has none."""
    root = page.root if isinstance(page.root, LexborNode) else page.root.root
    return (root.attrs.sget("lang") if root else "").strip().lower().replace("_", "-")
