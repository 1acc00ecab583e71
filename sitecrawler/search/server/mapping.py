"""How a page lies in a server's index. Only what both servers have, with no plugin, is used."""

import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

from sitecrawler.items import Page
from sitecrawler.search.index import MAX_FACET_VALUES, get_day, get_secondary_text
from sitecrawler.search.query import SearchFilters, SearchQuery, SortOrder
from sitecrawler.search.tokens import UNSPACED, normalize_variants

# Raise it when the fields or the tokens change: the next sync then rebuilds the index.
LAYOUT = 1
_COPIED = ("url", "site", "title", "text", "published", "content_type", "list", "lists", "fields", "files")
# Without offsets, Kibana's highlighting fails on a text of over a million characters.
_WORDS = {"type": "text", "analyzer": "sitecrawler", "index_options": "offsets"}
# Longer ones would cost the whole page, being over Lucene's 32,766 bytes.
_LONGEST_TERM = 8000
_KEYWORD = {"type": "keyword", "ignore_above": _LONGEST_TERM}
# A user's pipeline may put anything there.
_DATE = {"type": "date", "ignore_malformed": True}
# Kept, and never parsed: no name or value in it can clash with another, or add to the mapping.
_AS_IT_IS = {"type": "object", "enabled": False}
_PROPERTIES = {
    "page_id": {"type": "long"},
    **dict.fromkeys(("url", "site", "list", "lists", "content_type"), _KEYWORD),
    **dict.fromkeys(("title", "text", "other_text"), _WORDS),
    **dict.fromkeys(("date", "day", "published", "first_seen", "first_seen_day", "changed_at"), _DATE),
    **dict.fromkeys(("fields", "files"), _AS_IT_IS),
}


def build_document(page_id: int, page: Page) -> dict[str, Any]:
    """It has no `depth` or `fetched_at`, which change without the index hearing of it."""
    return {name: getattr(page, name) for name in _COPIED} | {
        "page_id": page_id,
        "other_text": get_secondary_text(page),
        "date": page.published or page.first_seen,
        "day": get_day(page),
        "first_seen": page.first_seen,
        "first_seen_day": page.first_seen[:10],
        "changed_at": page.changed_at,
    }


def build_index_definition(meta: dict[str, Any]) -> dict[str, Any]:
    return {
        "settings": {"analysis": _analysis()},
        "mappings": {"_meta": meta, "dynamic": False, "properties": _PROPERTIES},
    }


def _analysis() -> dict[str, Any]:
    """Makes the tokens that tokens.py and SQLite make, so that a query finds the same pages on either back end.

    The standard tokenizer would not: it keeps pg_dump and 3.11 whole, and finds 国人 in 中国，人民.
    """
    single = f"[{UNSPACED}]"
    rewrites = {
        "private_use": ("[\ue000-\uf8ff]", " "),
        "spaced_out": (f"((?<!{single}){single}) (?={single}(?!{single}))", "$1"),
        "breaks": (rf"({single})[^\p{{L}}\p{{N}}{UNSPACED}]++(?={single})", "$1\ue000"),
    }
    char_filters: dict[str, Any] = {"plain_forms": {"type": "mapping", "mappings": list(_foldings())}}
    for name, (pattern, replacement) in rewrites.items():
        char_filters[name] = {"type": "pattern_replace", "pattern": pattern, "replacement": replacement}
    token = rf"[\p{{L}}\p{{N}}&&[^{UNSPACED}]]++|[\p{{L}}\p{{N}}\ue000]"
    return {
        "char_filter": char_filters,
        "tokenizer": {"words": {"type": "pattern", "pattern": token, "group": 0}},
        "filter": {"not_too_long": {"type": "truncate", "length": _LONGEST_TERM}},
        "analyzer": {
            "sitecrawler": {
                "type": "custom",
                "char_filter": list(char_filters),
                "tokenizer": "words",
                "filter": ["lowercase", "not_too_long", "porter_stem"],
            }
        },
    }


def _foldings() -> Iterator[str]:
    for character in map(chr, (*range(0x80, 0x3000), *range(0xFB00, 0xFF5B))):
        if (plain := _folded(character)) != character:
            yield f"{character}=>{plain}"


def _folded(character: str) -> str:
    if "\u0300" <= character <= "\u0331":  # accents, where they are written apart
        return ""
    if character.isalpha() and (base := unicodedata.normalize("NFD", character)[0]).isascii():
        return base
    if len(folded := character.casefold()) == 1 and folded != character.lower():  # such as the final sigma
        return folded
    return normalize_variants(character)


# MERGED search.server.queries: A query as a server's search request. Typed text only ever goes where the server takes
# it as plain words.


Json = dict[str, Any]

_WEIGHTED_FIELDS = ["title^2", "text", "other_text^0.01"]
_NEWEST = [{"day": "desc"}, {"published": "desc"}, {"first_seen": "desc"}, {"page_id": "asc"}]
_ORDERS: dict[SortOrder, Sequence[object]] = {
    SortOrder.RELEVANCE: ["_score", {"page_id": "asc"}],
    SortOrder.NEWEST: _NEWEST,
    SortOrder.ARRIVAL: [{"first_seen_day": "desc"}, *_NEWEST],
}

FACETS: Json = {
    "track_total_hits": True,
    "aggs": {
        name: {"terms": {"field": field, "size": MAX_FACET_VALUES}}
        for name, field in (("sites", "site"), ("lists", "lists"))
    },
}


def build_search_body(query: SearchQuery) -> Json:
    clauses = {
        "must": [_anywhere(term) for term in query.required],
        "must_not": [_anywhere(term) for term in query.excluded],
        "should": [_title_bonus(query.required)] if query.required else [],
        "filter": _filters(query.filters),
    }
    return {
        "query": {"bool": clauses},
        "sort": _ORDERS[query.order],
        "track_scores": True,
        "_source": ["url", "title", "site", "published", "text", "other_text"],
    }


def _anywhere(term: str) -> Json:
    return {"multi_match": {"query": term, "type": "phrase", "fields": _WEIGHTED_FIELDS, "tie_breaker": 1}}


def _title_bonus(terms: tuple[str, ...]) -> Json:
    """For a title with all the words. BM25 makes it the larger, the shorter the title is."""
    return {"bool": {"must": [{"match_phrase": {"title": {"query": term, "boost": 20}}} for term in terms]}}


def _filters(filters: SearchFilters) -> list[Json]:
    clauses: list[Json] = []
    if site := filters.site:
        clauses.append({"bool": {"should": [{"term": {"site": site}}, {"prefix": {"site": f"{site}:"}}]}})
    if filters.on_list:
        clauses.append({"term": {"lists": filters.on_list}})
    if bounds := {name: day for name, day in (("gte", filters.since), ("lte", filters.until)) if day}:
        clauses.append({"range": {"day": bounds}})
    return clauses
