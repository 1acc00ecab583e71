"""Finds the headings in a page's stored markup, each with the URL fragment that leads to it.

A term of a definition list counts as a heading if it has an anchor, as the entries of a reference manual do. Regular
expressions are enough here, because the markup was written by a parser, and they spare a crawl from parsing it again.
"""

from collections.abc import Iterator
from html import unescape
from typing import NamedTuple

from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.text import normalize_space, shorten

# The level of a defined term, which is below that of any heading.
TERM_LEVEL = 7

_MAX_HEADING_MARKUP = 20_000
_MAX_TITLE_LENGTH = 200
_MAX_LEAD_IN = 600
# These head a box within a section, which goes on after it.
_ADMONITIONS = frozenset("note tip warning caution important 注意 提示 警告 小心 重要".split())
# The parser escapes each < and > in a text or an attribute.
_OPENING_TAG = lazy_regex(r"<(h[1-6]|dt)(?: [^>]*+)?>")
_TAG = lazy_regex(r"<[^>]*+>")
_LINE_BREAK = lazy_regex(r"<(?:br|/p|/div)>")
_ANCHOR = lazy_regex(r' (?:id|name)="([^"]+)"')
# These may stand between a heading and the anchor that leads to it: opening tags, and empty elements.
_LEAD_IN = lazy_regex(r"<(?:(a|span|div|p)\b[^<>]*>\s*</\1|(?!/)[^<>]*)>\s*")


class Heading(NamedTuple):
    """Describes the start of a section. `start` is an offset into the markup or the text in which it was sought."""

    start: int
    level: int
    title: str
    fragment: str | None


def find_headings(markup: str) -> Iterator[Heading]:
    """Yield the headings of `markup` in order. Each starts with the wrappers and anchors that stand just before it."""
    for start, level, lines, fragment in _scan(markup):
        yield Heading(start, level, _make_title(lines), fragment)


def find_outline(markup: str, text: str) -> list[Heading]:
    """Return the headings of `markup` with their offsets in `text`, which is what the markup reads as."""
    outline = []
    lines_of_text = f"\n{text}\n"
    text_end, markup_end = len(lines_of_text), len(markup)
    # A table of contents repeats the headings before them, so they are sought from the end.
    for start, level, lines, fragment in reversed(list(_scan(markup))):
        earliest = max(text_end - (markup_end - start) - _MAX_LEAD_IN, 0)
        if (offset := lines_of_text.rfind(f"\n{lines[0]}\n", earliest, text_end)) < 0:
            offset = lines_of_text.rfind(f"\n{lines[0]}", earliest, text_end)
        if offset >= 0:
            outline.append(Heading(offset, level, _make_title(lines), fragment))
            text_end, markup_end = offset + 1, start
    return outline[::-1]


def _scan(markup: str) -> Iterator[tuple[int, int, list[str], str | None]]:
    """Yield the offset, level, lines of text and fragment of each heading."""
    position = 0
    while opening := _OPENING_TAG.search(markup, position):
        tag, previous_end, position = opening[1], position, opening.end()
        if (end := markup.find(f"</{tag}>", position, position + _MAX_HEADING_MARKUP)) < 0:
            continue
        start = opening.start()
        anchor = _ANCHOR.search(markup, start, position)
        if tag != "dt":  # The ids around a term belong to its whole list.
            start = _skip_lead_in(markup, previous_end, start)
            anchor = anchor or _ANCHOR.search(markup, start, end)
        elif not (anchor := anchor or _ANCHOR.search(markup, position, end)):
            continue
        lines = [normalize_space(unescape(_TAG.sub("", line))) for line in _LINE_BREAK.split(markup[position:end])]
        position = end
        title_lines = list(filter(None, lines))
        if title_lines and (anchor or title_lines[0].lower() not in _ADMONITIONS):
            yield start, TERM_LEVEL if tag == "dt" else int(tag[1]), title_lines, anchor and unescape(anchor[1])


def _skip_lead_in(markup: str, earliest: int, start: int) -> int:
    """Return the offset of the first of the opening tags and empty elements that end at `start`."""
    earliest = max(earliest, start - _MAX_LEAD_IN)
    while (previous := markup.rfind("<", earliest, start)) >= 0:
        if markup.startswith("</", previous):
            previous = markup.rfind("<", earliest, previous)
        if previous < 0 or not _LEAD_IN.fullmatch(markup, previous, start):
            break
        start = previous
    return start


def _make_title(lines: list[str]) -> str:
    return shorten(" ".join(lines), _MAX_TITLE_LENGTH)
