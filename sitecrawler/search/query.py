"""Parses the text of a search box into a query. Any text is accepted, so there are no syntax errors."""

import re
from dataclasses import dataclass
from enum import StrEnum

from sitecrawler.search.tokens import has_words, split_at_chinese_breaks

_TERM = re.compile(r"""(?P<minus>(?<!\S)-(?!-))?(?:["“”＂](?P<phrase>[^"“”＂]*)["“”＂]?|(?P<word>[^\s"“”＂]+))""")
_UNUSABLE = re.compile("[\x00-\x1f\ud800-\udfff]")
# Each term becomes up to four clauses, and a search server allows 1,024.
_MAX_TERMS = 128


class SortOrder(StrEnum):
    """Names the orders in which hits can be sorted."""

    RELEVANCE = "relevance"
    NEWEST = "newest"
    # This sorts by the day first seen, then as NEWEST, so that a feed does not miss a new page with an old date.
    ARRIVAL = "arrival"


@dataclass(frozen=True, slots=True)
class SearchFilters:
    """Restricts a search to a site, a list, or a range of days that includes both `since` and `until`."""

    site: str | None = None
    on_list: str | None = None
    since: str | None = None
    until: str | None = None


@dataclass(frozen=True, slots=True)
class SearchQuery:
    """Describes a search for pages with every `required` phrase and no `excluded` one. An empty query matches all."""

    required: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    filters: SearchFilters = SearchFilters()
    order: SortOrder = SortOrder.RELEVANCE


def parse_query(text: str, filters: SearchFilters, order: SortOrder = SortOrder.RELEVANCE) -> SearchQuery | None:
    """Parse words, "quoted phrases" and -exclusions into a query. Return None if there is no word to look for."""
    required: list[str] = []
    excluded: list[str] = []
    for match in _TERM.finditer(_UNUSABLE.sub(" ", text)):
        if match["minus"]:
            excluded.append(match["word"] or match["phrase"])
        elif match["word"]:
            required += split_at_chinese_breaks(match["word"])
        else:
            required.append(match["phrase"])
    query = SearchQuery(_clean_terms(required), _clean_terms(excluded), filters, order)
    return query if query.required else None


def _clean_terms(terms: list[str]) -> tuple[str, ...]:
    """Drop repeated terms and those with no letter or digit, and limit the number of the rest."""
    return tuple(filter(has_words, dict.fromkeys(terms)))[:_MAX_TERMS]
