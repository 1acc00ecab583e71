"""Defines a search query: its terms, its filters and its order."""

from dataclasses import dataclass
from enum import StrEnum
from itertools import chain

from sitecrawler.search.fact_filters import FactFilter


@dataclass(frozen=True, slots=True)
class Term:
    """Holds one or more words that must stand together, in this order. Case, accents and punctuation do not count."""

    text: str
    # The words must be as written. Otherwise any form with the same English stem will do.
    is_exact: bool = False
    in_title: bool = False
    # The text is the start of one word, as written. Only a relaxed query has such a term.
    is_prefix: bool = False

    @property
    def has_signs(self) -> bool:
        """Return whether the text has punctuation that is part of a name, as in --force, C++, __init__ and .bashrc."""
        return self.text.startswith(tuple("-_.$@#\\")) or self.text.endswith(tuple("+#_"))

    def __str__(self) -> str:
        """Return the term as it would be typed."""
        return ("title:" if self.in_title else "") + (f'"{self.text}"' if self.is_exact else self.text)


# A page must have at least one term of a group.
TermGroup = tuple[Term, ...]
# A page must pass at least one filter of such a group, or have one of its terms.
FilterGroup = tuple[FactFilter | Term, ...]


@dataclass(frozen=True, slots=True)
class SearchFilters:
    """Restricts a search to a site, a list, or a range of days that includes both `since` and `until`."""

    site: str | None = None
    on_list: str | None = None
    since: str | None = None
    until: str | None = None


class SortOrder(StrEnum):
    """Enumerates the orders of hits: best match first, or latest publication first."""

    RELEVANCE = "relevance"
    NEWEST = "newest"


@dataclass(frozen=True, slots=True)
class SearchQuery:
    """Describes a search for pages with a term of each `required` group and no `excluded` term.

    They must also satisfy each of `required_facts`, and none of `excluded_facts`. An empty query matches all pages.
    """

    required: tuple[TermGroup, ...] = ()
    excluded: tuple[Term, ...] = ()
    filters: SearchFilters = SearchFilters()
    order: SortOrder = SortOrder.RELEVANCE
    # Only the pages with these ids can match, so an empty set matches nothing. A search server takes up to 65,536.
    page_ids: frozenset[int] | None = None
    # Only the pages up to this id can match. Ids rise in the order in which pages are first stored.
    max_page_id: int | None = None
    # These are the groups that have a filter on a fact. They only narrow a search, and are never relaxed.
    required_facts: tuple[FilterGroup, ...] = ()
    excluded_facts: tuple[FactFilter, ...] = ()

    @property
    def terms(self) -> tuple[Term, ...]:
        """Return each term of the required groups once."""
        parts = chain(*self.required, *self.required_facts)
        return tuple(dict.fromkeys(part for part in parts if isinstance(part, Term)))

    @property
    def needs_index(self) -> bool:
        """Return whether the query has words or filters on facts, so that only an index can tell what matches."""
        return bool(self.required or self.required_facts or self.excluded_facts)

    def __str__(self) -> str:
        """Return the query's words and filters on facts as they would be typed."""
        groups = (" OR ".join(map(str, group)) for group in (*self.required, *self.required_facts))
        return " ".join([*groups, *(f"-{part}" for part in (*self.excluded, *self.excluded_facts))])
