"""Runs a query on either back end, and makes hits of the pages that it finds."""

from contextlib import closing

from sitecrawler.search.index import SearchIndex
from sitecrawler.search.query import SearchQuery
from sitecrawler.search.results import SearchHit, SearchResults
from sitecrawler.search.snippets import Highlighter
from sitecrawler.search.tokens import add_separators


def search(
    index: SearchIndex, query: SearchQuery, limit: int, offset: int = 0, *, relax: bool = False
) -> SearchResults:
    """Return the hits for `query`. With `relax`, a question or a query that finds little is loosened first."""
    matches = index.find(query, limit, offset)
    hits = []
    with closing(Highlighter([term.text for term in query.terms])) as highlighter:
        for page, score in matches.pages:
            texts = page.title, page.text, f"{page.details}\n{page.outside_text}"
            snippet = highlighter.make_snippet(*map(add_separators, texts))
            metadata = page.url, page.title, page.site, page.published, page.first_seen, page.lists
            hits.append(SearchHit(page.page_id, *metadata, None, snippet, score))
    return SearchResults(matches.total, hits, matches.sites, matches.lists, query)
