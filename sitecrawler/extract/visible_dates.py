"""Finds the dates that a reader sees around a page's headline, and at the ends of its main text."""

import re
from collections.abc import Iterable

from selectolax.lexbor import LexborNode

from sitecrawler.extract.bylines import MAX_BYLINE_LENGTH, BylineDate, DateRole, is_list_row, read_byline
from sitecrawler.extract.date_formats import find_dates, may_hold_date
from sitecrawler.extract.element_index import ElementIndex
from sitecrawler.extract.headline_candidates import find_text_start, locate_headline
from sitecrawler.extract.layout import TextLayout
from sitecrawler.extract.text import normalize_space

_ASIDE_NAME = re.compile(r"comment|related|sidebar|widget|event|(?<![\w-])(?:site-?)?footer", re.IGNORECASE)
# A longer link is an article's title.
_MAX_NAME_LENGTH = 25
_LONE_DATE = re.compile(r"\d{4}[\d\s:./年月日-]{4,}")
_SIGNATURE_DATE = re.compile(r"\d{4} ?年 ?\d\d? ?月 ?\d\d? ?日")
# A date with no label counts only this many lines above and below the headline.
_LINES_ABOVE, _LINES_BELOW = 3, 10
# A labelled date counts this many lines from the headline, and from either end of the main text.
_LABEL_DISTANCE = 12
# A signature or a credit is within this many lines of the main text's end.
_END_LINES = 3
# A headline is seldom further than this below the start of the main text.
_LINES_TO_HEADLINE = 20
# The dates in this many lines after a byline's first must agree with it.
_BYLINE_LINES = 4
_MAX_TIME_ELEMENTS = 50


def may_show_date(layout: TextLayout, main_lines: list[int]) -> bool:
    """Return whether a page has something like a date where `VisibleDates` would look. Most pages of manuals do not."""
    start, end = find_text_start(layout, main_lines), main_lines[-1] + 1 if main_lines else 0
    top = start + _LINES_TO_HEADLINE + _LABEL_DISTANCE
    lines = layout.lines[:top] + layout.lines[max(end - _LABEL_DISTANCE, top) : end + _LABEL_DISTANCE]
    return may_hold_date([line[:MAX_BYLINE_LENGTH] for line in lines])


class VisibleDates:
    """Reads the bylines of one page. Rows of lists, the site's header and its footer are left out."""

    def __init__(
        self, page: ElementIndex, layout: TextLayout, main_lines: list[int], headline: str, language: str
    ) -> None:
        self._layout = layout
        self._start = find_text_start(layout, main_lines)
        self._end = min(main_lines[-1] + 1, len(layout.lines)) if main_lines else 0
        self._headline = locate_headline(layout, self._start, headline) or self._find_h1()
        self._top = self._headline or range(self._start, self._start)
        self._above = range(max(self._top.start - _LINES_ABOVE, 0), self._top.start)
        self._below = self._find_lines_below()
        self.language = language
        self._dated_lines: dict[int, str | None] = {}
        # A <time> may read "3 hours ago" or "May 4". Its machine-readable date is put in the place of that text.
        self._times = {
            text: dates[0].day.isoformat()
            for element in page.find_by_tag("time")[:_MAX_TIME_ELEMENTS]
            if (dates := find_dates(element.get("datetime")[:40]))
            and len(text := normalize_space(element.node.text())) > 2
            and not find_dates(text, self.language)
        }

    def find_by_headline(self, *roles: DateRole, in_any_language: bool = False) -> list[BylineDate]:
        """Return the dates of the first of `roles` that occurs under the headline, or else directly above it."""
        for indexes in (self._below, self._above):
            found = self._read(indexes, in_any_language)
            for role in roles:
                matches = [(index, each) for index, each in found if each.role is role]
                if matches and not is_list_row(self._layout, first := matches[0][0]) and not self._is_in_banner(first):
                    return [each for index, each in matches if index - first <= _BYLINE_LINES]
        return []

    def find_days_by_headline(self) -> set[str]:
        """Return every day that the lines above and under the headline give for the page, as YYYY-MM-DD."""
        return {each.value[:10] for _, each in self._read([*self._above, *self._below], False)}

    def find_labelled(self, *, in_any_language: bool = False) -> str | None:
        """Return the date that is labelled as published near the headline or the main text's start, or else its end."""
        everything = range(len(self._layout.lines))
        for centres in ((self._top.start, self._start), (self._end,)):
            windows = (everything[max(centre - _LABEL_DISTANCE, 0) : centre + _LABEL_DISTANCE] for centre in centres)
            found = self._read(sorted(set().union(*windows)), in_any_language)
            if matches := [(index, each) for index, each in found if each.role is DateRole.PUBLISHED]:
                return (
                    None
                    if is_list_row(self._layout, matches[0][0])
                    else get_only_date(each.value for _, each in matches)
                )
        return None

    def find_before_text(self) -> str | None:
        """Return the date of a byline that pictures or buttons have pushed away from the headline."""
        first = min(self._top.stop, max(self._start - _LINES_ABOVE, 0))
        found = self._read(
            range(max(first, self._start - 2 * _LINES_TO_HEADLINE), min(self._start + _END_LINES, self._end)), False
        )
        return self._choose([(index, each) for index, each in found if each.role is not DateRole.UPDATED])

    def find_at_end(self, *roles: DateRole) -> str | None:
        """Return the date with one of `roles` at the main text's end, such as the one under a notice's signature."""
        indexes = range(
            max(self._end - _END_LINES - 1, self._start), min(self._end + _END_LINES + 1, len(self._layout.lines))
        )
        return self._choose([(index, each) for index, each in self._read(indexes, False) if each.role in roles])

    def _choose(self, found: list[tuple[int, BylineDate]]) -> str | None:
        """Return the one day that these lines give, apart from rows, comments, cells, the header and the footer."""
        return get_only_date(
            each.value
            for index, each in found
            if not (is_list_row(self._layout, index) or self._is_in_banner(index) or self._is_aside(index))
        )

    def _is_aside(self, index: int) -> bool:
        """Return whether a line is data, a quotation or a comment, or the date of another page that it links to."""
        lines, link_lengths = self._layout.lines, self._layout.link_lengths
        if index >= self._end and any(
            link_lengths[near] > _MAX_NAME_LENGTH for near in range(index - 1, min(index + 2, len(lines)))
        ):
            return True
        around = [block for block in self._layout.blocks if block.start <= index < block.end]
        if around[0].tag in ("td", "li", "pre") and index < self._end and not _SIGNATURE_DATE.fullmatch(lines[index]):
            return True
        return any(
            block.tag in ("blockquote", "aside")
            or _ASIDE_NAME.search(f"{block.node.attrs.sget('class')} {block.node.attrs.sget('id')}")
            for block in around
            if block.start > self._start
        )

    def _find_h1(self) -> range:
        """Return the lines of the last <h1> up to the main text's start, unless it is too far from it."""
        nearby = range(self._start - 2 * _LINES_TO_HEADLINE, self._start + _END_LINES)
        headings = [block for block in self._layout.blocks if block.tag == "h1" and block.start in nearby]
        unlinked = [block for block in headings if not self._layout.link_lengths[block.start] and block.start > 0]
        return range(unlinked[-1].start, unlinked[-1].end) if unlinked else range(0)

    def _find_lines_below(self) -> range:
        """Return the lines under the headline that may hold a byline. A summary may precede it, but no more text."""
        lines, start = self._layout.lines, self._top.stop
        below = range(start, min(start + _LINES_BELOW, len(lines), max(self._end, start) + _END_LINES))
        paragraphs = [index for index in below if len(lines[index]) > MAX_BYLINE_LENGTH or lines[index].endswith("。")]
        return range(start, paragraphs[1] + 1) if len(paragraphs) > 1 else below

    def _read(self, indexes: Iterable[int], in_any_language: bool) -> list[tuple[int, BylineDate]]:
        """Return each date that these lines give for the page, with its line's index."""
        lines = self._layout.lines
        found: list[tuple[int, BylineDate]] = []
        for index in indexes:
            if (line := self._get_dated_line(index)) is None:
                continue
            previous = lines[index - 1] if index and index - 1 not in self._headline else ""
            if _LONE_DATE.fullmatch(previous) and _LONE_DATE.fullmatch(line) and not found:
                continue  # These are the cells of a table's row, whose labels are in another row.
            dates = read_byline(line, previous, self.language, in_any_language=in_any_language)
            found += [(index, each) for each in dates]
        return found

    def _get_dated_line(self, index: int) -> str | None:
        """Return the start of a line, or None if it has no date, is the headline, or is preformatted like code."""
        if index not in self._dated_lines:
            line = self._layout.lines[index][: MAX_BYLINE_LENGTH + 1]
            if text := next((text for text in self._times if text in line), None):
                line = line.replace(text, f" {self._times[text]} ").strip()
            is_dated = "\n" not in line and index not in self._headline and may_hold_date([line])
            self._dated_lines[index] = line if is_dated else None
        return self._dated_lines[index]

    def _is_in_banner(self, index: int) -> bool:
        """Return whether a line is in the site's header, where a date is today's, or in the page's footer."""
        top, end = self._top.start, self._end
        return any(
            block.start <= index < block.end
            and ((block.end <= top and _is_banner(block.node)) or (block.start >= end and block.tag == "footer"))
            for block in self._layout.blocks
        )


def get_only_date(dates: Iterable[str | None]) -> str | None:
    """Return the first of `dates` if all are on one day, ignoring None, or else None."""
    values = list(filter(None, dates))
    return values[0] if len({value[:10] for value in values}) == 1 else None


def _is_banner(node: LexborNode) -> bool:
    names = f"{node.attrs.sget('id')} {node.attrs.sget('class')}".lower().split()
    is_page_header = node.tag == "header" and node.parent is not None and node.parent.tag != "article"
    return is_page_header or not {"header", "masthead", "top", "topbar", "top-bar", "site-header"}.isdisjoint(names)
