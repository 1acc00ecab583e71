"""Cuts the passage that best shows why a page matched."""

import re
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from sitecrawler.search.tokens import TOKENIZER, match_any, remove_separators

# What an index puts around each match. Stored text has no control characters.
OPEN, CLOSE = "\x02", "\x03"

_MATCH = re.compile(f"{OPEN}([^{CLOSE}]*){CLOSE}")
_MATCHES_CONSIDERED = 500
_WIDTH = 180


@dataclass(frozen=True, slots=True)
class Snippet:
    """Plain text in pieces, of which every second one is a match. Each medium escapes it in its own way."""

    pieces: tuple[str, ...]

    def highlight(self, before: str, after: str) -> str:
        return "".join(before + piece + after if at % 2 else piece for at, piece in enumerate(self.pieces))

    def __str__(self) -> str:
        return "".join(self.pieces)


def cut_snippet(highlighted: str) -> Snippet:
    """The stretch with the most different matches."""
    source = " ".join(highlighted.split())
    matches = list(islice(_MATCH.finditer(source), _MATCHES_CONSIDERED))

    def variety(first: int) -> int:
        reach = matches[first].start() + _WIDTH // 2
        return len({match[1].lower() for match in matches[first : first + 20] if match.start() <= reach})

    anchor, least_end = matches[max(range(len(matches)), key=variety)].span() if matches else (0, 0)
    # Chinese characters are twice as wide, and say more.
    is_wide = len(source[anchor : anchor + 40].encode()) > 1.6 * len(source[anchor : anchor + 40])
    width = _WIDTH // 2 if is_wide else _WIDTH
    start = max(anchor - width // 4, 0)
    end = max(start + width, least_end)
    if start and (space := source.find(" ", start, min(start + 20, anchor))) >= 0:
        start = space + 1
    if end < len(source) and (space := source.rfind(" ", max(end - 20, least_end), end)) >= 0:
        end = space

    passage = source[start:end]
    if source.rfind(OPEN, 0, start) > source.rfind(CLOSE, 0, start):
        passage = OPEN + passage
    pieces = re.split(f"[{OPEN}{CLOSE}]", passage)
    if len(pieces) % 2 == 0:
        pieces.append("")
    pieces[0] = "…" * (start > 0) + pieces[0]
    pieces[-1] += "…" * (end < len(source))
    return Snippet(tuple(pieces))


# MERGED search.highlighter: Finds a query's words in a hit.
#
# It serves both back ends: servers differ in how they mark a phrase, and give up on a long text.


# highlight() takes time by the square of a text's length, so it is given only the best passage.
_PASSAGE = 10_000
_OVERLAP = 500
_BEST_PASSAGE = """
    SELECT highlight(passages, 0, :open, :close) FROM passages
    WHERE passages MATCH :any AND rowid = (SELECT rowid FROM passages WHERE passages MATCH :any ORDER BY rank LIMIT 1)
"""


class Highlighter:
    def __init__(self, terms: Sequence[str]) -> None:
        self._values = {"open": OPEN, "close": CLOSE, "any": match_any(terms)}
        self._database = sqlite3.connect(":memory:")
        self._database.execute(f"CREATE VIRTUAL TABLE passages USING fts5(text, {TOKENIZER})")

    def snippet(self, title: str, text: str, other_text: str) -> Snippet:
        """All three are marked. The title stands above a snippet, so it is repeated only if it has the only match."""
        body = text.removeprefix(f"{title}\n")
        for source in (body, text[: len(text) - len(body) + _OVERLAP], other_text):
            if self._values["any"] and (passage := self._best_passage(source)):
                return cut_snippet(remove_separators(passage))
        return cut_snippet(remove_separators((body or other_text)[:2000]))

    def close(self) -> None:
        self._database.close()

    def _best_passage(self, text: str) -> str | None:
        passages = ("…" * bool(at) + text[at : at + _PASSAGE + _OVERLAP] for at in range(0, len(text), _PASSAGE))
        self._database.executemany("INSERT INTO passages VALUES (?)", zip(passages))
        best = self._database.execute(_BEST_PASSAGE, self._values).fetchone()
        self._database.rollback()
        return str(best[0]) if best else None
