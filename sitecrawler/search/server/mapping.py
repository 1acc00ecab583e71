"""Builds the JSON for a search server: the index's mapping and analyzer, a page's document, and a search request.

Only features that both Elasticsearch and OpenSearch have without plugins are used.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

from sitecrawler.items import Page
from sitecrawler.search.index import MAX_FACET_VALUES
from sitecrawler.search.ordering import SortKey, get_day, get_sort_key
from sitecrawler.search.query import SearchFilters, SearchQuery, SortOrder
from sitecrawler.search.tokens import UNSPACED, normalize_variants

Json = dict[str, Any]

# Increase this when the fields or the tokens change. The next sync then rebuilds the index.
LAYOUT = 3
_COPIED_FIELDS = ("url", "site", "title", "text", "published", "content_type", "list", "lists", "fields", "files")
# Without offsets, Kibana's highlighting fails on a text of over a million characters.
_FULL_TEXT = {"type": "text", "analyzer": "sitecrawler", "index_options": "offsets"}
# A longer term could exceed Lucene's limit of 32,766 bytes, and the server would reject the whole page.
_MAX_TERM_LENGTH = 8000
_KEYWORD = {"type": "keyword", "ignore_above": _MAX_TERM_LENGTH}
# A user's pipeline may put any value in a date field.
_DATE = {"type": "date", "ignore_malformed": True}
# Such an object is stored but not parsed, so its names and values cannot clash or grow the mapping.
_UNPARSED = {"type": "object", "enabled": False}
_PROPERTIES = {
    **{name: {"type": "long"} for name in ("page_id", *SortKey._fields)},
    **dict.fromkeys(("url", "site", "list", "lists", "content_type"), _KEYWORD),
    **dict.fromkeys(("title", "text", "other_text"), _FULL_TEXT),
    **dict.fromkeys(("date", "day", "published", "first_seen", "changed_at"), _DATE),
    **dict.fromkeys(("fields", "files"), _UNPARSED),
}

_WEIGHTED_FIELDS = ["title^2", "text", "other_text^0.01"]
# With `unmapped_type`, an index of an earlier layout can still be searched until a sync rebuilds it.
_NEWEST = [{name: {"order": "desc", "unmapped_type": "long"}} for name in SortKey._fields]
_ORDERS: dict[SortOrder, Sequence[object]] = {
    SortOrder.RELEVANCE: ["_score", {"page_id": "asc"}],
    SortOrder.NEWEST: [*_NEWEST, {"page_id": "asc"}],
}

FACETS: Json = {
    "track_total_hits": True,
    "aggs": {
        "sites": {"terms": {"field": "site", "size": MAX_FACET_VALUES}},
        "lists": {"terms": {"field": "lists", "size": MAX_FACET_VALUES}},
    },
}


def build_document(page_id: int, page: Page) -> Json:
    """Return the JSON to index for a page. It omits `depth` and `fetched_at`, which change without a reindex."""
    return {name: getattr(page, name) for name in _COPIED_FIELDS} | {
        "page_id": page_id,
        "other_text": "\n".join([*page.fields.values(), page.other_text]),
        "date": page.published or page.first_seen,
        "day": get_day(page),
        **get_sort_key(page.published, page.first_seen, page.position)._asdict(),
        "first_seen": page.first_seen,
        "changed_at": page.changed_at,
    }


def build_index_definition(meta: Json) -> Json:
    """Return the settings and mappings with which an index is created, with `meta` as its `_meta`."""
    return {
        "settings": {"analysis": _build_analysis()},
        "mappings": {"_meta": meta, "dynamic": False, "properties": _PROPERTIES},
    }


def _build_analysis() -> Json:
    """Define an analyzer that makes the same tokens as tokens.py and SQLite, so both back ends find the same pages.

    The standard tokenizer would not: it keeps pg_dump and 3.11 whole, and finds 国人 in 中国，人民.
    """
    cjk = f"[{UNSPACED}]"
    rewrites = {
        "private_use": ("[\ue000-\uf8ff]", " "),
        "spaced_out": (f"((?<!{cjk}){cjk}) (?={cjk}(?!{cjk}))", "$1"),
        "breaks": (rf"({cjk})[^\p{{L}}\p{{N}}{UNSPACED}]++(?={cjk})", "$1\ue000"),
    }
    char_filters: Json = {"plain_forms": {"type": "mapping", "mappings": list(_build_folding_rules())}}
    for name, (pattern, replacement) in rewrites.items():
        char_filters[name] = {"type": "pattern_replace", "pattern": pattern, "replacement": replacement}
    token = rf"[\p{{L}}\p{{N}}&&[^{UNSPACED}]]++|[\p{{L}}\p{{N}}\ue000]"
    return {
        "char_filter": char_filters,
        "tokenizer": {"words": {"type": "pattern", "pattern": token, "group": 0}},
        "filter": {"not_too_long": {"type": "truncate", "length": _MAX_TERM_LENGTH}},
        "analyzer": {
            "sitecrawler": {
                "type": "custom",
                "char_filter": list(char_filters),
                "tokenizer": "words",
                "filter": ["lowercase", "not_too_long", "porter_stem"],
            }
        },
    }


def _build_folding_rules() -> Iterator[str]:
    """Yield the rules of a `mapping` character filter that folds accents and variant forms as SQLite does."""
    for character in map(chr, (*range(0x80, 0x3000), *range(0xFB00, 0xFF5B))):
        if (plain := _fold(character)) != character:
            yield f"{character}=>{plain}"


def _fold(character: str) -> str:
    if "\u0300" <= character <= "\u0331":  # Combining accents are dropped.
        return ""
    if character.isalpha() and (base := unicodedata.normalize("NFD", character)[0]).isascii():
        return base
    if len(folded := character.casefold()) == 1 and folded != character.lower():  # The Greek final sigma is one such.
        return folded
    return normalize_variants(character)


def build_search_body(query: SearchQuery) -> Json:
    """Return the search request for `query`. Typed text goes only into phrase queries, so it is never syntax."""
    clauses = {
        "must": [{"bool": {"should": [_match_phrase(term.text) for term in group]}} for group in query.required],
        "must_not": [_match_phrase(term.text) for term in query.excluded],
        "should": [_boost_title(tuple(term.text for term in query.terms))] if query.required else [],
        "filter": _build_filters(query.filters),
    }
    if query.page_ids is not None:
        clauses["filter"].append({"terms": {"page_id": sorted(query.page_ids)}})
    if query.max_page_id is not None:
        clauses["filter"].append({"range": {"page_id": {"lte": query.max_page_id}}})
    return {
        "query": {"bool": clauses},
        "sort": _ORDERS[query.order],
        "track_scores": True,
        "_source": ["page_id", "url", "title", "site", "published", "text", "other_text"],
    }


def _match_phrase(term: str) -> Json:
    return {"multi_match": {"query": term, "type": "phrase", "fields": _WEIGHTED_FIELDS, "tie_breaker": 1}}


def _boost_title(terms: tuple[str, ...]) -> Json:
    """Return a clause that boosts a page whose title has all the terms. BM25 boosts a shorter title more."""
    return {"bool": {"must": [{"match_phrase": {"title": {"query": term, "boost": 20}}} for term in terms]}}


def _build_filters(filters: SearchFilters) -> list[Json]:
    clauses: list[Json] = []
    if site := filters.site:
        clauses.append({"bool": {"should": [{"term": {"site": site}}, {"prefix": {"site": f"{site}:"}}]}})
    if filters.on_list:
        clauses.append({"term": {"lists": filters.on_list}})
    if bounds := {name: day for name, day in (("gte", filters.since), ("lte", filters.until)) if day}:
        clauses.append({"range": {"day": bounds}})
    return clauses
