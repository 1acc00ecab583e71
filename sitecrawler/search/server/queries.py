"""A query as a server's search request. Typed text only ever goes where the server takes it as plain words."""

from collections.abc import Sequence
from typing import Any

from sitecrawler.search.index import MOST_COUNTS
from sitecrawler.search.query import Filters, Order, Query

Json = dict[str, Any]

_WEIGHTED_FIELDS = ["title^2", "text", "other_text^0.01"]
_NEWEST = [{"day": "desc"}, {"published": "desc"}, {"first_seen": "desc"}, {"page_id": "asc"}]
_ORDERS: dict[Order, Sequence[object]] = {
    Order.RELEVANCE: ["_score", {"page_id": "asc"}],
    Order.NEWEST: _NEWEST,
    Order.ARRIVAL: [{"first_seen_day": "desc"}, *_NEWEST],
}

COUNTS: Json = {
    "track_total_hits": True,
    "aggs": {
        name: {"terms": {"field": field, "size": MOST_COUNTS}}
        for name, field in (("sites", "site"), ("lists", "lists"))
    },
}


def search_body(query: Query) -> Json:
    clauses = {
        "must": [_anywhere(term) for term in query.wanted],
        "must_not": [_anywhere(term) for term in query.unwanted],
        "should": [_title_bonus(query.wanted)] if query.wanted else [],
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


def _filters(filters: Filters) -> list[Json]:
    clauses: list[Json] = []
    if site := filters.site:
        clauses.append({"bool": {"should": [{"term": {"site": site}}, {"prefix": {"site": f"{site}:"}}]}})
    if filters.on_list:
        clauses.append({"term": {"lists": filters.on_list}})
    if bounds := {name: day for name, day in (("gte", filters.since), ("lte", filters.until)) if day}:
        clauses.append({"range": {"day": bounds}})
    return clauses
