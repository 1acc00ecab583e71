"""Fills and queries an index directly, with pages whose URL is their number."""

import pytest

from sitecrawler.extract.page import HtmlSource, parse_page
from sitecrawler.items import Page
from sitecrawler.search import searcher
from sitecrawler.search.query import SearchFilters, SortOrder
from sitecrawler.search.query_parser import parse_query
from sitecrawler.search.results import SearchResults


def page(number, fields):
    """Return a page with the given dict of fields, or with `fields` as its text if that is a string."""
    defaults = {"site": "h.test", "title": "", "text": "", "depth": 0, "first_seen": "2026-01-01T08:00:00+00:00"}
    return Page(url=str(number), **defaults | (fields if isinstance(fields, dict) else {"text": fields}))


def fill(index, *pages):
    numbered = ((number, page(number, fields)) for number, fields in enumerate(pages))
    index.rebuild(numbered, "first", lambda rejections: pytest.fail(str(rejections)))


def write(index, changes):
    """Write changes to an index that `fill` has built, and return the rejections."""
    return index.write(changes, "second", {"first", "second"})


def numbers(results):
    return [int(hit.url) for hit in results.hits]


def search(index, text, limit=10, offset=0, *, relax=False):
    query = parse_query(text, SearchFilters())
    return searcher.search(index, query, limit, offset, relax=relax) if query else SearchResults()


def from_html(html):
    """Return the fields that a crawl would store for this page."""
    parsed = parse_page(HtmlSource("http://h.test/", f"<main>{html}</main>", content_selector="main"))
    return {"title": parsed.title, "text": parsed.text, "markup": parsed.markup}


def found(index, text, order=SortOrder.RELEVANCE, **filters):
    query = parse_query(text, SearchFilters(**filters), order)
    return numbers(searcher.search(index, query, 1000)) if query else []
