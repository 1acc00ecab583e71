"""Reduces a stored page to the title, lines and links that near-duplicate detection compares."""

import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass

from sitecrawler.extract.boilerplate import split_title, strip_boilerplate
from sitecrawler.extract.keywords import COPYRIGHT_NOTICE
from sitecrawler.extract.urls import get_site
from sitecrawler.items import Page
from sitecrawler.search.near_duplicates.urls import (
    is_print_url,
    normalize_references,
)

# Sizes are in UTF-8 bytes, since a Chinese character takes three and carries as much as three letters.
_MIN_PROSE_LINE_BYTES = 40
_MIN_PROSE_BYTES = 100
# Prose has punctuation or several lower-case words in a row. A menu on one line has neither.
_PROSE = re.compile(r"[.,!?。，；！？]|[a-z] [a-z]\w* [a-z]")
_DIGIT_OR_PUNCTUATION = re.compile(r"[\d.,:!?。，；：！？]")
_LABEL_SEPARATOR = re.compile(r"\s*[|｜·•>»/]\s*|\s+(?=[A-Z\u4e00-\u9fff])")
_MAX_LABEL_WORDS = 2
_MAX_LABEL_BYTES = 18
# This matches the start of a breadcrumb trail, or of a "previous article" or "next article" line.
_NAVIGATION_LINE = re.compile(r"(?:[上下]一[篇条]|(?:当前|您的|您现在的|所在)位置)\s*[:：]")


@dataclass(frozen=True, slots=True)
class PageContent:
    """Holds a page's title, lines, links and images for near-duplicate detection, without buttons or view counters."""

    url: str
    canonical: str | None
    # True if the page is a row of a list.
    is_listed: bool
    is_print_view: bool
    day: str | None
    # The parts of the title, such as the heading and the site's name.
    title: tuple[str, ...]
    main: tuple[str, ...]
    # The lines outside the main text, such as menus and footers.
    template: tuple[str, ...]
    # The page's links and images. They are None (unknown) for a page that only a list has fetched.
    references: frozenset[str] | None = None

    @property
    def lines(self) -> tuple[str, ...]:
        return self.main + self.template

    @property
    def has_little_prose(self) -> bool:
        """Return whether the page has so little prose that its real content may be in an image or an attachment."""
        sizes = (len(line.encode()) for line in self.main if _PROSE.search(line) and not COPYRIGHT_NOTICE.search(line))
        return sum(size for size in sizes if size >= _MIN_PROSE_LINE_BYTES) < _MIN_PROSE_BYTES


def extract_content(page: Page) -> PageContent:
    """Return a stored page in the form that near-duplicate detection compares. An off-site rel=canonical is ignored."""
    title, has_print_mark = split_title(page.title)
    lines = _split_lines(page.text)
    return PageContent(
        url=page.url,
        canonical=page.canonical if page.canonical and get_site(page.canonical) == page.site else None,
        is_listed=bool(page.list or page.lists),
        is_print_view=has_print_mark or is_print_url(page.url),
        day=page.published[:10] if page.published else None,
        title=title,
        main=tuple(line for line in lines if not _NAVIGATION_LINE.match(line)),
        template=(*filter(_NAVIGATION_LINE.match, lines), *_split_lines(page.other_text)),
        references=None if page.references is None else normalize_references(page.references),
    )


def is_menu(lines: Iterable[str]) -> bool:
    """Return whether `lines` hold only short menu labels, breadcrumbs and copyright notices.

    A single label does not count as a menu, because it may be the page's own status, such as "Cancelled".
    """
    others = [line for line in lines if not (_NAVIGATION_LINE.match(line) or COPYRIGHT_NOTICE.search(line))]
    labels = [label for line in others for label in _LABEL_SEPARATOR.split(line) if label]
    return len(labels) != 1 and all(map(_is_label, labels))


def _is_label(text: str) -> bool:
    is_short = len(text.split()) <= _MAX_LABEL_WORDS and len(text.encode()) <= _MAX_LABEL_BYTES
    return is_short and not _DIGIT_OR_PUNCTUATION.search(text)


def _split_lines(text: str) -> list[str]:
    # The lines are interned, because thousands of pages from one template may be held at once.
    return [sys.intern(line) for line in map(strip_boilerplate, text.split("\n")) if line]
