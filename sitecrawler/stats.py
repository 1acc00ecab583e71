"""Defines the counts of a run, and the failure limit that crawls, lists and images share.

The counts are kept in Scrapy's stats, under `sitecrawler/`. The classes here read and write them as attributes, so the
summary, the run's record in the store and a user's extension all see the same numbers.
"""

from collections.abc import Mapping
from enum import Enum
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar

from sitecrawler.items import Failure, PageChange

MAX_FAILURE_RATE = 0.05

_Kind = TypeVar("_Kind", bound=Enum)


def is_over_failure_limit(transient_failures: int, total: int) -> bool:
    """Return True if over 5% of `total` requests met server or network errors, so that the run counts as failed."""
    return transient_failures > total * MAX_FAILURE_RATE


def describe_failure_rate(failures: int, total: int, noun: str) -> str:
    """Return the sentence which says that `failures` of `total` pages or requests are over the failure limit."""
    limit = f"{MAX_FAILURE_RATE:.0%}"
    return f"{failures:,} of {total:,} {noun} failed with server or network errors, which is over {limit}."


class StatsCollector(Protocol):
    """Defines the part of Scrapy's stats collector that the counts use."""

    def inc_value(self, key: str, count: int = 1) -> None: ...

    def get_stats(self) -> dict[str, Any]: ...


class MemoryCollector:
    """Collects the counts of a run that has no stats from Scrapy, such as a preview."""

    def __init__(self) -> None:
        self._values: dict[str, int] = {}

    def inc_value(self, key: str, count: int = 1) -> None:
        self._values[key] = self._values.get(key, 0) + count

    def get_stats(self) -> dict[str, Any]:
        return self._values


class Counts:
    """Gives access to the stats whose keys start with the first of `prefixes`. An addition goes to each prefix."""

    def __init__(self, collector: StatsCollector | None = None, prefixes: tuple[str, ...] = ("sitecrawler/",)) -> None:
        self._collector = collector or MemoryCollector()
        self._prefixes = prefixes

    def __getitem__(self, key: str) -> int:
        return int(self._collector.get_stats().get(self._prefixes[0] + key, 0))

    def __setitem__(self, key: str, value: int) -> None:
        change = value - self[key]
        for prefix in self._prefixes:
            self._collector.inc_value(prefix + key, change)

    def under(self, name: str) -> Self:
        """Return the counts whose keys go on with `name/`."""
        return type(self)(self._collector, tuple(f"{prefix}{name}/" for prefix in self._prefixes))

    def for_part(self, name: str) -> Self:
        """Return counts that are kept under `name/`, and that also add to these, as a list's add to the run's."""
        return type(self)(self._collector, (f"{self._prefixes[0]}{name}/", *self._prefixes))

    def to_dict(self) -> dict[str, int]:
        """Return the counts that are not zero, by their keys without the prefix."""
        prefix, values = self._prefixes[0], self._collector.get_stats()
        return {key.removeprefix(prefix): count for key, count in values.items() if key.startswith(prefix) and count}


class Count:
    """Descriptor for an integer attribute that is kept under `key` in its object's `counts`."""

    def __init__(self, key: str) -> None:
        self._key = key

    def __get__(self, stats: "FailureStats", owner: type) -> int:
        return stats.counts[self._key]

    def __set__(self, stats: "FailureStats", value: int) -> None:
        stats.counts[self._key] = value


class CountsByKind(Generic[_Kind]):
    """Counts the members of an enum as a Counter would, each under its name in lower case."""

    def __init__(self, counts: Counts, kinds: type[_Kind]) -> None:
        self._counts = counts
        self._kinds = kinds

    def __getitem__(self, kind: _Kind) -> int:
        return self._counts[kind.name.lower()]

    def __setitem__(self, kind: _Kind, value: int) -> None:
        self._counts[kind.name.lower()] = value

    def update(self, additions: Mapping[_Kind, int]) -> None:
        for kind, count in additions.items():
            self[kind] += count

    def most_common(self) -> list[tuple[_Kind, int]]:
        """Return each kind that has been counted with its count, highest first."""
        return sorted(((kind, self[kind]) for kind in self._kinds if self[kind] > 0), key=lambda pair: -pair[1])


class FailureStats:
    """Counts failures, and keeps the first few as examples for the run's summary."""

    max_examples: ClassVar[int] = 3

    failed = Count("pages/failed")
    # The failures that a later run may not meet, such as timeouts and server errors.
    transient_failures = Count("pages/transient_failures")
    # The items on which a pipeline has crashed, or that it has left invalid.
    pipeline_bugs = Count("pages/pipeline_bugs")

    def __init__(self, counts: Counts | None = None) -> None:
        self.counts = counts or Counts()
        self.first_failures: list[Failure] = []

    def add_failure(self, failure: Failure) -> None:
        self.failed += 1
        if failure.is_transient:
            self.transient_failures += 1
        if len(self.first_failures) < self.max_examples:
            self.first_failures.append(failure)


class ImageStats(FailureStats):
    """Counts what happened to the image URLs that a run found."""

    failed = Count("images/failed")
    transient_failures = Count("images/transient_failures")
    new = Count("images/new")
    duplicates = Count("images/duplicates")
    # Duplicates that are only similar to a stored image, so that both files are kept.
    similar = Count("images/similar")
    # Images that could not be compared with a possible duplicate.
    uncompared = Count("images/uncompared")
    # URLs that an earlier run has fetched.
    known = Count("images/known")
    # Images that were skipped as too small.
    icons = Count("images/too_small")
    # URLs that robots.txt or a `deny` pattern forbids.
    forbidden = Count("images/forbidden")

    @property
    def is_empty(self) -> bool:
        return not self.counts.under("images").to_dict()


class PageStats(FailureStats):
    """Counts the pages that a run has committed, how they compare with their stored versions, and their images."""

    max_examples: ClassVar[int] = 5

    stored = Count("pages/stored")

    def __init__(self, counts: Counts | None = None) -> None:
        super().__init__(counts)
        self.stored = 0  # A monitor may test this key, so it exists even if nothing is stored.
        self.changes = CountsByKind(self.counts.under("pages"), PageChange)
        self.images = ImageStats(self.counts)
