"""Fills and asks an index directly. A page's URL is its number."""

import pytest

from sitecrawler.items import Page
from sitecrawler.search.query import SearchFilters, SortOrder, parse_query


def page(number, fields):
    """`fields` may be its text alone."""
    defaults = {"site": "h.test", "title": "", "text": "", "depth": 0, "first_seen": "2026-01-01T08:00:00+00:00"}
    return Page(url=str(number), **defaults | (fields if isinstance(fields, dict) else {"text": fields}))


def fill(index, *pages):
    index.rebuild(((at, page(at, each)) for at, each in enumerate(pages)), "first", lambda why: pytest.fail(str(why)))


def write(index, changes):
    """After `fill`. Returns the refusals."""
    return index.write(changes, "second", {"first", "second"})


def numbers(results):
    return [int(hit.url) for hit in results.hits]


def found(index, text, order=SortOrder.RELEVANCE, **filters):
    query = parse_query(text, SearchFilters(**filters), order)
    return numbers(index.search(query, 1000)) if query else []
