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
from sitecrawler.search.snippets import CLOSE, OPEN, Snippet, cut_snippet
from sitecrawler.search.tokens import mark, unmark

# Raise it when the tables or the tokens change: the next crawl or `index sync` then rebuilds the index.
_LAYOUT = 1
_TOKENS = "tokenize = 'porter unicode61 remove_diacritics 2'"
_TABLES = {
    "stamp": "CREATE TABLE stamp AS SELECT NULL AS stamp",
    "pages": "CREATE TABLE pages (id INTEGER PRIMARY KEY, url TEXT, title TEXT, site TEXT, published TEXT, day TEXT)",
    "words": f"CREATE VIRTUAL TABLE words USING fts5(title, text, other_text, {_TOKENS})",
    "lists": "CREATE TABLE IF NOT EXISTS lists (id INTEGER, name TEXT, PRIMARY KEY (id, name)) WITHOUT ROWID",
}
_MATCHING = """
    FROM words CROSS JOIN pages ON pages.id = words.rowid
    WHERE words MATCH :match
      AND (:site IS NULL OR site = :site OR substr(site, 1, length(:site) + 1) = :site || ':')
      AND (:since IS NULL OR day >= :since)
      AND (:list IS NULL OR EXISTS (SELECT * FROM lists WHERE lists.id = pages.id AND name = :list))
"""
# BM25 alone buries the title of a long page, and FTS5 gives no weight to a word that half the pages have.
# So a title with all the words gets a bonus, and a short one the largest.
_SCORE = """
    -bm25(words, 10, 1, 0.01)
    + (id IN (SELECT rowid FROM words WHERE words MATCH :in_title)) * (10 + 400.0 / (20 + length(pages.title)))
"""
_RANKED = f"""
    SELECT id, url, pages.title, published, {_SCORE} AS score {_MATCHING}
    ORDER BY score DESC, id LIMIT :limit
"""
# highlight() takes time by the square of a text's length, so it is given only the best passage of each hit.
_PASSAGE = 10_000
_OVERLAP = 500
_BEST_PASSAGE = """
    SELECT highlight(passages, 0, :open, :close) FROM passages
    WHERE passages MATCH :any AND rowid = (SELECT rowid FROM passages WHERE passages MATCH :any ORDER BY rank LIMIT 1)
"""
_REBUILD = "Build it from the stored pages with: sitecrawler index rebuild"


class EmbeddedIndex:
    def __init__(self, path: Path) -> None:
        self._path = path

    def stamp(self) -> str | None:
        if not self._path.exists():
            return None
        with self._connect() as database:
            if database.execute("PRAGMA user_version").fetchone() != (_LAYOUT,):
                return None
            return str(database.execute("SELECT stamp FROM stamp").fetchone()[0])

    def rebuild(self, pages: Iterable[tuple[int, Page]], stamp: str) -> int:
        self._discard_if_damaged()
        with self._connect() as database:
            database.execute("PRAGMA journal_mode = WAL")
            database.execute("BEGIN IMMEDIATE")
            for name, definition in _TABLES.items():
                database.execute(f"DROP TABLE IF EXISTS {name}")
                database.execute(definition)
            database.execute(f"PRAGMA user_version = {_LAYOUT}")
            _insert(database, pages, stamp)
            database.commit()
            return int(database.execute("SELECT count(*) FROM pages").fetchone()[0])

    def write(self, pages: Iterable[tuple[int, Page]], stamp: str) -> None:
        with self._connect() as database:
            database.execute("BEGIN IMMEDIATE")
            database.execute(_TABLES["lists"])  # an index from before format 2 lacks it
            _insert(database, pages, stamp)
            database.commit()

    def search(self, query: Query, limit: int) -> Results:
        if self.stamp() is None:
            raise StorageError(f"There is no search index at {self._path}. {_REBUILD}")
        if not query.wanted:
            return Results(0, [])
        values = {"match": _expression(query), "site": query.site, "since": query.since, "limit": limit}
        values |= {"in_title": f"title: ({_all_of(query.wanted)})", "list": query.on_list}
        with self._connect() as database:
            database.execute("PRAGMA temp_store = MEMORY")
            database.execute(f"CREATE VIRTUAL TABLE temp.passages USING fts5(text, {_TOKENS})")
            database.execute("BEGIN")  # one view of the index, while a crawl writes to it
            if not database.execute("PRAGMA table_info(lists)").fetchone():
                database.execute("CREATE TEMP TABLE lists (id, name)")
            (total,) = database.execute(f"SELECT count(*) {_MATCHING}", values).fetchone()
            hits = []
            for page_id, url, title, published, score in database.execute(_RANKED, values).fetchall():
                hits.append(Hit(url, title, published, _snippet(database, query, page_id), score))
        return Results(total, hits)

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        with (
            sqlite_errors(self._path, cure_for_damage=_REBUILD),
            closing(sqlite3.connect(self._path, timeout=BUSY_SECONDS, isolation_level=None)) as database,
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


def _insert(database: sqlite3.Connection, pages: Iterable[tuple[int, Page]], stamp: str) -> None:
    database.execute("UPDATE stamp SET stamp = ?", (stamp,))
    for page_id, page in pages:
        day = (page.published or page.first_seen)[:10]
        database.execute(
            "REPLACE INTO pages VALUES (?, ?, ?, ?, ?, ?)",
            (page_id, page.url, page.title, page.site, page.published, day),
        )
        database.executemany("REPLACE INTO lists VALUES (?, ?)", ((page_id, name) for name in page.lists))
        other_text = "\n".join([*page.fields.values(), page.other_text])
        database.execute(
            "REPLACE INTO words (rowid, title, text, other_text) VALUES (?, ?, ?, ?)",
            (page_id, mark(page.title), mark(page.text), mark(other_text)),
        )


def _snippet(database: sqlite3.Connection, query: Query, page_id: int) -> Snippet:
    text, other_text = database.execute("SELECT text, other_text FROM words WHERE rowid = ?", (page_id,)).fetchone()
    for source in (text, other_text):
        passages = ("…" * bool(at) + source[at : at + _PASSAGE + _OVERLAP] for at in range(0, len(source), _PASSAGE))
        database.execute("DELETE FROM passages")
        database.executemany("INSERT INTO passages VALUES (?)", zip(passages))
        if best := database.execute(
            _BEST_PASSAGE, {"open": OPEN, "close": CLOSE, "any": _any_of(query.wanted)}
        ).fetchone():
            return cut_snippet(unmark(best[0]))
    return cut_snippet(unmark((text or other_text)[:2000]))


def _expression(query: Query) -> str:
    wanted = _all_of(query.wanted)
    return f"({wanted}) NOT ({_any_of(query.unwanted)})" if query.unwanted else wanted


def _all_of(terms: Iterable[str]) -> str:
    return " ".join(map(_quoted, terms))


def _any_of(terms: Iterable[str]) -> str:
    return " OR ".join(map(_quoted, terms))


def _quoted(term: str) -> str:
    """A phrase in FTS5's language, in which nothing typed can act as an operator."""
    return '"' + mark(term).replace('"', '""') + '"'
