"""What a person types into a search box. Any text is a query; none is an error."""

import re
from dataclasses import dataclass
from enum import StrEnum

from sitecrawler.search.tokens import has_words, split_at_chinese_breaks

_PART = re.compile(r"""(?P<minus>(?<!\S)-(?!-))?(?:["“”＂](?P<phrase>[^"“”＂]*)["“”＂]?|(?P<word>[^\s"“”＂]+))""")
_UNUSABLE = re.compile("[\x00-\x1f\ud800-\udfff]")
# Each term makes up to four clauses, and a server takes 1,024.
_MOST_TERMS = 128


class SortOrder(StrEnum):
    RELEVANCE = "relevance"
    NEWEST = "newest"
    # By the day on which a page was found, and then the newest. A feed must not miss one that is dated far back.
    ARRIVAL = "arrival"


@dataclass(frozen=True, slots=True)
class SearchFilters:
    site: str | None = None
    on_list: str | None = None
    # Days, both included.
    since: str | None = None
    until: str | None = None


@dataclass(frozen=True, slots=True)
class SearchQuery:
    """A page matches if it has every `wanted` run of words and no `unwanted` one. With none wanted, all do."""

    required: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    filters: SearchFilters = SearchFilters()
    order: SortOrder = SortOrder.RELEVANCE


def parse_query(text: str, filters: SearchFilters, order: SortOrder = SortOrder.RELEVANCE) -> SearchQuery | None:
    """None if `text` has no word to look for."""
    wanted: list[str] = []
    unwanted: list[str] = []
    for part in _PART.finditer(_UNUSABLE.sub(" ", text)):
        if part["minus"]:
            unwanted.append(part["word"] or part["phrase"])
        elif part["word"]:
            wanted += split_at_chinese_breaks(part["word"])
        else:
            wanted.append(part["phrase"])
    query = SearchQuery(_searchable(wanted), _searchable(unwanted), filters, order)
    return query if query.required else None


def _searchable(terms: list[str]) -> tuple[str, ...]:
    return tuple(filter(has_words, dict.fromkeys(terms)))[:_MOST_TERMS]
