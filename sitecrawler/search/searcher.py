"""Runs a query on either back end: relaxes it if that is wanted, reranks the first pages, and makes hits of them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from urllib.parse import quote

from sitecrawler.search.index import Matches, SearchIndex
from sitecrawler.search.indexed_page import IndexedPage
from sitecrawler.search.ordering import is_dated
from sitecrawler.search.query import SearchQuery, SortOrder
from sitecrawler.search.questions import is_question
from sitecrawler.search.ranking import PageScorer, ScoredPage
from sitecrawler.search.relaxing import ENOUGH_HITS, get_plain_words, relax_query
from sitecrawler.search.results import HitSection, Relaxation, SearchHit, SearchResults
from sitecrawler.search.snippets import make_snippet

# This many of a back end's first pages are scored again. The later ones follow in the back end's order.
RERANKED_PAGES = 25
# A back end ranks less well when a page need not have all the words.
RERANKED_PARTIAL_MATCHES = 50
# It cannot tell --force from force at all.
RERANKED_WITH_SIGNS = 200
# This exceeds any page's own score.
_PRECEDENCE = 10
_FRAGMENT_PUNCTUATION = "/?:@!$&'()*+,;=%"


def search(
    index: SearchIndex, query: SearchQuery, limit: int, offset: int = 0, *, relax: bool = False
) -> SearchResults:
    """Return the hits for `query`. With `relax`, a question or a query that finds little is loosened first."""
    exact = _Search(index, query, limit, offset)
    if relax and (relaxed := relax_query(index, query, exact.matches.total)):
        looser, relaxation = relaxed
        # The few pages that have what was typed come first. A long page has a question's words only by chance.
        is_preferred = exact.matches.total < ENOUGH_HITS and not is_question(get_plain_words(query))
        second = _Search(index, looser, limit, offset, relaxation)
        if second.matches.total > exact.matches.total:
            return second.get_results(exact.rerank() if is_preferred else ())
        if second.matches.total and not is_preferred:
            return second.get_results()
    return exact.get_results()


class _Search:
    """Asks a back end for the pages that one page of hits needs, and makes those hits."""

    def __init__(
        self, index: SearchIndex, query: SearchQuery, limit: int, offset: int, relaxation: Relaxation | None = None
    ) -> None:
        self._index = index
        self._query = query
        self._limit = limit
        self._offset = offset
        self._relaxation = relaxation
        self._is_partial = bool(relaxation and relaxation.is_partial)
        self._window = RERANKED_PARTIAL_MATCHES if self._is_partial else RERANKED_PAGES
        if any(term.has_signs for term in query.terms):
            self._window = RERANKED_WITH_SIGNS
        self._is_reranked = bool(limit and query.required) and query.order == SortOrder.RELEVANCE
        self.matches: Matches = index.find(query, *((self._window, 0) if self._is_reranked else (limit, offset)))

    def get_results(self, leading: Sequence[ScoredPage] = ()) -> SearchResults:
        """Return the results, in which the pages of `leading` come before all others."""
        hits = list(self._make_hits(leading)) if self._limit and self.matches.total else []
        matches = self.matches
        return SearchResults(matches.total, hits, matches.sites, matches.lists, self._query, self._relaxation)

    def rerank(self) -> list[ScoredPage]:
        """Return the back end's first pages by their own scores. With `since`, news and dated pages lead."""
        if not self._is_reranked:
            return []
        pages = [self._scorer.score(page) for page, _ in self.matches.pages]
        if self._query.filters.since:
            pages = [_promote(scored) if _has_known_age(scored.page) else scored for scored in pages]
        return sorted(pages, key=lambda scored: (-scored.score, scored.page.page_id))

    @cached_property
    def _scorer(self) -> PageScorer:
        terms = self._query.terms
        # How rare a term is counts only against other terms.
        page_count, counts = self._index.count_pages(terms) if len(terms) > 1 else (1, [1] * len(terms))
        return PageScorer(self._query, page_count, counts, is_partial=self._is_partial)

    def _make_hits(self, leading: Sequence[ScoredPage]) -> Iterator[SearchHit]:
        if not self._is_reranked:
            yield from (self._make_hit(self._scorer.score(page), score) for page, score in self.matches.pages)
            return
        leading_ids = {scored.page.page_id for scored in leading}
        first = [replace(self._scorer.score(scored.page), score=scored.score + 2 * _PRECEDENCE) for scored in leading]
        first += (scored for scored in self.rerank() if scored.page.page_id not in leading_ids)
        end = self._offset + self._limit
        yield from (self._make_hit(scored, 1 + scored.score) for scored in first[self._offset : end])
        if end > len(first) and self.matches.total > self._window:
            skipped = max(self._offset - len(first), 0)
            for page, score in self._index.find(self._query, end - len(first) - skipped, self._window + skipped).pages:
                if page.page_id not in leading_ids:
                    yield self._make_hit(self._scorer.score(page), score / (1 + score))

    def _make_hit(self, scored: ScoredPage, score: float) -> SearchHit:
        page = scored.page
        snippet = make_snippet(scored, self._scorer.highlighter, self._scorer.weights)
        section = _link_section(page, heading.title, heading.fragment) if (heading := scored.section.heading) else None
        metadata = page.url, page.title, page.site, page.published, page.first_seen, page.lists
        return SearchHit(page.page_id, *metadata, section, snippet, score, page.facts, page.withdrawn_at)


def _has_known_age(page: IndexedPage) -> bool:
    """Return whether a page is as new as its day says. Backlog with no date passes a filter by when it was crawled."""
    return page.is_news or is_dated(page.published)


def _promote(scored: ScoredPage) -> ScoredPage:
    return replace(scored, score=scored.score + _PRECEDENCE)


def _link_section(page: IndexedPage, title: str, fragment: str | None) -> HitSection:
    # A URL that has a fragment already is a route of a single-page application, or a row of a list.
    if not fragment or "#" in page.url:
        return HitSection(title, page.url, fragment)
    return HitSection(title, f"{page.url}#{quote(fragment, safe=_FRAGMENT_PUNCTUATION)}", fragment)
