"""Finds a query's words in a hit.

It serves both back ends: servers differ in how they mark a phrase, and give up on a long text.
"""

import sqlite3
from collections.abc import Sequence

from sitecrawler.search.fts import TOKENIZER, any_of
from sitecrawler.search.snippets import CLOSE, OPEN, Snippet, cut_snippet
from sitecrawler.search.tokens import unmark

# highlight() takes time by the square of a text's length, so it is given only the best passage.
_PASSAGE = 10_000
_OVERLAP = 500
_BEST_PASSAGE = """
    SELECT highlight(passages, 0, :open, :close) FROM passages
    WHERE passages MATCH :any AND rowid = (SELECT rowid FROM passages WHERE passages MATCH :any ORDER BY rank LIMIT 1)
"""


class Highlighter:
    def __init__(self, terms: Sequence[str]) -> None:
        self._values = {"open": OPEN, "close": CLOSE, "any": any_of(terms)}
        self._database = sqlite3.connect(":memory:")
        self._database.execute(f"CREATE VIRTUAL TABLE passages USING fts5(text, {TOKENIZER})")

    def snippet(self, title: str, text: str, other_text: str) -> Snippet:
        """All three are marked. The title stands above a snippet, so it is repeated only if it has the only match."""
        body = text.removeprefix(f"{title}\n")
        for source in (body, text[: len(text) - len(body) + _OVERLAP], other_text):
            if self._values["any"] and (passage := self._best_passage(source)):
                return cut_snippet(unmark(passage))
        return cut_snippet(unmark((body or other_text)[:2000]))

    def close(self) -> None:
        self._database.close()

    def _best_passage(self, text: str) -> str | None:
        passages = ("…" * bool(at) + text[at : at + _PASSAGE + _OVERLAP] for at in range(0, len(text), _PASSAGE))
        self._database.executemany("INSERT INTO passages VALUES (?)", zip(passages))
        best = self._database.execute(_BEST_PASSAGE, self._values).fetchone()
        self._database.rollback()
        return str(best[0]) if best else None
