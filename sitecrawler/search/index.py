"""Defines the interface that both search back ends implement, the query that they take and the results they return.

Any text parses as a query, so there are no syntax errors.
"""

import re
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol

from sitecrawler.items import Page
from sitecrawler.search.snippets import Snippet
from sitecrawler.search.tokens import has_words, split_at_chinese_breaks

MAX_FACET_VALUES = 50
# A search server refuses to page beyond this many hits.
MAX_RESULT_WINDOW = 10_000

# Maps the id of each page that an index rejected to the reason.
Rejections = dict[int, str]


@dataclass(frozen=True, slots=True)
class SearchHit:
    """Describes one page that matches a query."""

    page_id: int
    url: str
    title: str
    site: str
    published: str | None
    snippet: Snippet
    score: float


@dataclass(frozen=True, slots=True)
class SearchResults:
    """Holds one page of hits, the total number of matches, and the matches per site and list (the top 50 of each)."""

    total: int = 0
    hits: list[SearchHit] = field(default_factory=list)
    sites: dict[str, int] = field(default_factory=dict)
    lists: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class StoreLocation:
    """Identifies where a store is: a machine and a folder's path, or a database server and a database's name."""

    host: str
    name: str
    # The inode of `store.sqlite` is kept as text, because a search server may round a large number.
    inode: str | None = None

    def __str__(self) -> str:
        return f"{self.name} on {self.host}"


@dataclass(frozen=True, slots=True)
class LastWrite:
    """Records a server index's last write: its stamp (a random token from the store), and where that store was."""

    stamp: str
    location: StoreLocation | None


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
    """Describes a search for pages with every `required` phrase and no `excluded` one. An empty query matches all."""

    required: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    filters: SearchFilters = SearchFilters()
    order: SortOrder = SortOrder.RELEVANCE
    # Only the pages with these ids can match, so an empty set matches nothing. A search server takes up to 65,536.
    page_ids: frozenset[int] | None = None
    # Only the pages up to this id can match. Ids rise in the order in which pages are first stored.
    max_page_id: int | None = None


class SearchIndex(Protocol):
    """Is the protocol of both search back ends, which hold a searchable copy of a store's pages, keyed by page id.

    Methods raise StorageError on failure, and str() names the index in messages. Each write leaves a stamp, a random
    token that the store also keeps, to show later that the two are in sync (see `store.outbox`).
    """

    def get_stamp(self) -> str | None:
        """Return the sync token that the last write left, or None if the index must first be built or rebuilt."""

    def get_last_writes(self) -> list[LastWrite]:
        """Return the sync token and the store's location from each server index behind the alias, or [] if embedded."""

    def set_owner(self, location: StoreLocation) -> None:
        """Record in a server index that it belongs to the store at `location`. The embedded index does nothing."""

    def rebuild(self, pages: Iterable[tuple[int, Page]], stamp: str, on_reject: Callable[[Rejections], None]) -> None:
        """Replace all pages atomically, with no gap in search, and record the sync token `stamp`.

        The pages that a server rejects are passed to `on_reject` before the swap. If it rejects most, this raises.
        """

    def write(self, changes: Mapping[int, Page | None], stamp: str, valid_stamps: Container[str]) -> Rejections:
        """Add or replace pages by id, remove those that map to None, and return the reason for each one rejected.

        The changes are durable and searchable on return, and `stamp` is the index's new sync token. An index on a
        server raises if its old token is not among `valid_stamps`, since someone else has then replaced it.
        """

    def search(self, query: SearchQuery, limit: int, offset: int = 0) -> SearchResults:
        """Return the pages that match `query`. For relevance, a match counts most in the title, then in the text."""


def get_day(page: Page) -> str:
    """Return the day that date filters use: the publication day in the page's own time zone, or the day first seen."""
    return (page.published or page.first_seen)[:10]


def is_on_site(site: str, wanted: str | None) -> bool:
    """Return True if `site` passes the site filter `wanted`. A filter without a port matches any port."""
    return not wanted or site == wanted or site.startswith(f"{wanted}:")


def get_secondary_text(page: Page) -> str:
    """Return the text that is searched at a low weight: the page's fields and the text outside its main content."""
    return "\n".join([*page.fields.values(), page.other_text])


_TERM = re.compile(r"""(?P<minus>(?<!\S)-(?!-))?(?:["“”＂](?P<phrase>[^"“”＂]*)["“”＂]?|(?P<word>[^\s"“”＂]+))""")
_UNUSABLE = re.compile("[\x00-\x1f\ud800-\udfff]")
# Each term becomes up to four clauses, and a search server allows 1,024.
_MAX_TERMS = 128


def parse_query(text: str, filters: SearchFilters, order: SortOrder = SortOrder.RELEVANCE) -> SearchQuery | None:
    """Parse words, "quoted phrases" and -exclusions into a query. Return None if it would require no word."""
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
    """Drop repeated terms and those with no letter or digit, and keep at most `_MAX_TERMS`."""
    return tuple(filter(has_words, dict.fromkeys(terms)))[:_MAX_TERMS]
