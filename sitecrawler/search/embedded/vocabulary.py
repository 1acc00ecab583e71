"""Keeps the words of the embedded index with their stems, to find a word's other forms and its likely spellings.

The index holds words as written, so that an exact phrase and a prefix can be matched. A search for any form of a word
is a search for each form in this table. A word stays in it until the next rebuild, even if no page has it any more.
"""

import json
import sqlite3
from collections.abc import Iterable

from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.search.folding import fold
from sitecrawler.search.stemming import stem, stem_all
from sitecrawler.search.tokens import UNSPACED

TABLE = "CREATE TABLE vocabulary (word TEXT PRIMARY KEY, stem TEXT) WITHOUT ROWID"
INDEX = "CREATE INDEX vocabulary_by_stem ON vocabulary (stem)"

_MAX_EDITS = 2
# The stemmer leaves longer words as they are.
_MAX_WORD_LENGTH = 64
_MAX_FORMS = 32
_WORD = lazy_regex(rf"[^\W_{UNSPACED}]+")
# This table blanks the ASCII characters that part words. The bytes of other characters pass.
_PUNCTUATION_TO_SPACES = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256)).lower()


class WordCollector:
    """Gathers the words of the pages that are being indexed, and adds the new ones to the vocabulary."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._chunks: set[bytes] = set()

    def add(self, texts: Iterable[str]) -> None:
        # Splitting bytes is several times quicker than a regex, which then has to read each distinct chunk only once.
        self._chunks.update(" ".join(texts).encode().translate(_PUNCTUATION_TO_SPACES).split())
        if len(self._chunks) > 200_000:
            self.flush()

    def flush(self) -> None:
        words = set(_WORD.findall(fold(b" ".join(self._chunks).decode())))
        self._chunks.clear()
        kept = json.dumps([word for word in words if 1 < len(word) <= _MAX_WORD_LENGTH and not word[-1].isdigit()])
        select_new = "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT word FROM vocabulary) ORDER BY 1"
        new = [word for (word,) in self._database.execute(select_new, (kept,))]
        self._database.executemany("INSERT INTO vocabulary VALUES (?, ?)", zip(new, stem_all(new), strict=True))


def find_forms(database: sqlite3.Connection, word: str) -> list[str]:
    """Return the folded `word`, and then the other words that have its stem."""
    select = f"SELECT word FROM vocabulary WHERE stem = ? AND word != ? ORDER BY length(word) LIMIT {_MAX_FORMS}"
    return [word, *(form for (form,) in database.execute(select, (stem(word), word)))]


def find_similar(database: sqlite3.Connection, word: str) -> list[str]:
    """Return the words that start with the same letter as `word`, and are at most two edits from it."""
    from rapidfuzz.distance import OSA

    select = "SELECT word FROM vocabulary WHERE word BETWEEN ? AND ? AND abs(length(word) - ?) <= ?"
    rows = database.execute(select, (word[0], f"{word[0]}\U0010ffff", len(word), _MAX_EDITS))
    return [other for (other,) in rows if OSA.distance(word, other, score_cutoff=_MAX_EDITS) <= _MAX_EDITS]
