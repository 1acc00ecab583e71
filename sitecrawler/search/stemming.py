"""Finds the stems of English words with the Porter stemmer in SQLite, whose rules a search server has too."""

import sqlite3
import threading
from collections.abc import Iterable
from functools import lru_cache

_threads = threading.local()


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    """Return the stem of one folded word."""
    return stem_all([word])[0]


def stem_all(words: Iterable[str]) -> list[str]:
    """Return the stem of each folded word. SQLite offers its stemmer only as a tokenizer, so they pass a table."""
    if not hasattr(_threads, "database"):
        _threads.database = sqlite3.connect(":memory:")
        _threads.database.executescript("""
            CREATE VIRTUAL TABLE words USING fts5(word, content = '', columnsize = 0, tokenize = 'porter ascii');
            CREATE VIRTUAL TABLE stems USING fts5vocab(words, instance);
        """)
    database: sqlite3.Connection = _threads.database
    try:
        database.execute("INSERT INTO words (rowid, word) VALUES (1, ?)", (" ".join(words),))
        return [term for (term,) in database.execute("SELECT term FROM stems ORDER BY offset")]
    finally:
        database.rollback()
