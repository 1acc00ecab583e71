"""Finds the dates that a reader sees around a page's headline, and at the ends of its main text."""

import re
from collections.abc import Iterable

from selectolax.lexbor import LexborNode

from sitecrawler.extract.dates.bylines import (
    MAX_BYLINE_LENGTH,
    BylineDate,
    DateRole,
    announces_event,
    get_previous_line,
    is_list_row,
    is_other_date,
    read_byline,
)
from sitecrawler.extract.dates.formats import find_dates, may_hold_date
from sitecrawler.extract.dates.spellings import may_show_any_date, rewrite_dates
from sitecrawler.extract.element_index import ElementIndex
from sitecrawler.extract.headlines.candidates import find_text_start, locate_headline
from sitecrawler.extract.headlines.title_parts import is_section_name, is_site_name
from sitecrawler.extract.keywords import CHINESE_WEEKDAY
from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.main_text.layout import TextLayout
from sitecrawler.extract.text import has_chinese, normalize_space
from sitecrawler.extract.tree import get_names, iter_ancestors

_ASIDE_NAME = lazy_regex(r"comment|related|sidebar|widget|event|(?<![\w-])(?:site-?)?footer", re.IGNORECASE)
# A longer link is an article's title.
_MAX_NAME_LENGTH = 25
_LONE_DATE = lazy_regex(r"\d{4}[\d\s:./年月日-]{4,}")
_SIGNATURE_DATE = lazy_regex(r"\d{4} ?年 ?\d\d? ?月 ?\d\d? ?日")
_SIGNER = lazy_regex(
    r"[\w（）() ]{1,40}(?:[局厅处室部科院校会所站]|公司|中心|政府|[大中小]学|集团|办)(?:[(（]盖?章[)）])?"
)
_DATE_AND_WEEKDAY = lazy_regex(rf"^(\d{{4}}[\d ./年月日-]{{4,}}){CHINESE_WEEKDAY}")
_EVENT_TIME = lazy_regex(r"(?:时\s*间|日\s*期)\s*[:：].*\d ?[月/.-] ?\d")
_BREADCRUMB = lazy_regex(r"位置\s*[:：]|首页\s*[-–>»›/]")
_MIN_MENU_LINKS = 4
_MIN_ROW_TITLE_LENGTH = 10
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
# Wrappers, icons and white space may stand between a <time> and its label.
_MAX_NODES_TO_LABEL = 10


def may_show_date(layout: TextLayout, main_lines: list[int]) -> bool:
    """Return whether a page has something like a date where `VisibleDates` would look. Most pages of manuals do not."""
    start, end = find_text_start(layout, main_lines), main_lines[-1] + 1 if main_lines else 0
    top = start + _LINES_TO_HEADLINE + _LABEL_DISTANCE
    lines = layout.lines[:top] + layout.lines[max(end - _LABEL_DISTANCE, top) : end + _LABEL_DISTANCE]
    return may_show_any_date([line[:MAX_BYLINE_LENGTH] for line in lines])


class VisibleDates:
    """Reads the bylines of one page. Rows of lists, the site's header and its footer are left out."""

    def __init__(
        self, page: ElementIndex, layout: TextLayout, main_lines: list[int], headline: str, language: str
    ) -> None:
        self._layout = rewrite_dates(layout, is_chinese=has_chinese(headline))
        self._start = find_text_start(layout, main_lines)
        self._end = main_lines[-1] + 1 if main_lines else 0
        self._headline = locate_headline(layout, self._start, headline) or self._find_h1()
        self._top = self._headline or range(self._start, self._start)
        self._above = range(max(self._top.start - _LINES_ABOVE, 0), self._top.start)
        self._below = self._find_lines_below()
        # A date under the name of a site or a section is more likely today's than a byline.
        self._is_section = is_section_name(headline)
        is_name = self._is_section or is_site_name(headline, ()) or self._count_links(self._below) >= _MIN_MENU_LINKS
        self._under_headline = self._below[:2] if self._headline and not is_name else range(0)
        self.language = language
        self._dated_lines: dict[int, str | None] = {}
        self._readings: dict[tuple[int, bool], list[BylineDate]] = {}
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
            # A bare date beats a document's own only as a byline above it.
            issued = next((index for index, each in found if each.role is DateRole.ISSUED), indexes.stop)
            found = [(index, each) for index, each in found if each.role is not DateRole.BARE or index < issued]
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

    def find_in_text(self, role: DateRole) -> str | None:
        """Return the one date with this role's label among the fields at the top or the end of the main text."""
        top = range(max(self._top.start - _LABEL_DISTANCE, 0), self._start + _LINES_TO_HEADLINE + _LABEL_DISTANCE)
        end = range(max(self._end - _LABEL_DISTANCE, 0), self._end)
        found = self._read(sorted(index for index in {*top, *end} if index < self._end), False)
        return get_only_date(
            each.value
            for index, each in found
            if each.role is role and not (is_list_row(self._layout, index) or self._is_in_aside(index))
        )

    def find_signature(self) -> str | None:
        """Return the date under the name of the body that signs a Chinese notice. Attachments may follow it."""
        lines = self._layout.lines
        signed = [
            index
            for index in range(self._top.stop + 1, self._end)
            if _SIGNATURE_DATE.fullmatch(lines[index]) and _SIGNER.fullmatch(lines[index - 1])
        ]
        cells = {block.start for block in self._layout.find_blocks("td")}
        return self._choose(self._read([index for index in signed if index not in cells], False))

    def shows_other_date(self, time: LexborNode) -> bool:
        """Return whether the text around a <time> element shows that it does not date the page."""
        lines, text = self._layout.lines, normalize_space(time.text())
        if not text:  # A script fills it in, so it is on no line.
            return is_other_date(_find_text_before(time), "", "", is_event=False)
        blocks = {block.node.mem_id: block for block in self._layout.blocks}
        block = next((blocks[node.mem_id] for node in iter_ancestors(time) if node.mem_id in blocks), None)
        if block is None:
            return False
        for index in range(block.start, block.end):
            before, found, after = lines[index].partition(text)
            if found:
                label, is_event = self._get_previous_line(index), self._is_event(index)
                return is_other_date(before[-MAX_BYLINE_LENGTH:], after, label, is_event=is_event)
        return False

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
        innermost = next(self._layout.iter_blocks_around(index, index))
        if innermost.tag in ("td", "li", "pre") and index < self._end and not _SIGNATURE_DATE.fullmatch(lines[index]):
            return True
        return self._is_in_aside(index)

    def _is_in_aside(self, index: int) -> bool:
        return any(
            block.tag in ("blockquote", "aside") or _ASIDE_NAME.search(get_names(block.node))
            for block in self._layout.iter_blocks_around(index, index)
            if self._start < block.start
        )

    def _find_h1(self) -> range:
        """Return the lines of the last <h1> up to the main text's start, unless it is too far from it."""
        nearby = range(self._start - 2 * _LINES_TO_HEADLINE, self._start + _END_LINES)
        headings = [block for block in self._layout.find_blocks("h1") if block.start in nearby]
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
        found: list[tuple[int, BylineDate]] = []
        for index in indexes:
            if (line := self._get_dated_line(index)) is None:
                continue
            if (key := (index, in_any_language)) not in self._readings:
                self._readings[key] = self._read_line(index, line, in_any_language)
            # Lone dates in a run are the cells of a table's row, whose labels are in another row.
            is_lone = self._readings[key] and _LONE_DATE.fullmatch(line)
            if found or not (is_lone and _LONE_DATE.fullmatch(self._get_previous_line(index))):
                found += [(index, each) for each in self._readings[key]]
        return found

    def _read_line(self, index: int, line: str, in_any_language: bool) -> list[BylineDate]:
        previous, is_event = self._get_previous_line(index), self._is_event(index)
        if index in self._under_headline and not is_event:
            line = _DATE_AND_WEEKDAY.sub(r"\1 ", line)  # Elsewhere, a weekday marks an event or the site's clock.
        dates = read_byline(line, previous, self.language, in_any_language=in_any_language, is_event=is_event)
        return [each for each in dates if each.role is not DateRole.BARE or self._may_be_byline(index)]

    def _get_previous_line(self, index: int) -> str:
        return "" if index - 1 in self._headline else get_previous_line(self._layout.lines, index)

    def _is_event(self, index: int) -> bool:
        """Return whether a line is among an event's fields, and is not a byline above the event's own date."""
        lines = self._layout.lines
        is_byline = index == self._headline.stop and any(map(_EVENT_TIME.search, lines[index + 1 : self._below.stop]))
        return not is_byline and announces_event(lines, index)

    def _may_be_byline(self, index: int) -> bool:
        """Return whether a bare date is neither the site's clock, nor that of a row in a section's short list."""
        beside = self._layout.link_lengths[max(index - 2, self._top.stop) : index + 3]
        return not (self._is_clock(index) or (self._is_section and max(beside, default=0) >= _MIN_ROW_TITLE_LENGTH))

    def _count_links(self, indexes: range) -> int:
        """Count the lines that are mostly a link."""
        return sum(map(self._layout.is_mostly_links, indexes))

    def _is_clock(self, index: int) -> bool:
        """Return whether a line above the headline is in the site's header, by its place alone.

        It is if a breadcrumb follows it, or if no element holds it and the headline without the site's menu too.
        """
        lines, top = self._layout.lines, self._headline.start
        if index >= top:
            return False
        if any(map(_BREADCRUMB.search, lines[index:top])):
            return True
        shared = next(self._layout.iter_blocks_around(index, top))
        links = self._count_links(range(shared.start, top))
        is_whole_page = shared.tag in ("body", "html") and self._end < len(lines)
        return is_whole_page or (shared.tag not in ("article", "header") and links >= _MIN_MENU_LINKS)

    def _get_dated_line(self, index: int) -> str | None:
        """Return the start of a line, or None if it has no date, is the headline, or is preformatted like code."""
        if index not in self._dated_lines:
            line = self._layout.lines[index][: MAX_BYLINE_LENGTH + 1]
            if self._times and (text := next((text for text in self._times if text in line), None)):
                line = line.replace(text, f" {self._times[text]} ").strip()
            is_dated = "\n" not in line and index not in self._headline and may_hold_date([line])
            self._dated_lines[index] = line if is_dated else None
        return self._dated_lines[index]

    def _is_in_banner(self, index: int) -> bool:
        """Return whether a line is in the site's header, where a date is today's, or in the page's footer."""
        top, end = self._top.start, self._end
        return any(
            (block.end <= top and _is_banner(block.node)) or (block.start >= end and block.tag == "footer")
            for block in self._layout.iter_blocks_around(index, index)
        )


def get_only_date(dates: Iterable[str | None]) -> str | None:
    """Return the first of `dates` if all are on one day, ignoring None, or else None."""
    values = list(filter(None, dates))
    return values[0] if len({value[:10] for value in values}) == 1 else None


def _find_text_before(node: LexborNode) -> str:
    """Return the end of the nearest text before an element, or "" if that is the headline or is not close by."""
    for _ in range(_MAX_NODES_TO_LABEL):
        if (previous := node.prev) is None:
            if node.parent is None:
                break
            node = node.parent
        elif (node := previous).tag == "h1":
            break
        elif text := normalize_space(node.text()).strip(":： "):
            return text[-MAX_BYLINE_LENGTH:]
    return ""


def _is_banner(node: LexborNode) -> bool:
    names = get_names(node).lower().split()
    is_page_header = node.tag == "header" and node.parent is not None and node.parent.tag != "article"
    return is_page_header or not {"header", "masthead", "top", "topbar", "top-bar", "site-header"}.isdisjoint(names)
