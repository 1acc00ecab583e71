"""What is compared of a page."""

import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass

from sitecrawler.extract.boilerplate import split_title, strip_boilerplate
from sitecrawler.extract.urls import get_site
from sitecrawler.items import Page
from sitecrawler.search.near_duplicates.urls import comparable, says_print

# In bytes: a Chinese character takes three, and says as much as three letters.
_SHORTEST_PROSE_LINE = 40
_LEAST_PROSE = 100
# A menu on one line has neither punctuation nor a run of words in lower case.
_PROSE = re.compile(r"[.,!?。，；！？]|[a-z] [a-z]\w* [a-z]")
_SMALL_PRINT = re.compile("版权所有|ICP备|公网安备|©|all rights reserved", re.IGNORECASE)
_STATEMENT = re.compile(r"[\d.,:!?。，；：！？]")
_BETWEEN_LABELS = re.compile(r"\s*[|｜·•>»/]\s*|\s+(?=[A-Z\u4e00-\u9fff])")
_MOST_LABEL_WORDS = 2
_LONGEST_LABEL = 18
_SIGNPOST = re.compile(r"(?:[上下]一[篇条]|(?:当前|您的|您现在的|所在)位置)\s*[:：]")


@dataclass(frozen=True, slots=True)
class PageContent:
    """A page's lines, without furniture."""

    url: str
    canonical: str | None
    is_listed: bool
    is_print_view: bool
    day: str | None
    title: tuple[str, ...]
    main: tuple[str, ...]
    frame: tuple[str, ...]
    # What it links to and shows. None if that is not known, as of a page that only a list has read.
    references: frozenset[str] | None = None

    @property
    def lines(self) -> tuple[str, ...]:
        return self.main + self.frame

    @property
    def is_slight(self) -> bool:
        """What such a page has to say may be in a picture or an attachment."""
        sizes = (size_of(line) for line in self.main if _PROSE.search(line) and not _SMALL_PRINT.search(line))
        return sum(size for size in sizes if size >= _SHORTEST_PROSE_LINE) < _LEAST_PROSE


def extract_content(page: Page) -> PageContent:
    title, is_marked = split_title(page.title)
    text = _lines(page.text)
    return PageContent(
        url=page.url,
        canonical=page.canonical if page.canonical and get_site(page.canonical) == page.site else None,
        is_listed=bool(page.list or page.lists),
        is_print_view=is_marked or says_print(page.url),
        day=page.published and page.published[:10],
        title=title,
        main=tuple(line for line in text if not _SIGNPOST.match(line)),
        frame=(*filter(_SIGNPOST.match, text), *_lines(page.other_text)),
        references=None if page.references is None else comparable(page.references),
    )


def is_a_menu(lines: Iterable[str]) -> bool:
    """Return whether these lines of a frame only name places to go, or are the site's small print.

    One label alone is no menu: it may be a page's own mark, such as "Cancelled".
    """
    rest = [line for line in lines if not (_SIGNPOST.match(line) or _SMALL_PRINT.search(line))]
    labels = [label for line in rest for label in _BETWEEN_LABELS.split(line) if label]
    return len(labels) != 1 and all(map(_is_label, labels))


def _is_label(text: str) -> bool:
    return not _STATEMENT.search(text) and len(text.split()) <= _MOST_LABEL_WORDS and size_of(text) <= _LONGEST_LABEL


def size_of(line: str) -> int:
    return len(line.encode())


def _lines(text: str) -> list[str]:
    # Interned, because thousands of pages from one template may be held at once.
    return [sys.intern(line) for line in map(strip_boilerplate, text.split("\n")) if line]
