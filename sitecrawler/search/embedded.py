"""Implements the search index that needs no server, with SQLite's FTS5 in a file of its own."""

import json
import sqlite3
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path

from sitecrawler.config.folder import translate_file_errors
from sitecrawler.exceptions import DamagedFileError, StorageError
from sitecrawler.items import Page
from sitecrawler.search.index import MAX_FACET_VALUES, LastWrite, Matches, Rejections, StoreLocation
from sitecrawler.search.indexed_page import IndexedPage
from sitecrawler.search.ordering import SortKey, get_day, get_sort_key
from sitecrawler.search.query import SearchQuery, SortOrder, Term
from sitecrawler.search.tokens import TOKENIZER, add_separators, match_any, remove_separators
from sitecrawler.store.format_check import SQLITE_TIMEOUT, translate_sqlite_errors

# Increase this when the tables or the tokens change. The index is then rebuilt before it is next used.
_LAYOUT = 4
_SORT_COLUMNS = ", ".join(SortKey._fields)
_TABLES = {
    "stamp": "CREATE TABLE stamp AS SELECT NULL AS stamp",
    "pages": f"CREATE TABLE pages (id INTEGER PRIMARY KEY, site, day, published, {_SORT_COLUMNS}, title, url)",
    "words": f"CREATE VIRTUAL TABLE words USING fts5(title, text, other_text, {TOKENIZER})",
    "lists": "CREATE TABLE lists (id INTEGER, name TEXT, PRIMARY KEY (id, name)) WITHOUT ROWID",
}
_FILTERS = """
    (:site IS NULL OR site = :site OR substr(site, 1, length(:site) + 1) = :site || ':')
    AND (:since IS NULL OR day >= :since)
    AND (:until IS NULL OR day <= :until)
    AND (:on_list IS NULL OR EXISTS (SELECT * FROM lists WHERE lists.id = pages.id AND name = :on_list))
"""
# BM25 alone ranks a long page low in spite of its title, and FTS5 gives no weight to a word in half the pages.
# So a title with all the words gets a bonus, which is larger the shorter the title is.
_SCORE = """
    -bm25(words, 10, 1, 0.01)
    + (id IN (SELECT rowid FROM words WHERE words MATCH :in_title)) * (10 + 400.0 / (20 + length(pages.title)))
"""
_SELECT_MATCHING = f"""
    SELECT id, site, {_SORT_COLUMNS}, {_SCORE} AS score
    FROM words CROSS JOIN pages ON pages.id = words.rowid WHERE words MATCH :match AND {_FILTERS}
"""
_SELECT_ALL = f"SELECT id, site, {_SORT_COLUMNS}, 0.0 AS score FROM pages WHERE {_FILTERS}"
_ORDERS = {
    SortOrder.RELEVANCE: "score DESC, id",
    SortOrder.NEWEST: "".join(f"{name} DESC, " for name in SortKey._fields) + "id",
}
_SELECT_HIT = "SELECT url, pages.title, site, published, words.* FROM pages, words WHERE id = ? AND words.rowid = id"
_LARGEST = f"GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {MAX_FACET_VALUES}"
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
            for name, definition in _TABLES.items():
                database.execute(f"DROP TABLE IF EXISTS {name}")
                database.execute(definition)
            # Letting twice as many segments wait to be merged makes writing a quarter faster.
            database.execute("INSERT INTO words (words, rank) VALUES ('automerge', 8)")
            database.execute(f"PRAGMA user_version = {_LAYOUT}")
            _apply_changes(database, pages, stamp)
            database.commit()

    def write(self, changes: Mapping[int, Page | None], stamp: str, valid_stamps: Container[str]) -> Rejections:
        with self._connect() as database:
            database.execute("BEGIN IMMEDIATE")
            _apply_changes(database, changes.items(), stamp)
            database.commit()
        return {}

    def find(self, query: SearchQuery, limit: int, offset: int = 0) -> Matches:
        if self._read_layout() != _LAYOUT:
            raise StorageError(
                f"There is no search index at {self._path}. {_REBUILD_ADVICE}\n"
                "If the pages are indexed on a server, set SITECRAWLER_ELASTICSEARCH to it instead."
            )
        with self._connect() as database:
            database.execute("PRAGMA temp_store = MEMORY")
            database.execute("BEGIN")  # All queries then see one snapshot, even while a crawl writes.
            _collect_matches(database, query)
            hits = []
            select_hits = f"SELECT id, score FROM found ORDER BY {_ORDERS[query.order]} LIMIT ? OFFSET ?"
            for page_id, score in database.execute(select_hits, (limit, offset)).fetchall():
                url, title, site, published, *texts = database.execute(_SELECT_HIT, (page_id,)).fetchone()
                _, text, other = map(remove_separators, texts)
                hits.append((IndexedPage(page_id, url, site, published, "", (), title, text, other, "", "[]"), score))
            (total,) = database.execute("SELECT count(*) FROM found").fetchone()
            sites = dict(database.execute(f"SELECT site, count(*) FROM found {_LARGEST}"))
            lists = dict(database.execute(f"SELECT name, count(*) FROM found CROSS JOIN lists USING (id) {_LARGEST}"))
            return Matches(total, hits, sites, lists)

    def count_pages(self, terms: Sequence[Term]) -> tuple[int, list[int]]:
        return self.find(SearchQuery(), 0).total, [self.find(SearchQuery(((term,),)), 0).total for term in terms]

    def find_similar_words(self, word: str) -> list[str]:
        return []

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


def _apply_changes(database: sqlite3.Connection, changes: Iterable[tuple[int, Page | None]], stamp: str) -> None:
    database.execute("UPDATE stamp SET stamp = ?", (stamp,))
    for page_id, page in changes:
        database.execute("DELETE FROM lists WHERE id = ?", (page_id,))
        if page is None:
            database.execute("DELETE FROM pages WHERE id = ?", (page_id,))
            database.execute("DELETE FROM words WHERE rowid = ?", (page_id,))
            continue
        sort_key = get_sort_key(page.published, page.first_seen, page.position)
        database.execute(
            "REPLACE INTO pages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (page_id, page.site, get_day(page), page.published, *sort_key, page.title, page.url),
        )
        database.executemany("REPLACE INTO lists VALUES (?, ?)", ((page_id, name) for name in page.lists))
        database.execute(
            "REPLACE INTO words (rowid, title, text, other_text) VALUES (?, ?, ?, ?)",
            (
                page_id,
                add_separators(page.title),
                add_separators(page.text),
                add_separators("\n".join([*page.fields.values(), page.other_text])),
            ),
        )


def _collect_matches(database: sqlite3.Connection, query: SearchQuery) -> None:
    """Put the matching pages in the temporary table `found`, so that the hits and all counts need only one search."""
    required = " AND ".join(f"({match_any(term.text for term in group)})" for group in query.required)
    values = asdict(query.filters) | {"in_title": f"title: ({required})"}
    excluded = match_any(term.text for term in query.excluded)
    values["match"] = f"({required}) NOT ({excluded})" if query.excluded else required
    select = _SELECT_MATCHING if required else _SELECT_ALL
    if query.page_ids is not None:
        select += " AND pages.id IN (SELECT value FROM json_each(:page_ids))"
        values["page_ids"] = json.dumps(list(query.page_ids))
    if query.max_page_id is not None:
        select += " AND pages.id <= :max_page_id"
        values["max_page_id"] = query.max_page_id
    database.execute(f"CREATE TEMP TABLE found AS {select}", values)
