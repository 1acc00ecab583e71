"""Finds the heading, page numbers and unreadable text of PDF and OFD files, neither of which marks paragraphs."""

from collections import Counter
from itertools import groupby
from typing import NamedTuple

from sitecrawler.extract.documents.titles import is_heading
from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.text import remove_spaces

# A scanned page may still have a little text, such as its number or the name of the scanning app.
MAX_CHARACTERS_ON_SCAN = 20
# This many pages show the size of the body text, even behind a cover.
HEADING_PAGES = 3
_HEADING_LINES = 10
_MIN_HEADING_RATIO = 1.1

# A font with no mapping from glyphs to Unicode gives these characters.
_UNMAPPED = lazy_regex("[\x00\x01\x03-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_PAGE_NUMBER = r"(?:[-—–] *\d+ *[-—–]|\d{1,3}(?: */ *\d+)?|第 *\d+ *页(?:[ ,，/]*共 *\d+ *页)?)"
_PAGE_NUMBER_LINE = lazy_regex(rf"\A *{_PAGE_NUMBER} *\r?\n|\r?\n *{_PAGE_NUMBER}\s*\Z")
_NUMBERED_SECTION = lazy_regex(r"[一二三四五六七八九十]+[、．.]|第.{1,3}[章节]|\d{1,2}(?:\.\d+)*[.、 ]")
_NEWLINE_BESIDE_CHINESE = lazy_regex(r"(?<=[\u3000-\u9fff\uff00-\uffef])\n|\n(?=[\u3000-\u9fff\uff00-\uffef])")


class SizedLine(NamedTuple):
    """Holds a line of text and the font size of its first character."""

    text: str
    size: float


def find_heading(lines: list[SizedLine]) -> str:
    """Return the first run of lines near the top whose type is larger than the body's, as one line, or else "".

    This passes over a running header, which is small, and joins a heading that wraps.
    """
    lines = [SizedLine(line.text.strip(), round(line.size, 1)) for line in lines if line.text.strip()]
    characters: Counter[float] = Counter()
    for line in lines:
        characters[line.size] += len(line.text)
    body_size = max(characters, key=characters.__getitem__, default=0)
    for size, run in groupby(lines[:_HEADING_LINES], key=lambda line: line.size):
        text = _NEWLINE_BESIDE_CHINESE.sub("", "\n".join(line.text for line in run)).replace("\n", " ")
        if _NUMBERED_SECTION.match(text) or "。" in text:
            break  # The body has begun.
        if size > body_size * _MIN_HEADING_RATIO and is_heading(text):
            return text
    return ""


def is_unmapped(text: str) -> bool:
    """Return whether over a quarter of a page's characters come from a font that does not say what they are."""
    return len(_UNMAPPED.findall(text)) > len(remove_spaces(text)) / 4


def remove_page_number(text: str) -> str:
    """Return a page's text without its number, which would split a word that continues on the next page."""
    return _PAGE_NUMBER_LINE.sub("", text)
