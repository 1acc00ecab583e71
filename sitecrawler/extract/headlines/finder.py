"""Finds a page's headline, by comparing the titles that it states with the text that it shows.

Only the page itself is evidence. Its site's other pages would show what is boilerplate, but the headline would then
depend on which of them had been fetched before it.
"""

import re
from functools import cached_property
from urllib.parse import SplitResult, urlsplit

from sitecrawler.extract.boilerplate import split_title
from sitecrawler.extract.dates.bylines import MAX_BYLINE_LENGTH, is_byline, is_list_row
from sitecrawler.extract.dates.formats import may_hold_date
from sitecrawler.extract.element_index import ElementIndex
from sitecrawler.extract.headlines.candidates import (
    LONG_BYTES,
    Candidate,
    find_opening_heading,
    find_text_start,
    get_window,
    iter_candidates,
)
from sitecrawler.extract.headlines.title_parts import (
    TitleSpan,
    find_page_numbers,
    is_section_name,
    is_site_name,
    iter_spans,
    make_key,
    split_names,
    split_parts,
    strip_markup,
    strip_site_name,
)
from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.main_text.layout import TextLayout
from sitecrawler.extract.responses.soft_errors import detect_soft_error, is_message_sized
from sitecrawler.extract.text import has_chinese, normalize_space, shorten

MAX_TITLE_LENGTH = 500

_MAX_MESSAGE_LINES = 200
# A longer text that no markup sets off is a paragraph.
_MAX_PLAIN_LENGTH = 90
# A byline is at most this many lines under its headline.
_BYLINE_DISTANCE = 4
# This matches breadcrumbs, sentences, numbered sections, salutations and the labelled fields of a byline.
_NOT_A_HEADLINE = lazy_regex(
    r"位置\s*[:：]|首页\s*[-–>»›/]|[>»›].*[>»›]|[。；：:]$|^[一二三四五六七八九十]+、"
    r"|^项目概况$|(?:联系方式|地址|名称|电话)$|^https?://|：[ -~]+$"
    r"|^\W*(?:\w{0,4}(?:作者|来源|编辑|时间|日期|次数|[点击浏览阅读]{2}[数量]?|字[体号]|编号|文号)\s*[:：]|[Bb]y )"
)
_TITLE_FIELD = lazy_regex(r"(?:信息|公文|文件)?标\s*题\s*[:：]?")
_COPYRIGHT_WORDS = lazy_regex(r"copyright|©|版权所有|主办单位|\d+", re.IGNORECASE)
_FOOTER_LINES = 12
_HOME_PATH = lazy_regex(r"/?(?:(?:index|default)\.\w+)?", re.IGNORECASE)


def find_headline(page: ElementIndex, layout: TextLayout, main_lines: list[int], url: str) -> str:
    """Return a page's headline without the names of its site and section, or "" if it has no title and no heading.

    A short page keeps its whole <title> if only that shows it to be an error or login page, so that it is still caught.
    So does a print version, which near-duplicate detection knows by its title.
    """
    node = page.root.css_first("title:not(svg *)")
    title = strip_markup(limit_title(node.text())) if node else ""
    headline = limit_title(_HeadlineFinder(page, layout, main_lines, url, title).find())
    if headline == title or split_title(title)[1]:
        return title
    is_short = is_message_sized("".join([layout.lines[index] for index in main_lines[:_MAX_MESSAGE_LINES]]))
    if is_short and detect_soft_error(title) and not detect_soft_error(headline):
        return title
    return limit_title(" - ".join([headline, *(part for part in find_page_numbers(title) if part not in headline)]))


def limit_title(title: str) -> str:
    """Return `title` on one line, cut to `MAX_TITLE_LENGTH` characters with an ellipsis if it is longer."""
    return shorten(normalize_space(title), MAX_TITLE_LENGTH)


class _HeadlineFinder:
    """Weighs the texts near the start of a page's main text against its <title> and its metadata."""

    def __init__(self, page: ElementIndex, layout: TextLayout, main_lines: list[int], url: str, title: str) -> None:
        self._page = page
        self._layout = layout
        self._main_lines = main_lines
        self._url = url
        self._title = title
        self._text_start = find_text_start(layout, main_lines)

    def find(self) -> str:
        """Return the best headline, or ""."""
        # Chinese government sites often give every page the same <title>, and put the real one in ArticleTitle.
        article_title = self._get_meta("name", "articletitle")
        if article_title and not self._is_name(article_title):
            return article_title
        heading = find_opening_heading(self._layout, self._main_lines[0] if self._main_lines else 0)
        if heading and self._is_title_with_site_name(heading):
            return heading.text
        social_title = self._get_meta("property", "og:title") or self._get_meta("name", "twitter:title")
        if shown := self._find_stated_and_shown(social_title):
            return shown
        stated = [strip_site_name(title, self._site_keys) for title in (self._title, social_title) if title]
        own_title = next((title for title in stated if not self._is_generic(title)), "")
        if candidate := self._find_by_position(own_title):
            return candidate.text
        if fallback := own_title or next(iter(stated), ""):
            return fallback
        node = self._page.root.css_first("h1")
        return node.text() if node else ""

    def _is_title_with_site_name(self, heading: Candidate) -> bool:
        """Return whether the title is just this heading and a site's name, with no byline to suggest another headline.

        This spares most pages of a manual the search among all candidates.
        """
        rest = self._title.removeprefix(heading.text)
        if rest == self._title or (rest and not (rest[0] == " " and all(map(self._is_generic, split_parts(rest))))):
            return False
        if is_section_name(heading.text) or is_site_name(heading.text, self._stated_site_keys):
            return False
        following = self._layout.lines[heading.lines.stop : get_window(self._layout, self._text_start).stop]
        return (bool(rest) and heading.is_long) or not may_hold_date(following)

    def _find_stated_and_shown(self, social_title: str) -> str | None:
        """Return the part of the <title> or the og:title that the page also shows as its headline, or None."""
        spans = (span for title in (self._title, social_title) for span in iter_spans(title))
        by_key = {make_key(span.text): span for span in sorted(spans, key=lambda span: len(span.text))}
        by_key.pop("", None)
        longest = max(len(self._title), len(social_title)) + 10
        shown = [
            (candidate, span)
            for candidate in self._candidates
            if len(candidate.text) <= longest and (span := by_key.get(make_key(candidate.text)))
        ]
        matches = [match for match in shown if self._is_own_title(*match) and not self._is_one_line_of(*match)]
        if not matches:
            return None
        candidate, span = max(matches, key=lambda match: (match[0].is_heading or match[0].is_long, len(match[1].text)))
        # Where two parts of a title are both headings, the site's or the section's name is the upper one.
        for lower, other in shown:
            is_lower = lower.is_heading and lower.lines.start > candidate.lines.start and other.text not in span.text
            if (
                is_lower
                and not self._is_generic(other.text)
                and self._heads_text(lower)
                and not self._has_byline(candidate, before=lower)
            ):
                if other.text in span.before or (other.text in span.after and lower.lines.start > candidate.lines.stop):
                    return other.text
                if other.text in span.after:  # Or it is a subtitle, so both are kept.
                    return span.text + span.after[: span.after.index(other.text) + len(other.text)]
        if not (candidate.is_long or self._is_home_page or self._has_byline(candidate, distance=1)):
            # A short name may be the section's, if a longer text under it has the byline.
            rival = self._find_above_byline()
            is_under = rival is not None and rival.is_long and rival.lines.start > candidate.lines.start
            if rival and is_under and not (candidate.tag == "h1" and self._has_byline(candidate)):
                return rival.text
        return span.text

    def _is_one_line_of(self, candidate: Candidate, span: TitleSpan) -> bool:
        """Return whether a Chinese title goes on past a space, in the line that the page shows beside a candidate."""
        if span.text.isascii():
            return False
        lines, start, stop = self._layout.lines, candidate.lines.start, candidate.lines.stop
        whole = next((part for part in split_parts(self._title) if span.text in split_names(part)), span.text)
        pairs = ("".join(lines[max(start - 1, 0) : stop]), "".join(lines[start : stop + 1]))
        return whole != span.text and make_key(whole) in map(make_key, pairs)

    def _is_own_title(self, candidate: Candidate, span: TitleSpan) -> bool:
        """Return whether a text that is both shown and in the title is the page's own, and not its site's name."""
        if make_key(span.text) in self._site_keys or candidate.is_logo:
            return False
        if self._is_generic(span.text):
            # Headlines can end like a site's name, as in 市长调研我市第一中学.
            return not is_section_name(span.text) and bool(span.after) and self._has_byline(candidate, distance=2)
        rest = [part for part in split_names(span.before) + split_names(span.after) if not self._is_generic(part)]
        is_longest = all(len(part) <= len(span.text) for part in rest)
        is_heading = candidate.is_heading and not self._is_link(candidate)
        if span.before and rest:
            if self._has_byline(candidate):
                return is_heading or is_longest
            return is_longest and (is_heading or candidate.is_long) and self._opens_text(candidate)
        if is_heading:
            return not rest or candidate.lines.start >= self._text_start or self._heads_text(candidate)
        if self._is_link(candidate) and not candidate.is_long:
            return False
        return is_longest and (candidate.is_long or bool(span.after) or self._has_byline(candidate))

    def _find_by_position(self, own_title: str) -> Candidate | None:
        """Return the text that stands where a headline does, on a page that shows no part of its title as one.

        `own_title` is what is left of that title without its site's name. It may still be the site's name.
        """
        own_title = max(split_parts(own_title), key=len, default="")
        if (stem := own_title.rstrip(".…")) != own_title and len(stem.encode()) >= LONG_BYTES:
            # Some systems cut a long headline short in the title.
            whole = (each for each in self._candidates if each.text.startswith(stem) and self._may_be_headline(each))
            if candidate := next((each for each in whole if len(each.text) > len(own_title)), None):
                return candidate
        is_substantial = len(own_title.encode()) >= LONG_BYTES
        if candidate := self._find_above_byline():
            is_set_off = not is_substantial or candidate.is_emphasized
            if candidate.is_heading or (is_set_off and len(candidate.text) > len(own_title)):
                return candidate
        if self._is_home_page:
            return None
        openers = [
            each
            for each in self._candidates
            if (self._opens_text(each) or each.is_article_heading)
            and self._may_be_headline(each)
            and (each.is_heading or (each.is_long and each.is_emphasized))
        ]
        if not own_title:
            best = max(openers, key=lambda each: (each.is_long, each.is_heading), default=None)
            return best or self._find_in_document() or self._find_kind_of_notice()
        # Several <h1> elements are the sections of a text, or the site's name and something else.
        has_one_h1 = sum(each.tag == "h1" and not self._is_link(each) for each in self._candidates) == 1
        headings = (
            each
            for each in openers
            if (each.tag == "h1" and has_one_h1) or (not is_substantial and has_chinese(own_title))
        )
        return next((each for each in headings if each.is_long and len(each.text) > len(own_title)), None)

    def _find_in_document(self) -> Candidate | None:
        """Return the headline of an official document: in the table of its fields, or between that and its text."""
        lines = self._layout.lines
        for each in self._candidates:
            start, stop = each.lines.start, each.lines.stop
            if not (each.is_long and start and self._may_be_headline(each)):
                continue
            if _TITLE_FIELD.fullmatch(lines[start - 1]):
                return each
            has_text = any(line.endswith("。") for line in lines[stop : stop + _BYLINE_DISTANCE])
            if has_text and (each.is_heading or each.is_emphasized) and self._is_above_text(start):
                return each
        return None

    def _find_kind_of_notice(self) -> Candidate | None:
        """Return a heading such as 招标公告 that reads like a section's name, but has a byline right under it."""
        headings = (
            each for each in self._candidates if is_section_name(each.text) and (each.is_heading or each.is_emphasized)
        )
        return next(
            (each for each in headings if self._has_byline(each, distance=1) and self._is_above_text(each.lines.stop)),
            None,
        )

    def _find_above_byline(self) -> Candidate | None:
        """Return the most prominent text in the few lines above the first byline that has a headline, or None."""
        lines = self._layout.lines
        under_headings = (
            each.lines.stop for each in self._candidates if each.is_heading and each.lines.stop < len(lines)
        )
        for byline in sorted({*under_headings, *get_window(self._layout, self._text_start)}):
            if not is_byline(lines, byline):
                continue
            above = [
                each
                for each in self._candidates
                if 0 <= byline - each.lines.stop < _BYLINE_DISTANCE and self._may_be_headline(each)
            ]
            prominent = [each for each in above if each.is_heading or each.is_emphasized]
            if not prominent:  # Its markup says nothing, so it must be the nearest long text that is no paragraph.
                plain = [each for each in above if each.is_long and len(each.text) <= _MAX_PLAIN_LENGTH]
                prominent = [each for each in plain if each.lines.stop == plain[-1].lines.stop]
            if prominent and self._is_above_text(byline):
                return max(
                    prominent, key=lambda each: (each.is_long, each.tag == "h1", each.is_heading, len(each.text))
                )
        return None

    def _may_be_headline(self, candidate: Candidate) -> bool:
        text = candidate.text
        if (
            len(text) < 4
            or text.isdigit()
            or _NOT_A_HEADLINE.search(text)
            or self._is_link(candidate)
            or candidate.is_logo
        ):
            return False
        if make_key(text) in self._site_keys or is_section_name(text) or is_byline([text], 0):
            return False
        if is_site_name(text, ()):
            is_marked = candidate.is_heading or (
                candidate.is_long and candidate.is_emphasized and self._has_byline(candidate, distance=1)
            )
            return is_marked and not self._is_name(text)
        return candidate.is_heading or not text.endswith(".")

    def _is_above_text(self, byline: int) -> bool:
        """Return whether a dated line heads a text, unlike a row of a list or the signature under a notice."""
        lines = self._layout.lines
        has_prose_above = any(
            lines[index].endswith("。") for index in self._main_lines[:_MAX_MESSAGE_LINES] if index < byline
        )
        return not (has_prose_above or is_list_row(self._layout, byline))

    def _has_byline(
        self, candidate: Candidate, distance: int = _BYLINE_DISTANCE, before: Candidate | None = None
    ) -> bool:
        """Return whether a byline is within `distance` lines under a candidate, and above `before` if that is given."""
        start = candidate.lines.stop
        lines, stop = self._layout.lines, before.lines.start if before else start + distance
        return any(is_byline(lines, index) for index in range(start, min(stop, len(lines))))

    def _heads_text(self, candidate: Candidate) -> bool:
        return self._opens_text(candidate) or self._has_byline(candidate)

    def _opens_text(self, candidate: Candidate) -> bool:
        """Return whether a candidate is at the start of the main text, with a paragraph and no menu after it."""
        if not -4 <= candidate.lines.start - self._text_start <= 3:
            return False
        following = range(candidate.lines.stop, min(candidate.lines.stop + 3, len(self._layout.lines)))
        return sum(map(self._layout.is_mostly_links, following)) < min(2, len(following))

    def _is_link(self, candidate: Candidate) -> bool:
        """Return whether most of a candidate's text links to another page."""
        if 2 * sum(self._layout.link_lengths[index] for index in candidate.lines) <= len(candidate.text):
            return False
        link = candidate.block.node.css_first("a[href]") if candidate.block else None
        if link is None:
            return True
        target = link.attrs.sget("href").partition("#")[0]
        own = f"{self._url_parts.path}?{self._url_parts.query}" if self._url_parts.query else self._url_parts.path
        return bool(target) and (own == "/" or not target.endswith(own))

    def _is_generic(self, text: str) -> bool:
        """Return whether a text is the name of a site or a section, or several of them with spaces between."""
        if is_section_name(text) or is_site_name(text, ()) or make_key(text) in self._site_keys:
            return True
        names = [] if text.isascii() else split_names(text)
        return len(names) > 1 and all(map(self._is_generic, names))

    def _is_name(self, text: str) -> bool:
        """Return whether a text that is marked as the headline is a name. Wording shows that only in the title."""
        key = make_key(text)
        return (
            is_section_name(text) or key in self._site_keys or (is_site_name(text, ()) and key in make_key(self._title))
        )

    def _get_meta(self, attribute: str, name: str) -> str:
        metas = self._page.find_metas(attribute, name)
        return strip_markup(limit_title(metas[0].get("content"))) if metas else ""

    @cached_property
    def _url_parts(self) -> SplitResult:
        return urlsplit(self._url)

    @property
    def _is_home_page(self) -> bool:
        return not self._url_parts.query and bool(_HOME_PATH.fullmatch(self._url_parts.path))

    @cached_property
    def _candidates(self) -> list[Candidate]:
        return list(iter_candidates(self._layout, self._text_start))

    @cached_property
    def _stated_site_keys(self) -> set[str]:
        """Return the keys of the names that the page's metadata gives to its site and section."""
        metas = self._page.find_metas("name", "sitename", "columnname", "application-name")
        return {make_key(meta.get("content")) for meta in metas + self._page.find_metas("property", "og:site_name")}

    @cached_property
    def _site_keys(self) -> set[str]:
        """Return the keys of the names that the page's metadata, host and footer give to its site and section."""
        host = (self._url_parts.hostname or "").removeprefix("www.")
        keys = {*self._stated_site_keys, *map(make_key, (host, f"www.{host}", host.rpartition(".")[0]))}
        for line in self._layout.lines[-_FOOTER_LINES:]:
            if len(line) <= MAX_BYLINE_LENGTH and ("©" in line or "版权所有" in line or "主办单位" in line):
                owner = make_key(_COPYRIGHT_WORDS.sub("", line))
                keys.update(
                    key
                    for key in map(make_key, {*split_parts(self._title), *split_names(self._title)})
                    if len(key) > 2 and owner.startswith(key)
                )
        return keys - {""}
