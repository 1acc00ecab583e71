"""Finds the count of rows that a list states about itself, in a header, in JSON or in its pager's words."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from sitecrawler.extract.selection.nodes import MarkupNode

_HEADERS = ("x-wp-total", "x-total-count")
# The JSON keys that hold the number of rows in a whole list.
TOTAL_ROWS_KEY = re.compile(
    r"_?total_?(?:count|elements|items|records?|results|rows?|hits|num|size|entries)?"
    r"|(?:records?|rows?|items?)_?(?:total|count)|num_?found",
    re.IGNORECASE,
)
_DIGITS = re.compile(r"[0-9]{1,9}")

# White space, entities and tags that may stand between two words.
_GAP = r"(?:\s|&nbsp;?|&#160;|<[^<>]{1,200}>){0,40}+"
_COUNT = r"([0-9]{1,3}(?:,[0-9]{3}){1,2}|[0-9]{1,9})"
# Each of these starts with a literal, for which the regex engine scans quickly. The likeliest wording comes first.
_WORDINGS = (
    re.compile(rf"共{_GAP}(?:有|计|計|找到)?[:：]?{_GAP}{_COUNT}{_GAP}[条條篇项項]"),
    re.compile(rf"of{_GAP}{_COUNT}{_GAP}(?:results|items|entries|records)\b"),
    re.compile(rf"[总總](?:[数數计計共]|[条條][数數]|记录数?){_GAP}[:：]?{_GAP}{_COUNT}(?![\d,]|{_GAP}[页頁元人次])"),
    re.compile(
        rf"otal(?<=[Tt]otal)(?: (?:items|records|results|entries))?{_GAP}:{_GAP}{_COUNT}(?![\d,.]\d|{_GAP}pages)"
    ),
    re.compile(rf"howing{_GAP}\d+{_GAP}(?:-|–|to){_GAP}\d+{_GAP}of{_GAP}{_COUNT}"),
)
# This is matched against the text before a word such as "results".
_COUNT_AT_END = re.compile(rf"(?<![\w,.-]){_COUNT}{_GAP}\Z")
_RESULTS = re.compile(r"(?:results|items|records|entries)\b(?=\s*(?:[<.:|(]|found|for|in total|$))", re.IGNORECASE)
_OTHER_THINGS = "评论|評論|留言|回复|回覆|跟帖|访问|訪問|访客|浏览|点击|comment|repl[iy]|visit"
_OTHER_THING_AFTER = re.compile(rf"{_GAP}.{{0,2}}(?:{_OTHER_THINGS})", re.IGNORECASE)
_OTHER_THING_BEFORE = re.compile(rf"(?:{_OTHER_THINGS})\w{{0,3}}[:：(（]?{_GAP}[(（]?\Z", re.IGNORECASE)
_CONTEXT_LENGTH = 120


def find_stated_rows(page: MarkupNode, headers: Mapping[str, str], rows_on_page: int) -> int | None:
    """Return the number of rows that a list page says its list has, or None if it does not say.

    The count is only a hint, since no config has selected it. One that is below `rows_on_page` is of something else.
    """
    return next((count for count in _iter_counts(page, headers) if count >= rows_on_page), None)


def _iter_counts(page: MarkupNode, headers: Mapping[str, str]) -> Iterator[int]:
    """Yield each number that may be the count of rows, the likeliest first."""
    yield from (int(headers[name]) for name in _HEADERS if _DIGITS.fullmatch(headers.get(name, "")))
    if page.data is None:
        yield from _iter_worded_counts(page.source)
    elif isinstance(page.data, dict):
        for members in (page.data, *(value for value in page.data.values() if isinstance(value, dict))):
            yield from _iter_json_counts(members)


def _iter_json_counts(members: dict[str, Any]) -> Iterator[int]:
    for key, value in members.items():
        is_count = isinstance(value, int | str) and TOTAL_ROWS_KEY.fullmatch(key)
        if is_count and _DIGITS.fullmatch(str(value)):
            yield int(value)


def _iter_worded_counts(markup: str) -> Iterator[int]:
    """Yield the counts in phrases such as "共 123 条", from the end of the page, where a pager is, to its start."""
    for wording in _WORDINGS:
        for match in reversed(list(wording.finditer(markup))):
            before = markup[max(match.start() - _CONTEXT_LENGTH, 0) : match.start()]
            if not (_OTHER_THING_AFTER.match(markup, match.end()) or _OTHER_THING_BEFORE.search(before)):
                yield int(match[1].replace(",", ""))
    for word in reversed(list(_RESULTS.finditer(markup))):
        start = word.start()
        if count := _COUNT_AT_END.search(markup, max(start - _CONTEXT_LENGTH, 0), start):
            yield int(count[1].replace(",", ""))
