"""Finds a query's words in a hit, and cuts out the passage that best shows why the page matched.

Both back ends use this module, because search servers differ in how they highlight a phrase, and fail on long texts.
"""

import re
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from sitecrawler.items import Page
from sitecrawler.search.tokens import TOKENIZER, match_any, remove_separators

# These markers surround each match. Stored text has no control characters.
_OPEN, _CLOSE = "\x02", "\x03"
_MATCH = re.compile(f"{_OPEN}([^{_CLOSE}]*){_CLOSE}")
_MAX_MATCHES = 500
_WIDTH = 180
_OPENING_LENGTH = 2000

# FTS5's highlight() takes quadratic time, so a text is split into passages and only the best one is highlighted.
_PASSAGE_LENGTH = 10_000
_OVERLAP = 500
_BEST_PASSAGE = """
    SELECT highlight(passages, 0, :open, :close) FROM passages
    WHERE passages MATCH :any AND rowid = (SELECT rowid FROM passages WHERE passages MATCH :any ORDER BY rank LIMIT 1)
"""


@dataclass(frozen=True, slots=True)
class Snippet:
    """Holds a passage as unescaped pieces of text, in which the pieces at odd indexes are the matches."""

    pieces: tuple[str, ...]

    def highlight(self, before: str, after: str) -> str:
        """Return the passage with each match wrapped in `before` and `after`."""
        return "".join(before + piece + after if index % 2 else piece for index, piece in enumerate(self.pieces))

    def __str__(self) -> str:
        return "".join(self.pieces)


class Highlighter:
    """Makes the snippets for one query, by matching its terms in an in-memory FTS5 table."""

    def __init__(self, terms: Sequence[str]) -> None:
        self._params = {"open": _OPEN, "close": _CLOSE, "any": match_any(terms)}
        self._database = sqlite3.connect(":memory:")
        self._database.execute(f"CREATE VIRTUAL TABLE passages USING fts5(text, {TOKENIZER})")

    def make_snippet(self, title: str, text: str, other_text: str) -> Snippet:
        """Return the passage that best matches the query, or the start of the text if none does.

        The three texts must have been through `add_separators`. `text` is preferred to `other_text`. The title is shown
        above a snippet, so the snippet repeats it only if the rest of `text` has no match.
        """
        body = text.removeprefix(f"{title}\n")
        for source in (body, text[: len(text) - len(body) + _OVERLAP], other_text):
            if self._params["any"] and (passage := self._find_best_passage(source)):
                return _cut_snippet(remove_separators(passage))
        return _cut_snippet(remove_separators((body or other_text)[:_OPENING_LENGTH]))

    def close(self) -> None:
        self._database.close()

    def _find_best_passage(self, text: str) -> str | None:
        """Return the passage of `text` that ranks highest, with markers around its matches, or None if none matches."""
        for start in range(0, len(text), _PASSAGE_LENGTH):
            passage = text[start : start + _PASSAGE_LENGTH + _OVERLAP]
            self._database.execute("INSERT INTO passages VALUES (?)", (f"…{passage}" if start else passage,))
        best = self._database.execute(_BEST_PASSAGE, self._params).fetchone()
        self._database.rollback()
        return str(best[0]) if best else None


def make_opening(page: Page) -> str:
    """Return the start of a page's text, which is its snippet if there is no query."""
    return str(_cut_snippet((page.text_below_title or page.other_text)[:_OPENING_LENGTH]))


def _cut_snippet(highlighted: str) -> Snippet:
    """Cut a line or two out of a text whose matches are marked, around the place with the most distinct matches."""
    source = " ".join(highlighted.split())
    matches = list(islice(_MATCH.finditer(source), _MAX_MATCHES))

    def count_distinct_nearby(first: int) -> int:
        reach = matches[first].start() + _WIDTH // 2
        return len({match[1].lower() for match in matches[first : first + 20] if match.start() <= reach})

    anchor, anchor_end = matches[max(range(len(matches)), key=count_distinct_nearby)].span() if matches else (0, 0)
    # Chinese characters are twice as wide and carry more meaning, so half as many are shown.
    sample = source[anchor : anchor + 40]
    width = _WIDTH // 2 if len(sample.encode()) > 1.6 * len(sample) else _WIDTH
    start = max(anchor - width // 4, 0)
    end = max(start + width, anchor_end)
    if start and (space := source.find(" ", start, min(start + 20, anchor))) >= 0:
        start = space + 1
    if end < len(source) and (space := source.rfind(" ", max(end - 20, anchor_end), end)) >= 0:
        end = space

    passage = source[start:end]
    if source.rfind(_OPEN, 0, start) > source.rfind(_CLOSE, 0, start):  # The cut begins inside a match.
        passage = _OPEN + passage
    pieces = re.split(f"[{_OPEN}{_CLOSE}]", passage)
    if len(pieces) % 2 == 0:
        pieces.append("")
    if start > 0:
        pieces[0] = "…" + pieces[0]
    if end < len(source):
        pieces[-1] += "…"
    return Snippet(tuple(pieces))
