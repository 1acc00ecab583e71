"""What every search back end offers."""

from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from sitecrawler.items import Page
from sitecrawler.search.query import SearchQuery
from sitecrawler.search.snippets import Snippet

MAX_FACET_VALUES = 50
# A search server refuses to skip further.
MAX_RESULT_WINDOW = 10_000

# The reason for each page that an index would not take, by the page's id.
Rejections = dict[int, str]


@dataclass(frozen=True, slots=True)
class SearchHit:
    url: str
    title: str
    site: str
    published: str | None
    snippet: Snippet
    score: float


@dataclass(frozen=True, slots=True)
class SearchResults:
    total: int = 0
    hits: list[SearchHit] = field(default_factory=list)
    # How many of the total are on each, for the MOST_COUNTS largest.
    sites: dict[str, int] = field(default_factory=dict)
    lists: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class StoreLocation:
    """Where a store is: a machine and a folder's path, or a database server and a database's name."""

    host: str
    name: str
    # Of `store.sqlite`. It is text because a search server may round a large number.
    inode: str | None = None

    def __str__(self) -> str:
        return f"{self.name} on {self.host}"


@dataclass(frozen=True, slots=True)
class LastWrite:
    """What an index on a server records of the store that last wrote to it."""

    stamp: str
    location: StoreLocation | None


class SearchIndex(Protocol):
    """A copy of a store's pages, each under its id there. Failures are StorageErrors, and str() names it."""

    def get_stamp(self) -> str | None:
        """The stamp of the last write. None if the index has to be built first."""

    def get_last_writes(self) -> list[LastWrite]:
        """Return who wrote each index that a rebuild would replace. Empty for an index in the data folder."""

    def set_owner(self, location: StoreLocation) -> None:
        """Record that the index belongs to the store at `location`, if other stores could reach it."""

    def rebuild(self, pages: Iterable[tuple[int, Page]], stamp: str, on_refusal: Callable[[Rejections], None]) -> None:
        """Replace everything at one stroke, with no gap in search. `on_refusal` is called before that stroke."""

    def write(self, changes: Mapping[int, Page | None], stamp: str, known: Container[str]) -> Rejections:
        """Add, replace or, with None, remove pages. They are durable and searchable when it returns.

        A shared index raises if its stamp is no longer among the `known`.
        """

    def search(self, query: SearchQuery, limit: int, offset: int = 0) -> SearchResults:
        """By relevance, a match in the title counts most, and then one in the main text."""


def get_day(page: Page) -> str:
    """The day that date filters go by: the page's own, in its own time zone."""
    return (page.published or page.first_seen)[:10]


def get_secondary_text(page: Page) -> str:
    """What is searched at a low weight."""
    return "\n".join([*page.fields.values(), page.other_text])
