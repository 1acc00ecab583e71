"""Runs a query on the tables of the embedded index: it counts the matching pages, and gives them a first ranking."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from sitecrawler.search.embedded.match_expression import ExpressionBuilder
from sitecrawler.search.fact_keys import KeyRange
from sitecrawler.search.index import MAX_FACET_VALUES
from sitecrawler.search.indexed_page import FIELD_WEIGHTS
from sitecrawler.search.ordering import SortKey
from sitecrawler.search.query import FilterGroup, SearchQuery, SortOrder, Term

# BM25 is slow, and tells little about one word that more pages than this have.
MAX_SCORED_PAGES = 5000
# It is then computed for this many pages of each kind: with the word in a short title, in a heading, and stored last.
# If this many titles have the word, they fill the first hits without it.
SAMPLE_SIZE = 400
# The same is done for a query with more terms than this, since the time for a page grows with their square.
_MAX_SCORED_TERMS = 40
# It is also done if more pages than this have all of a query's words, which are then all common ones.
MAX_SCORED_FOR_SEVERAL_WORDS = 50_000

_CONDITIONS = {
    "site": "(site = :site OR substr(site, 1, length(:site) + 1) = :site || ':')",
    "on_list": "EXISTS (SELECT * FROM lists WHERE lists.id = pages.id AND name = :on_list)",
    "since": "day >= :since",
    "until": "day <= :until",
    "page_ids": "+id IN (SELECT value FROM json_each(:page_ids))",
    "max_page_id": "+id <= :max_page_id",
}
_MATCHING_PAGES = "words CROSS JOIN pages ON id = words.rowid WHERE words MATCH"
_BM25 = f"-bm25(words, {', '.join(map(str, FIELD_WEIGHTS.values()))})"
# BM25 alone ranks a long page low in spite of its title, and FTS5 gives no weight to a word in half the pages.
# So a title with all the words gets a bonus, which is larger the shorter the title is, and so do headings.
_SCORE = _BM25 + " + (id IN ({in_title})) * (5 + 300.0 / (20 + title_length)) + (id IN ({in_headings})) * 7"
_NEWEST_FIRST = "".join(f"{name} DESC, " for name in SortKey._fields) + "id"
PAGE_INDEXES = ("CREATE INDEX pages_by_site ON pages (site)", f"CREATE INDEX pages_by_age ON pages ({_NEWEST_FIRST})")


class FoundPages:
    """Stands for the pages that match one query, within one transaction."""

    def __init__(self, database: sqlite3.Connection, query: SearchQuery, *, needs_scores: bool) -> None:
        self._database = database
        self._query = query
        self._values: dict[str, object] = {name: value or None for name, value in asdict(query.filters).items()}
        self._values["page_ids"] = None if query.page_ids is None else json.dumps(list(query.page_ids))
        self._values["max_page_id"] = query.max_page_id
        conditions = [sql for name, sql in _CONDITIONS.items() if self._values[name] is not None]
        builder = ExpressionBuilder(database)
        if query.required_facts or query.excluded_facts:
            conditions.append(self._filter_by_facts(builder))
        if query.excluded and not query.required:
            conditions.append(f"+id NOT IN ({self._select_matching(builder.match_excluded(query.excluded))})")
        self._filters = " AND ".join(conditions) or "1"
        # This is what follows FROM in a query on the matching pages.
        self._source = f"pages WHERE {self._filters}"
        self._is_scored = False
        if query.required:
            required = builder.match_all(query.required)
            self._values["match"] = builder.match_query(query)
            self._values |= {"in_title": f"title: ({required})", "in_headings": f"headings: ({required})"}
            self._source = f"{_MATCHING_PAGES} :match AND {self._filters}"
            if needs_scores and not self._has_too_many_to_score():
                self._score_all()
        counts = self._count_by_site(is_filtered=bool(conditions))
        self.total = counts.total()
        self.sites = dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))[:MAX_FACET_VALUES])

    def count_by_list(self) -> dict[str, int]:
        if not (self.total and self._select("SELECT 1 FROM lists LIMIT 1")):
            return {}
        select = f"SELECT name, count(*) FROM (SELECT id FROM {self._source}) CROSS JOIN lists USING (id)"
        return dict(self._select(f"{select} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {MAX_FACET_VALUES}"))

    def list_newest_first(self) -> list[int]:
        return [page_id for (page_id,) in self._select(f"SELECT id FROM {self._source} ORDER BY {_NEWEST_FIRST}")]

    def rank(self, limit: int, offset: int) -> list[tuple[int, float]]:
        """Return the id and score of each page in a slice of the query's order."""
        if (limit := min(limit, self.total - offset)) <= 0:
            return []
        page = f"LIMIT {limit:d} OFFSET {offset:d}"
        if self._is_scored:
            return self._select(f"SELECT id, score FROM found ORDER BY score DESC, id {page}")
        if self._query.order == SortOrder.NEWEST:
            return self._select(f"SELECT id, 0.0 FROM {self._source} ORDER BY {_NEWEST_FIRST} {page}")
        if not self._query.required:
            return self._select(f"SELECT id, 0.0 FROM {self._source} ORDER BY id {page}")
        return self._rank_by_sample(offset + limit)[offset : offset + limit]

    def _count_by_site(self, *, is_filtered: bool) -> Counter[str]:
        """Count the matches of each site, if possible without reading a row of `pages` for each."""
        if not (is_filtered or self._query.required):
            return Counter(dict(self._select("SELECT site, count(*) FROM pages GROUP BY site")))
        if not (is_filtered or self._is_scored):
            ((first, last),) = self._select("SELECT (SELECT min(site) FROM pages), (SELECT max(site) FROM pages)")
            if first == last:
                return +Counter({first: self._select("SELECT count(*) FROM words WHERE words MATCH :match")[0][0]})
        # Counting here is quicker than GROUP BY, which sorts.
        ((sites,),) = self._select(f"SELECT group_concat(site, char(10)) FROM {self._source}")
        return Counter(() if sites is None else sites.split("\n"))

    def _filter_by_facts(self, builder: ExpressionBuilder) -> str:
        """Return the condition for the query's filters on facts. Their pages go in a table, to be sought only once."""
        required = [self._select_passing(group, builder) for group in self._query.required_facts]
        excluded = [self._select_passing((each,), builder) for each in self._query.excluded_facts]
        select = " EXCEPT ".join([" INTERSECT ".join(required), *excluded]) if required else " UNION ".join(excluded)
        self._select("CREATE TEMP TABLE filtered (id INTEGER PRIMARY KEY)")
        self._select(f"INSERT OR IGNORE INTO filtered {select}")
        if not required:
            return "+id NOT IN filtered"
        # The plus keeps FTS5 from being asked about each of these pages in turn.
        return "+id IN filtered" if self._query.required else "id IN filtered"

    def _select_passing(self, group: FilterGroup, builder: ExpressionBuilder) -> str:
        """Return a query for the ids of the pages that satisfy any part of `group`."""
        selects = []
        for part in group:
            if isinstance(part, Term):
                selects.append(self._select_matching(builder.match_term(part)))
            else:
                selects += map(self._select_in_range, part.ranges)
        return f"SELECT * FROM ({' UNION ALL '.join(selects)})"

    def _select_in_range(self, keys: KeyRange) -> str:
        start, end = self._bind(keys.start), self._bind(keys.end)
        source = "fact_keys"
        if self._query.page_ids is not None:
            source = "(SELECT value AS id FROM json_each(:page_ids)) CROSS JOIN fact_keys USING (id)"
        select = f"SELECT id FROM {source} WHERE fact_keys.key >= {start} AND fact_keys.key < {end}"
        if keys.part:
            select += f" AND instr(substr(key, {len(keys.start) + 1}), {self._bind(keys.part)})"
        return select

    def _select_matching(self, expression: str) -> str:
        return f"SELECT rowid FROM words WHERE words MATCH {self._bind(expression)}"

    def _bind(self, value: str) -> str:
        """Return a new parameter that stands for `value`."""
        self._values[name := f"value{len(self._values)}"] = value
        return f":{name}"

    def _has_too_many_to_score(self) -> bool:
        limit = MAX_SCORED_PAGES
        if 1 < len(self._query.terms) <= _MAX_SCORED_TERMS:
            if any(len(group) > 1 for group in self._query.required):  # One of the alternatives may be a rare word.
                return False
            limit = MAX_SCORED_FOR_SEVERAL_WORDS
        is_large_index = self._select(f"SELECT 1 FROM pages WHERE id > {limit} LIMIT 1")
        return bool(is_large_index and self._select(f"SELECT 1 FROM {self._source} LIMIT 1 OFFSET {limit}"))

    def _score_all(self) -> None:
        """Put the pages in a temporary table with their scores, so that the hits and all counts need one search."""
        matches = {name: f"SELECT rowid FROM words WHERE words MATCH :{name}" for name in ("in_title", "in_headings")}
        self._select(
            f"CREATE TEMP TABLE found AS SELECT id, site, {_SCORE.format(**matches)} AS score FROM {self._source}"
        )
        self._source, self._is_scored = "found", True

    def _rank_by_sample(self, count: int) -> list[tuple[int, float]]:
        """Return at least the first `count` pages: the likely ones by their scores, and then the others by id."""
        in_title = self._sample("in_title", "title_length, id")
        if len(in_title) == SAMPLE_SIZE:
            scores = [(page_id, 1.0) for page_id in in_title]
        else:
            in_headings, latest = (self._sample(name, "words.rowid DESC") for name in ("in_headings", "match"))
            score = _SCORE.format(in_title=_join(in_title), in_headings=_join(in_headings))
            sample = in_title + in_headings + latest
            is_sampled = f"words.rowid >= {min(sample)} AND +words.rowid IN ({_join(sample)})"
            scores = self._select(f"SELECT id, {score} FROM {self._source} AND {is_sampled} ORDER BY 2 DESC, id")
        if count > len(scores):
            is_other = f"+words.rowid NOT IN ({_join(page_id for page_id, _ in scores)})"
            scores += self._select(
                f"SELECT id, 0.0 FROM {self._source} AND {is_other} ORDER BY words.rowid LIMIT {count:d}"
            )
        return scores

    def _sample(self, match: str, order: str) -> list[int]:
        select = f"SELECT id FROM {_MATCHING_PAGES} :{match} AND {self._filters}"
        if self._query.excluded:
            select += " AND +id IN (SELECT rowid FROM words WHERE words MATCH :match)"
        select += f" ORDER BY {order} LIMIT {SAMPLE_SIZE}"
        return [page_id for (page_id,) in self._select(select)]

    def _select(self, sql: str) -> list[Any]:
        return self._database.execute(sql, self._values).fetchall()


def _join(page_ids: Iterable[int]) -> str:
    return ",".join(map(str, page_ids))
