"""The index that needs no server: SQLite's FTS5, in a file of its own."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sitecrawler.errors import DamagedFileError, StorageError
from sitecrawler.folder import BUSY_SECONDS, file_errors, sqlite_errors
from sitecrawler.items import Page
from sitecrawler.search.index import Hit, Results
from sitecrawler.search.query import Query
from sitecrawler.search.snippets import CLOSE, OPEN, cut_snippet
from sitecrawler.search.tokens import mark, unmark

# Raise it when the tables or the tokens change: the next crawl or `index sync` then rebuilds the index.
_LAYOUT = 1
_TABLES = {
    "source": "CREATE TABLE source (id TEXT)",
    "pages": "CREATE TABLE pages (id INTEGER PRIMARY KEY, url TEXT, title TEXT, site TEXT, published TEXT, day TEXT)",
    "words": """CREATE VIRTUAL TABLE words USING fts5(
        title, text, other_text, tokenize = 'porter unicode61 remove_diacritics 2')""",
}
_MATCHING = """
    FROM words CROSS JOIN pages ON pages.id = words.rowid
    WHERE words MATCH :match
      AND (:site IS NULL OR site = :site OR substr(site, 1, length(:site) + 1) = :site || ':')
      AND (:since IS NULL OR day >= :since)
"""
# FTS5 weighs a match by the length of the whole page, which would bury the title of a long one.
# So the title is scored apart, by its own length.
_SCORE = "-bm25(words, 1, 1, 0.01) - bm25(words, 100, 0, 0) * (1 + 20.0 / (20 + length(pages.title)))"
_RANKED = f"""
    SELECT id, url, pages.title, published, {_SCORE} AS score {_MATCHING}
    ORDER BY score DESC, id LIMIT :limit
"""
_HIGHLIGHTED = """
    SELECT highlight(words, 1, :open, :close), highlight(words, 2, :open, :close)
    FROM words WHERE words MATCH :match AND rowid = :id
"""
_REBUILD = "Build it from the stored pages with: sitecrawler index rebuild"


class EmbeddedIndex:
    def __init__(self, path: Path) -> None:
        self._path = path

    def source(self) -> str | None:
        if not self._path.exists():
            return None
        with self._connect() as database:
            if database.execute("PRAGMA user_version").fetchone() != (_LAYOUT,):
                return None
            return str(database.execute("SELECT id FROM source").fetchone()[0])

    def rebuild(self, source: str, pages: Iterable[tuple[int, Page]]) -> int:
        self._discard_if_damaged()
        with self._connect() as database:
            database.execute("PRAGMA journal_mode = WAL")
            database.execute("BEGIN IMMEDIATE")
            for name, definition in _TABLES.items():
                database.execute(f"DROP TABLE IF EXISTS {name}")
                database.execute(definition)
            database.execute("INSERT INTO source VALUES (?)", (source,))
            database.execute(f"PRAGMA user_version = {_LAYOUT}")
            _insert(database, pages)
            database.commit()
            return int(database.execute("SELECT count(*) FROM pages").fetchone()[0])

    def write(self, pages: Iterable[tuple[int, Page]]) -> None:
        with self._connect() as database:
            database.execute("BEGIN IMMEDIATE")
            _insert(database, pages)
            database.commit()

    def search(self, query: Query, limit: int) -> Results:
        if self.source() is None:
            raise StorageError(f"There is no search index at {self._path}. {_REBUILD}")
        if not query.wanted:
            return Results(0, [])
        values = {"match": _expression(query), "site": query.site, "since": query.since, "limit": limit}
        with self._connect() as database:
            database.execute("BEGIN")  # one view of the index, while a crawl writes to it
            (total,) = database.execute(f"SELECT count(*) {_MATCHING}", values).fetchone()
            hits = []
            for page_id, url, title, published, score in database.execute(_RANKED, values).fetchall():
                marks = {"id": page_id, "open": OPEN, "close": CLOSE}
                texts = database.execute(_HIGHLIGHTED, values | marks).fetchone()
                hits.append(Hit(url, title, published, cut_snippet(*map(unmark, texts)), score))
        return Results(total, hits)

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        with (
            sqlite_errors(self._path, cure_for_damage=_REBUILD),
            closing(sqlite3.connect(self._path, BUSY_SECONDS, isolation_level=None)) as database,
        ):
            # The outbox forgets a page once it is here, so a commit must survive a power cut.
            database.execute("PRAGMA synchronous = FULL")
            yield database

    def _discard_if_damaged(self) -> None:
        try:
            with self._connect() as database:
                is_sound = database.execute("PRAGMA quick_check(1)").fetchone() == ("ok",)
        except DamagedFileError:
            is_sound = False
        if not is_sound:
            with file_errors(self._path):
                for suffix in ("", "-wal", "-shm"):
                    self._path.with_name(self._path.name + suffix).unlink(missing_ok=True)


def _insert(database: sqlite3.Connection, pages: Iterable[tuple[int, Page]]) -> None:
    for page_id, page in pages:
        day = (page.published or page.first_seen)[:10]
        database.execute(
            "REPLACE INTO pages VALUES (?, ?, ?, ?, ?, ?)",
            (page_id, page.url, page.title, page.site, page.published, day),
        )
        database.execute(
            "REPLACE INTO words (rowid, title, text, other_text) VALUES (?, ?, ?, ?)",
            (page_id, mark(page.title), mark(page.text), mark(page.other_text)),
        )


def _expression(query: Query) -> str:
    """The query in FTS5's language. Every term is quoted, so nothing typed can act as an operator."""

    def quoted(term: str) -> str:
        return '"' + mark(term).replace('"', '""') + '"'

    wanted = " ".join(map(quoted, query.wanted))
    return f"({wanted}) NOT ({' OR '.join(map(quoted, query.unwanted))})" if query.unwanted else wanted
