"""Implements the search index that needs no server, with SQLite's FTS5 in a file of its own."""

import json
import sqlite3
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from sitecrawler.config.folder import translate_file_errors
from sitecrawler.exceptions import DamagedFileError, StorageError
from sitecrawler.items import Page
from sitecrawler.search.embedded import vocabulary
from sitecrawler.search.embedded.found_pages import PAGE_INDEXES, FoundPages
from sitecrawler.search.embedded.match_expression import ExpressionBuilder, prepare_text
from sitecrawler.search.fact_keys import build_keys
from sitecrawler.search.index import LastWrite, Matches, Rejections, StoreLocation
from sitecrawler.search.indexed_page import FIELD_WEIGHTS, IndexedPage
from sitecrawler.search.ordering import SortKey, get_day, get_sort_key
from sitecrawler.search.query import SearchQuery, SortOrder, Term
from sitecrawler.search.tokens import TOKENIZER
from sitecrawler.store.format_check import SQLITE_TIMEOUT, translate_sqlite_errors

# Increase this when the tables or the tokens change. The index is then rebuilt before it is next used.
_LAYOUT = 10
_TEXTS = ("title", "text", "details", "outside_text")
_TEXT_COLUMNS = ", ".join(_TEXTS)
_TABLES = {
    "stamp": "CREATE TABLE stamp AS SELECT NULL AS stamp",
    # A search reads this table's row for each match, so it has only what filters, counts and sorts.
    "pages": f"CREATE TABLE pages (id INTEGER PRIMARY KEY, site, day, title_length, {', '.join(SortKey._fields)})",
    # A text is null here if `words` has it unchanged.
    "contents": f"""CREATE TABLE contents (
        id INTEGER PRIMARY KEY, url, published, first_seen, is_news, outline, facts, withdrawn_at, {_TEXT_COLUMNS})""",
    "words": f"CREATE VIRTUAL TABLE words USING fts5({', '.join(FIELD_WEIGHTS)}, {TOKENIZER})",
    "lists": "CREATE TABLE lists (id INTEGER, name TEXT, PRIMARY KEY (id, name)) WITHOUT ROWID",
    "fact_keys": "CREATE TABLE fact_keys (key TEXT, id INTEGER, PRIMARY KEY (key, id)) WITHOUT ROWID",
    "vocabulary": vocabulary.TABLE,
}
_SELECT_PAGE = f"""
    SELECT url, site, published, first_seen, is_news, (SELECT json_group_array(name) FROM lists WHERE id = :id),
        {", ".join(f"coalesce(contents.{name}, words.{name})" for name in _TEXTS)}, outline, facts, withdrawn_at
    FROM pages, contents, words WHERE pages.id = :id AND contents.id = :id AND words.rowid = :id
"""
_REBUILD_ADVICE = "Build it from the stored pages with: sitecrawler index rebuild"


class EmbeddedIndex:
    """Implements `SearchIndex` in an SQLite file in the data folder."""

    def __init__(self, path: Path, *, use_wal: bool = True) -> None:
        self._path = path
        # WAL needs shared memory, so it corrupts a file that several machines open over a network.
        self._journal_mode = "WAL" if use_wal else "DELETE"

    def __str__(self) -> str:
        return str(self._path)

    @property
    def has_other_layout(self) -> bool:
        """Return True if the index exists, but was built by a version with different tables or tokens."""
        return self._read_layout() not in (0, _LAYOUT)

    def get_stamp(self) -> str | None:
        if self._read_layout() != _LAYOUT:
            return None
        with self._connect() as database:
            return str(database.execute("SELECT stamp FROM stamp").fetchone()[0])

    def get_last_writes(self) -> list[LastWrite]:
        return []

    def set_owner(self, location: StoreLocation) -> None:
        """Do nothing, since this index belongs to whichever store uses its data folder."""

    def rebuild(self, pages: Iterable[tuple[int, Page]], stamp: str, on_reject: Callable[[Rejections], None]) -> None:
        self._discard_if_damaged()
        with self._connect() as database:
            database.execute(f"PRAGMA journal_mode = {self._journal_mode}")
            database.execute("BEGIN IMMEDIATE")
            create_tables(database)
            # Letting twice as many segments wait to be merged makes writing a quarter faster.
            database.execute("INSERT INTO words (words, rank) VALUES ('automerge', 8)")
            database.execute(f"PRAGMA user_version = {_LAYOUT}")
            apply_changes(database, pages, stamp)
            database.commit()

    def write(self, changes: Mapping[int, Page | None], stamp: str, valid_stamps: Container[str]) -> Rejections:
        with self._connect() as database:
            database.execute("BEGIN IMMEDIATE")
            apply_changes(database, changes.items(), stamp)
            database.commit()
        return {}

    def find(self, query: SearchQuery, limit: int, offset: int = 0) -> Matches:
        with self._read() as database:
            found = FoundPages(database, query, needs_scores=limit > 0 and query.order == SortOrder.RELEVANCE)
            scores = found.rank(limit, offset)
            return Matches(found.total, self._load_pages(scores), found.sites, found.count_by_list())

    def find_ids(self, query: SearchQuery) -> list[int]:
        with self._read() as database:
            return FoundPages(database, query, needs_scores=False).list_newest_first()

    def count_pages(self, terms: Sequence[Term]) -> tuple[int, list[int]]:
        with self._read() as database:
            expressions = (ExpressionBuilder(database).match_term(term) for term in terms)
            select = "SELECT count(*) FROM words WHERE words MATCH ?"
            counts = [database.execute(select, (expression,)).fetchone()[0] for expression in expressions]
            return database.execute("SELECT count(*) FROM pages").fetchone()[0], counts

    def find_similar_words(self, word: str) -> list[str]:
        with self._read() as database:
            return vocabulary.find_similar(database, word)

    def _load_pages(self, scores: Sequence[tuple[int, float]]) -> Iterator[tuple[IndexedPage, float]]:
        """Yield the pages one by one, so that many long ones need little memory. One that has just gone is skipped."""
        with self._read() as database:
            for page_id, score in scores:
                if row := database.execute(_SELECT_PAGE, {"id": page_id}).fetchone():
                    url, site, published, first_seen, is_news, lists, *texts, outline, facts, withdrawn_at = row
                    metadata = url, site, published, first_seen, bool(is_news), tuple(json.loads(lists))
                    title, text, details, outside_text = texts
                    contents = title, text, details, outside_text, outline, json.loads(facts), withdrawn_at
                    yield IndexedPage(page_id, *metadata, *contents), score

    @contextmanager
    def _read(self) -> Iterator[sqlite3.Connection]:
        """Open the index for a search, whose queries all see one snapshot, even while a crawl writes."""
        if self._path.exists():
            with self._connect() as database:
                database.execute("PRAGMA temp_store = MEMORY")
                database.execute("BEGIN")
                if database.execute("PRAGMA user_version").fetchone()[0] == _LAYOUT:
                    yield database
                    return
        raise StorageError(
            f"There is no search index at {self._path}. {_REBUILD_ADVICE}\n"
            "If the pages are indexed on a server, set SITECRAWLER_ELASTICSEARCH to it instead."
        )

    def _read_layout(self) -> int:
        """Return the version of the tables and tokens that the index file was built with, or 0 if there is no index."""
        if not self._path.exists():
            return 0
        with self._connect() as database:
            return int(database.execute("PRAGMA user_version").fetchone()[0])

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        with (
            translate_sqlite_errors(self._path, damage_advice=_REBUILD_ADVICE),
            closing(sqlite3.connect(self._path, timeout=SQLITE_TIMEOUT, isolation_level=None)) as database,
        ):
            # A page leaves the outbox once it is indexed, so a commit must survive a power cut.
            database.execute("PRAGMA synchronous = FULL")
            yield database

    def _discard_if_damaged(self) -> None:
        try:
            with self._connect() as database:
                is_intact = database.execute("PRAGMA quick_check(1)").fetchone() == ("ok",)
        except DamagedFileError:
            is_intact = False
        if not is_intact:
            with translate_file_errors(self._path):
                for suffix in ("", "-wal", "-shm"):
                    self._path.with_name(self._path.name + suffix).unlink(missing_ok=True)


def create_tables(database: sqlite3.Connection) -> None:
    """Create the empty tables of an index, in place of any that exist."""
    for name, definition in _TABLES.items():
        database.execute(f"DROP TABLE IF EXISTS {name}")
        database.execute(definition)
    for definition in (*PAGE_INDEXES, vocabulary.INDEX, "CREATE INDEX fact_keys_by_id ON fact_keys (id)"):
        database.execute(definition)


def apply_changes(database: sqlite3.Connection, changes: Iterable[tuple[int, Page | None]], stamp: str) -> None:
    """Add or replace pages by id, remove those that are None, and record `stamp`. The caller commits."""
    database.execute("UPDATE stamp SET stamp = ?", (stamp,))
    collector = vocabulary.WordCollector(database)
    for page_id, page in changes:
        if database.execute("DELETE FROM pages WHERE id = ?", (page_id,)).rowcount:
            for table, key in (("contents", "id"), ("words", "rowid"), ("lists", "id"), ("fact_keys", "id")):
                database.execute(f"DELETE FROM {table} WHERE {key} = ?", (page_id,))
        if page is None:
            continue
        indexed = IndexedPage.from_page(page_id, page)
        texts = {name: getattr(indexed, name) for name in FIELD_WEIGHTS}
        prepared = {name: prepare_text(text) for name, text in texts.items()}
        originals = [None if texts[name] == prepared[name] else texts[name] for name in _TEXTS]
        sort_key = get_sort_key(page.published, page.first_seen, page.position, is_news=page.is_news)
        _insert(database, "pages", page_id, page.site, get_day(page), len(page.title), *sort_key)
        metadata = page.url, page.published, page.first_seen, page.is_news, indexed.outline
        _insert(database, "contents", page_id, *metadata, json.dumps(page.facts), page.withdrawn_at, *originals)
        _insert(database, f"words (rowid, {', '.join(prepared)})", page_id, *prepared.values())
        for name in set(page.lists):
            _insert(database, "lists", page_id, name)
        if page.facts:
            database.executemany("INSERT INTO fact_keys VALUES (?, ?)", ((key, page_id) for key in build_keys(page)))
        collector.add(texts[name] for name in _TEXTS)
    collector.flush()


def _insert(database: sqlite3.Connection, table: str, *values: object) -> None:
    database.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})", values)
