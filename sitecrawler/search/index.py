"""Defines the interface that both search back ends implement. `searcher.search` does all that they have in common."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from sitecrawler.items import Page
from sitecrawler.search.indexed_page import IndexedPage
from sitecrawler.search.query import SearchQuery, Term

MAX_FACET_VALUES = 10_000
# A search server refuses to page beyond this many hits.
MAX_RESULT_WINDOW = 10_000

# Maps the id of each page that an index rejected to the reason.
Rejections = dict[int, str]


@dataclass(frozen=True, slots=True)
class Matches:
    """Holds some of the pages that match a query with their scores, and how many match in all, by site and by list."""

    total: int = 0
    # They may be read lazily, and so only once.
    pages: Iterable[tuple[IndexedPage, float]] = ()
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


class SearchIndex(Protocol):
    """Defines the methods of both search back ends, which hold a searchable copy of a store's pages, keyed by page id.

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

    def find(self, query: SearchQuery, limit: int, offset: int = 0) -> Matches:
        """Return the pages that match `query`, in its order, and by rising id where that leaves a tie.

        A required term may be in any of a page's texts, and an excluded one in any but `outside_text`. Relevance is
        BM25 with `indexed_page.FIELD_WEIGHTS`, and a page comes early if its title, or else its headings, match.
        A filter on a fact selects among the keys that `fact_keys.build_keys` gives for a page.
        """

    def find_ids(self, query: SearchQuery) -> list[int]:
        """Return the ids of all pages that match `query`, newest first, however many there are."""

    def count_pages(self, terms: Sequence[Term]) -> tuple[int, list[int]]:
        """Return the number of pages in the index, and how many of them have each of `terms`."""

    def find_similar_words(self, word: str) -> list[str]:
        """Return unstemmed words of the index that are up to two edits from `word`, which is in lower case."""


def is_on_site(site: str, wanted: str | None) -> bool:
    """Return True if `site` passes the site filter `wanted`. A filter without a port matches any port."""
    return not wanted or site == wanted or site.startswith(f"{wanted}:")
