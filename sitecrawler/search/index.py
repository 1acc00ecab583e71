"""What every search back end offers."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from sitecrawler.items import Page
from sitecrawler.search.query import Query
from sitecrawler.search.snippets import Snippet


@dataclass(frozen=True, slots=True)
class Hit:
    url: str
    title: str
    published: str | None
    snippet: Snippet
    score: float


@dataclass(frozen=True, slots=True)
class Results:
    total: int
    hits: list[Hit]


class Index(Protocol):
    """A copy of a store's pages, each under its id there. Failures are StorageErrors."""

    def stamp(self) -> str | None:
        """The stamp of the last write. None if the index has to be built first."""

    def rebuild(self, pages: Iterable[tuple[int, Page]], stamp: str) -> int:
        """Replace everything at one stroke, with no gap in search. Returns the number of pages."""

    def write(self, pages: Iterable[tuple[int, Page]], stamp: str) -> None:
        """Add or replace pages, durably."""

    def search(self, query: Query, limit: int) -> Results:
        """The best hits first: a match in the title counts most, then one in the main text."""
