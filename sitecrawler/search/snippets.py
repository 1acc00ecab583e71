"""Cuts out the passage that best shows why a page matched.

Both back ends use this module, because search servers differ in how they highlight a phrase, and fail on long texts.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from sitecrawler.items import Page
from sitecrawler.search.folding import fold
from sitecrawler.search.highlighter import Highlighter, Span
from sitecrawler.search.passages import find_best_passage
from sitecrawler.search.ranking import ScoredPage

_WIDTH = 180
# White space is collapsed only in this much text on each side of a match.
_CONTEXT = 2000


@dataclass(frozen=True, slots=True)
class Snippet:
    """Holds a passage as unescaped pieces of text, in which the pieces at odd indexes are the matches."""

    pieces: tuple[str, ...]

    def highlight(self, before: str, after: str) -> str:
        """Return the passage with each match wrapped in `before` and `after`."""
        return "".join(before + piece + after if index % 2 else piece for index, piece in enumerate(self.pieces))

    def __str__(self) -> str:
        return "".join(self.pieces)


def make_snippet(scored: ScoredPage, highlighter: Highlighter, weights: Sequence[float]) -> Snippet:
    """Return the best passage of a page's best section, or else of the first of its other texts that has a match.

    A page that matches by its title alone gives its opening. The title is shown above a snippet, so the snippet repeats
    it only if the rest of the text has no match. So is a section's heading, which is repeated only if nothing follows.
    """
    page, section = scored.page, scored.section
    start, text = section.start, page.text[section.start : section.end]
    if section.heading:
        return _cut_section(scored, section.heading.title, highlighter, weights)
    title_end = len(page.title) + 1 if text.startswith(f"{page.title}\n") else 0
    for skipped in (title_end, 0):
        if match := _find_match(scored.spans, weights, page.text, start + skipped, section.end):
            return _cut(text[skipped:], (match[0] - start - skipped, match[1] - start - skipped), highlighter)
    if not (text and highlighter.find_marks(page.title)):
        for other in (page.details, page.outside_text):
            folded = fold(other)
            if match := _find_match(
                [finder.find(folded) for finder in highlighter.finders], weights, other, 0, len(other)
            ):
                return _cut(other, match, highlighter)
    return _cut(text[title_end:] or page.details or page.outside_text, (0, 0), highlighter)


def make_opening(page: Page) -> str:
    """Return the start of a page's text, which is its snippet if there is no query."""
    return str(_cut(page.text_below_title or page.other_text, (0, 0), Highlighter(())))


def _cut_section(scored: ScoredPage, heading: str, highlighter: Highlighter, weights: Sequence[float]) -> Snippet:
    """Return the best passage below a section's heading, or the opening there if the heading says all that matches."""
    text, start, end = scored.page.text, scored.section.start, scored.section.end
    if text[start : start + len(heading) + 1].replace("\n", " ") == f"{heading} ":
        start += len(heading) + 1
    if start >= end:  # The next heading follows at once, as that of a subsection does.
        end = len(text)
    match = None if scored.section.match.has_all else _find_match(scored.spans, weights, text, start, end)
    return _cut(text[start:end], (match[0] - start, match[1] - start) if match else (0, 0), highlighter)


def _find_match(
    spans: Sequence[Sequence[Span]], weights: Sequence[float], text: str, start: int, end: int
) -> Span | None:
    """Return the first match of the best passage. A term that is all over the page tells less about where to look."""
    weights = [weight / math.log(8 + len(found)) for weight, found in zip(weights, spans, strict=True)]
    return find_best_passage(spans, weights, start, end, reach=_get_width(text[start : start + 200]) * 2 // 3)[1]


def _get_width(sample: str) -> int:
    """Return how many characters to show. Chinese ones are twice as wide and carry more meaning, so half as many."""
    return _WIDTH // 2 if len(sample.encode(errors="replace")) > 1.6 * len(sample) else _WIDTH


def _cut(text: str, match: Span, highlighter: Highlighter) -> Snippet:
    """Cut a line or two out of `text` around a match, at spaces if there are any, and mark the terms in it."""
    match_start, match_end = match
    before = " ".join(f"{text[max(match_start - _CONTEXT, 0) : match_start]}|".split())[:-1]
    after = " ".join(text[match_start : match_end + _CONTEXT].split())
    width = _get_width(after[:40])
    source = before + after
    start = max(len(before) - width // 4, 0)
    match_end = min(len(before) + match_end - match_start, len(source))
    end = max(start + width, match_end)
    if start and (space := source.find(" ", start, min(start + 20, len(before)))) >= 0:
        start = space + 1
    if end < len(source) and (space := source.rfind(" ", max(end - 20, match_end), end)) >= 0:
        end = space
    pieces = list(highlighter.split(source[start:end]))
    if start > 0:
        pieces[0] = "…" + pieces[0]
    if end < len(source):
        pieces[-1] += "…"
    return Snippet(tuple(pieces))
